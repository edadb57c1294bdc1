package unwrap

import (
	"fmt"

	"github.com/arpflux/arpflux/internal/wire"
	"github.com/arpflux/arpflux/internal/wire/observe"
)

// Link types (tcpdump.org/linktypes.html).
const (
	linkNull       = 0
	linkRaw        = 101
	linkLoop       = 108
	linkCooked     = 113
	linkERF        = 197
	linkIPv4       = 228
	linkIPv6       = 229
	linkInfiniBand = 247
	linkCooked2    = 276
)

var foreignLinks = map[wire.LinkType]string{
	6: "Token Ring", 7: "ARCNET", 8: "SLIP", 9: "PPP", 10: "FDDI", 50: "PPP in HDLC", 51: "PPPoE",
	104: "Cisco HDLC", 105: "802.11", 107: "Frame Relay", 117: "pflog", 119: "802.11 with Prism headers",
	123: "SunATM", 127: "802.11 radiotap", 129: "Linux ARCNET", 163: "802.11 with AVS headers",
	178: "Juniper Ethernet", 187: "Bluetooth", 189: "USB", 192: "PPI", 195: "802.15.4", 201: "Bluetooth",
	220: "USB", 224: "Fibre Channel", 227: "SocketCAN", 239: "NFLOG", 249: "USBPcap",
	252: "Wireshark exported PDUs", 253: "netlink", 258: "Apple PKTAP", 274: "Ethernet mPackets",
	linkERF: "ERF, in records that are neither Ethernet, IP nor InfiniBand",
}

// LinkName words a link type for which Peel gave Unsupported.
func LinkName(link wire.LinkType) string {
	if name, ok := foreignLinks[link]; ok {
		return fmt.Sprintf("%d (%s)", link, name)
	}
	return fmt.Sprint(uint16(link))
}

func (u *Unwrapper) otherLink(link wire.LinkType, b []byte) Kind {
	switch link {
	case linkCooked:
		if len(b) < 16 {
			return short
		}
		u.cooked = cooked{packetType: be.Uint16(b)}
		return u.cookedBody(be.Uint16(b[2:]), int(be.Uint16(b[4:])), b[6:], be.Uint16(b[14:]), b[16:])
	case linkCooked2:
		if len(b) < 20 {
			return short
		}
		u.cooked = cooked{packetType: uint16(b[10]), index: be.Uint32(b[4:])}
		return u.cookedBody(be.Uint16(b[8:]), int(b[11]), b[12:], be.Uint16(b), b[20:])
	case wire.LinkIPoIB:
		if len(b) < wire.IPoIBLen {
			return short
		}
		u.header, u.link = headerIPoIB, b
		return u.network(wire.EtherType(be.Uint16(b[grhLen:])), b[wire.IPoIBLen:])
	case linkInfiniBand:
		return u.infiniBand(b)
	case linkERF:
		return u.erf(b)
	case linkRaw, linkIPv4, linkIPv6:
		return u.bareIP(b)
	case linkNull, linkLoop:
		if len(b) < 4 {
			return short
		}
		return u.bareIP(b[4:])
	default:
		return Unsupported
	}
}

func (u *Unwrapper) bareIP(b []byte) Kind {
	switch {
	case len(b) == 0:
		return short
	case b[0]>>4 == 4:
		return u.ipv4(b)
	case b[0]>>4 == 6:
		return u.ipv6(b)
	}
	return Other
}

// cooked is a Linux cooked header, of either version.
type cooked struct {
	valid      bool
	packetType uint16
	index      uint32
	src        []byte
}

// From linux/if_packet.h, if_arp.h and if_ether.h.
const (
	packetHost      = 0
	packetBroadcast = 1
	packetMulticast = 2
	packetOtherHost = 3
	packetOutgoing  = 4

	hardwareEthernet = 1
	hardwareNetlink  = 824

	protocolLLC = 4
)

func (u *Unwrapper) cookedBody(hardware uint16, addrLen int, addr []byte, protocol uint16, b []byte) Kind {
	u.header, u.cooked.valid = headerCooked, true
	if hardware == hardwareEthernet && addrLen == 6 {
		u.cooked.src = addr[:6]
	}
	if hardware == hardwareNetlink || (protocol <= maxLength && protocol != protocolLLC) {
		return Other
	}
	return u.network(wire.EtherType(protocol), b)
}

func (c *cooked) group() bool {
	return c.packetType == packetBroadcast || c.packetType == packetMulticast
}

func (c *cooked) direction() observe.Direction {
	switch c.packetType {
	case packetHost, packetBroadcast, packetMulticast:
		return observe.Inbound
	case packetOtherHost:
		return observe.Overheard
	case packetOutgoing:
		return observe.Outbound
	}
	return observe.DirectionUnknown
}

// ERF record types (Endace ERF Types Reference Guide).
const (
	erfEthernet          = 2
	erfColorEthernet     = 11
	erfDSMColorEthernet  = 16
	erfColorHashEthernet = 20
	erfInfiniBand        = 21
	erfIPv4              = 22
	erfIPv6              = 23
	erfInfiniBandLink    = 25
	erfMeta              = 27
	erfPad               = 48

	erfLen  = 16
	erfMore = 0x80 // an extension header of 8 bytes follows
)

func (u *Unwrapper) erf(b []byte) Kind {
	if len(b) < erfLen {
		return short
	}
	typ, wireLen := b[8], int(be.Uint16(b[14:]))
	b = b[erfLen:]
	for more := typ; more&erfMore != 0; more, b = b[0], b[8:] {
		if len(b) < 8 {
			return short
		}
	}
	switch typ &^ erfMore {
	case erfEthernet, erfColorEthernet, erfDSMColorEthernet, erfColorHashEthernet:
		b = b[min(2, len(b)):]
		u.cut = u.cut || wireLen > len(b)
		return u.ethernet(b)
	case erfInfiniBand:
		u.cut = u.cut || wireLen > len(b)
		return u.infiniBand(b)
	case erfIPv4, erfIPv6:
		u.cut = u.cut || wireLen > len(b)
		return u.bareIP(b)
	case erfInfiniBandLink, erfMeta, erfPad:
		return Other
	}
	return Unsupported
}
