package evidence

import "net/netip"

// The tables that every host has.
const (
	TableDefault = 253
	TableMain    = 254
	TableLocal   = 255
)

// RouteType is what a route does with a packet, in the words of ip(8).
type RouteType string

// The types that matter here; others keep ip's word.
const (
	RouteUnicast     RouteType = "unicast"
	RouteLocal       RouteType = "local"
	RouteBroadcast   RouteType = "broadcast"
	RouteBlackhole   RouteType = "blackhole"
	RouteUnreachable RouteType = "unreachable"
	RouteProhibit    RouteType = "prohibit"
	RouteThrow       RouteType = "throw"
)

// Route is an entry of a routing table. Hops is empty for a type that leads nowhere. A zero From matches
// every source, and a zero Source leaves the choice to the kernel.
type Route struct {
	Table  uint32       `json:"table"`
	Type   RouteType    `json:"type"`
	To     netip.Prefix `json:"to"`
	From   netip.Prefix `json:"from,omitzero"`  // IPv6 only: the sources that it is for
	Hops   []Hop        `json:"hops,omitempty"` // several for a multipath route
	Source netip.Addr   `json:"source,omitzero"`
	Scope  Scope        `json:"scope,omitempty"`
	Metric uint32       `json:"metric,omitempty"`
	TOS    uint8        `json:"tos,omitempty"`
	Line   int          `json:"-"`
}

// Hop is where a route leads. Via is zero if the destination is on-link.
type Hop struct {
	Port     string     `json:"port"`
	Via      netip.Addr `json:"via,omitzero"`
	LinkDown bool       `json:"linkdown,omitempty"`
	Dead     bool       `json:"dead,omitempty"`
}

// Action is what a rule does when it matches.
type Action string

// The actions.
const (
	ActionLookup      Action = "lookup"
	ActionVRF         Action = "l3mdev" // look in the table of the packet's VRF
	ActionGoto        Action = "goto"
	ActionNop         Action = "nop"
	ActionBlackhole   Action = "blackhole"
	ActionUnreachable Action = "unreachable"
	ActionProhibit    Action = "prohibit"
)

// Rule is a policy routing rule. An empty selector matches every packet. Table and Goto are 0 unless the
// Action uses them, and Suppress is nil if it is not set.
type Rule struct {
	Priority uint32       `json:"priority"`
	IPv6     bool         `json:"ipv6,omitempty"`
	Not      bool         `json:"not,omitempty"`
	From     netip.Prefix `json:"from,omitzero"`
	To       netip.Prefix `json:"to,omitzero"`
	In       string       `json:"iif,omitempty"`
	Out      string       `json:"oif,omitempty"`
	Mark     uint32       `json:"mark,omitempty"`
	Mask     uint32       `json:"mask,omitempty"` // 0 if it does not look at the mark
	TOS      uint8        `json:"tos,omitempty"`
	// Other holds further selectors in the words of ip(8), such as "dport 4791" or "uidrange 0-99".
	Other  string `json:"other,omitempty"`
	Action Action `json:"action"`
	Table  uint32 `json:"table,omitempty"`
	Goto   uint32 `json:"goto,omitempty"`
	// Suppress is suppress_prefixlength: a route with a prefix no longer than this is passed over.
	Suppress *int `json:"suppress_prefixlength,omitempty"`
	Line     int  `json:"-"`
}
