package probe

import (
	"net/netip"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/arpflux/arpflux/diagnose"
	"github.com/arpflux/arpflux/evidence"
)

// onlyOwnersAnswer is the CM states of a fluxing host with addrA on portA and addrB on portB.
const onlyOwnersAnswer = "answered silent silent answered"

// cmStates lists the CM state of every responder.
func cmStates(r diagnose.Report) string {
	var words []string
	for _, a := range r.Answers {
		for _, responder := range a.Responders {
			words = append(words, string(responder.CM))
		}
	}
	return strings.Join(words, " ")
}

// roceNIC takes CM replies before a packet socket sees them, and counts them.
type roceNIC struct {
	replies atomic.Uint64
	start   time.Time
	noise   time.Duration // between other programs' replies; zero for none
}

func (n *roceNIC) Read() (repliesIn, requestsOut uint64, err error) {
	replies := n.replies.Load()
	if n.noise > 0 {
		replies += uint64(time.Since(n.start) / n.noise)
	}
	return replies, 0, nil
}

// link leads to a host with addrA on portA and addrB on portB, which answers CM after a delay.
func (n *roceNIC) link(flux bool, delay time.Duration) *fakeLink {
	owners := map[netip.Addr]evidence.HWAddr{addrA: portA, addrB: portB}
	return newFakeLink(func(frame []byte) [][]byte {
		f := readSent(frame)
		switch {
		case f.isARP && flux:
			return [][]byte{f.answer(portA), f.answer(portB)}
		case f.isARP:
			return [][]byte{f.answer(owners[f.arp.Target])}
		case f.isCM && f.to == owners[f.ip.Dst]:
			time.AfterFunc(delay, func() { n.replies.Add(1) })
		}
		return nil
	})
}

func TestBehindARoCENIC(t *testing.T) {
	const (
		ms      = time.Millisecond
		raw     = evidence.MethodRaw
		counted = evidence.MethodCounter
		fluxing = "fault arp-flux arp-flux"
	)
	cases := []struct {
		name       string
		method     evidence.Method
		hasCounter bool
		flux       bool
		delay      time.Duration
		summary    string
		cm         string
	}{
		{"raw is blind", raw, false, false, ms, "ok", "untested untested"},
		{"raw falls back", raw, true, false, ms, "ok", "answered answered"},
		{"healthy", counted, true, false, ms, "ok", "answered answered"},
		{"flux", counted, true, true, ms, fluxing, onlyOwnersAnswer},
		{"replies land in the next turn", counted, true, true, 40 * ms, fluxing, onlyOwnersAnswer},
		{"very slow replies", counted, true, true, 600 * ms, fluxing, onlyOwnersAnswer},
	}
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				nic := &roceNIC{}
				method := cmMethod{method: c.method}
				if c.hasCounter {
					method.counter = nic
				}
				r := fakeProbe{link: nic.link(c.flux, c.delay), method: method}.judge(t.Context(), t)
				if summary(r) != c.summary || cmStates(r) != c.cm {
					t.Errorf("got %s with CM %s; want %s with %s", summary(r), cmStates(r), c.summary, c.cm)
				}
			})
		})
	}
}

func TestOtherSIDRTrafficIsNeverAnAnswer(t *testing.T) {
	for noise := time.Millisecond; noise < 5*time.Second; noise += noise / 8 {
		synctest.Test(t, func(t *testing.T) {
			nic := &roceNIC{start: time.Now(), noise: noise}
			method := cmMethod{method: evidence.MethodCounter, counter: nic}
			r := fakeProbe{link: nic.link(true, time.Millisecond), method: method}.judge(t.Context(), t)
			got := cmStates(r)
			if got != onlyOwnersAnswer && got != "untested untested untested untested" {
				t.Errorf("with a stray reply every %v: %s", noise, got)
			}
		})
	}
}
