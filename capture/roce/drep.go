package roce

import (
	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/layers"
)

// DREP answers a DREQ, even one for a connection that does not exist (IBTA 12.6.11).
// Its payload is the private data.
//
//	  +---------------------------------------------------------------+
//	0 |                          LocalCommID                          |
//	4 |                          RemoteCommID                         |
//	8 |                    private data (224 bytes)                   |
//	  +---------------------------------------------------------------+
type DREP struct {
	layers.BaseLayer
	LocalCommID  uint32
	RemoteCommID uint32
}

const drepPrivate = 8

// LayerType returns LayerTypeDREP.
func (*DREP) LayerType() gopacket.LayerType { return LayerTypeDREP }

// CanDecode returns LayerTypeDREP.
func (*DREP) CanDecode() gopacket.LayerClass { return LayerTypeDREP }

// NextLayerType returns gopacket.LayerTypePayload, for the private data.
func (*DREP) NextLayerType() gopacket.LayerType { return gopacket.LayerTypePayload }

// DecodeFromBytes implements gopacket.DecodingLayer.
func (m *DREP) DecodeFromBytes(data []byte, feedback gopacket.DecodeFeedback) error {
	if len(data) < messageLen {
		return truncated(feedback, "DREP", len(data), messageLen)
	}
	m.Contents = data[:drepPrivate]
	m.Payload = data[drepPrivate:messageLen]
	m.LocalCommID = be.Uint32(data[messageLocalCommID:])
	m.RemoteCommID = be.Uint32(data[messageRemoteCommID:])
	return nil
}

// SerializeTo implements gopacket.SerializableLayer. It pads the private data with zeros.
func (m *DREP) SerializeTo(buffer gopacket.SerializeBuffer, _ gopacket.SerializeOptions) error {
	b, err := prependMessage(buffer, drepPrivate)
	if err != nil {
		return err
	}
	be.PutUint32(b[messageLocalCommID:], m.LocalCommID)
	be.PutUint32(b[messageRemoteCommID:], m.RemoteCommID)
	return nil
}
