package probe

import (
	"bytes"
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
	p.hw = ibSelf
	p.broadcast = ibBroadcast
	return p
}

func TestIPoIBRequestBytes(t *testing.T) {
	p := &port{localPort: ibPort()}
	noAddress := strings.Repeat("00", 20)

	got := p.broadcastRequest(Ask{Target: addrA, Source: proberAddress}).data
	want := unhex(noAddress + "00ffffff ff12401b80020000 00000000ffffffff 0806 0000" +
		"0020 0800 14 04 0001 80000048 fe80000000000000 0002c90300000001 c0000201" + noAddress + "c000020a")
	if !bytes.Equal(got, want) {
		t.Errorf("ARP:\n got %x\nwant %x", got, want)
	}

	ask := Ask{Target: netip.MustParseAddr("fd00::12:3456"), Source: netip.MustParseAddr("fd00::1")}
	got = p.broadcastRequest(ask).data
	group := unhex("00ffffff ff12601b80020000 00000001ff123456 86dd")
	option := append(unhex("0103 0000"), ibSelf.Bytes()...)
	if !bytes.HasPrefix(got[20:], group) || !bytes.HasSuffix(got, option) {
		t.Errorf("ND: got %x\nwant it sent to %x and ending in %x", got, group, option)
	}
}

// ibFabric has the ports ibA and ibB, which answer ARP as responders says. They number their echo
// replies from one counter if they are one host.
func ibFabric(t *testing.T, responders func(wire.ARP) []evidence.HWAddr, twoHosts bool) *fakeLink {
	ipIDs := map[evidence.HWAddr]*uint16{ibA: new(uint16(700))}
	ipIDs[ibB] = ipIDs[ibA]
	if twoHosts {
		ipIDs[ibB] = new(uint16(41000))
	}
	return newFakeLink(func(frame []byte) [][]byte {
		dst, _, payload, _ := wire.ParseIPoIB(frame)
		if request, ok := wire.ParseARP(payload); ok {
			var replies [][]byte
			for _, hw := range responders(request) {
				replies = append(replies, wire.IPoIB(ibSelf, wire.TypeARP, arpReply(request, hw)))
			}
			return replies
		}
		ip, _ := wire.ParseIP(payload)
		if ip.Proto != wire.ProtoICMP {
			t.Error("RoCE was sent over IPoIB")
			return nil
		}
		*ipIDs[dst]++
		echoReply := append([]byte{0}, ip.Payload[1:]...)
		reply := wire.IP{Src: ip.Dst, Dst: ip.Src, Proto: ip.Proto, TTL: 64, ID: *ipIDs[dst], Payload: echoReply}
		return [][]byte{wire.IPoIB(ibSelf, wire.TypeIPv4, reply.Marshal())}
	})
}

func TestProbeOverInfiniBand(t *testing.T) {
	both := func(wire.ARP) []evidence.HWAddr { return []evidence.HWAddr{ibA, ibB} }
	owner := func(request wire.ARP) []evidence.HWAddr {
		if request.Target == addrA {
			return []evidence.HWAddr{ibA}
		}
		return []evidence.HWAddr{ibB}
	}
	filtered := func(request wire.ARP) []evidence.HWAddr {
		if request.Sender.IsUnspecified() {
			return both(request)
		}
		return []evidence.HWAddr{ibA}
	}
	cases := []struct {
		name       string
		responders func(wire.ARP) []evidence.HWAddr
		twoHosts   bool
		cachedB    evidence.HWAddr
		outcomeB   rdma.Outcome
		want       string
	}{
		{"flux", both, false, ibA, rdma.Answered, "fault arp-flux arp-flux"},
		{"two hosts", both, true, ibA, rdma.Answered, "fault multiple-responders multiple-responders"},
		{"healthy", owner, false, ibB, rdma.Answered, "ok"},
		{"an answer clears no port", filtered, false, ibA, rdma.Answered, "inconclusive shared-subnet shared-subnet"},
		{"silence condemns no port", filtered, false, ibA, rdma.Silent, "inconclusive shared-subnet shared-subnet"},
	}
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				r := fakeProbe{
					port:     ibPort(),
					link:     ibFabric(t, c.responders, c.twoHosts),
					method:   cmMethod{method: evidence.MethodKernel, hasRDMA: true},
					netlink:  caching(ibA, c.cachedB),
					kernelCM: fakeKernelCM{addrA: rdma.Answered, addrB: c.outcomeB},
				}.judge(t.Context(), t)
				if summary(r) != c.want {
					t.Errorf("got %s, want %s", summary(r), c.want)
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
