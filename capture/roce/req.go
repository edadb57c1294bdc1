package roce

import (
	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/layers"
)

// REQ is a client's request for a connection (IBTA 12.6.5). Its payload is the private data.
//
//	    +---------------------------------------------------------------+
//	  0 |                          LocalCommID                          |
//	  4 |               |                    VendorID                   |
//	  8 |                      ServiceID (8 bytes)                      |
//	 16 |                     LocalCAGUID (8 bytes)                     |
//	 24 |                                                               |
//	 28 |                           LocalQKey                           |
//	 32 |                    LocalQPN                   | Responder res.|
//	 36 |                   LocalEECN                   | InitiatorDepth|
//	 40 |                   RemoteEECN                  | Timeout |Tra|F|
//	 44 |                  StartingPSN                  | Timeout |Retry|
//	 48 |              PKey             |PathMTU|R| RNR |Retries|S| Ext |
//	 52 |                       Primary (44 bytes)                      |
//	 96 |                      Alternate (44 bytes)                     |
//	140 |                    private data (92 bytes)                    |
//	    +---------------------------------------------------------------+
//
// A timeout of n stands for 4.096 microseconds times 2 to the power of n.
type REQ struct {
	layers.BaseLayer
	LocalCommID        uint32
	VendorID           uint32 // zero unless the sender offers enhanced connection establishment
	ServiceID          ServiceID
	LocalCAGUID        uint64
	LocalQKey          uint32
	LocalQPN           uint32
	ResponderResources uint8
	LocalEECN          uint32
	InitiatorDepth     uint8
	RemoteEECN         uint32
	RemoteCMTimeout    uint8
	Transport          uint8 // 0 for a reliable connection
	FlowControl        bool  // F
	StartingPSN        uint32
	LocalCMTimeout     uint8
	RetryCount         uint8
	PKey               uint16
	PathMTU            uint8 // from 1 for 256 bytes to 5 for 4,096
	RDCExists          bool  // R
	RNRRetryCount      uint8
	MaxCMRetries       uint8
	SRQ                bool // S
	ExtendedTransport  uint8
	Primary            Path
	Alternate          Path // all zeros if there is none
}

const (
	reqVendorID           = 5
	reqServiceID          = 8
	reqLocalCAGUID        = 16
	reqLocalQKey          = 28
	reqLocalQPN           = 32
	reqResponderResources = 35
	reqLocalEECN          = 36
	reqInitiatorDepth     = 39
	reqRemoteEECN         = 40
	reqRemoteTimeout      = 43
	reqStartingPSN        = 44
	reqLocalTimeout       = 47
	reqPKey               = 48
	reqMTU                = 50
	reqRetries            = 51
	reqPrimary            = 52
	reqAlternate          = 96
	reqPrivate            = 140
)

// LayerType returns LayerTypeREQ.
func (*REQ) LayerType() gopacket.LayerType { return LayerTypeREQ }

// CanDecode returns LayerTypeREQ.
func (*REQ) CanDecode() gopacket.LayerClass { return LayerTypeREQ }

// NextLayerType returns LayerTypeIPCM if the private data starts with that header, and
// gopacket.LayerTypePayload otherwise.
func (m *REQ) NextLayerType() gopacket.LayerType { return m.ServiceID.privateLayerType() }

// DecodeFromBytes implements gopacket.DecodingLayer.
func (m *REQ) DecodeFromBytes(data []byte, feedback gopacket.DecodeFeedback) error {
	if len(data) < messageLen {
		return truncated(feedback, "REQ", len(data), messageLen)
	}
	m.Contents = data[:reqPrivate]
	m.Payload = data[reqPrivate:messageLen]
	m.LocalCommID = be.Uint32(data[messageLocalCommID:])
	m.VendorID = uint24(data[reqVendorID:])
	m.ServiceID = ServiceID(be.Uint64(data[reqServiceID:]))
	m.LocalCAGUID = be.Uint64(data[reqLocalCAGUID:])
	m.LocalQKey = be.Uint32(data[reqLocalQKey:])
	m.LocalQPN = uint24(data[reqLocalQPN:])
	m.ResponderResources = data[reqResponderResources]
	m.LocalEECN = uint24(data[reqLocalEECN:])
	m.InitiatorDepth = data[reqInitiatorDepth]
	m.RemoteEECN = uint24(data[reqRemoteEECN:])
	m.RemoteCMTimeout = bits(data[reqRemoteTimeout], 7, 3)
	m.Transport = bits(data[reqRemoteTimeout], 2, 1)
	m.FlowControl = bit(data[reqRemoteTimeout], 0)
	m.StartingPSN = uint24(data[reqStartingPSN:])
	m.LocalCMTimeout = bits(data[reqLocalTimeout], 7, 3)
	m.RetryCount = bits(data[reqLocalTimeout], 2, 0)
	m.PKey = be.Uint16(data[reqPKey:])
	m.PathMTU = bits(data[reqMTU], 7, 4)
	m.RDCExists = bit(data[reqMTU], 3)
	m.RNRRetryCount = bits(data[reqMTU], 2, 0)
	m.MaxCMRetries = bits(data[reqRetries], 7, 4)
	m.SRQ = bit(data[reqRetries], 3)
	m.ExtendedTransport = bits(data[reqRetries], 2, 0)
	m.Primary.decode(data[reqPrimary:reqAlternate])
	m.Alternate.decode(data[reqAlternate:reqPrivate])
	return nil
}

// SerializeTo implements gopacket.SerializableLayer. It pads the private data with zeros.
func (m *REQ) SerializeTo(buffer gopacket.SerializeBuffer, _ gopacket.SerializeOptions) error {
	b, err := prependMessage(buffer, reqPrivate)
	if err != nil {
		return err
	}
	be.PutUint32(b[messageLocalCommID:], m.LocalCommID)
	putUint24(b[reqVendorID:], m.VendorID)
	be.PutUint64(b[reqServiceID:], uint64(m.ServiceID))
	be.PutUint64(b[reqLocalCAGUID:], m.LocalCAGUID)
	be.PutUint32(b[reqLocalQKey:], m.LocalQKey)
	putUint24(b[reqLocalQPN:], m.LocalQPN)
	b[reqResponderResources] = m.ResponderResources
	putUint24(b[reqLocalEECN:], m.LocalEECN)
	b[reqInitiatorDepth] = m.InitiatorDepth
	putUint24(b[reqRemoteEECN:], m.RemoteEECN)
	b[reqRemoteTimeout] = toBits(m.RemoteCMTimeout, 7, 3) | toBits(m.Transport, 2, 1) | toBit(m.FlowControl, 0)
	putUint24(b[reqStartingPSN:], m.StartingPSN)
	b[reqLocalTimeout] = toBits(m.LocalCMTimeout, 7, 3) | toBits(m.RetryCount, 2, 0)
	be.PutUint16(b[reqPKey:], m.PKey)
	b[reqMTU] = toBits(m.PathMTU, 7, 4) | toBit(m.RDCExists, 3) | toBits(m.RNRRetryCount, 2, 0)
	b[reqRetries] = toBits(m.MaxCMRetries, 7, 4) | toBit(m.SRQ, 3) | toBits(m.ExtendedTransport, 2, 0)
	m.Primary.encode(b[reqPrimary:reqAlternate])
	m.Alternate.encode(b[reqAlternate:reqPrivate])
	return nil
}
