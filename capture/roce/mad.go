package roce

import (
	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/layers"
)

// Every CM message has these values in its MAD header (IBTA 16.7).
const (
	MADBaseVersion = 1
	ClassCM        = 7
	ClassVersionCM = 2
	MethodSend     = 3
)

// An Attribute says what a management datagram holds. Its meaning depends on the class.
type Attribute uint16

// These are the attributes of the CM messages (IBTA 16.7.3). LAP and APR, which load an alternate
// path, have no layer in this package.
const (
	AttrREQ     Attribute = 0x10
	AttrMRA     Attribute = 0x11
	AttrREJ     Attribute = 0x12
	AttrREP     Attribute = 0x13
	AttrRTU     Attribute = 0x14
	AttrDREQ    Attribute = 0x15
	AttrDREP    Attribute = 0x16
	AttrSIDRReq Attribute = 0x17
	AttrSIDRRep Attribute = 0x18
	AttrLAP     Attribute = 0x19
	AttrAPR     Attribute = 0x1a
)

// MAD is the common header of a management datagram (IBTA 13.4.2).
//
//	   +---------------------------------------------------------------+
//	 0 |  BaseVersion  |     Class     |  ClassVersion |     Method    |
//	 4 |             Status            |         ClassSpecific         |
//	 8 |                    TransactionID (8 bytes)                    |
//	16 |           Attribute           |                               |
//	20 |                       AttributeModifier                       |
//	   +---------------------------------------------------------------+
type MAD struct {
	layers.BaseLayer
	BaseVersion       uint8
	Class             uint8
	ClassVersion      uint8
	Method            uint8 // its highest bit marks a response
	Status            uint16
	ClassSpecific     uint16
	TransactionID     uint64 // an answer repeats that of its request
	Attribute         Attribute
	AttributeModifier uint32
}

const (
	madBaseVersion       = 0
	madClass             = 1
	madClassVersion      = 2
	madMethod            = 3
	madStatus            = 4
	madClassSpecific     = 6
	madTransactionID     = 8
	madAttribute         = 16
	madAttributeModifier = 20
	madHeaderLen         = 24
)

// LayerType returns LayerTypeMAD.
func (*MAD) LayerType() gopacket.LayerType { return LayerTypeMAD }

// CanDecode returns LayerTypeMAD.
func (*MAD) CanDecode() gopacket.LayerClass { return LayerTypeMAD }

// NextLayerType returns the type of the CM message that follows, or gopacket.LayerTypePayload for
// any other datagram.
func (h *MAD) NextLayerType() gopacket.LayerType {
	// A host without a CM sends the message back under another method.
	if h.BaseVersion != MADBaseVersion || h.Class != ClassCM || h.Method != MethodSend {
		return gopacket.LayerTypePayload
	}
	switch h.Attribute {
	case AttrREQ:
		return LayerTypeREQ
	case AttrMRA:
		return LayerTypeMRA
	case AttrREJ:
		return LayerTypeREJ
	case AttrREP:
		return LayerTypeREP
	case AttrRTU:
		return LayerTypeRTU
	case AttrDREQ:
		return LayerTypeDREQ
	case AttrDREP:
		return LayerTypeDREP
	case AttrSIDRReq:
		return LayerTypeSIDRReq
	case AttrSIDRRep:
		return LayerTypeSIDRRep
	default:
		return gopacket.LayerTypePayload
	}
}

// DecodeFromBytes implements gopacket.DecodingLayer.
func (h *MAD) DecodeFromBytes(data []byte, feedback gopacket.DecodeFeedback) error {
	if len(data) < madHeaderLen {
		return truncated(feedback, "a MAD header", len(data), madHeaderLen)
	}
	h.Contents = data[:madHeaderLen]
	h.Payload = data[madHeaderLen:]
	h.BaseVersion = data[madBaseVersion]
	h.Class = data[madClass]
	h.ClassVersion = data[madClassVersion]
	h.Method = data[madMethod]
	h.Status = be.Uint16(data[madStatus:])
	h.ClassSpecific = be.Uint16(data[madClassSpecific:])
	h.TransactionID = be.Uint64(data[madTransactionID:])
	h.Attribute = Attribute(be.Uint16(data[madAttribute:]))
	h.AttributeModifier = be.Uint32(data[madAttributeModifier:])
	return nil
}

// SerializeTo implements gopacket.SerializableLayer.
func (h *MAD) SerializeTo(buffer gopacket.SerializeBuffer, _ gopacket.SerializeOptions) error {
	b, err := prependZeros(buffer, madHeaderLen)
	if err != nil {
		return err
	}
	b[madBaseVersion] = h.BaseVersion
	b[madClass] = h.Class
	b[madClassVersion] = h.ClassVersion
	b[madMethod] = h.Method
	be.PutUint16(b[madStatus:], h.Status)
	be.PutUint16(b[madClassSpecific:], h.ClassSpecific)
	be.PutUint64(b[madTransactionID:], h.TransactionID)
	be.PutUint16(b[madAttribute:], uint16(h.Attribute))
	be.PutUint32(b[madAttributeModifier:], h.AttributeModifier)
	return nil
}
