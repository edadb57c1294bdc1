package roce

import (
	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/layers"
)

// DREQ is either side's request to end a connection (IBTA 12.6.10). Its payload is the private data.
//
//	   +---------------------------------------------------------------+
//	 0 |                          LocalCommID                          |
//	 4 |                          RemoteCommID                         |
//	 8 |                   RemoteQPN                   |               |
//	12 |                    private data (220 bytes)                   |
//	   +---------------------------------------------------------------+
type DREQ struct {
	layers.BaseLayer
	LocalCommID  uint32
	RemoteCommID uint32
	RemoteQPN    uint32
}

const (
	dreqRemoteQPN = 8
	dreqPrivate   = 12
)

// LayerType returns LayerTypeDREQ.
func (*DREQ) LayerType() gopacket.LayerType { return LayerTypeDREQ }

// CanDecode returns LayerTypeDREQ.
func (*DREQ) CanDecode() gopacket.LayerClass { return LayerTypeDREQ }

// NextLayerType returns gopacket.LayerTypePayload, for the private data.
func (*DREQ) NextLayerType() gopacket.LayerType { return gopacket.LayerTypePayload }

// DecodeFromBytes implements gopacket.DecodingLayer.
func (m *DREQ) DecodeFromBytes(data []byte, feedback gopacket.DecodeFeedback) error {
	if len(data) < messageLen {
		return truncated(feedback, "DREQ", len(data), messageLen)
	}
	m.Contents = data[:dreqPrivate]
	m.Payload = data[dreqPrivate:messageLen]
	m.LocalCommID = be.Uint32(data[messageLocalCommID:])
	m.RemoteCommID = be.Uint32(data[messageRemoteCommID:])
	m.RemoteQPN = uint24(data[dreqRemoteQPN:])
	return nil
}

// SerializeTo implements gopacket.SerializableLayer. It pads the private data with zeros.
func (m *DREQ) SerializeTo(buffer gopacket.SerializeBuffer, _ gopacket.SerializeOptions) error {
	b, err := prependMessage(buffer, dreqPrivate)
	if err != nil {
		return err
	}
	be.PutUint32(b[messageLocalCommID:], m.LocalCommID)
	be.PutUint32(b[messageRemoteCommID:], m.RemoteCommID)
	putUint24(b[dreqRemoteQPN:], m.RemoteQPN)
	return nil
}
