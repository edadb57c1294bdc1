package wire

import (
	"net/netip"

	"github.com/arpflux/arpflux/evidence"
)

// Neighbour discovery (RFC 4861 sections 4.3, 4.4 and 4.6.1).
const (
	ndSolicit   = 135
	ndAdvertise = 136
	ndLen       = 24
	ndHopLimit  = 255

	ndSolicited = 0x40
	ndOverride  = 0x20

	optSourceLink = 1
	optTargetLink = 2
	ipoibOptPad   = 2 // RFC 4391 section 9.3
)

// ParseND decodes a neighbour solicitation or advertisement as the ARP packet that means the
// same. SenderHW is zero if the message names none. An unsolicited advertisement has its own
// address as Target, like a gratuitous reply.
func ParseND(p IP) (ARP, bool) {
	b := p.Payload
	if p.Proto != ProtoICMPv6 || !p.Src.Is6() || p.TTL != ndHopLimit || len(b) < ndLen ||
		(b[0] != ndSolicit && b[0] != ndAdvertise) || b[1] != 0 {
		return ARP{}, false
	}
	subject := netip.AddrFrom16([16]byte(b[8:]))
	a, want := ARP{Sender: p.Src, Target: subject}, byte(optSourceLink)
	if b[0] == ndAdvertise {
		a, want = ARP{Reply: true, Sender: subject, Target: p.Dst}, optTargetLink
		a.Deferring = b[4]&ndOverride == 0
		if b[4]&ndSolicited == 0 {
			a.Target = subject
		}
	}
	for options := b[ndLen:]; len(options) >= 2; {
		n := int(options[1]) * 8
		if n == 0 || n > len(options) {
			break
		}
		if value := options[2:n]; options[0] == want {
			if n > 8 {
				value = value[ipoibOptPad:]
			}
			a.SenderHW = evidence.HWAddrFrom(value)
		}
		options = options[n:]
	}
	return a, true
}

// MarshalND builds the IP packet of the neighbour discovery message that a stands for. A
// solicitation goes to the solicited-node group even inside a unicast frame: only then is Linux
// sure to answer with its link address and the flag that overrides an entry.
func (a ARP) MarshalND() []byte {
	b := make([]byte, 8, ndLen+24)
	p := IP{Src: a.Sender, Dst: solicitedNode(a.Target), Proto: ProtoICMPv6, TTL: ndHopLimit}
	option, subject := byte(optSourceLink), a.Target
	if b[0] = ndSolicit; a.Reply {
		b[0], b[4], option, subject, p.Dst = ndAdvertise, ndSolicited|ndOverride, optTargetLink, a.Sender, a.Target
	}
	if a.Deferring {
		b[4] &^= ndOverride
	}
	link := a.SenderHW.Bytes()
	if a.SenderHW.IsInfiniBand() {
		link = append(make([]byte, ipoibOptPad), link...)
	}
	b = append(append(b, subject.AsSlice()...), option, byte((2+len(link))/8))
	b = append(b, link...)
	p.Payload = b
	be.PutUint16(p.Payload[2:], checksum6(p.Src, p.Dst, p.Proto, p.Payload))
	return p.Marshal()
}

func solicitedNode(target netip.Addr) netip.Addr {
	t := target.As16()
	return netip.AddrFrom16([16]byte{0: 0xff, 1: 2, 11: 1, 12: 0xff, 13: t[13], 14: t[14], 15: t[15]})
}

// Group is the link address that reaches whoever may hold target, on a link with the given
// broadcast address (RFC 2464 section 7, RFC 4391 section 4).
func Group(broadcast evidence.HWAddr, target netip.Addr) evidence.HWAddr {
	if target.Is4() {
		return broadcast
	}
	group := solicitedNode(target).As16()
	if !broadcast.IsInfiniBand() {
		return evidence.HWAddrFrom(append([]byte{0x33, 0x33}, group[12:]...))
	}
	b := broadcast.Bytes() // which has the scope and the partition key
	b[6] = 0x60
	copy(b[10:], group[6:])
	return evidence.HWAddrFrom(b)
}
