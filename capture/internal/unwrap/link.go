package unwrap

import (
	"fmt"

	"github.com/arpflux/arpflux/internal/wire"
)

// These are the link types that Peel reads, besides those that package wire names
// (tcpdump.org/linktypes.html).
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

// loopbackLen is the length of the address family that starts a frame of linkNull or linkLoop.
const loopbackLen = 4

// unsupportedLinks names the other link types that people are likely to capture on.
var unsupportedLinks = map[wire.LinkType]string{
	6: "Token Ring", 7: "ARCNET", 8: "SLIP", 9: "PPP", 10: "FDDI", 50: "PPP in HDLC", 51: "PPPoE",
	104: "Cisco HDLC", 105: "802.11", 107: "Frame Relay", 117: "pflog", 119: "802.11 with Prism headers",
	123: "SunATM", 127: "802.11 radiotap", 129: "Linux ARCNET", 163: "802.11 with AVS headers",
	178: "Juniper Ethernet", 187: "Bluetooth", 189: "USB", 192: "PPI", 195: "802.15.4", 201: "Bluetooth",
	220: "USB", 224: "Fibre Channel", 227: "SocketCAN", 239: "NFLOG", 249: "USBPcap",
	252: "Wireshark exported PDUs", 253: "netlink", 258: "Apple PKTAP", 274: "Ethernet mPackets",
	linkERF: "ERF, in records that are neither Ethernet, IP nor InfiniBand",
}

// LinkName words a link type for which Peel returned wire.KindUnsupported.
func LinkName(link wire.LinkType) string {
	if name, ok := unsupportedLinks[link]; ok {
		return fmt.Sprintf("%d (%s)", link, name)
	}
	return fmt.Sprint(uint16(link))
}

// peelLink reads a frame from its outermost header on. A new link type is one more case here.
func (u *Unwrapper) peelLink(link wire.LinkType, b []byte) wire.Kind {
	switch link {
	case wire.LinkEthernet:
		return u.peelEthernet(b)
	case linkCooked:
		return u.peelCooked(b)
	case linkCooked2:
		return u.peelCooked2(b)
	case wire.LinkIPoIB:
		return u.peelIPoIB(b)
	case linkInfiniBand:
		return u.peelInfiniBand(b)
	case linkERF:
		return u.peelERF(b)
	case linkRaw, linkIPv4, linkIPv6:
		return u.peelBareIP(b)
	case linkNull, linkLoop:
		if len(b) < loopbackLen {
			return wire.KindShort
		}
		return u.peelBareIP(b[loopbackLen:])
	default:
		return wire.KindUnsupported
	}
}

// peelBareIP reads a packet that no EtherType announces.
func (u *Unwrapper) peelBareIP(b []byte) wire.Kind {
	if len(b) == 0 {
		return wire.KindShort
	}
	switch b[0] >> 4 {
	case 4:
		return u.decode(wire.TypeIPv4, b)
	case 6:
		return u.decode(wire.TypeIPv6, b)
	}
	return wire.KindOther
}
