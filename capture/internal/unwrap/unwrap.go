// Package unwrap strips the link headers, VLAN tags and tunnels from a captured frame, and gives
// the innermost packet to a wire.Decoder.
//
// Nearly every frame is of no interest, so on the way in it only remembers where the outer headers
// are. It reads their addresses and words their path for the few frames that hold a message.
package unwrap

import (
	"encoding/binary"

	"github.com/gopacket/gopacket/layers"

	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/wire"
	"github.com/arpflux/arpflux/internal/wire/observe"
)

var be = binary.BigEndian

// MaxDepth is how many VLAN tags and tunnels may surround a packet.
const MaxDepth = 8

// An Unwrapper takes frames apart, one at a time. Its zero value is ready to use.
type Unwrapper struct {
	// SawInfiniBand is set for good by the first native InfiniBand packet.
	SawInfiniBand bool

	decoder wire.Decoder
	paths   map[[MaxDepth]hop]path // a cache, because wording a path allocates

	// The other fields describe the last frame.
	message  *wire.Message // where its packets are decoded
	cut      bool          // the capture, or a switch that mirrored the frame, left out its end
	tunneled bool
	hops     [MaxDepth]hop // outermost first
	depth    int           // how many of hops are in use

	link     linkKind        // of the innermost link header
	ethernet layers.Ethernet // if link is linkKindEthernet
	header   []byte          // if link is linkKindIPoIB or linkKindInfiniBand
	cooked   cookedHeader    // the outermost header, if it is a cooked one
}

// linkKind says which sort of header holds a packet's link addresses.
type linkKind uint8

const (
	linkKindNone linkKind = iota // a bare IP packet
	linkKindEthernet
	linkKindCooked
	linkKindIPoIB
	linkKindInfiniBand
)

// Peel returns the kind of a frame's innermost packet. If that is a message, it sets all of p but
// the number, time and interface.
//
// The frame is cut if the capture left out its end. Too few bytes give wire.KindCut in such a
// frame, and wire.KindMalformed in any other.
func (u *Unwrapper) Peel(link wire.LinkType, frame []byte, cut bool, p *observe.Packet) wire.Kind {
	u.message = &p.Message
	u.cut = cut
	u.tunneled = false
	u.depth = 0
	u.link = linkKindNone
	u.cooked.valid = false

	kind := u.peelLink(link, frame)
	switch {
	case kind.IsMessage():
		u.describeOuterHeaders(p)
	case kind == wire.KindShort && u.cut:
		return wire.KindCut
	case kind == wire.KindShort:
		return wire.KindMalformed
	}
	return kind
}

// Index returns the interface that the last frame's cooked header named, or zero.
func (u *Unwrapper) Index() uint32 {
	if !u.cooked.valid {
		return 0
	}
	return u.cooked.index
}

// Tunneled reports whether the last frame's packet was inside a tunnel.
func (u *Unwrapper) Tunneled() bool { return u.tunneled }

func (u *Unwrapper) describeOuterHeaders(p *observe.Packet) {
	path := u.path()
	p.Path = path.text
	p.Carrier = path.carrier

	p.Link = observe.Link{}
	switch u.link {
	case linkKindEthernet:
		p.Src = evidence.HWAddrFrom(u.ethernet.SrcMAC)
		p.Dst = evidence.HWAddrFrom(u.ethernet.DstMAC)
		p.Broadcast = u.ethernet.DstMAC[0]&1 != 0
	case linkKindCooked:
		p.Src = evidence.HWAddrFrom(u.cooked.src)
		p.Broadcast = u.cooked.toGroup()
	case linkKindIPoIB:
		p.Link = ipoibLink(u.header)
	case linkKindInfiniBand:
		p.Link = infiniBandLink(u.header)
	case linkKindNone:
	}

	p.Direction = observe.DirectionUnknown
	if u.cooked.valid && !u.tunneled {
		p.Direction = u.cooked.direction()
	}
}
