package observe

import (
	"time"

	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/wire"
)

// Direction says which way a frame passed the place of capture.
type Direction uint8

// The directions.
const (
	DirectionUnknown Direction = iota
	Inbound                    // for this host, or for a group
	Outbound
	Overheard // for another host
)

// TypeInfiniBand stands for a native InfiniBand packet, which has no EtherType.
const TypeInfiniBand wire.EtherType = 1

// Packet is the innermost packet of a captured frame, with what its wrappings told.
type Packet struct {
	Frame     int // counted from 1 in the file
	Time      time.Time
	Interface string // of the capture; empty if the file has only one and does not name it
	Path      string // VLANs and tunnels, outermost first, as in "vxlan 7/vlan 12"; empty for none
	// Carrier is the length of the start of Path that only carried the frame: a mirror session, or
	// the network under a tunnel.
	Carrier int
	// Direction is unknown inside a tunnel, where the outer frame's says nothing.
	Direction Direction
	Src, Dst  evidence.HWAddr // of the innermost link header; zero where it does not tell
	Broadcast bool            // known to have gone to a group
	// Payload starts at the ARP or IP header, at the GRH for TypeRoCEv1, and at the base
	// transport header for TypeInfiniBand. It is not kept.
	Type           wire.EtherType
	Payload        []byte
	SrcLID, DstLID uint16 // for TypeInfiniBand
}
