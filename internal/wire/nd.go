package wire

import (
	"net/netip"

	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/layers"

	"github.com/arpflux/arpflux/evidence"
)

// These describe neighbour discovery (RFC 4861 sections 4.3, 4.4 and 4.6.1).
const (
	ndSolicitation  layers.ICMPv6TypeCode = layers.ICMPv6TypeNeighborSolicitation << 8
	ndAdvertisement layers.ICMPv6TypeCode = layers.ICMPv6TypeNeighborAdvertisement << 8

	ndLen      = 24  // without options
	ndHopLimit = 255 // proves that no router passed the message on

	ndFlagSolicited = 0x40
	ndFlagOverride  = 0x20

	ethernetAddrLen = 6
	ipoibOptionPad  = 2 // the bytes before an IPoIB address in an option (RFC 4391 section 9.3)
)

// mayBeND reports whether the bytes that a packet has fit a solicitation or an advertisement.
func mayBeND(p *IP) bool {
	if p.Proto != ProtoICMPv6 {
		return false
	}
	return len(p.Payload) == 0 || p.Payload[0] == ndSolicitation.Type() || p.Payload[0] == ndAdvertisement.Type()
}

// decodeND reads a neighbour solicitation or advertisement as the ARP packet that means the same,
// and reports whether p holds one.
func (a *ARP) decodeND(p *IP) bool {
	if p.Proto != ProtoICMPv6 || !p.Src.Is6() || p.TTL != ndHopLimit || len(p.Payload) < ndLen {
		return false
	}
	// With that many bytes, any error is about an option. The options before it still count.
	var icmp layers.ICMPv6
	_ = icmp.DecodeFromBytes(p.Payload, gopacket.NilDecodeFeedback)
	switch icmp.TypeCode {
	case ndSolicitation:
		var layer layers.ICMPv6NeighborSolicitation
		_ = layer.DecodeFromBytes(icmp.Payload, gopacket.NilDecodeFeedback)
		*a = ARP{
			SenderHW: linkAddress(layer.Options, layers.ICMPv6OptSourceAddress),
			Sender:   p.Src,
			Target:   netip.AddrFrom16([16]byte(layer.TargetAddress)),
		}
	case ndAdvertisement:
		var layer layers.ICMPv6NeighborAdvertisement
		_ = layer.DecodeFromBytes(icmp.Payload, gopacket.NilDecodeFeedback)
		*a = ARP{
			Reply:     true,
			SenderHW:  linkAddress(layer.Options, layers.ICMPv6OptTargetAddress),
			Sender:    netip.AddrFrom16([16]byte(layer.TargetAddress)),
			Target:    p.Dst,
			Deferring: !layer.Override(),
		}
		if !layer.Solicited() { // It is the same as a gratuitous reply.
			a.Target = a.Sender
		}
	default:
		return false
	}
	return true
}

// linkAddress returns the address in the last option of a type, or zero if there is none.
func linkAddress(options layers.ICMPv6Options, typ layers.ICMPv6Opt) evidence.HWAddr {
	var address []byte
	for _, option := range options {
		if option.Type == typ {
			address = option.Data
		}
	}
	if len(address) > ethernetAddrLen {
		address = address[ipoibOptionPad:]
	}
	return evidence.HWAddrFrom(address)
}

// MarshalND builds the IP packet of the neighbour discovery message that a stands for.
func (a ARP) MarshalND() []byte {
	address := a.SenderHW.Bytes()
	if a.SenderHW.IsInfiniBand() {
		address = append(make([]byte, ipoibOptionPad), address...)
	}
	if !a.Reply {
		// A solicitation goes to the solicited-node group even inside a unicast frame. Only then is
		// Linux sure to answer with its link address and the flag that overrides an entry.
		ip := IP{Src: a.Sender, Dst: solicitedNode(a.Target), TTL: ndHopLimit}
		return icmpv6Packet(ip, ndSolicitation, &layers.ICMPv6NeighborSolicitation{
			TargetAddress: a.Target.AsSlice(),
			Options:       layers.ICMPv6Options{{Type: layers.ICMPv6OptSourceAddress, Data: address}},
		})
	}
	advertisement := &layers.ICMPv6NeighborAdvertisement{
		Flags:         ndFlagSolicited,
		TargetAddress: a.Sender.AsSlice(),
		Options:       layers.ICMPv6Options{{Type: layers.ICMPv6OptTargetAddress, Data: address}},
	}
	if !a.Deferring {
		advertisement.Flags |= ndFlagOverride
	}
	return icmpv6Packet(IP{Src: a.Sender, Dst: a.Target, TTL: ndHopLimit}, ndAdvertisement, advertisement)
}

// solicitedNode returns ff02::1:ff00:0 with the last three bytes of target (RFC 4291 section 2.7.1).
func solicitedNode(target netip.Addr) netip.Addr {
	t := target.As16()
	return netip.AddrFrom16([16]byte{0: 0xff, 1: 2, 11: 1, 12: 0xff, 13: t[13], 14: t[14], 15: t[15]})
}

// Group returns the link address that reaches whoever may hold target, on a link with the given
// broadcast address (RFC 2464 section 7, RFC 4391 section 4).
func Group(broadcast evidence.HWAddr, target netip.Addr) evidence.HWAddr {
	if target.Is4() {
		return broadcast
	}
	group := solicitedNode(target).As16()
	if !broadcast.IsInfiniBand() {
		return evidence.HWAddrFrom(append([]byte{0x33, 0x33}, group[12:]...))
	}
	// The broadcast address has the scope and the partition key. It needs IPv6's signature in place
	// of IPv4's, and the last ten bytes of the group.
	address := broadcast.Bytes()
	address[6] = 0x60
	copy(address[10:], group[6:])
	return evidence.HWAddrFrom(address)
}
