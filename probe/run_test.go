package probe

import (
	"context"
	"errors"
	"slices"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/arpflux/arpflux/diagnose"
	"github.com/arpflux/arpflux/internal/wire"
)

// ignoringCM is healthyHost, except that the first n CM questions about addrB get no answer.
func ignoringCM(n int) *fakeLink {
	return newFakeLink(func(frame []byte) ([][]byte, error) {
		if ip, _, ok := cmOf(frame); ok && ip.Dst == addrB {
			if n--; n >= 0 {
				return nil, nil
			}
		}
		return healthyHost(frame)
	})
}

func TestSilenceIsJudgedOnlyWhenNothingWasLost(t *testing.T) {
	dropping := func() link { l := ignoringCM(99); l.drops = 7; return l }
	breaking := func() link {
		return newFakeLink(func(frame []byte) ([][]byte, error) {
			if ip, _, ok := cmOf(frame); ok && ip.Dst == addrB {
				return nil, syscall.ENETDOWN
			}
			return healthyHost(frame)
		})
	}
	strangers := func() link { // answers meant for another probe
		return newFakeLink(func(frame []byte) ([][]byte, error) {
			if ip, m, ok := cmOf(frame); ok && ip.Dst == addrB {
				m.TID ^= 1 << 40
				return [][]byte{wire.Ethernet(mac(0, 0), portA, wire.TypeIPv4, wire.SIDRReply(ip.Dst, ip.Src, m))}, nil
			}
			return healthyHost(frame)
		})
	}
	for _, c := range []struct {
		name     string
		link     func() link
		deadline time.Duration
		verdict  diagnose.Verdict
		untested string
	}{
		{"always silent", func() link { return ignoringCM(99) }, time.Hour, diagnose.VerdictFault, ""},
		{"another's answers", strangers, time.Hour, diagnose.VerdictFault, ""},
		{"two questions lost in one round", func() link { return ignoringCM(2) }, time.Hour, diagnose.VerdictOK, ""},
		{"socket drops", dropping, time.Hour, diagnose.VerdictInconclusive, "7 frames"},
		{"port fails", breaking, time.Hour, diagnose.VerdictInconclusive, "network is down"},
		{"deadline in the CM window", func() link { return ignoringCM(99) }, 1500 * time.Millisecond, diagnose.VerdictInconclusive, "deadline"},
	} {
		t.Run(c.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				ctx, cancel := context.WithTimeout(t.Context(), c.deadline)
				defer cancel()
				ev, err := runFake(ctx, t, Config{Rounds: 1}, c.link())
				if err != nil {
					t.Fatal(err)
				}
				r := diagnose.Judge(ev)
				if r.Verdict != c.verdict || !strings.Contains(r.Coverage.Untested[0], c.untested) {
					t.Errorf("got %s, untested %q; want %s, first %q", r.Verdict, r.Coverage.Untested, c.verdict, c.untested)
				}
			})
		})
	}
}

func TestPaceAndOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var times []time.Time
		var kinds []bool
		l := newFakeLink(func(frame []byte) ([][]byte, error) {
			_, _, cm := cmOf(frame)
			times, kinds = append(times, time.Now()), append(kinds, cm)
			return healthyHost(frame)
		})
		if _, err := runFake(t.Context(), t, Config{Rate: 10}, l); err != nil {
			t.Fatal(err)
		}
		if want := []bool{false, false, false, false, false, false, true, true}; !slices.Equal(kinds, want) {
			t.Fatalf("CM frames are at %v, want %v", kinds, want)
		}
		for i := 1; i < len(times); i++ {
			if d := times[i].Sub(times[i-1]); d < 100*time.Millisecond {
				t.Errorf("frame %d came %v after the last, at 10 a second", i+1, d)
			}
		}
		if d := times[6].Sub(times[5]); d < DefaultWindow {
			t.Errorf("CM began %v after the last request", d)
		}
	})
}

func TestASlowHostIsSentNoEcho(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var l *fakeLink
		asked := map[string]bool{} // so that no reply to a retry comes after the link is closed
		l = newFakeLink(func(frame []byte) ([][]byte, error) {
			if ip, ok := wire.ParseIP(frame[wire.EthernetLen:]); ok && ip.Proto == wire.ProtoICMP {
				t.Error("an echo was sent")
			}
			if asked[string(frame)] {
				return nil, nil
			}
			asked[string(frame)] = true
			replies, err := healthyHost(frame)
			for _, r := range replies {
				time.AfterFunc(300*time.Millisecond, func() { l.in <- r })
			}
			return nil, err
		})
		ev, err := runFake(t.Context(), t, Config{Rounds: 1}, l)
		if r := diagnose.Judge(ev); err != nil || r.Answers[1].Responders[0].CM != diagnose.CMAnswered {
			t.Errorf("got %+v, %v", r.Answers, err)
		}
	})
}

type fullDisk struct{}

func (fullDisk) Write([]byte) (int, error) { return 0, syscall.ENOSPC }

func TestEvidenceSurvivesAFailedCapture(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ev, err := runFake(t.Context(), t, Config{Capture: fullDisk{}}, newFakeLink(healthyHost))
		if !errors.Is(err, syscall.ENOSPC) || diagnose.Judge(ev).Verdict != diagnose.VerdictOK {
			t.Errorf("got %v and verdict %s", err, diagnose.Judge(ev).Verdict)
		}
	})
}
