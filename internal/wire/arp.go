package wire

import (
	"net/netip"

	"github.com/arpflux/arpflux/evidence"
)

// Hardware types (RFC 826, RFC 4391).
const (
	hardwareEthernet   = 1
	hardwareInfiniBand = 32
)

// ARP operations.
const (
	opRequest = 1
	opReply   = 2
)

const arpFixedLen = 8

// ARP is a request or reply for an IPv4 address, on Ethernet or IPoIB.
type ARP struct {
	Reply              bool
	SenderHW, TargetHW evidence.HWAddr
	Sender, Target     netip.Addr
	// Deferring marks an IPv6 advertisement that yields to any other, as a proxy's does.
	Deferring bool
}

// ParseARP decodes b. It refuses other operations, such as RARP's, and other address sizes.
func ParseARP(b []byte) (ARP, bool) {
	if len(b) < arpFixedLen || EtherType(be.Uint16(b[2:])) != TypeIPv4 || b[5] != 4 {
		return ARP{}, false
	}
	n, op := int(b[4]), be.Uint16(b[6:])
	if (op != opRequest && op != opReply) || len(b) < arpFixedLen+2*(n+4) {
		return ARP{}, false
	}
	sender, target := b[arpFixedLen:], b[arpFixedLen+n+4:]
	a := ARP{
		Reply:    op == opReply,
		SenderHW: evidence.HWAddrFrom(sender[:n]),
		Sender:   netip.AddrFrom4([4]byte(sender[n:])),
		TargetHW: evidence.HWAddrFrom(target[:n]),
		Target:   netip.AddrFrom4([4]byte(target[n:])),
	}
	return a, !a.SenderHW.IsZero()
}

// Marshal encodes a, taking the hardware type from SenderHW. An unknown TargetHW is all zeros.
func (a ARP) Marshal() []byte {
	sender := a.SenderHW.Bytes()
	hardware, op := uint16(hardwareEthernet), uint16(opRequest)
	if a.SenderHW.IsInfiniBand() {
		hardware = hardwareInfiniBand
	}
	if a.Reply {
		op = opReply
	}
	target := make([]byte, len(sender))
	copy(target, a.TargetHW.Bytes())

	b := be.AppendUint16(make([]byte, 0, arpFixedLen+2*(len(sender)+4)), hardware)
	b = append(be.AppendUint16(b, uint16(TypeIPv4)), byte(len(sender)), 4)
	b = be.AppendUint16(b, op)
	b = append(append(b, sender...), a.Sender.AsSlice()...)
	return append(append(b, target...), a.Target.AsSlice()...)
}
