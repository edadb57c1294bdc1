package unwrap

import (
	"github.com/arpflux/arpflux/capture/roce"
	"github.com/arpflux/arpflux/internal/wire"
)

// IsPlainData is the short cut for most of a fabric's Ethernet frames. It reports whether a frame
// is RoCEv2 over IPv4, with one VLAN tag at most, and is no datagram. Peel would return
// wire.KindRDMA for such a frame, but this function looks at five words and decodes nothing.
func IsPlainData(frame []byte) bool {
	const (
		etherTypeAt  = 12
		ipLengthAt   = wire.EthernetLen + 2
		ipFragmentAt = wire.EthernetLen + 6
		udpDstPortAt = wire.EthernetLen + ipv4Len + 2
		opcodeAt     = wire.EthernetLen + ipv4Len + udpLen

		// The EtherType is followed by the IP version and the header's length.
		ipv4WithoutOptions = uint32(wire.TypeIPv4)<<8 | 0x45
		// This mask keeps the fragment's offset and the protocol, and drops the flags and the TTL.
		offsetAndProtocol = 0x1fff00ff
	)
	if len(frame) < opcodeAt+bthLen {
		return false
	}
	// An array spares the bounds checks.
	h := (*[opcodeAt + 1]byte)(frame)
	if wire.EtherType(be.Uint16(h[etherTypeAt:])) == typeVLAN {
		h = (*[opcodeAt + 1]byte)(frame[vlanTagLen:])
	}
	return be.Uint32(h[etherTypeAt:])>>8 == ipv4WithoutOptions &&
		be.Uint16(h[ipLengthAt:]) > ipv4Len+udpLen &&
		be.Uint32(h[ipFragmentAt:])&offsetAndProtocol == uint32(wire.ProtoUDP) &&
		be.Uint16(h[udpDstPortAt:]) == roce.UDPPort &&
		roce.Opcode(h[opcodeAt]) != roce.OpcodeUDSendOnly
}

const (
	ipv4Len = 20 // without options
	udpLen  = 8
)
