package unwrap

import "github.com/arpflux/arpflux/internal/wire"

// These describe a GRE header (RFC 2784 and RFC 2890). Each of the flags for a checksum, a key and
// a sequence number adds a word to it, in that order.
const (
	greTypeAt  = 2
	greWordLen = 4

	greChecksum = 0x8000
	greRouting  = 0x4000
	greKey      = 0x2000
	greSequence = 0x1000
	greVersion  = 0x0007
)

// These describe ERSPAN, by which a switch mirrors frames into a GRE tunnel (draft-foschiano-erspan).
const (
	typeERSPAN  = 0x88be // types I and II
	typeERSPAN3 = 0x22eb

	erspanVLANMask    = 0x0fff // in the first two bytes
	erspanSessionAt   = 2
	erspanSessionMask = 0x03ff
	erspanTruncated   = 0x0400 // beside the session
	erspan2Len        = 8

	erspan3FrameTypeAt = 10
	erspan3FrameTypeIP = 2
	erspan3OptionAt    = 11
	erspan3Len         = 12
	erspan3OptionLen   = 8
)

// peelGRE reads the payload of an IP packet.
func (u *Unwrapper) peelGRE(ip *wire.IP) wire.Kind {
	b := ip.Payload
	if len(b) < greWordLen {
		return wire.KindShort
	}
	flags := be.Uint16(b)
	typ := wire.EtherType(be.Uint16(b[greTypeAt:]))
	if flags&(greRouting|greVersion) != 0 {
		return wire.KindOther
	}
	b = b[greWordLen:]

	// Both directions of a tunnel get the same ends.
	tunnel := hop{kind: hopGRE, ends: [2][16]byte{ip.Src.As16(), ip.Dst.As16()}}
	if ip.Dst.Less(ip.Src) {
		tunnel.ends = [2][16]byte{ip.Dst.As16(), ip.Src.As16()}
	}
	for _, field := range [...]uint16{greChecksum, greKey, greSequence} {
		if flags&field == 0 {
			continue
		}
		if len(b) < greWordLen {
			return wire.KindShort
		}
		if field == greKey {
			tunnel.kind = hopKeyedGRE
			tunnel.id = be.Uint32(b)
		}
		b = b[greWordLen:]
	}

	isMirror := typ == typeERSPAN || typ == typeERSPAN3
	if isMirror {
		tunnel = hop{kind: hopERSPAN, ends: [2][16]byte{ip.Src.As16(), ip.Dst.As16()}}
	}
	if !u.enterTunnel(tunnel) {
		return wire.KindTooDeep
	}
	switch {
	case !isMirror:
		return u.peelTunnelPayload(typ, b)
	case typ == typeERSPAN && flags&greSequence == 0: // Type I has no header.
		return u.peelEthernet(b)
	}
	return u.peelERSPAN(typ, b)
}

// peelERSPAN reads the header of type II or III, and completes the innermost hop from it.
func (u *Unwrapper) peelERSPAN(typ wire.EtherType, b []byte) wire.Kind {
	headerLen := erspan2Len
	bareIP := false
	if typ == typeERSPAN3 {
		if len(b) < erspan3Len {
			return wire.KindShort
		}
		headerLen = erspan3Len
		if b[erspan3OptionAt]&1 != 0 { // A platform's own header follows.
			headerLen += erspan3OptionLen
		}
		bareIP = (b[erspan3FrameTypeAt]>>2)&0x1f == erspan3FrameTypeIP
	}
	if len(b) < headerLen+wire.EthernetLen {
		return wire.KindShort
	}
	session := be.Uint16(b[erspanSessionAt:])
	u.hops[u.depth-1].id = uint32(session & erspanSessionMask)
	u.cut = u.cut || session&erspanTruncated != 0

	// Where the switch took the tag off, only this header tells the VLAN.
	frame := b[headerLen:]
	vlan := be.Uint16(b) & erspanVLANMask
	tagged := !bareIP && isVLANTag(wire.EtherType(be.Uint16(frame[wire.EthernetLen-2:])))
	if vlan != 0 && !tagged {
		if !u.push(hop{kind: hopVLAN, id: uint32(vlan)}) {
			return wire.KindTooDeep
		}
	}
	if bareIP {
		return u.peelBareIP(frame)
	}
	return u.peelEthernet(frame)
}
