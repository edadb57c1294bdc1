package probe

import (
	"bytes"
	"math/rand/v2"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/wire"
)

// farPort is a port at the far end of a faultyNetwork.
type farPort struct {
	hw         evidence.HWAddr
	holds      []netip.Addr
	answers    []netip.Addr    // by ARP; it answers a request without a sender address for these and its own
	egress     evidence.HWAddr // the port that its host's ICMP leaves by; zero for itself
	noRDMA     bool
	firewalled bool // it answers nothing but ARP
	proxy      bool
}

// cable is what becomes of the frames on one link, in each direction. The zero value is a sound one.
type cable struct {
	loss, duplicate float64
	delay           time.Duration
	sparesARP       bool
}

// faultyNetwork is a switch with the prober on one cable, and each far port on another.
type faultyNetwork struct {
	ports  []farPort
	near   cable
	far    map[evidence.HWAddr]cable
	random *rand.Rand
	nic    *roceNIC // takes the CM replies, unless it is nil

	sent    int
	mu      sync.Mutex // holds a delayed frame and Close apart
	closed  bool
	waiting sync.WaitGroup
	*fakeLink
}

// cross returns the delay of each copy of a frame that passes the cables.
func (n *faultyNetwork) cross(f sentFrame, copies []time.Duration, cables ...cable) []time.Duration {
	for _, c := range cables {
		var passed []time.Duration
		for _, delay := range copies {
			if n.random.Float64() < c.loss && (!c.sparesARP || !f.isARP) {
				continue
			}
			passed = append(passed, delay+c.delay)
			if n.random.Float64() < c.duplicate {
				passed = append(passed, delay+c.delay)
			}
		}
		copies = passed
	}
	return copies
}

func (n *faultyNetwork) Send(frame []byte) error {
	n.sent++
	f := readSent(frame)
	atSwitch := n.cross(f, []time.Duration{0}, n.near)
	for _, p := range n.ports {
		reply := p.react(f)
		if reply == nil {
			continue
		}
		from := evidence.HWAddrFrom(reply[6:12])
		for _, delay := range n.cross(f, atSwitch, n.far[p.hw], n.far[from], n.near) {
			if p.proxy && f.isARP {
				delay += time.Duration(n.random.IntN(25)) * 32 * time.Millisecond
			}
			n.waiting.Go(func() { n.deliver(reply, delay) })
		}
	}
	return nil
}

func (n *faultyNetwork) deliver(reply []byte, delay time.Duration) {
	time.Sleep(delay)
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.nic != nil && readSent(reply).isCM {
		n.nic.replies.Add(1)
	} else if !n.closed {
		n.in <- reply
	}
}

func (n *faultyNetwork) Close() error {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.closed = true
	return n.fakeLink.Close()
}

// react returns the port's reply to a frame, or nil.
func (p farPort) react(f sentFrame) []byte {
	egress := p.hw
	if !p.egress.IsZero() {
		egress = p.egress
	}
	icmp := func(message ...[]byte) []byte {
		packet := wire.IP{Src: f.ip.Dst, Dst: f.ip.Src, Proto: wire.ProtoICMP, TTL: 64, Payload: bytes.Join(message, nil)}
		return wire.Ethernet(proberMAC, egress, wire.TypeIPv4, packet.Marshal())
	}
	switch {
	case f.isARP:
		answers := slices.Contains(p.answers, f.arp.Target)
		if f.arp.Sender.IsUnspecified() {
			answers = !p.proxy && (answers || slices.Contains(p.holds, f.arp.Target))
		}
		if answers {
			return f.answer(p.hw)
		}
	case f.to != p.hw:
	case p.firewalled:
	case p.proxy:
		return icmp([]byte{11, 0, 0, 0, 0, 0, 0, 0}, f.packet)
	case f.isEcho:
		return icmp([]byte{0}, f.ip.Payload[1:])
	case p.noRDMA:
		return f.unreachable(egress)
	case slices.Contains(p.holds, f.ip.Dst):
		return f.answer(p.hw)
	}
	return nil
}
