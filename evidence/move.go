package evidence

import (
	"net/netip"
	"time"
)

// MoveHistory is where one address was over time, as one view saw it. An address that stayed on one
// port has no Moves. The ports of a bond that gives each peer its own make no moves either.
type MoveHistory struct {
	View        View
	Address     netip.Addr
	First, Last Claim
	// Ports had the address, in the order in which they first did. Of many, these are the latest.
	Ports []HWAddr
	// Moves has the first move and the latest ones. A burst of announcements around a failover is one.
	Moves []Move
	// Count is the number of all moves, and Returns of those to a port that had the address before.
	Count, Returns int
	// Contested counts the replies to a request that another port had answered already.
	Contested int
}

// Claim is a port using an address as its own, in a request or a reply. At is zero if the source has no
// times, and in 1970 if it has only the time of day. Peer is zero if every host was told.
type Claim struct {
	HWAddr HWAddr
	Peer   netip.Addr
	At     time.Time
	Ref    Ref
}

// Move is an address changing port. At and Ref are those of the new port's Claim.
type Move struct {
	From, To HWAddr
	At       time.Time
	Ref      Ref
}
