package rtnl

import (
	"math/bits"
	"net/netip"

	"github.com/arpflux/arpflux/evidence"
)

// Neighbor is an entry of the neighbour table. Index and Address identify it within a namespace.
type Neighbor struct {
	Index   int
	Address netip.Addr
	HWAddr  evidence.HWAddr // zero while unresolved
	State   NeighborState
	Flags   NeighborFlags
}

// Pinned reports whether the entry is one that no frame can change.
func (n Neighbor) Pinned() bool {
	return n.State&(NeighborPermanent|NeighborNoARP) != 0
}

// NeighborState holds the NUD_ bits of linux/neighbour.h. It is 0 for a proxy entry.
type NeighborState uint16

// The states of an entry.
const (
	NeighborIncomplete NeighborState = 1 << iota
	NeighborReachable
	NeighborStale
	NeighborDelay
	NeighborProbe
	NeighborFailed
	NeighborNoARP
	NeighborPermanent
)

var neighborStateNames = []string{"incomplete", "reachable", "stale", "delay", "probe", "failed", "noarp", "permanent"}

// String words the highest bit as ip(8) does, in lower case. It is empty if there is none that we know.
func (s NeighborState) String() string {
	bit := bits.Len16(uint16(s)) - 1
	if bit < 0 || bit >= len(neighborStateNames) {
		return ""
	}
	return neighborStateNames[bit]
}

// NeighborFlags holds those NTF_ bits of linux/neighbour.h that can be written back as they were read.
type NeighborFlags uint8

// The flags of an entry.
const (
	NeighborProxy    NeighborFlags = 0x08 // this host answers for the address
	NeighborExternal NeighborFlags = 0x10 // a control plane learnt it
	NeighborRouter   NeighborFlags = 0x80
)

// NeighborTable is the state of the IPv4 or the IPv6 table, which every namespace of a machine shares.
type NeighborTable struct {
	Limit     int
	Entries   int
	Overflows uint64 // entries refused since boot
}

// NeighborLimitSysctl names the setting behind the Limit of the table that would hold address.
func NeighborLimitSysctl(address netip.Addr) string {
	if familyOf(address) == IPv6 {
		return "net.ipv6.neigh.default.gc_thresh3"
	}
	return "net.ipv4.neigh.default.gc_thresh3"
}
