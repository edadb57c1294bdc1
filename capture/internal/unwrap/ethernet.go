package unwrap

import "github.com/arpflux/arpflux/internal/wire"

const (
	maxLength = 1500 // up to here, an EtherType is the length of an LLC frame

	typeVLAN     = 0x8100
	typeQinQ     = 0x88a8
	typeOldQinQ  = 0x9100
	typeJumboLLC = 0x8870

	ipv4Len = 20
	ipv6Len = 40
	udpLen  = 8

	protoGRE = 47

	ndSolicit   = 135
	ndAdvertise = 136
)

func (u *Unwrapper) ethernet(b []byte) Kind {
	if len(b) < wire.EthernetLen {
		return short
	}
	u.header, u.link = headerEthernet, b
	typ := wire.EtherType(be.Uint16(b[12:]))
	if typ == wire.TypeIPv4 {
		return u.ipv4(b[wire.EthernetLen:])
	}
	return u.network(typ, b[wire.EthernetLen:])
}

func isTag(typ wire.EtherType) bool { return typ == typeVLAN || typ == typeQinQ || typ == typeOldQinQ }

func (u *Unwrapper) network(typ wire.EtherType, b []byte) Kind {
	for {
		switch {
		case typ == wire.TypeIPv4:
			return u.ipv4(b)
		case typ == wire.TypeIPv6:
			return u.ipv6(b)
		case typ == wire.TypeARP:
			return u.arp(b)
		case typ == wire.TypeRoCEv1:
			if len(b) < grhLen {
				return short
			}
			return u.transport(typ, b, b[grhLen:], len(b) < grhLen+int(be.Uint16(b[4:])))
		case isTag(typ):
			if len(b) < 4 {
				return short
			}
			if !u.push(hopVLAN, uint32(be.Uint16(b)&vlanMask)) {
				return TooDeep
			}
			typ, b = wire.EtherType(be.Uint16(b[2:])), b[4:]
		case typ <= maxLength || typ == typeJumboLLC:
			if len(b) > 0 && b[0] != 0xaa {
				return Other
			}
			if len(b) < 8 {
				return short
			}
			// Only these two SNAP headers are followed by an EtherType (RFC 1042, IEEE 802.1H).
			if snap := string(b[:6]); snap != "\xaa\xaa\x03\x00\x00\x00" && snap != "\xaa\xaa\x03\x00\x00\xf8" {
				return Other
			}
			typ, b = wire.EtherType(be.Uint16(b[6:])), b[8:]
		default:
			return Other
		}
	}
}

func (u *Unwrapper) arp(b []byte) Kind {
	if len(b) < 8 || len(b) < 8+2*(int(b[4])+int(b[5])) {
		return short
	}
	return u.found(ARP, wire.TypeARP, b)
}

// ipv4 and ipv6 give their payload's parser the bytes up to the stated end. If some are missing,
// the packet was cut even where the file does not say so, as by a switch that mirrors.
func (u *Unwrapper) ipv4(b []byte) Kind {
	if len(b) < ipv4Len {
		return short
	}
	start, end := int(b[0]&0x0f)*4, int(be.Uint16(b[2:]))
	cut := end > len(b)
	if cut || end == 0 { // segmentation offload leaves the length at zero
		end = len(b)
	}
	if b[0]>>4 != 4 || start < ipv4Len || start > end {
		u.cut = u.cut && start > len(b)
		return Malformed
	}
	if be.Uint16(b[6:])&0x1fff != 0 { // a later fragment
		return Other
	}
	return u.overIP(wire.TypeIPv4, wire.Proto(b[9]), b, b[start:end], cut)
}

func (u *Unwrapper) ipv6(b []byte) Kind {
	if len(b) < ipv6Len {
		return short
	}
	if b[0]>>4 != 6 {
		u.cut = false
		return Malformed
	}
	end := ipv6Len + int(be.Uint16(b[4:]))
	cut := end > len(b)
	if cut || end == ipv6Len {
		end = len(b)
	}
	proto, rest, whole := wire.SkipExtensions(wire.Proto(b[6]), b[ipv6Len:end])
	if !whole {
		return short
	}
	return u.overIP(wire.TypeIPv6, proto, b, rest, cut)
}

func (u *Unwrapper) overIP(typ wire.EtherType, proto wire.Proto, ip, b []byte, cut bool) Kind {
	switch proto {
	case wire.ProtoUDP:
		if len(b) < udpLen {
			return short
		}
		switch be.Uint16(b[2:]) {
		case wire.RoCEPort:
			return u.transport(typ, ip, b[udpLen:], cut)
		case portVXLAN, portLinuxVXLAN:
			return u.vxlan(b[udpLen:])
		case portGeneve:
			return u.geneve(b[udpLen:])
		}
	case protoGRE:
		return u.gre(ip, b)
	case wire.ProtoICMPv6:
		if cut && (len(b) == 0 || b[0] == ndSolicit || b[0] == ndAdvertise) {
			return Cut
		}
		return u.found(ICMP, typ, ip)
	case wire.ProtoICMP:
		return u.found(ICMP, typ, ip)
	}
	return Other
}
