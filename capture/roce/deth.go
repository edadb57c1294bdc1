package roce

import (
	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/layers"
)

// Management datagrams, and so all CM messages, pass between the general services queue pairs of
// two ports, which have a well-known number and key (IBTA 13.5.1).
const (
	GSIQP   = 1
	GSIQKey = 0x80010000
)

// DETH is the datagram extended transport header, which follows the BTH of a datagram (IBTA 9.3.2).
//
//	  +---------------------------------------------------------------+
//	0 |                              QKey                             |
//	4 |               |                     SrcQP                     |
//	  +---------------------------------------------------------------+
type DETH struct {
	layers.BaseLayer
	QKey  uint32 // the key that the receiving queue pair demands
	SrcQP uint32 // the source queue pair
}

const (
	dethQKey  = 0
	dethSrcQP = 5
	dethLen   = 8
)

// LayerType returns LayerTypeDETH.
func (*DETH) LayerType() gopacket.LayerType { return LayerTypeDETH }

// CanDecode returns LayerTypeDETH.
func (*DETH) CanDecode() gopacket.LayerClass { return LayerTypeDETH }

// NextLayerType returns LayerTypeMAD if the datagram has the key of the general services queue
// pair, and gopacket.LayerTypePayload otherwise.
func (h *DETH) NextLayerType() gopacket.LayerType {
	if h.QKey == GSIQKey {
		return LayerTypeMAD
	}
	return gopacket.LayerTypePayload
}

// DecodeFromBytes implements gopacket.DecodingLayer.
func (h *DETH) DecodeFromBytes(data []byte, feedback gopacket.DecodeFeedback) error {
	if len(data) < dethLen {
		return truncated(feedback, "a DETH", len(data), dethLen)
	}
	h.Contents = data[:dethLen]
	h.Payload = data[dethLen:]
	h.QKey = be.Uint32(data[dethQKey:])
	h.SrcQP = uint24(data[dethSrcQP:])
	return nil
}

// SerializeTo implements gopacket.SerializableLayer.
func (h *DETH) SerializeTo(buffer gopacket.SerializeBuffer, _ gopacket.SerializeOptions) error {
	b, err := prependZeros(buffer, dethLen)
	if err != nil {
		return err
	}
	be.PutUint32(b[dethQKey:], h.QKey)
	putUint24(b[dethSrcQP:], h.SrcQP)
	return nil
}
