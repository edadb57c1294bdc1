// Package unwrap finds the innermost packet of a captured frame. Nearly every frame is of no
// interest, so Peel only sorts it and remembers where things are; Fill does the rest on demand.
package unwrap

import (
	"encoding/binary"

	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/wire"
	"github.com/arpflux/arpflux/internal/wire/observe"
)

var be = binary.BigEndian

// Kind is what a frame turned out to be.
type Kind uint8

// The kinds. Those from ARP on have a packet for Fill.
const (
	Other       Kind = iota
	RDMA             // RoCE or InfiniBand, but not CM
	Unsupported      // of an unknown link type
	TooDeep          // inside more than MaxDepth VLANs and tunnels
	Malformed
	Cut // by the capture, and is or may be ARP, ND or CM
	ARP
	ICMP // of either version, which includes ND
	CM
	Kinds // how many there are
)

// short is what running out of bytes gives; Peel makes it Cut if the capture is to blame.
const short = Malformed

// MaxDepth is how many VLAN tags and tunnels may surround a packet.
const MaxDepth = 8

// Unwrapper holds what the last frame's wrappings told. The zero value is ready.
type Unwrapper struct {
	// Native is set for good by the first native InfiniBand packet.
	Native bool

	cut      bool
	tunneled bool
	header   headerKind
	link     []byte // from the innermost link header on
	cooked   cooked
	depth    int
	hops     [MaxDepth]hop
	typ      wire.EtherType
	payload  []byte

	paths map[[MaxDepth]hop]path
}

type headerKind uint8

const (
	headerNone headerKind = iota
	headerEthernet
	headerCooked
	headerIPoIB
	headerInfiniBand
)

// Peel sorts a frame. cut says that the capture left out its end.
func (u *Unwrapper) Peel(link wire.LinkType, b []byte, cut bool) (k Kind) {
	u.cut, u.tunneled, u.header, u.depth, u.cooked.valid = cut, false, headerNone, 0, false
	if link == wire.LinkEthernet {
		k = u.ethernet(b)
	} else {
		k = u.otherLink(link, b)
	}
	if k == short && u.cut {
		return Cut
	}
	return k
}

func (u *Unwrapper) found(k Kind, typ wire.EtherType, payload []byte) Kind {
	u.typ, u.payload = typ, payload
	return k
}

// Index is the interface that the last frame's cooked header named, or zero.
func (u *Unwrapper) Index() uint32 {
	if !u.cooked.valid {
		return 0
	}
	return u.cooked.index
}

// Tunneled reports whether the last frame's packet was inside a tunnel.
func (u *Unwrapper) Tunneled() bool { return u.tunneled }

// Fill describes the last frame's packet, but for its number, time and interface.
func (u *Unwrapper) Fill(p *observe.Packet) {
	path := u.path()
	*p = observe.Packet{}
	p.Type, p.Payload, p.Path, p.Carrier = u.typ, u.payload, path.text, path.carrier
	switch u.header {
	case headerEthernet:
		p.Dst, p.Src = evidence.HWAddrFrom(u.link[:6]), evidence.HWAddrFrom(u.link[6:12])
		p.Broadcast = u.link[0]&1 != 0
	case headerCooked:
		p.Src, p.Broadcast = evidence.HWAddrFrom(u.cooked.src), u.cooked.group()
	case headerIPoIB:
		fillIPoIB(p, u.link)
	case headerInfiniBand:
		fillInfiniBand(p, u.link)
	case headerNone:
	}
	if u.cooked.valid && !u.tunneled {
		p.Direction = u.cooked.direction()
	}
}
