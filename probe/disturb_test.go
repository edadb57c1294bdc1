package probe

import (
	"context"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/arpflux/arpflux/diagnose"
	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/wire"
)

func rawSystem(l link, table neighborTable) *system {
	return &system{links: []link{l}, ways: []way{{method: evidence.MethodRaw}}, neighbors: table}
}

// busyTable is a kernel whose netlink lock is held for long.
type busyTable struct{ fixedTable }

func (busyTable) set(neighborKey, neighbor) error {
	time.Sleep(3 * DefaultWindow)
	return nil
}

func TestRepliesAreReadWhileTheNeighbourTableIsBusy(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		sys := rawSystem(newFakeLink(healthyHost), busyTable{fixedTable{addrA: portB}})
		if r := judgeFake(t, fakePort("eth0", 0, "192.0.2.1/24"), sys); r.Verdict != diagnose.VerdictOK {
			t.Errorf("got %s with %+v", r.Verdict, r.Findings)
		}
	})
}

func TestALostCarrierIsNotTheTargetsSilence(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var flaps uint32
		sys := rawSystem(newFakeLink(func([]byte) ([][]byte, error) { flaps = 1; return nil, nil }), fixedTable{})
		sys.flaps = func(int) uint32 { return flaps }
		r := judgeFake(t, fakePort("eth0", 0, "192.0.2.1/24"), sys)
		if r.Verdict != diagnose.VerdictInconclusive || !strings.Contains(r.Coverage.Untested[0], "link went down") {
			t.Errorf("got %s, untested %q", r.Verdict, r.Coverage.Untested)
		}
	})
}

func TestRepliesToThisHostsKernelAreNotOurs(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := newFakeLink(healthyHost)
		me := fakePort("eth0", 0, "192.0.2.1/24")
		request := wire.ARP{SenderHW: me.hw, Sender: me.addresses[0].Addr(), Target: addrA}
		time.AfterFunc(DefaultWindow/2, func() { _ = l.Send(wire.Ethernet(wire.Broadcast, me.hw, wire.TypeARP, request.Marshal())) })
		ev, err := runFake(t.Context(), t, Config{}, l)
		if r := ev.Queries[0].Responders[0]; err != nil || r.Count != DefaultRounds || r.Late() {
			t.Errorf("got %+v, %v", r, err)
		}
	})
}

func TestADeadlineWithinTheWindowLeavesTimeForTheTests(t *testing.T) {
	for _, deadline := range []time.Duration{200 * time.Millisecond, DefaultWindow, DefaultWindow + 60*time.Millisecond} {
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), deadline)
			defer cancel()
			start := time.Now()
			ev, err := runFake(ctx, t, Config{}, newFakeLink(healthyHost))
			r := diagnose.Judge(ev)
			if err != nil || time.Since(start) > deadline || r.Answers[0].Owner != portA ||
				r.Verdict != diagnose.VerdictInconclusive || !strings.Contains(r.Coverage.Untested[0], "deadline") {
				t.Errorf("-w %v: after %v, got %+v, %v", deadline, time.Since(start), r, err)
			}
		})
	}
}

// The port that answers is plain Ethernet, and arp_filter mutes the RDMA port that holds the address.
func TestAMutedOwnerIsAskedThoughTheResponderHasNoRDMA(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		me := mac(0, 0)
		l := newFakeLink(func(frame []byte) ([][]byte, error) {
			replies, err := healthyHost(frame)
			if a, ok := wire.ParseARP(frame[wire.EthernetLen:]); ok && a.Sender.IsUnspecified() {
				reply := wire.ARP{Reply: true, SenderHW: portB, Sender: a.Target, TargetHW: me, Target: a.Sender}
				return append(replies, wire.Ethernet(me, portB, wire.TypeARP, reply.Marshal())), err
			}
			ip, m, ok := cmOf(frame)
			switch {
			case !ok || ip.Dst != addrB:
				return replies, err
			case evidence.HWAddrFrom(frame[:6]) == portB:
				return [][]byte{wire.Ethernet(me, portB, wire.TypeIPv4, wire.SIDRReply(ip.Dst, ip.Src, m))}, nil
			}
			unreachable := append([]byte{3, 3, 0, 0, 0, 0, 0, 0}, frame[wire.EthernetLen:]...)
			packet := wire.IP{Src: ip.Dst, Dst: ip.Src, Proto: wire.ProtoICMP, TTL: 64, Payload: unreachable}
			return [][]byte{wire.Ethernet(me, portA, wire.TypeIPv4, packet.Marshal())}, nil
		})
		ev, err := runFake(t.Context(), t, Config{}, l)
		if r := diagnose.Judge(ev); err != nil || len(r.Findings) == 0 || r.Findings[0].ID != diagnose.WrongPort || r.Answers[1].Owner != portB {
			t.Errorf("got %+v, %v", r.Findings, err)
		}
	})
}
