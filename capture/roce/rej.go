package roce

import (
	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/layers"
)

// REJ refuses a REQ or a REP, or gives up waiting for an answer (IBTA 12.6.7). Its payload is the
// private data.
//
//	   +---------------------------------------------------------------+
//	 0 |                          LocalCommID                          |
//	 4 |                          RemoteCommID                         |
//	 8 |Sub|           | Info length | |             Reason            |
//	12 |                        Info (72 bytes)                        |
//	84 |                    private data (148 bytes)                   |
//	   +---------------------------------------------------------------+
type REJ struct {
	layers.BaseLayer
	LocalCommID  uint32 // zero if the sender made no connection for the request
	RemoteCommID uint32 // zero if the sender never heard from the other side
	Subject      Subject
	Reason       RejectReason
	Info         []byte // more about the reason; empty for most
}

const (
	rejSubject = 8
	rejInfoLen = 9
	rejReason  = 10
	rejInfo    = 12
	rejPrivate = 84
)

// LayerType returns LayerTypeREJ.
func (*REJ) LayerType() gopacket.LayerType { return LayerTypeREJ }

// CanDecode returns LayerTypeREJ.
func (*REJ) CanDecode() gopacket.LayerClass { return LayerTypeREJ }

// NextLayerType returns gopacket.LayerTypePayload, for the private data.
func (*REJ) NextLayerType() gopacket.LayerType { return gopacket.LayerTypePayload }

// DecodeFromBytes implements gopacket.DecodingLayer.
func (m *REJ) DecodeFromBytes(data []byte, feedback gopacket.DecodeFeedback) error {
	if len(data) < messageLen {
		return truncated(feedback, "REJ", len(data), messageLen)
	}
	m.Contents = data[:rejPrivate]
	m.Payload = data[rejPrivate:messageLen]
	m.LocalCommID = be.Uint32(data[messageLocalCommID:])
	m.RemoteCommID = be.Uint32(data[messageRemoteCommID:])
	m.Subject = Subject(bits(data[rejSubject], 7, 6))
	m.Reason = RejectReason(be.Uint16(data[rejReason:]))
	m.Info = readInfo(data[rejInfo:], bits(data[rejInfoLen], 7, 1))
	return nil
}

// SerializeTo implements gopacket.SerializableLayer. It pads the private data with zeros.
func (m *REJ) SerializeTo(buffer gopacket.SerializeBuffer, _ gopacket.SerializeOptions) error {
	b, err := prependMessage(buffer, rejPrivate)
	if err != nil {
		return err
	}
	be.PutUint32(b[messageLocalCommID:], m.LocalCommID)
	be.PutUint32(b[messageRemoteCommID:], m.RemoteCommID)
	b[rejSubject] = toBits(uint8(m.Subject), 7, 6)
	b[rejInfoLen] = toBits(uint8(len(m.Info)), 7, 1)
	be.PutUint16(b[rejReason:], uint16(m.Reason))
	return writeInfo(b[rejInfo:], m.Info)
}
