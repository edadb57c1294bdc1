package unwrap

import (
	"github.com/arpflux/arpflux/internal/wire"
	"github.com/arpflux/arpflux/internal/wire/observe"
)

// cookedHeader is the header that libpcap makes up for `tcpdump -i any` and for links that it does
// not know, such as IPoIB. It has the frame's direction and source, but not its destination.
type cookedHeader struct {
	valid      bool // false if the frame has no such header
	packetType uint16
	index      uint32 // of the host's interface; zero in version 1
	hardware   uint16
	src        []byte // nil unless the source is an Ethernet address
	protocol   wire.EtherType
}

// These numbers are from linux/if_packet.h, if_arp.h and if_ether.h.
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

// peelCooked reads version 1 of the header (LINKTYPE_LINUX_SLL).
func (u *Unwrapper) peelCooked(b []byte) wire.Kind {
	const (
		packetTypeAt = 0
		hardwareAt   = 2
		addrLenAt    = 4
		addrAt       = 6
		protocolAt   = 14
		headerLen    = 16
	)
	if len(b) < headerLen {
		return wire.KindShort
	}
	u.cooked = cookedHeader{
		valid:      true,
		packetType: be.Uint16(b[packetTypeAt:]),
		hardware:   be.Uint16(b[hardwareAt:]),
		protocol:   wire.EtherType(be.Uint16(b[protocolAt:])),
	}
	u.cooked.setSource(b[addrAt:], int(be.Uint16(b[addrLenAt:])))
	return u.peelCookedPayload(b[headerLen:])
}

// peelCooked2 reads version 2 of the header (LINKTYPE_LINUX_SLL2).
func (u *Unwrapper) peelCooked2(b []byte) wire.Kind {
	const (
		protocolAt   = 0
		indexAt      = 4
		hardwareAt   = 8
		packetTypeAt = 10
		addrLenAt    = 11
		addrAt       = 12
		headerLen    = 20
	)
	if len(b) < headerLen {
		return wire.KindShort
	}
	u.cooked = cookedHeader{
		valid:      true,
		packetType: uint16(b[packetTypeAt]),
		index:      be.Uint32(b[indexAt:]),
		hardware:   be.Uint16(b[hardwareAt:]),
		protocol:   wire.EtherType(be.Uint16(b[protocolAt:])),
	}
	u.cooked.setSource(b[addrAt:], int(b[addrLenAt]))
	return u.peelCookedPayload(b[headerLen:])
}

func (u *Unwrapper) peelCookedPayload(b []byte) wire.Kind {
	u.link = linkKindCooked
	// Linux uses the numbers that cannot be EtherTypes for protocols of its own.
	protocol := u.cooked.protocol
	linuxOnly := protocol <= maxLLCLength && protocol != protocolLLC
	if linuxOnly || u.cooked.hardware == hardwareNetlink {
		return wire.KindOther
	}
	return u.peelTags(protocol, b)
}

// setSource keeps only an Ethernet address. The header has no room for a whole IPoIB one.
func (c *cookedHeader) setSource(addr []byte, length int) {
	const ethernetAddrLen = 6
	if c.hardware == hardwareEthernet && length == ethernetAddrLen {
		c.src = addr[:ethernetAddrLen]
	}
}

func (c *cookedHeader) toGroup() bool {
	return c.packetType == packetBroadcast || c.packetType == packetMulticast
}

func (c *cookedHeader) direction() observe.Direction {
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
