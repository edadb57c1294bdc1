package unwrap

import "github.com/arpflux/arpflux/internal/wire"

const (
	portVXLAN      = 4789
	portLinuxVXLAN = 8472 // the kernel's default
	portGeneve     = 6081

	typeBridged = 0x6558
	typeERSPAN  = 0x88be // types I and II
	typeERSPAN3 = 0x22eb

	greChecksum = 0x8000
	greRouting  = 0x4000
	greKey      = 0x2000
	greSequence = 0x1000
	greVersion  = 0x0007

	vlanMask    = 0x0fff
	sessionMask = 0x03ff
)

// enter forgets the outer link, whose addresses say nothing about what is inside.
func (u *Unwrapper) enter(kind hopKind, id uint32) bool {
	u.tunneled, u.header = true, headerNone
	return u.push(kind, id)
}

func (u *Unwrapper) inside(typ wire.EtherType, b []byte) Kind {
	if typ == typeBridged {
		return u.ethernet(b)
	}
	if typ <= maxLength {
		return Other
	}
	return u.network(typ, b)
}

// vxlan follows RFC 7348.
func (u *Unwrapper) vxlan(b []byte) Kind {
	switch {
	case len(b) > 0 && b[0]&0x08 == 0:
		return Other
	case len(b) < 8:
		return short
	case !u.enter(hopVXLAN, be.Uint32(b[4:])>>8):
		return TooDeep
	}
	return u.ethernet(b[8:])
}

// geneve follows RFC 8926.
func (u *Unwrapper) geneve(b []byte) Kind {
	switch {
	case len(b) > 0 && b[0]>>6 != 0:
		return Other
	case len(b) < 8 || len(b) < 8+4*int(b[0]):
		return short
	case !u.enter(hopGeneve, be.Uint32(b[4:])>>8):
		return TooDeep
	}
	return u.inside(wire.EtherType(be.Uint16(b[2:])), b[8+4*int(b[0]):])
}

// gre follows RFC 2784 and RFC 2890.
func (u *Unwrapper) gre(ip, b []byte) Kind {
	if len(b) < 4 {
		return short
	}
	flags, typ := be.Uint16(b), wire.EtherType(be.Uint16(b[2:]))
	if flags&(greRouting|greVersion) != 0 {
		return Other
	}
	b = b[4:]
	kind, key := hopGRE, uint32(0)
	for _, field := range [...]uint16{greChecksum, greKey, greSequence} {
		if flags&field == 0 {
			continue
		}
		if len(b) < 4 {
			return short
		}
		if field == greKey {
			kind, key = hopKeyedGRE, be.Uint32(b)
		}
		b = b[4:]
	}
	mirror := typ == typeERSPAN || typ == typeERSPAN3
	if mirror {
		kind, key = hopERSPAN, 0
	}
	if !u.enter(kind, key) {
		return TooDeep
	}
	u.hops[u.depth-1].setEnds(ip)
	switch {
	case !mirror:
		return u.inside(typ, b)
	case typ == typeERSPAN && flags&greSequence == 0: // type I has no header
		return u.ethernet(b)
	}
	return u.erspan(typ, b)
}

// erspan reads the header of type II or III (draft-foschiano-erspan).
func (u *Unwrapper) erspan(typ wire.EtherType, b []byte) Kind {
	size, bare := 8, false
	if typ == typeERSPAN3 {
		if size = 12; len(b) < size {
			return short
		}
		if b[11]&1 != 0 { // a platform's own header follows
			size += 8
		}
		bare = b[10]>>2&0x1f == 2 // an IP packet, with no Ethernet header
	}
	if len(b) < size+wire.EthernetLen {
		return short
	}
	u.hops[u.depth-1].id = uint32(be.Uint16(b[2:]) & sessionMask)
	u.cut = u.cut || b[2]&0x04 != 0
	// Where the switch took the tag off, only this header tells the VLAN.
	vlan, frame := uint32(be.Uint16(b)&vlanMask), b[size:]
	if vlan != 0 && (bare || !isTag(wire.EtherType(be.Uint16(frame[12:])))) && !u.push(hopVLAN, vlan) {
		return TooDeep
	}
	if bare {
		return u.bareIP(frame)
	}
	return u.ethernet(frame)
}
