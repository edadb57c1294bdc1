package probe

import (
	"context"
	"net"
	"net/netip"
	"sync"
	"testing"
	"time"

	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/wire"
)

var (
	addrA, addrB = netip.MustParseAddr("192.0.2.10"), netip.MustParseAddr("192.0.2.11")
	portA, portB = mac(1, 0), mac(1, 1)
)

func mac(host, port byte) evidence.HWAddr { return evidence.HWAddrFrom([]byte{2, 0, 0, 0, host, port}) }

func fakePort(name string, n byte, addresses ...string) *localPort {
	p := &localPort{name: name, index: int(n) + 1, hw: mac(0, n), broadcast: wire.Broadcast}
	for _, a := range addresses {
		p.addresses = append(p.addresses, netip.MustParsePrefix(a))
	}
	return p
}

// fakeLink hands each sent frame to a peer, and receives what that returns. It serves the faults
// that a real link cannot be made to show on demand.
type fakeLink struct {
	peer    func(frame []byte) ([][]byte, error)
	drops   int
	in      chan []byte
	closing sync.Once
}

func newFakeLink(peer func([]byte) ([][]byte, error)) *fakeLink {
	return &fakeLink{peer: peer, in: make(chan []byte, 1024)}
}

func (l *fakeLink) Send(frame []byte) error {
	replies, err := l.peer(frame)
	for _, r := range replies {
		l.in <- r
	}
	return err
}

func (l *fakeLink) Receive(buf []byte) (int, time.Time, error) {
	frame, ok := <-l.in
	if !ok {
		return 0, time.Time{}, net.ErrClosed
	}
	return copy(buf, frame), time.Now(), nil
}

func (l *fakeLink) Drops() int { return l.drops }

func (l *fakeLink) Close() error {
	l.closing.Do(func() { close(l.in) })
	return nil
}

// healthyHost has both addresses on portA.
func healthyHost(frame []byte) ([][]byte, error) {
	asker, payload := evidence.HWAddrFrom(frame[6:12]), frame[wire.EthernetLen:]
	if a, ok := wire.ParseARP(payload); ok {
		reply := wire.ARP{Reply: true, SenderHW: portA, Sender: a.Target, TargetHW: asker, Target: a.Sender}
		return [][]byte{wire.Ethernet(asker, portA, wire.TypeARP, reply.Marshal())}, nil
	}
	if ip, m, ok := cmOf(frame); ok {
		return [][]byte{wire.Ethernet(asker, portA, wire.TypeOf(ip.Src), wire.SIDRReply(ip.Dst, ip.Src, m))}, nil
	}
	return nil, nil
}

func cmOf(frame []byte) (wire.IP, wire.CM, bool) {
	ip, _ := wire.ParseIP(frame[wire.EthernetLen:])
	udp, _ := wire.ParseUDP(ip.Payload)
	m, ok := wire.ParseCM(udp.Payload)
	return ip, m, ok
}

// runFake probes both addresses over l. Call it in a synctest bubble, where waiting is free.
func runFake(ctx context.Context, t *testing.T, cfg Config, l link) (evidence.Evidence, error) {
	t.Helper()
	cfg.Targets = []netip.Addr{addrA, addrB}
	cfg, err := cfg.withDefaults()
	if err != nil {
		t.Fatal(err)
	}
	schedule, err := plan([]*localPort{fakePort("eth0", 0, "192.0.2.1/24")}, cfg)
	if err != nil {
		t.Fatal(err)
	}
	return run(ctx, cfg, schedule, rawSystem(l, fixedTable{}))
}
