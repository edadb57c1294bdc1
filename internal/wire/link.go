package wire

import (
	"encoding/binary"
	"net/netip"

	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/layers"

	"github.com/arpflux/arpflux/evidence"
)

// EtherType names what a link header carries.
type EtherType uint16

// These are the types that a Decoder reads.
const (
	TypeIPv4   = EtherType(layers.EthernetTypeIPv4)
	TypeARP    = EtherType(layers.EthernetTypeARP)
	TypeIPv6   = EtherType(layers.EthernetTypeIPv6)
	TypeRoCEv1 = EtherType(0x8915)
	// TypeInfiniBand marks a Message that was a native InfiniBand packet, which has no EtherType.
	TypeInfiniBand = EtherType(1)
)

// TypeOf returns the EtherType of the IP packets that carry addr.
func TypeOf(addr netip.Addr) EtherType {
	if addr.Is4() {
		return TypeIPv4
	}
	return TypeIPv6
}

// LinkType is a capture file's number for a kind of link header (tcpdump.org/linktypes.html).
type LinkType uint16

// These are the link types that a probe writes.
const (
	LinkEthernet LinkType = 1
	LinkIPoIB    LinkType = 242
)

// EthernetLen is the length of an untagged Ethernet header.
const EthernetLen = 14

// Broadcast is the Ethernet broadcast address.
var Broadcast = evidence.HWAddrFrom(layers.EthernetBroadcast)

// Ethernet builds a frame, or returns nil unless both addresses are Ethernet's.
func Ethernet(dst, src evidence.HWAddr, typ EtherType, payload []byte) []byte {
	header := &layers.Ethernet{DstMAC: dst.Bytes(), SrcMAC: src.Bytes(), EthernetType: layers.EthernetType(typ)}
	frame := serialize(header, gopacket.Payload(payload))
	// gopacket pads a short frame. The kernel leaves that to the driver, and so do we.
	return frame[:min(len(frame), EthernetLen+len(payload))]
}

// ParseEthernet decodes a frame of type LinkEthernet, and reports whether it has a whole header.
func ParseEthernet(frame []byte) (dst, src evidence.HWAddr, typ EtherType, payload []byte, ok bool) {
	var header layers.Ethernet
	if err := header.DecodeFromBytes(frame, gopacket.NilDecodeFeedback); err != nil {
		return evidence.HWAddr{}, evidence.HWAddr{}, 0, nil, false
	}
	dst = evidence.HWAddrFrom(header.DstMAC)
	src = evidence.HWAddrFrom(header.SrcMAC)
	return dst, src, EtherType(header.EthernetType), header.Payload, true
}

// A LinkIPoIB header, for which gopacket has no layer, is 20 bytes that only a routed packet fills,
// the destination, the EtherType and two reserved bytes. It has no source, because an IPoIB driver
// does not report one.
const (
	ipoibDst  = 20
	ipoibType = 40
	IPoIBLen  = 44
)

// IPoIB builds a frame of type LinkIPoIB.
func IPoIB(dst evidence.HWAddr, typ EtherType, payload []byte) []byte {
	frame := make([]byte, IPoIBLen, IPoIBLen+len(payload))
	copy(frame[ipoibDst:ipoibType], dst.Bytes())
	binary.BigEndian.PutUint16(frame[ipoibType:], uint16(typ))
	return append(frame, payload...)
}

// ParseIPoIB decodes a frame of type LinkIPoIB, and reports whether it has a whole header.
func ParseIPoIB(frame []byte) (dst evidence.HWAddr, typ EtherType, payload []byte, ok bool) {
	if len(frame) < IPoIBLen {
		return evidence.HWAddr{}, 0, nil, false
	}
	dst = evidence.HWAddrFrom(frame[ipoibDst:ipoibType])
	typ = EtherType(binary.BigEndian.Uint16(frame[ipoibType:]))
	return dst, typ, frame[IPoIBLen:], true
}
