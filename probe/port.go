package probe

import (
	"context"
	"net/netip"
	"time"

	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/wire"
)

// maxCatchUp is how far a port may fall behind its pace and still make up for it. Timers
// oversleep a little each time; after a long stall, making up would be a burst.
const maxCatchUp = 10 * time.Millisecond

// port is a local port during a probe.
type port struct {
	*localPort
	segment int  // the lowest number among the ports known to share its segment; guarded by session.mu
	number  int  // its place in the Schedule, and so in the capture
	link    link // nil without CAP_NET_RAW
	way
	asks    []Ask
	sources map[netip.Addr]netip.Addr // by target
	next    time.Time                 // when its pace allows another frame
	err     error                     // why it stopped working; guarded by session.mu
}

func (p *port) frame(dst evidence.HWAddr, typ wire.EtherType, payload []byte) []byte {
	if p.hw.IsInfiniBand() {
		return wire.IPoIB(dst, typ, payload)
	}
	return wire.Ethernet(dst, p.hw, typ, payload)
}

// payload undoes frame.
func (p *port) payload(frame []byte) []byte {
	if p.hw.IsInfiniBand() {
		return frame[wire.IPoIBLen:]
	}
	return frame[wire.EthernetLen:]
}

func (p *port) linkType() wire.LinkType {
	if p.hw.IsInfiniBand() {
		return wire.LinkIPoIB
	}
	return wire.LinkEthernet
}

// request asks dst who has the target.
func (p *port) request(dst evidence.HWAddr, a Ask) []byte {
	r := wire.ARP{SenderHW: p.hw, Sender: a.Source, Target: a.Target}
	if a.Target.Is6() {
		return p.frame(dst, wire.TypeIPv6, r.MarshalND())
	}
	return p.frame(dst, wire.TypeARP, r.Marshal())
}

// askAll asks every port on the segment that may have the target.
func (p *port) askAll(a Ask) []byte { return p.request(wire.Group(p.broadcast, a.Target), a) }

// pace waits for the port's next turn, and reports whether ctx still allows it.
func (p *port) pace(ctx context.Context, interval time.Duration) bool {
	ok := sleepUntil(ctx, p.next)
	p.next = later(p.next, time.Now().Add(-maxCatchUp)).Add(interval)
	return ok
}

// sleepUntil reports whether t came before ctx ended.
func sleepUntil(ctx context.Context, t time.Time) bool {
	if d := time.Until(t); d > 0 {
		timer := time.NewTimer(d)
		defer timer.Stop()
		select {
		case <-ctx.Done():
		case <-timer.C:
		}
	}
	return ctx.Err() == nil
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
