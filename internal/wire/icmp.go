package wire

import "net/netip"

// ICMPKind is an ICMP or ICMPv6 message's meaning.
type ICMPKind uint8

// The kinds that we tell apart.
const (
	ICMPOther ICMPKind = iota
	ICMPEchoRequest
	ICMPEchoReply
	ICMPPortUnreachable
	ICMPTimeExceeded
)

const icmpLen = 8

// ICMP is an ICMP or ICMPv6 message.
type ICMP struct {
	Kind    ICMPKind
	ID, Seq uint16 // of an echo
	Body    []byte // in an error, the start of the packet that caused it
}

// ParseICMP decodes the payload of p.
func ParseICMP(p IP) (ICMP, bool) {
	b := p.Payload
	if len(b) < icmpLen || (p.Proto != ProtoICMP && p.Proto != ProtoICMPv6) {
		return ICMP{}, false
	}
	m := ICMP{ID: be.Uint16(b[4:]), Seq: be.Uint16(b[6:]), Body: b[icmpLen:]}
	type header struct {
		proto     Proto
		typ, code byte
	}
	switch (header{p.Proto, b[0], b[1]}) {
	case header{ProtoICMP, 8, 0}, header{ProtoICMPv6, 128, 0}:
		m.Kind = ICMPEchoRequest
	case header{ProtoICMP, 0, 0}, header{ProtoICMPv6, 129, 0}:
		m.Kind = ICMPEchoReply
	case header{ProtoICMP, 3, 3}, header{ProtoICMPv6, 1, 4}:
		m.Kind = ICMPPortUnreachable
	case header{ProtoICMP, 11, 0}, header{ProtoICMPv6, 3, 0}:
		m.Kind = ICMPTimeExceeded
	}
	return m, true
}

// Echo builds an echo request with a TTL of 1, so that a proxy cannot pass it on to the owner
// and look like another port of the same host.
func Echo(src, dst netip.Addr, id, seq uint16) []byte {
	b := append(make([]byte, icmpLen), "arpflux probe"...)
	be.PutUint16(b[4:], id)
	be.PutUint16(b[6:], seq)
	p := IP{Src: src, Dst: dst, TTL: 1, Payload: b}
	if src.Is4() {
		p.Proto, b[0] = ProtoICMP, 8
		be.PutUint16(b[2:], checksum(b))
	} else {
		p.Proto, b[0] = ProtoICMPv6, 128
		be.PutUint16(b[2:], checksum6(src, dst, p.Proto, b))
	}
	return p.Marshal()
}
