package roce

import (
	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/layers"
)

// MRA says that a message was received, and that its answer needs more time (IBTA 12.6.6).
// Its payload is the private data.
//
//	  +---------------------------------------------------------------+
//	0 |                          LocalCommID                          |
//	4 |                          RemoteCommID                         |
//	8 |Sub|           | Timeout |     |    private data (222 bytes)   |
//	  +---------------------------------------------------------------+
type MRA struct {
	layers.BaseLayer
	LocalCommID    uint32
	RemoteCommID   uint32
	Subject        Subject
	ServiceTimeout uint8 // in the unit of a REQ's timeouts
}

const (
	mraSubject = 8
	mraTimeout = 9
	mraPrivate = 10
)

// LayerType returns LayerTypeMRA.
func (*MRA) LayerType() gopacket.LayerType { return LayerTypeMRA }

// CanDecode returns LayerTypeMRA.
func (*MRA) CanDecode() gopacket.LayerClass { return LayerTypeMRA }

// NextLayerType returns gopacket.LayerTypePayload, for the private data.
func (*MRA) NextLayerType() gopacket.LayerType { return gopacket.LayerTypePayload }

// DecodeFromBytes implements gopacket.DecodingLayer.
func (m *MRA) DecodeFromBytes(data []byte, feedback gopacket.DecodeFeedback) error {
	if len(data) < messageLen {
		return truncated(feedback, "MRA", len(data), messageLen)
	}
	m.Contents = data[:mraPrivate]
	m.Payload = data[mraPrivate:messageLen]
	m.LocalCommID = be.Uint32(data[messageLocalCommID:])
	m.RemoteCommID = be.Uint32(data[messageRemoteCommID:])
	m.Subject = Subject(bits(data[mraSubject], 7, 6))
	m.ServiceTimeout = bits(data[mraTimeout], 7, 3)
	return nil
}

// SerializeTo implements gopacket.SerializableLayer. It pads the private data with zeros.
func (m *MRA) SerializeTo(buffer gopacket.SerializeBuffer, _ gopacket.SerializeOptions) error {
	b, err := prependMessage(buffer, mraPrivate)
	if err != nil {
		return err
	}
	be.PutUint32(b[messageLocalCommID:], m.LocalCommID)
	be.PutUint32(b[messageRemoteCommID:], m.RemoteCommID)
	b[mraSubject] = toBits(uint8(m.Subject), 7, 6)
	b[mraTimeout] = toBits(m.ServiceTimeout, 7, 3)
	return nil
}
