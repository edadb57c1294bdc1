package observe

import (
	"net/netip"
	"time"

	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/wire"
)

// Direction says which way a frame passed the place of capture.
type Direction uint8

// These are the directions.
const (
	DirectionUnknown Direction = iota
	Inbound                    // for this host, or for a group
	Outbound
	Overheard // for another host
)

// Packet is the innermost packet of a frame, with what is known of where and when it was seen.
// An observer keeps no part of it, and reads none of the payloads that it points to.
type Packet struct {
	wire.Message
	Link

	Frame     int // counted from 1 in the file
	Time      time.Time
	Interface string // of the capture; empty if the file has only one and does not name it
	Path      string // VLANs and tunnels, outermost first, as in "vxlan 7/vlan 12"; empty for none
	// Carrier is the length of the start of Path that only carried the frame: a mirror session, or
	// the network under a tunnel.
	Carrier int
	// Direction is unknown inside a tunnel, where the outer frame's says nothing.
	Direction Direction
	// Unpadded means that the frame is known to be shorter than any on an Ethernet wire.
	Unpadded bool
}

// UnknownAsker stands in where a printed packet does not give the address of the host that asked.
var UnknownAsker = netip.AddrFrom4([4]byte{255, 255, 255, 255})

// Link is what the innermost link header says.
type Link struct {
	Src, Dst       evidence.HWAddr // zero where the header does not tell
	Broadcast      bool            // the frame is known to have gone to a group
	SrcLID, DstLID uint16          // zero except in native InfiniBand
}

// completeND gives a neighbour discovery message that names no link address that of its frame.
func (p *Packet) completeND() {
	if p.ARP.SenderHW.IsZero() {
		p.ARP.SenderHW = p.Src
	}
}

// count adds the packet to the coverage, and reports whether it is a message that an observer
// can use. RARP, for example, is none.
func (p *Packet) count(c *evidence.Coverage) bool {
	switch {
	case p.Kind == wire.KindARP && p.ARP.Sender.IsValid():
		c.ARP++
	case p.Kind == wire.KindND:
		c.ND++
	case p.Kind == wire.KindCM && p.CM.Attr != 0:
		c.CM++
	case p.Kind != wire.KindICMP:
		return false
	}
	return true
}

// isRefusal reports whether an ICMP message is a host's word that nothing listens on its port.
// The same error from another address comes from a firewall on the way.
func (p *Packet) isRefusal() bool {
	return p.ICMP.Kind == wire.ICMPPortUnreachable && p.IP.Src == p.Quote.Dst
}

// crossedRouter reports whether the TTL is below those that hosts start from. The source of such a
// frame may be a router's port, which two different hosts would have in common. RoCEv1 is never
// routed, and its hop limit says nothing.
func (p *Packet) crossedRouter() bool {
	return p.Type != wire.TypeRoCEv1 && !isInitialTTL(p.IP.TTL)
}

func isInitialTTL(ttl uint8) bool { return ttl == 64 || ttl == 128 || ttl == 255 }
