package roce

import (
	"encoding/binary"
	"errors"

	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/layers"
)

// An Opcode names a packet's transport and operation (IBTA 9.2.1).
type Opcode uint8

// OpcodeUDSendOnly marks an unreliable datagram, as every CM message is.
const OpcodeUDSendOnly Opcode = 0x64

// DefaultPKey is the key of a full member of the default partition, which RoCE always uses.
const DefaultPKey = 0xffff

// BTH is the base transport header, which starts every RDMA packet (IBTA 9.2).
//
//	  +---------------------------------------------------------------+
//	0 |     Opcode    |S|M|Pad|Version|              PKey             |
//	4 |F|B|           |                     DestQP                    |
//	8 |A|             |                      PSN                      |
//	  +---------------------------------------------------------------+
//
// The layer also owns the end of the packet: its payload leaves out the padding and the ICRC.
// It takes the last four bytes for the ICRC even if a capture has cut the packet short.
type BTH struct {
	layers.BaseLayer
	Opcode         Opcode
	SolicitedEvent bool   // S
	Migrated       bool   // M
	PadCount       uint8  // the bytes that round the payload up to a multiple of four
	Version        uint8  // of the transport headers; always 0
	PKey           uint16 // the partition key
	FECN           bool   // F: the packet met congestion
	BECN           bool   // B: packets in the other direction did
	DestQP         uint32 // the destination queue pair
	AckRequest     bool   // A
	PSN            uint32 // the packet sequence number
	ICRC           uint32 // as the function ICRC returns it

	// The ICRC also covers these layers. SetLayersForICRC sets them.
	network gopacket.SerializableLayer
	udp     *layers.UDP
}

const (
	bthOpcode     = 0
	bthFlags      = 1
	bthPKey       = 2
	bthCongestion = 4
	bthDestQP     = 5
	bthAck        = 8
	bthPSN        = 9
	bthLen        = 12
)

// LayerType returns LayerTypeBTH.
func (*BTH) LayerType() gopacket.LayerType { return LayerTypeBTH }

// CanDecode returns LayerTypeBTH.
func (*BTH) CanDecode() gopacket.LayerClass { return LayerTypeBTH }

// NextLayerType returns LayerTypeDETH for a datagram, and gopacket.LayerTypePayload otherwise.
func (h *BTH) NextLayerType() gopacket.LayerType {
	if h.Opcode == OpcodeUDSendOnly {
		return LayerTypeDETH
	}
	return gopacket.LayerTypePayload
}

// DecodeFromBytes implements gopacket.DecodingLayer. It does not check the ICRC: see ValidICRC.
func (h *BTH) DecodeFromBytes(data []byte, feedback gopacket.DecodeFeedback) error {
	if len(data) < bthLen+icrcLen {
		return truncated(feedback, "a BTH with its ICRC", len(data), bthLen+icrcLen)
	}
	h.Opcode = Opcode(data[bthOpcode])
	h.SolicitedEvent = bit(data[bthFlags], 7)
	h.Migrated = bit(data[bthFlags], 6)
	h.PadCount = bits(data[bthFlags], 5, 4)
	h.Version = bits(data[bthFlags], 3, 0)
	h.PKey = be.Uint16(data[bthPKey:])
	h.FECN = bit(data[bthCongestion], 7)
	h.BECN = bit(data[bthCongestion], 6)
	h.DestQP = uint24(data[bthDestQP:])
	h.AckRequest = bit(data[bthAck], 7)
	h.PSN = uint24(data[bthPSN:])
	h.ICRC = binary.LittleEndian.Uint32(data[len(data)-icrcLen:])

	trailerLen := int(h.PadCount) + icrcLen
	if len(data) < bthLen+trailerLen {
		return truncated(feedback, "a BTH with its padding and ICRC", len(data), bthLen+trailerLen)
	}
	h.Contents = data[:bthLen]
	h.Payload = data[bthLen : len(data)-trailerLen]
	return nil
}

// SetLayersForICRC names the layers that will be serialized around this one, because the ICRC
// covers them too. The network layer is a *layers.IPv4 or a *layers.IPv6. For RoCEv1, pass the
// global route header as a *layers.IPv6, which has the same shape, and a nil udp.
func (h *BTH) SetLayersForICRC(network gopacket.SerializableLayer, udp *layers.UDP) {
	h.network = network
	h.udp = udp
}

// SerializeTo implements gopacket.SerializableLayer. It also appends the padding and the ICRC.
// The option FixLengths sets PadCount. ComputeChecksums sets ICRC, and needs SetLayersForICRC.
func (h *BTH) SerializeTo(buffer gopacket.SerializeBuffer, options gopacket.SerializeOptions) error {
	if options.FixLengths {
		h.PadCount = uint8(-len(buffer.Bytes()) & 3)
	}
	if err := appendZeros(buffer, int(h.PadCount&3)+icrcLen); err != nil {
		return err
	}
	b, err := prependZeros(buffer, bthLen)
	if err != nil {
		return err
	}
	b[bthOpcode] = byte(h.Opcode)
	b[bthFlags] = toBit(h.SolicitedEvent, 7) | toBit(h.Migrated, 6) | toBits(h.PadCount, 5, 4) | toBits(h.Version, 3, 0)
	be.PutUint16(b[bthPKey:], h.PKey)
	b[bthCongestion] = toBit(h.FECN, 7) | toBit(h.BECN, 6)
	putUint24(b[bthDestQP:], h.DestQP)
	b[bthAck] = toBit(h.AckRequest, 7)
	putUint24(b[bthPSN:], h.PSN)

	transport := buffer.Bytes()
	if options.ComputeChecksums {
		h.ICRC, err = h.computeICRC(transport, options.FixLengths)
		if err != nil {
			return err
		}
	}
	binary.LittleEndian.PutUint32(transport[len(transport)-icrcLen:], h.ICRC)
	return nil
}

// computeICRC builds the whole packet in a buffer of its own, because gopacket serializes from
// the inside out and has not written the outer headers yet.
func (h *BTH) computeICRC(transport []byte, fixLengths bool) (uint32, error) {
	if h.network == nil {
		return 0, errors.New("roce: the ICRC covers the IP and UDP headers; call BTH.SetLayersForICRC first")
	}
	stack := []gopacket.SerializableLayer{h.network}
	if h.udp != nil {
		stack = append(stack, h.udp)
	}
	stack = append(stack, gopacket.Payload(transport))

	packet := gopacket.NewSerializeBuffer()
	err := gopacket.SerializeLayers(packet, gopacket.SerializeOptions{FixLengths: fixLengths}, stack...)
	if err != nil {
		return 0, err
	}
	return ICRC(packet.Bytes())
}
