package unwrap

import "github.com/arpflux/arpflux/internal/wire"

const (
	portVXLAN      = 4789
	portLinuxVXLAN = 8472 // the kernel's default
	portGeneve     = 6081
	protoGRE       = 47

	typeBridged = 0x6558 // a whole Ethernet frame

	// The headers of VXLAN and Geneve have the same length, and the same place for the network's ID.
	overlayIDAt = 4
	overlayLen  = 8
)

// peelTunnel goes on into the IP packet that was decoded last, if that is a tunnel's. A new tunnel
// is one more case here.
func (u *Unwrapper) peelTunnel() wire.Kind {
	m := u.message
	if m.IP.Proto == protoGRE {
		return u.peelGRE(&m.IP)
	}
	if m.IP.Proto != wire.ProtoUDP {
		return wire.KindOther
	}
	switch m.UDP.DstPort {
	case portVXLAN, portLinuxVXLAN:
		return u.peelVXLAN(m.UDP.Payload)
	case portGeneve:
		return u.peelGeneve(m.UDP.Payload)
	}
	return wire.KindOther
}

// enterTunnel forgets the outer link, whose addresses say nothing about what is inside. It reports
// whether MaxDepth allows the tunnel.
func (u *Unwrapper) enterTunnel(tunnel hop) bool {
	u.tunneled = true
	u.link = linkKindNone
	return u.push(tunnel)
}

// peelTunnelPayload reads what a tunnel's header calls typ.
func (u *Unwrapper) peelTunnelPayload(typ wire.EtherType, b []byte) wire.Kind {
	switch {
	case typ == typeBridged:
		return u.peelEthernet(b)
	case typ <= maxLLCLength:
		return wire.KindOther
	}
	return u.peelTags(typ, b)
}

func overlayID(header []byte) uint32 { return be.Uint32(header[overlayIDAt:]) >> 8 }

// peelVXLAN follows RFC 7348.
func (u *Unwrapper) peelVXLAN(b []byte) wire.Kind {
	const flagValidID = 0x08
	if len(b) > 0 && b[0]&flagValidID == 0 {
		return wire.KindOther
	}
	if len(b) < overlayLen {
		return wire.KindShort
	}
	if !u.enterTunnel(hop{kind: hopVXLAN, id: overlayID(b)}) {
		return wire.KindTooDeep
	}
	return u.peelEthernet(b[overlayLen:])
}

// peelGeneve follows RFC 8926.
func (u *Unwrapper) peelGeneve(b []byte) wire.Kind {
	const typeAt = 2
	if len(b) == 0 {
		return wire.KindShort
	}
	version := b[0] >> 6
	if version != 0 {
		return wire.KindOther
	}
	headerLen := overlayLen + 4*int(b[0]) // The rest of that byte counts the words of options.
	if len(b) < headerLen {
		return wire.KindShort
	}
	if !u.enterTunnel(hop{kind: hopGeneve, id: overlayID(b)}) {
		return wire.KindTooDeep
	}
	return u.peelTunnelPayload(wire.EtherType(be.Uint16(b[typeAt:])), b[headerLen:])
}
