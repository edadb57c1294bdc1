package roce

import (
	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/layers"
)

// RTU is a client's word that the connection is ready to use (IBTA 12.6.9).
// Its payload is the private data.
//
//	  +---------------------------------------------------------------+
//	0 |                          LocalCommID                          |
//	4 |                          RemoteCommID                         |
//	8 |                    private data (224 bytes)                   |
//	  +---------------------------------------------------------------+
type RTU struct {
	layers.BaseLayer
	LocalCommID  uint32
	RemoteCommID uint32
}

const rtuPrivate = 8

// LayerType returns LayerTypeRTU.
func (*RTU) LayerType() gopacket.LayerType { return LayerTypeRTU }

// CanDecode returns LayerTypeRTU.
func (*RTU) CanDecode() gopacket.LayerClass { return LayerTypeRTU }

// NextLayerType returns gopacket.LayerTypePayload, for the private data.
func (*RTU) NextLayerType() gopacket.LayerType { return gopacket.LayerTypePayload }

// DecodeFromBytes implements gopacket.DecodingLayer.
func (m *RTU) DecodeFromBytes(data []byte, feedback gopacket.DecodeFeedback) error {
	if len(data) < messageLen {
		return truncated(feedback, "RTU", len(data), messageLen)
	}
	m.Contents = data[:rtuPrivate]
	m.Payload = data[rtuPrivate:messageLen]
	m.LocalCommID = be.Uint32(data[messageLocalCommID:])
	m.RemoteCommID = be.Uint32(data[messageRemoteCommID:])
	return nil
}

// SerializeTo implements gopacket.SerializableLayer. It pads the private data with zeros.
func (m *RTU) SerializeTo(buffer gopacket.SerializeBuffer, _ gopacket.SerializeOptions) error {
	b, err := prependMessage(buffer, rtuPrivate)
	if err != nil {
		return err
	}
	be.PutUint32(b[messageLocalCommID:], m.LocalCommID)
	be.PutUint32(b[messageRemoteCommID:], m.RemoteCommID)
	return nil
}
