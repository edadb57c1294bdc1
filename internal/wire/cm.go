package wire

// RoCEPort is the UDP port of RoCEv2.
const RoCEPort = 4791

// A CM message is a management datagram (MAD) in an unreliable send to queue pair 1. Offsets
// count from the base transport header (InfiniBand Architecture Specification, 9.2, 12.6, 13.4).
const (
	bthLen  = 12
	dethLen = 8
	madLen  = 256

	OpcodeUDSend = 0x64 // the first byte of every CM message
	cmQP         = 1
	cmQKey       = 0x80010000
	defaultPKey  = 0xffff

	madOffset    = bthLen + dethLen
	madHeaderLen = 24
	classCM      = 7
	methodSend   = 3

	// AttrOffset is where a CM message has its Attr.
	AttrOffset = madOffset + 16
)

// Attr says which CM message a datagram is.
type Attr uint16

// The CM messages.
const (
	AttrREQ Attr = 0x10 + iota
	AttrMRA
	AttrREJ
	AttrREP
	AttrRTU
	AttrDREQ
	AttrDREP
	AttrSIDRReq
	AttrSIDRRep
	AttrLAP
	AttrAPR
)

// CM is a connection manager message. Fields that its Attr does not have are zero.
type CM struct {
	Attr Attr
	TID  uint64
	// LocalID is the sender's communication ID, or a SIDR message's request ID.
	LocalID, RemoteID uint32
	ServiceID         uint64
	Status            uint16 // a REJ's reason, or a SIDR_REP's status
}

// ParseCM decodes a packet from its base transport header on. Anything but a whole CM message
// is refused.
func ParseCM(b []byte) (CM, bool) {
	if len(b) < madOffset+madLen || b[0] != OpcodeUDSend || be.Uint32(b[4:])&0xffffff != cmQP {
		return CM{}, false
	}
	mad := b[madOffset:]
	m := CM{Attr: Attr(be.Uint16(b[AttrOffset:])), TID: be.Uint64(mad[8:])}
	if mad[0] != 1 || mad[1] != classCM || mad[3] != methodSend || m.Attr < AttrREQ || m.Attr > AttrAPR {
		return CM{}, false
	}
	body := mad[madHeaderLen:madLen]
	m.LocalID = be.Uint32(body)
	switch m.Attr {
	case AttrREQ, AttrSIDRReq:
		m.ServiceID = be.Uint64(body[8:])
	case AttrSIDRRep:
		m.Status, m.ServiceID = uint16(body[4]), be.Uint64(body[12:])
	case AttrREJ:
		m.RemoteID, m.Status = be.Uint32(body[4:]), be.Uint16(body[10:])
	case AttrMRA, AttrREP, AttrRTU, AttrDREQ, AttrDREP, AttrLAP, AttrAPR:
		m.RemoteID = be.Uint32(body[4:])
	}
	return m, true
}
