// Package observe turns frames into evidence. A live probe and a capture file both go through
// it, which is why they reach the same verdict.
package observe

import (
	"encoding/binary"
	"time"

	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/wire"
)

// Frame is one captured or sent frame. Data is not kept.
type Frame struct {
	Port     string
	Link     wire.LinkType
	Time     time.Time
	Outgoing bool
	Data     []byte
}

// packet is a frame without its link header.
type packet struct {
	view     evidence.View
	ref      evidence.Ref
	time     time.Time
	outgoing bool
	src, dst evidence.HWAddr // zero where the link does not tell
	typ      wire.EtherType
	payload  []byte
}

// unwrap strips the link header, and reports whether there was a whole one.
func (p *packet) unwrap(link wire.LinkType, b []byte) bool {
	if link == wire.LinkIPoIB {
		var ok bool
		p.dst, p.typ, p.payload, ok = wire.ParseIPoIB(b)
		return ok
	}
	if link != wire.LinkEthernet || len(b) < wire.EthernetLen {
		return false
	}
	p.dst, p.src = evidence.HWAddrFrom(b[:6]), evidence.HWAddrFrom(b[6:12])
	p.typ, p.payload = wire.EtherType(binary.BigEndian.Uint16(b[12:])), b[wire.EthernetLen:]
	return true
}

// broadcast reports whether the frame is known to have gone to a group.
func (p *packet) broadcast() bool { return !p.dst.IsZero() && !p.dst.IsUnicast() }
