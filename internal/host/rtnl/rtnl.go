// Package rtnl is the one reader of a network namespace's links, addresses, routes, rules and neighbours.
// Labs also make theirs through it, with an Editor.
//
// It speaks rtnetlink through package nl of vishvananda/netlink. The typed listings of that library would not do: they
// cannot stop a dump part-way, and they drop nexthop objects, some rule selectors and the per-port sysctls.
package rtnl

import (
	"errors"
	"net/netip"

	"github.com/arpflux/arpflux/evidence"
)

// NoLimit lets a listing run to its end.
const NoLimit = -1

// A listing that fails with one of these errors still returns what it has read.
var (
	// ErrChanging means that a change interrupted every attempt at a dump.
	ErrChanging = errors.New("they kept changing while being read")
	// ErrTooMany means that a listing stopped at its limit.
	ErrTooMany = errors.New("there are too many to read")
)

// Link is a network interface. An index of 0 names no link.
type Link struct {
	Index int
	Name  string
	Layer evidence.Link
	Kind  string // the kernel's word, such as vlan, bond or vrf; empty for hardware
	MTU   int
	VLAN  uint16 // 0 unless it is a VLAN
	Table uint32 // 0 unless it is a VRF

	HWAddr    evidence.HWAddr // zero if the link layer has none
	Broadcast evidence.HWAddr // likewise; on IPoIB it holds the partition key

	Master int  // its bond, bridge or VRF
	Parent int  // what a VLAN, macvlan or tunnel is on
	Peer   int  // the other end of a veth or its like
	Remote bool // Parent or Peer is an index of another namespace

	Up      bool // it was set up
	Carrier bool
	Dormant bool // it waits for something, such as 802.1X
	OperUp  bool // the kernel has acted on the carrier, which may take it a second
	NoARP   bool
	// CarrierChanges counts how often the carrier has come or gone.
	CarrierChanges uint32

	devconf []byte // the IPv4 settings, still encoded; empty if the link has no IPv4
}

// State says whether the link passes traffic. It goes by the carrier, which OperUp follows late.
func (l *Link) State() evidence.State {
	switch {
	case !l.Up:
		return evidence.StateDown
	case !l.Carrier || l.Dormant:
		return evidence.StateNoCarrier
	}
	return evidence.StateUp
}

// Address is an IPv4 or IPv6 address of the link with this index.
type Address struct {
	Index int
	evidence.Address
}

// Family is a version of IP.
type Family uint8

// The families have the numbers that Linux gives them.
const (
	AnyFamily Family = 0
	IPv4      Family = 2
	IPv6      Family = 10
)

// familyOf takes an IPv4 address that is mapped into IPv6 for IPv6, as the kernel's tables do.
func familyOf(address netip.Addr) Family {
	if address.Is6() {
		return IPv6
	}
	return IPv4
}

// Route is an entry of a routing table.
type Route struct {
	Type   evidence.RouteType
	Table  uint32
	To     netip.Prefix
	From   netip.Prefix // invalid unless it is an IPv6 route for some sources only
	Source netip.Addr   // invalid if the route prefers none
	Scope  evidence.Scope
	TOS    uint8
	Metric uint32
	Hops   []Hop // empty if the route refuses its traffic

	nexthopID uint32 // the nexthop object to take Hops from; 0 if the kernel gave them
}

// Hop is one way out of a Route.
type Hop struct {
	Index    int
	Via      netip.Addr // invalid without a gateway; it may be of the other family
	OnLink   bool       // the gateway is taken to be on the link, whatever its subnet
	LinkDown bool
	Dead     bool
}

// RouteFilter picks routes. Its zero value picks every IPv4 and IPv6 route of every table.
type RouteFilter struct {
	Family    Family
	Table     uint32 // 0 for every table
	Connected bool   // only those that the kernel made for addresses
}
