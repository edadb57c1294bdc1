package wire

import (
	"errors"
	"io"
	"net/netip"

	"github.com/mdlayher/arp"

	"github.com/arpflux/arpflux/evidence"
)

// These are the hardware types of RFC 826 and RFC 4391.
const (
	hardwareEthernet   = 1
	hardwareInfiniBand = 32
)

const ipv4AddrLen = 4

// ARP is a request or reply for an IPv4 address, on Ethernet or IPoIB. It also stands for the IPv6
// neighbour solicitation or advertisement that means the same.
type ARP struct {
	Reply    bool
	SenderHW evidence.HWAddr // zero if an IPv6 message names none
	TargetHW evidence.HWAddr // zero in IPv6
	Sender   netip.Addr
	Target   netip.Addr
	// Deferring marks an IPv6 advertisement that yields to any other, as a proxy's does.
	Deferring bool
}

// Gratuitous reports whether the sender speaks of its own address unasked, as after a failover.
func (a *ARP) Gratuitous() bool { return a.Sender == a.Target }

// ParseARP decodes a request or a reply. It refuses other operations, such as RARP's, and
// addresses of other sizes.
func ParseARP(b []byte) (ARP, bool) {
	var a ARP
	a.decode(b)
	return a, a.Sender.IsValid()
}

// decode returns KindShort or KindARP. It leaves Sender invalid in a packet that ParseARP refuses.
func (a *ARP) decode(b []byte) Kind {
	var packet arp.Packet
	err := packet.UnmarshalBinary(b)
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return KindShort
	}
	*a = ARP{}
	a.Reply = packet.Operation == arp.OperationReply
	a.SenderHW = evidence.HWAddrFrom(packet.SenderHardwareAddr)
	a.TargetHW = evidence.HWAddrFrom(packet.TargetHardwareAddr)

	forIPv4 := err == nil && EtherType(packet.ProtocolType) == TypeIPv4 && packet.IPLength == ipv4AddrLen
	knownOperation := a.Reply || packet.Operation == arp.OperationRequest
	if forIPv4 && knownOperation && !a.SenderHW.IsZero() {
		a.Sender = packet.SenderIP
		a.Target = packet.TargetIP
	}
	return KindARP
}

// Marshal encodes a, taking the hardware type from SenderHW. An unknown TargetHW is all zeros.
func (a ARP) Marshal() []byte {
	sender := a.SenderHW.Bytes()
	// arp.NewPacket would fix the hardware type at Ethernet's.
	packet := arp.Packet{
		HardwareType:       hardwareEthernet,
		ProtocolType:       uint16(TypeIPv4),
		HardwareAddrLength: uint8(len(sender)),
		IPLength:           ipv4AddrLen,
		Operation:          arp.OperationRequest,
		SenderHardwareAddr: sender,
		SenderIP:           a.Sender,
		TargetHardwareAddr: a.TargetHW.Bytes(),
		TargetIP:           a.Target,
	}
	if a.SenderHW.IsInfiniBand() {
		packet.HardwareType = hardwareInfiniBand
	}
	if a.Reply {
		packet.Operation = arp.OperationReply
	}
	b, _ := packet.MarshalBinary() // It has no way to fail.
	return b
}
