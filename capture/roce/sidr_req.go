package roce

import (
	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/layers"
)

// SIDRReq is a service ID resolution request, SIDR_REQ: it asks which queue pair offers a datagram
// service (IBTA 12.11.1). Its payload is the private data.
//
//	   +---------------------------------------------------------------+
//	 0 |                           RequestID                           |
//	 4 |              PKey             |                               |
//	 8 |                      ServiceID (8 bytes)                      |
//	16 |                    private data (216 bytes)                   |
//	   +---------------------------------------------------------------+
type SIDRReq struct {
	layers.BaseLayer
	RequestID uint32
	PKey      uint16
	ServiceID ServiceID
}

const (
	sidrReqRequestID = 0
	sidrReqPKey      = 4
	sidrReqServiceID = 8
	sidrReqPrivate   = 16
)

// LayerType returns LayerTypeSIDRReq.
func (*SIDRReq) LayerType() gopacket.LayerType { return LayerTypeSIDRReq }

// CanDecode returns LayerTypeSIDRReq.
func (*SIDRReq) CanDecode() gopacket.LayerClass { return LayerTypeSIDRReq }

// NextLayerType returns LayerTypeIPCM if the private data starts with that header, and
// gopacket.LayerTypePayload otherwise.
func (m *SIDRReq) NextLayerType() gopacket.LayerType { return m.ServiceID.privateLayerType() }

// DecodeFromBytes implements gopacket.DecodingLayer.
func (m *SIDRReq) DecodeFromBytes(data []byte, feedback gopacket.DecodeFeedback) error {
	if len(data) < messageLen {
		return truncated(feedback, "SIDR_REQ", len(data), messageLen)
	}
	m.Contents = data[:sidrReqPrivate]
	m.Payload = data[sidrReqPrivate:messageLen]
	m.RequestID = be.Uint32(data[sidrReqRequestID:])
	m.PKey = be.Uint16(data[sidrReqPKey:])
	m.ServiceID = ServiceID(be.Uint64(data[sidrReqServiceID:]))
	return nil
}

// SerializeTo implements gopacket.SerializableLayer. It pads the private data with zeros.
func (m *SIDRReq) SerializeTo(buffer gopacket.SerializeBuffer, _ gopacket.SerializeOptions) error {
	b, err := prependMessage(buffer, sidrReqPrivate)
	if err != nil {
		return err
	}
	be.PutUint32(b[sidrReqRequestID:], m.RequestID)
	be.PutUint16(b[sidrReqPKey:], m.PKey)
	be.PutUint64(b[sidrReqServiceID:], uint64(m.ServiceID))
	return nil
}
