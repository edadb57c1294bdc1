package wire

import "net/netip"

// Proto is an IP protocol number.
type Proto uint8

// The protocols that we use.
const (
	ProtoICMP   Proto = 1
	ProtoUDP    Proto = 17
	ProtoICMPv6 Proto = 58
)

const (
	ipv4Len = 20
	ipv6Len = 40
	udpLen  = 8

	dontFragment   = 0x4000
	fragmentOffset = 0x1fff
)

// IP is an IPv4 or IPv6 packet.
type IP struct {
	Src, Dst netip.Addr
	Proto    Proto
	TTL      uint8
	ID       uint16 // of IPv4
	// Payload ends where the header says or, in a packet cut short, where the bytes do.
	Payload []byte
}

// TypeOf gives the EtherType of packets that carry addr.
func TypeOf(addr netip.Addr) EtherType {
	if addr.Is4() {
		return TypeIPv4
	}
	return TypeIPv6
}

// ParseIP decodes either version. It refuses fragments after the first, which hold no header.
func ParseIP(b []byte) (IP, bool) {
	switch {
	case len(b) >= ipv4Len && b[0]>>4 == 4:
		start, end := int(b[0]&0x0f)*4, int(be.Uint16(b[2:]))
		if end == 0 || end > len(b) { // segmentation offload leaves the length at zero
			end = len(b)
		}
		if start < ipv4Len || start > end || be.Uint16(b[6:])&fragmentOffset != 0 {
			return IP{}, false
		}
		return IP{
			Src: netip.AddrFrom4([4]byte(b[12:])), Dst: netip.AddrFrom4([4]byte(b[16:])),
			Proto: Proto(b[9]), TTL: b[8], ID: be.Uint16(b[4:]), Payload: b[start:end],
		}, true
	case len(b) >= ipv6Len && b[0]>>4 == 6:
		proto, payload, _ := SkipExtensions(Proto(b[6]), b[ipv6Len:min(len(b), ipv6Len+int(be.Uint16(b[4:])))])
		return IP{
			Src: netip.AddrFrom16([16]byte(b[8:])), Dst: netip.AddrFrom16([16]byte(b[24:])),
			Proto: proto, TTL: b[7], Payload: payload,
		}, true
	}
	return IP{}, false
}

// SkipExtensions passes the IPv6 extension headers at the start of b, the first of which is
// proto. It stops at one that is not whole.
func SkipExtensions(proto Proto, b []byte) (next Proto, rest []byte, whole bool) {
	const hopByHop, routing, destination = 0, 43, 60
	for proto == hopByHop || proto == routing || proto == destination {
		if len(b) < 8 || len(b) < 8+8*int(b[1]) {
			return proto, b, false
		}
		proto, b = Proto(b[0]), b[8+8*int(b[1]):]
	}
	return proto, b, true
}

// Marshal encodes p. IPv4 has "don't fragment" set, so that Linux leaves an ID of zero alone;
// the ICRC covers both.
func (p IP) Marshal() []byte {
	if p.Src.Is4() {
		b := make([]byte, ipv4Len, ipv4Len+len(p.Payload))
		b[0], b[8], b[9] = 0x45, p.TTL, byte(p.Proto)
		be.PutUint16(b[2:], uint16(ipv4Len+len(p.Payload)))
		be.PutUint16(b[4:], p.ID)
		be.PutUint16(b[6:], dontFragment)
		copy(b[12:], p.Src.AsSlice())
		copy(b[16:], p.Dst.AsSlice())
		be.PutUint16(b[10:], checksum(b))
		return append(b, p.Payload...)
	}
	b := make([]byte, ipv6Len, ipv6Len+len(p.Payload))
	b[0], b[6], b[7] = 0x60, byte(p.Proto), p.TTL
	be.PutUint16(b[4:], uint16(len(p.Payload)))
	copy(b[8:], p.Src.AsSlice())
	copy(b[24:], p.Dst.AsSlice())
	return append(b, p.Payload...)
}

// UDP is a datagram.
type UDP struct {
	SrcPort, DstPort uint16
	Payload          []byte
}

// ParseUDP decodes the payload of an IP packet.
func ParseUDP(b []byte) (UDP, bool) {
	if len(b) < udpLen {
		return UDP{}, false
	}
	return UDP{SrcPort: be.Uint16(b), DstPort: be.Uint16(b[2:]), Payload: b[udpLen:]}, true
}

// checksum is RFC 1071's. Only the last part may have an odd length.
func checksum(parts ...[]byte) uint16 {
	var sum uint32
	for _, b := range parts {
		for ; len(b) > 1; b = b[2:] {
			sum += uint32(be.Uint16(b))
		}
		if len(b) == 1 {
			sum += uint32(b[0]) << 8
		}
	}
	for sum > 0xffff {
		sum = sum>>16 + sum&0xffff
	}
	return ^uint16(sum)
}

// checksum6 covers payload and the IPv6 pseudo-header (RFC 8200 section 8.1).
func checksum6(src, dst netip.Addr, proto Proto, payload []byte) uint16 {
	tail := be.AppendUint16(nil, uint16(len(payload)))
	return checksum(src.AsSlice(), dst.AsSlice(), append(tail, 0, byte(proto)), payload)
}
