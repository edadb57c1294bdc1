package loss

import (
	"math/rand/v2"
	"net/netip"
	"slices"
	"testing"

	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/list"
)

// Whatever the true rate, a port that answers must rarely stay unheard for as many tries as a sample asks for.
func TestTriesHoldAtEveryRateOfLoss(t *testing.T) {
	const (
		limit  = 0.01
		trials = 20000
	)
	random := rand.New(rand.NewPCG(1, 2))
	for _, rate := range []float64{0.05, 0.3, 0.5, 0.75} {
		lose := func(trips int) (lost int) {
			for range trips {
				if random.Float64() < rate {
					lost++
				}
			}
			return lost
		}
		for _, sample := range []int{3, 10, 40} {
			misled := 0
			for range trials {
				n := Tally{Expected: sample, Lost: lose(sample)}.tries(limit)
				if n <= MaxTries && lose(n) == n {
					misled++
				}
			}
			if misled > limit*trials {
				t.Errorf("at a rate of %v, samples of %d misled %d times in %d", rate, sample, misled, trials)
			}
		}
	}
}

func seriesOf(requests int, contested bool, answered ...int) evidence.Series {
	s := evidence.Series{Address: netip.MustParseAddr("192.0.2.10"), Requests: requests, Contested: contested}
	for i, n := range answered {
		hw := evidence.HWAddrFrom([]byte{2, 0, 0, 0, 1, byte(i)})
		s.Ports = append(s.Ports, evidence.SeriesPort{HWAddr: hw, Answered: n})
	}
	return s
}

func TestWhatASeriesSettles(t *testing.T) {
	cases := []struct {
		name           string
		series         evidence.Series
		lossy, settled bool
	}{
		{"clean", seriesOf(3, false, 3), false, true},
		{"a dead address", seriesOf(3, false), false, true},
		{"a failover", seriesOf(3, false, 2, 1), false, true},
		{"one lost of three", seriesOf(3, false, 2), true, false},
		{"one lost of thirty", seriesOf(30, false, 29), true, true},
		{"half lost of thirty", seriesOf(30, false, 15), true, true},
		{"a second port on a bad cable", seriesOf(3, true, 3, 1), true, false},
		{"two ports, each heard once", seriesOf(3, false, 1, 1), true, false},
		{"turns that loss explains", seriesOf(40, false, 18, 2), true, false},
		{"a failover with a gap", seriesOf(40, false, 18, 18), true, true},
		{"more replies than turns", seriesOf(10, false, 6, 6), true, false},
	}
	for _, c := range cases {
		survey := Measure([]evidence.Series{c.series})
		if survey.Lossy() != c.lossy || survey.Settles(c.series) != c.settled {
			t.Errorf("%s: lossy is %v, and settled %v", c.name, survey.Lossy(), survey.Settles(c.series))
		}
	}
}

func TestLossOnOneLocalPortRaisesTheBarOnTheOthers(t *testing.T) {
	on := func(port string, s evidence.Series) evidence.Series {
		s.View.Port = port
		return s
	}
	otherProbe := seriesOf(3, false, 3)
	otherProbe.View.Source = "other.pcapng"
	all := []evidence.Series{
		on("lossy", seriesOf(3, false, 1)),
		on("lucky", seriesOf(3, false, 3)),
		on("deaf", seriesOf(10, false)),
		on("clean", seriesOf(10, false, 10)),
		otherProbe,
	}
	got := list.Map(all, Measure(all).Settles)
	if want := []bool{false, false, false, true, true}; !slices.Equal(got, want) {
		t.Errorf("settled: %v, want %v", got, want)
	}
}
