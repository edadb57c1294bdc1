package roce

import (
	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/layers"
)

// A SIDRStatus is the outcome of a service ID resolution (IBTA 12.11.2.1).
type SIDRStatus uint8

// These are the outcomes.
const (
	SIDRSuccess            SIDRStatus = 0
	SIDRUnsupported        SIDRStatus = 1 // nothing listens for the service
	SIDRRejected           SIDRStatus = 2
	SIDRNoQP               SIDRStatus = 3
	SIDRRedirect           SIDRStatus = 4
	SIDRUnsupportedVersion SIDRStatus = 5
)

// SIDRRep is SIDR_REP, the answer to a SIDRReq (IBTA 12.11.2). Its payload is the private data.
//
//	   +---------------------------------------------------------------+
//	 0 |                           RequestID                           |
//	 4 |     Status    |  Info length  |         VendorID, high        |
//	 8 |                      QPN                      | VendorID, low |
//	12 |                      ServiceID (8 bytes)                      |
//	20 |                              QKey                             |
//	24 |                        Info (72 bytes)                        |
//	96 |                    private data (136 bytes)                   |
//	   +---------------------------------------------------------------+
type SIDRRep struct {
	layers.BaseLayer
	RequestID uint32
	Status    SIDRStatus
	VendorID  uint32 // zero unless the sender accepts enhanced connection establishment
	QPN       uint32 // zero unless Status is SIDRSuccess, like QKey
	ServiceID ServiceID
	QKey      uint32
	Info      []byte // more about the status; empty for most
}

const (
	sidrRepRequestID  = 0
	sidrRepStatus     = 4
	sidrRepInfoLen    = 5
	sidrRepVendorHigh = 6
	sidrRepQPN        = 8
	sidrRepVendorLow  = 11
	sidrRepServiceID  = 12
	sidrRepQKey       = 20
	sidrRepInfo       = 24
	sidrRepPrivate    = 96
)

// LayerType returns LayerTypeSIDRRep.
func (*SIDRRep) LayerType() gopacket.LayerType { return LayerTypeSIDRRep }

// CanDecode returns LayerTypeSIDRRep.
func (*SIDRRep) CanDecode() gopacket.LayerClass { return LayerTypeSIDRRep }

// NextLayerType returns gopacket.LayerTypePayload, for the private data.
func (*SIDRRep) NextLayerType() gopacket.LayerType { return gopacket.LayerTypePayload }

// DecodeFromBytes implements gopacket.DecodingLayer.
func (m *SIDRRep) DecodeFromBytes(data []byte, feedback gopacket.DecodeFeedback) error {
	if len(data) < messageLen {
		return truncated(feedback, "SIDR_REP", len(data), messageLen)
	}
	m.Contents = data[:sidrRepPrivate]
	m.Payload = data[sidrRepPrivate:messageLen]
	m.RequestID = be.Uint32(data[sidrRepRequestID:])
	m.Status = SIDRStatus(data[sidrRepStatus])
	m.VendorID = uint32(be.Uint16(data[sidrRepVendorHigh:]))<<8 | uint32(data[sidrRepVendorLow])
	m.QPN = uint24(data[sidrRepQPN:])
	m.ServiceID = ServiceID(be.Uint64(data[sidrRepServiceID:]))
	m.QKey = be.Uint32(data[sidrRepQKey:])
	m.Info = readInfo(data[sidrRepInfo:], data[sidrRepInfoLen])
	return nil
}

// SerializeTo implements gopacket.SerializableLayer. It pads the private data with zeros.
func (m *SIDRRep) SerializeTo(buffer gopacket.SerializeBuffer, _ gopacket.SerializeOptions) error {
	b, err := prependMessage(buffer, sidrRepPrivate)
	if err != nil {
		return err
	}
	be.PutUint32(b[sidrRepRequestID:], m.RequestID)
	b[sidrRepStatus] = byte(m.Status)
	b[sidrRepInfoLen] = byte(len(m.Info))
	be.PutUint16(b[sidrRepVendorHigh:], uint16(m.VendorID>>8))
	putUint24(b[sidrRepQPN:], m.QPN)
	b[sidrRepVendorLow] = byte(m.VendorID)
	be.PutUint64(b[sidrRepServiceID:], uint64(m.ServiceID))
	be.PutUint32(b[sidrRepQKey:], m.QKey)
	return writeInfo(b[sidrRepInfo:], m.Info)
}
