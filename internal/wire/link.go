// Package wire encodes and decodes the headers that arpflux sends and reads. Parsers return
// views into their input and never allocate, because a capture runs them millions of times.
package wire

import (
	"encoding/binary"

	"github.com/arpflux/arpflux/evidence"
)

var be = binary.BigEndian

// EtherType names what a link header carries.
type EtherType uint16

// The EtherTypes that we use.
const (
	TypeIPv4   EtherType = 0x0800
	TypeARP    EtherType = 0x0806
	TypeIPv6   EtherType = 0x86dd
	TypeRoCEv1 EtherType = 0x8915
)

// EthernetLen is the length of an untagged Ethernet header.
const EthernetLen = 14

// Broadcast is the Ethernet broadcast address.
var Broadcast = evidence.HWAddrFrom([]byte{0xff, 0xff, 0xff, 0xff, 0xff, 0xff})

// Ethernet builds a frame. The driver pads a short one.
func Ethernet(dst, src evidence.HWAddr, typ EtherType, payload []byte) []byte {
	b := make([]byte, 0, EthernetLen+len(payload))
	b = append(append(b, dst.Bytes()...), src.Bytes()...)
	return append(be.AppendUint16(b, uint16(typ)), payload...)
}

// LinkType is a capture file's number for a kind of link header (tcpdump.org/linktypes.html).
type LinkType uint16

// The link types that a probe writes.
const (
	LinkEthernet LinkType = 1
	LinkIPoIB    LinkType = 242
)

// A LinkIPoIB header is 20 bytes that only a routed packet fills, the destination, the EtherType
// and two reserved bytes. It has no source: an IPoIB driver does not tell it.
const (
	IPoIBLen  = 44
	ipoibDst  = 20
	ipoibType = 40
)

// IPoIB builds a frame of type LinkIPoIB.
func IPoIB(dst evidence.HWAddr, typ EtherType, payload []byte) []byte {
	b := make([]byte, IPoIBLen, IPoIBLen+len(payload))
	copy(b[ipoibDst:ipoibType], dst.Bytes())
	be.PutUint16(b[ipoibType:], uint16(typ))
	return append(b, payload...)
}

// ParseIPoIB decodes a frame of type LinkIPoIB.
func ParseIPoIB(b []byte) (dst evidence.HWAddr, typ EtherType, payload []byte, ok bool) {
	if len(b) < IPoIBLen {
		return dst, 0, nil, false
	}
	return evidence.HWAddrFrom(b[ipoibDst:ipoibType]), EtherType(be.Uint16(b[ipoibType:])), b[IPoIBLen:], true
}
