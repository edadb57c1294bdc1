package probe

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/arpflux/arpflux/diagnose"
)

func TestASlowHostIsSentNoEcho(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		// Only first tries are answered, so that no reply comes after the link is closed.
		asked := map[string]bool{}
		l := newFakeLink(nil)
		l.peer = func(frame []byte) [][]byte {
			if readSent(frame).isEcho {
				t.Error("an echo was sent")
			}
			if asked[string(frame)] {
				return nil
			}
			asked[string(frame)] = true
			for _, reply := range healthyHost(frame) {
				time.AfterFunc(300*time.Millisecond, func() { l.in <- reply })
			}
			return nil
		}
		r := fakeProbe{cfg: Config{Rounds: 1}, link: l}.judge(t.Context(), t)
		if r.Answers[1].Responders[0].CM != diagnose.CMAnswered {
			t.Errorf("got %+v", r.Answers)
		}
	})
}

// The port that answers is plain Ethernet, and arp_filter mutes the RDMA port that holds the address.
func TestAMutedOwnerIsAskedThoughTheResponderHasNoRDMA(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := newFakeLink(func(frame []byte) [][]byte {
			f := readSent(frame)
			switch {
			case f.isARP && f.arp.Sender.IsUnspecified():
				return [][]byte{f.answer(portA), f.answer(portB)}
			case !f.isCMForB():
				return healthyHost(frame)
			case f.to == portB:
				return [][]byte{f.answer(portB)}
			}
			return [][]byte{f.unreachable(portA)}
		})
		r := fakeProbe{link: l}.judge(t.Context(), t)
		if len(r.Findings) == 0 || r.Findings[0].ID != diagnose.WrongPort || r.Answers[1].Owner != portB {
			t.Errorf("got %+v", r.Findings)
		}
	})
}
