package roce

import (
	"encoding/binary"
	"fmt"

	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/layers"
)

// UDPPort is the destination port of every RoCEv2 packet.
const UDPPort = 4791

// These are the types of this package's layers. Their numbers start at RoCE's port, where
// another package is unlikely to have registered its own.
var (
	LayerTypeBTH     = register[BTH](4791, "BTH")
	LayerTypeDETH    = register[DETH](4792, "DETH")
	LayerTypeMAD     = register[MAD](4793, "MAD")
	LayerTypeREQ     = register[REQ](4794, "CM REQ")
	LayerTypeMRA     = register[MRA](4795, "CM MRA")
	LayerTypeREJ     = register[REJ](4796, "CM REJ")
	LayerTypeREP     = register[REP](4797, "CM REP")
	LayerTypeRTU     = register[RTU](4798, "CM RTU")
	LayerTypeDREQ    = register[DREQ](4799, "CM DREQ")
	LayerTypeDREP    = register[DREP](4800, "CM DREP")
	LayerTypeSIDRReq = register[SIDRReq](4801, "CM SIDR_REQ")
	LayerTypeSIDRRep = register[SIDRRep](4802, "CM SIDR_REP")
	LayerTypeIPCM    = register[IPCM](4803, "IP CM")
)

func init() {
	layers.RegisterUDPPortLayerType(UDPPort, LayerTypeBTH)
}

// layerPointer is a pointer to the layer L.
type layerPointer[L any] interface {
	*L
	gopacket.Layer
	gopacket.DecodingLayer
}

// register tells gopacket.NewPacket how to decode the layer L.
func register[L any, P layerPointer[L]](number int, name string) gopacket.LayerType {
	decode := func(data []byte, packet gopacket.PacketBuilder) error {
		layer := P(new(L))
		if err := layer.DecodeFromBytes(data, packet); err != nil {
			return err
		}
		packet.AddLayer(layer)
		return packet.NextDecoder(layer.NextLayerType())
	}
	metadata := gopacket.LayerTypeMetadata{Name: name, Decoder: gopacket.DecodeFunc(decode)}
	return gopacket.RegisterLayerType(number, metadata)
}

// truncated reports that the input ends before a header does.
func truncated(feedback gopacket.DecodeFeedback, header string, have, need int) error {
	feedback.SetTruncated()
	return fmt.Errorf("roce: %s needs %d bytes, and only %d are left", header, need, have)
}

// prependZeros makes room for a header. A buffer that is used again holds old bytes, which must
// not show in reserved fields.
func prependZeros(buffer gopacket.SerializeBuffer, n int) ([]byte, error) {
	header, err := buffer.PrependBytes(n)
	clear(header)
	return header, err
}

// appendZeros makes room after the payload.
func appendZeros(buffer gopacket.SerializeBuffer, n int) error {
	tail, err := buffer.AppendBytes(n)
	clear(tail)
	return err
}

var be = binary.BigEndian

// uint24 reads a three-byte number, such as a queue pair's.
func uint24(b []byte) uint32 {
	return uint32(b[0])<<16 | uint32(be.Uint16(b[1:]))
}

func putUint24(b []byte, v uint32) {
	b[0] = byte(v >> 16)
	be.PutUint16(b[1:], uint16(v))
}

// bit reads a flag. The bits of a byte are numbered from 7, the highest, down to 0.
func bit(b byte, position uint8) bool {
	return b>>position&1 != 0
}

// bits reads the field that runs from bit high down to bit low.
func bits(b byte, high, low uint8) uint8 {
	return (b >> low) & (1<<(high-low+1) - 1)
}

// toBit is the inverse of bit.
func toBit(set bool, position uint8) byte {
	if set {
		return 1 << position
	}
	return 0
}

// toBits is the inverse of bits. It drops what does not fit, and so spares the fields beside it.
func toBits(v, high, low uint8) byte {
	return bits(v, high-low, 0) << low
}
