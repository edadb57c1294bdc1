package roce

import (
	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/layers"
)

// REP is a server's acceptance of a REQ (IBTA 12.6.8). Its payload is the private data.
//
//	   +---------------------------------------------------------------+
//	 0 |                          LocalCommID                          |
//	 4 |                          RemoteCommID                         |
//	 8 |                           LocalQKey                           |
//	12 |                    LocalQPN                   | VendorID, high|
//	16 |                   LocalEECN                   |    VendorID   |
//	20 |                  StartingPSN                  | VendorID, low |
//	24 | Responder res.| InitiatorDepth|ACK delay| FO|F| RNR |S|       |
//	28 |                     LocalCAGUID (8 bytes)                     |
//	36 |                    private data (196 bytes)                   |
//	   +---------------------------------------------------------------+
type REP struct {
	layers.BaseLayer
	LocalCommID        uint32
	RemoteCommID       uint32
	LocalQKey          uint32
	LocalQPN           uint32
	LocalEECN          uint32
	StartingPSN        uint32
	VendorID           uint32 // zero unless the sender accepts enhanced connection establishment
	ResponderResources uint8
	InitiatorDepth     uint8
	TargetACKDelay     uint8
	Failover           uint8 // FO: 0 if the alternate path is accepted
	FlowControl        bool  // F
	RNRRetryCount      uint8
	SRQ                bool // S
	LocalCAGUID        uint64
}

const (
	repLocalQKey          = 8
	repLocalQPN           = 12
	repVendorHigh         = 15
	repLocalEECN          = 16
	repVendorMiddle       = 19
	repStartingPSN        = 20
	repVendorLow          = 23
	repResponderResources = 24
	repInitiatorDepth     = 25
	repACKDelay           = 26
	repRetries            = 27
	repLocalCAGUID        = 28
	repPrivate            = 36
)

// LayerType returns LayerTypeREP.
func (*REP) LayerType() gopacket.LayerType { return LayerTypeREP }

// CanDecode returns LayerTypeREP.
func (*REP) CanDecode() gopacket.LayerClass { return LayerTypeREP }

// NextLayerType returns gopacket.LayerTypePayload, for the private data.
func (*REP) NextLayerType() gopacket.LayerType { return gopacket.LayerTypePayload }

// DecodeFromBytes implements gopacket.DecodingLayer.
func (m *REP) DecodeFromBytes(data []byte, feedback gopacket.DecodeFeedback) error {
	if len(data) < messageLen {
		return truncated(feedback, "REP", len(data), messageLen)
	}
	m.Contents = data[:repPrivate]
	m.Payload = data[repPrivate:messageLen]
	m.LocalCommID = be.Uint32(data[messageLocalCommID:])
	m.RemoteCommID = be.Uint32(data[messageRemoteCommID:])
	m.LocalQKey = be.Uint32(data[repLocalQKey:])
	m.LocalQPN = uint24(data[repLocalQPN:])
	m.LocalEECN = uint24(data[repLocalEECN:])
	m.StartingPSN = uint24(data[repStartingPSN:])
	m.VendorID = uint32(data[repVendorHigh])<<16 | uint32(data[repVendorMiddle])<<8 | uint32(data[repVendorLow])
	m.ResponderResources = data[repResponderResources]
	m.InitiatorDepth = data[repInitiatorDepth]
	m.TargetACKDelay = bits(data[repACKDelay], 7, 3)
	m.Failover = bits(data[repACKDelay], 2, 1)
	m.FlowControl = bit(data[repACKDelay], 0)
	m.RNRRetryCount = bits(data[repRetries], 7, 5)
	m.SRQ = bit(data[repRetries], 4)
	m.LocalCAGUID = be.Uint64(data[repLocalCAGUID:])
	return nil
}

// SerializeTo implements gopacket.SerializableLayer. It pads the private data with zeros.
func (m *REP) SerializeTo(buffer gopacket.SerializeBuffer, _ gopacket.SerializeOptions) error {
	b, err := prependMessage(buffer, repPrivate)
	if err != nil {
		return err
	}
	be.PutUint32(b[messageLocalCommID:], m.LocalCommID)
	be.PutUint32(b[messageRemoteCommID:], m.RemoteCommID)
	be.PutUint32(b[repLocalQKey:], m.LocalQKey)
	putUint24(b[repLocalQPN:], m.LocalQPN)
	putUint24(b[repLocalEECN:], m.LocalEECN)
	putUint24(b[repStartingPSN:], m.StartingPSN)
	b[repVendorHigh] = byte(m.VendorID >> 16)
	b[repVendorMiddle] = byte(m.VendorID >> 8)
	b[repVendorLow] = byte(m.VendorID)
	b[repResponderResources] = m.ResponderResources
	b[repInitiatorDepth] = m.InitiatorDepth
	b[repACKDelay] = toBits(m.TargetACKDelay, 7, 3) | toBits(m.Failover, 2, 1) | toBit(m.FlowControl, 0)
	b[repRetries] = toBits(m.RNRRetryCount, 7, 5) | toBit(m.SRQ, 4)
	be.PutUint64(b[repLocalCAGUID:], m.LocalCAGUID)
	return nil
}
