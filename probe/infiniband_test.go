package probe

import (
	"bytes"
	"context"
	"encoding/hex"
	"net/netip"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/host/rdma"
	"github.com/arpflux/arpflux/internal/wire"
)

func unhex(s string) []byte {
	b, err := hex.DecodeString(strings.ReplaceAll(s, " ", ""))
	if err != nil {
		panic(err)
	}
	return b
}

var (
	ibSelf      = evidence.HWAddrFrom(unhex("80000048 fe80000000000000 0002c90300000001"))
	ibA         = evidence.HWAddrFrom(unhex("80000049 fe80000000000000 0002c903000000a1"))
	ibB         = evidence.HWAddrFrom(unhex("8000004a fe80000000000000 0002c903000000a2"))
	ibBroadcast = evidence.HWAddrFrom(unhex("00ffffff ff12401b80020000 00000000ffffffff"))
)

func ibPort() *localPort {
	p := fakePort("ib0", 0, "192.0.2.1/24")
	p.hw, p.broadcast = ibSelf, ibBroadcast
	return p
}

func TestIPoIBRequestBytes(t *testing.T) {
	p := &port{localPort: ibPort()}
	got := p.askAll(Ask{addrA, netip.MustParseAddr("192.0.2.1")})
	want := unhex(strings.Repeat("00", 20) + "00ffffff ff12401b80020000 00000000ffffffff 0806 0000" +
		"0020 0800 14 04 0001 80000048 fe80000000000000 0002c90300000001 c0000201" + strings.Repeat("00", 20) + "c000020a")
	if !bytes.Equal(got, want) {
		t.Errorf("ARP:\n got %x\nwant %x", got, want)
	}

	got = p.askAll(Ask{netip.MustParseAddr("fd00::12:3456"), netip.MustParseAddr("fd00::1")})
	group, option := unhex("00ffffff ff12601b80020000 00000001ff123456 86dd"), append(unhex("0103 0000"), ibSelf.Bytes()...)
	if !bytes.HasPrefix(got[20:], group) || !bytes.HasSuffix(got, option) {
		t.Errorf("ND: got %x\nwant it sent to %x and ending in %x", got, group, option)
	}
}

// ibFabric has ports that answer as answering says, numbering echo replies from their counters.
func ibFabric(answering func(wire.ARP) []evidence.HWAddr, counters map[evidence.HWAddr]*uint16) *fakeLink {
	return newFakeLink(func(frame []byte) (replies [][]byte, err error) {
		dst, _, payload, _ := wire.ParseIPoIB(frame)
		if a, ok := wire.ParseARP(payload); ok {
			for _, hw := range answering(a) {
				reply := wire.ARP{Reply: true, SenderHW: hw, Sender: a.Target, TargetHW: a.SenderHW, Target: a.Sender}
				replies = append(replies, wire.IPoIB(ibSelf, wire.TypeARP, reply.Marshal()))
			}
			return replies, nil
		}
		ip, _ := wire.ParseIP(payload)
		if ip.Proto != wire.ProtoICMP {
			panic("RoCE was sent over IPoIB")
		}
		*counters[dst]++
		reply := wire.IP{Src: ip.Dst, Dst: ip.Src, Proto: ip.Proto, TTL: 64, ID: *counters[dst], Payload: append([]byte{0}, ip.Payload[1:]...)}
		return [][]byte{wire.IPoIB(ibSelf, wire.TypeIPv4, reply.Marshal())}, nil
	})
}

func TestProbeOverInfiniBand(t *testing.T) {
	both := func(wire.ARP) []evidence.HWAddr { return []evidence.HWAddr{ibA, ibB} }
	own := func(a wire.ARP) []evidence.HWAddr {
		return []evidence.HWAddr{map[netip.Addr]evidence.HWAddr{addrA: ibA, addrB: ibB}[a.Target]}
	}
	filtered := func(a wire.ARP) []evidence.HWAddr {
		if a.Sender.IsUnspecified() {
			return both(a)
		}
		return []evidence.HWAddr{ibA}
	}
	for _, c := range []struct {
		name      string
		answering func(wire.ARP) []evidence.HWAddr
		twoHosts  bool
		cachedB   evidence.HWAddr
		outcomeB  rdma.Outcome
		want      string
	}{
		{"flux", both, false, ibA, rdma.Answered, "fault arp-flux arp-flux"},
		{"two hosts", both, true, ibA, rdma.Answered, "fault multiple-responders multiple-responders"},
		{"healthy", own, false, ibB, rdma.Answered, "ok"},
		{"an answer clears no port", filtered, false, ibA, rdma.Answered, "inconclusive shared-subnet shared-subnet"},
		{"silence condemns no port", filtered, false, ibA, rdma.Silent, "inconclusive shared-subnet shared-subnet"},
	} {
		t.Run(c.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				counters := map[evidence.HWAddr]*uint16{ibA: new(uint16(700))}
				if counters[ibB] = counters[ibA]; c.twoHosts {
					counters[ibB] = new(uint16(41000))
				}
				r := judgeFake(t, ibPort(), &system{
					links: []link{ibFabric(c.answering, counters)}, ways: []way{{method: evidence.MethodKernel, rdma: true}},
					neighbors: fixedTable{addrA: ibA, addrB: c.cachedB}, cm: fakeCM{addrA: rdma.Answered, addrB: c.outcomeB},
				})
				if got := summary(r); got != c.want {
					t.Errorf("got %s, want %s", got, c.want)
				}
				for _, a := range r.Answers {
					if !a.Owner.IsZero() {
						t.Errorf("%s is said to be proven on %s", a.Address, a.Owner)
					}
				}
			})
		})
	}
}

type fakeCM map[netip.Addr]rdma.Outcome

func (f fakeCM) Ask(_ context.Context, qs []rdma.Question, _ rdma.Timing) ([]rdma.Result, error) {
	results := make([]rdma.Result, len(qs))
	for i, q := range qs {
		results[i] = rdma.Result{Outcome: f[q.Target], Sent: 1}
	}
	return results, nil
}
