package roce

import "net/netip"

// A GID is the global identifier of a port, in the shape of an IPv6 address (IBTA 4.1.1).
type GID [16]byte

// Addr returns the IP address that the GID stands for. RoCE maps IPv4 addresses into ::ffff:0:0/96.
func (g GID) Addr() netip.Addr { return netip.AddrFrom16(g).Unmap() }

// String returns the text of Addr.
func (g GID) String() string { return g.Addr().String() }

// Path is the route between two ports that a REQ proposes (IBTA 12.6.5).
//
//	   +---------------------------------------------------------------+
//	 0 |            LocalLID           |           RemoteLID           |
//	 4 |                      LocalGID (16 bytes)                      |
//	20 |                      RemoteGID (16 bytes)                     |
//	36 |               FlowLabel               |           | PacketRate|
//	40 |  TrafficClass |    HopLimit   |   SL  |L|     | Timeout |     |
//	   +---------------------------------------------------------------+
type Path struct {
	LocalLID     uint16
	RemoteLID    uint16
	LocalGID     GID
	RemoteGID    GID
	FlowLabel    uint32
	PacketRate   uint8
	TrafficClass uint8
	HopLimit     uint8
	SL           uint8 // the service level
	SubnetLocal  bool  // L
	ACKTimeout   uint8
}

const (
	pathLocalLID     = 0
	pathRemoteLID    = 2
	pathLocalGID     = 4
	pathRemoteGID    = 20
	pathFlowLabel    = 36
	pathPacketRate   = 39
	pathTrafficClass = 40
	pathHopLimit     = 41
	pathSL           = 42
	pathACKTimeout   = 43
	pathLen          = 44

	flowLabelShift = 12
)

func (p *Path) decode(b []byte) {
	b = b[:pathLen]
	p.LocalLID = be.Uint16(b[pathLocalLID:])
	p.RemoteLID = be.Uint16(b[pathRemoteLID:])
	p.LocalGID = GID(b[pathLocalGID:])
	p.RemoteGID = GID(b[pathRemoteGID:])
	p.FlowLabel = be.Uint32(b[pathFlowLabel:]) >> flowLabelShift
	p.PacketRate = bits(b[pathPacketRate], 5, 0)
	p.TrafficClass = b[pathTrafficClass]
	p.HopLimit = b[pathHopLimit]
	p.SL = bits(b[pathSL], 7, 4)
	p.SubnetLocal = bit(b[pathSL], 3)
	p.ACKTimeout = bits(b[pathACKTimeout], 7, 3)
}

func (p *Path) encode(b []byte) {
	be.PutUint16(b[pathLocalLID:], p.LocalLID)
	be.PutUint16(b[pathRemoteLID:], p.RemoteLID)
	copy(b[pathLocalGID:], p.LocalGID[:])
	copy(b[pathRemoteGID:], p.RemoteGID[:])
	be.PutUint32(b[pathFlowLabel:], p.FlowLabel<<flowLabelShift)
	b[pathPacketRate] = toBits(p.PacketRate, 5, 0)
	b[pathTrafficClass] = p.TrafficClass
	b[pathHopLimit] = p.HopLimit
	b[pathSL] = toBits(p.SL, 7, 4) | toBit(p.SubnetLocal, 3)
	b[pathACKTimeout] = toBits(p.ACKTimeout, 7, 3)
}
