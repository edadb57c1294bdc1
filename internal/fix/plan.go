// Package fix finds the change that gives every address of a host its own port, and writes it down.
// It never applies it.
//
// Search tries changes on the model of the kernel, and gives a Plan. Plan.Render writes that in one
// of the formats, each of which has a file named after it. A host whose configuration is not known
// gets a Remedy instead.
package fix

import (
	"cmp"
	"maps"
	"net/netip"
	"slices"

	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/list"
)

// The names in net/ipv4/conf that are not ports.
const (
	All     = "all"
	Default = "default"
)

// Plan is the smallest change that gives every address exactly its own port.
// A plan without Tables and Settings changes nothing, and Status says why.
type Plan struct {
	Host *evidence.Host // before the change
	// Tables are set up first, and then the Settings, in an order that never silences an address.
	Tables   []Table
	Settings []Setting
	// Flush has the addresses for which peers may hold a wrong port.
	Flush []netip.Addr
	// Manual says, in words, what no setting cures.
	Manual []string
	// Remains has the addresses that are still at fault after the change.
	Remains []netip.Addr
	// Cautions says, in words, what the change will break.
	Cautions []string
	// Unsure means that settings which matter were not read. Such a plan changes nothing.
	Unsure bool
}

// Setting is one sysctl to change.
type Setting struct {
	Port     string // or All or Default
	Name     evidence.Sysctl
	From, To int
	// Keeps means that it only keeps the effective value of a port that is not at fault, while All is lowered.
	Keeps bool
	// Forced is the value of All where that overrode From, and otherwise 0.
	Forced int
}

// Table is a new routing table that leads out of one port, with the rules that choose it.
type Table struct {
	Port   string  `json:"port"`
	Number uint32  `json:"number"`
	Routes []Route `json:"routes"`
	Rules  []Rule  `json:"rules"`
}

// Route is an entry of a Table: a subnet of the port, a way through a gateway, or an exception.
type Route struct {
	To netip.Prefix `json:"to"`
	// Source is the preferred source of a subnet. It is zero in a VRF, and for a leased address.
	Source netip.Addr `json:"source,omitzero"`
	// Via is the gateway. It is zero for a subnet and for an exception.
	Via netip.Addr `json:"via,omitzero"`
	// OnLink means that the kernel must be told that the gateway is on the port's link.
	OnLink bool `json:"-"`
	// Throw makes it an exception, which leaves the destination to the later rules.
	Throw bool `json:"throw,omitempty"`
}

// isSubnet reports whether the route leads straight out of the port.
func (r Route) isSubnet() bool { return !r.Throw && !r.Via.IsValid() }

// Rule sends traffic from one address to a Table.
type Rule struct {
	From     netip.Addr `json:"from"`
	Priority uint32     `json:"priority"`
}

// Status is what a plan comes to.
type Status string

// The statuses.
const (
	Healthy Status = "none-needed"
	Fixable Status = "fix"
	ByHand  Status = "manual" // a fault remains after the change, if there is one
	Unknown Status = "unknown"
)

// Status says what the plan comes to. Finding no fault in part of a host is not health.
func (p Plan) Status() Status {
	wholeHost := p.Host.Read.Ports && len(p.Host.Ports) > 0
	switch {
	case len(p.Manual) > 0:
		return ByHand
	case p.Unsure, p.Empty() && !wholeHost:
		return Unknown
	case p.Empty():
		return Healthy
	default:
		return Fixable
	}
}

// Empty reports whether the plan changes nothing.
func (p Plan) Empty() bool { return len(p.Tables)+len(p.Settings) == 0 }

// changedPorts names, in order, the ports that get a setting or a table. All and Default count as ports.
func (p Plan) changedPorts() []string {
	ports := p.routedPorts()
	for _, s := range p.Settings {
		ports = append(ports, s.Port)
	}
	slices.Sort(ports)
	return slices.Compact(ports)
}

// routedPorts names, in order, the ports that get a table.
func (p Plan) routedPorts() []string {
	ports := list.Map(p.Tables, func(t Table) string { return t.Port })
	slices.Sort(ports)
	return slices.Compact(ports)
}

func (p Plan) tablesOf(port string) []Table {
	return list.Filter(p.Tables, func(t Table) bool { return t.Port == port })
}

// indexOf gives the position in Settings of one sysctl of a port, or -1.
func (p Plan) indexOf(port string, name evidence.Sysctl) int {
	return slices.IndexFunc(p.Settings, func(s Setting) bool { return s.Port == port && s.Name == name })
}

// Apply gives a copy of the host as it will be. The copy shares whatever the plan leaves alone.
func (p Plan) Apply() *evidence.Host {
	changes := map[string][]Setting{}
	for _, s := range p.Settings {
		changes[s.Port] = append(changes[s.Port], s)
	}
	h := *p.Host
	h.All = withChanges(h.All, changes[All])
	h.Default = withChanges(h.Default, changes[Default])
	h.Ports = slices.Clone(h.Ports)
	for i, port := range h.Ports {
		h.Ports[i].Settings = withChanges(port.Settings, changes[port.Name])
	}
	addTables(&h, p.Tables)
	return &h
}

func withChanges(old evidence.Settings, changes []Setting) evidence.Settings {
	if len(changes) == 0 {
		return old
	}
	changed := evidence.Settings{}
	maps.Copy(changed, old)
	for _, s := range changes {
		changed[s.Name] = s.To
	}
	return changed
}

// addTables gives the host new lists of routes and rules, which include those of the tables.
func addTables(h *evidence.Host, tables []Table) {
	if len(tables) == 0 {
		return
	}
	h.Routes = slices.Clone(h.Routes)
	h.Rules = slices.Clone(h.Rules)
	for _, t := range tables {
		for _, r := range t.Routes {
			h.Routes = append(h.Routes, t.installed(r))
		}
		for _, r := range t.Rules {
			h.Rules = append(h.Rules, evidence.Rule{
				Priority: r.Priority,
				From:     netip.PrefixFrom(r.From, 32),
				Action:   evidence.ActionLookup,
				Table:    t.Number,
			})
		}
	}
	slices.SortStableFunc(h.Rules, func(a, b evidence.Rule) int { return cmp.Compare(a.Priority, b.Priority) })
}

// installed gives a route of the table as the kernel will list it.
func (t Table) installed(r Route) evidence.Route {
	if r.Throw {
		return evidence.Route{Table: t.Number, Type: evidence.RouteThrow, To: r.To}
	}
	route := evidence.Route{
		Table:  t.Number,
		Type:   evidence.RouteUnicast,
		To:     r.To,
		Source: r.Source,
		Hops:   []evidence.Hop{{Port: t.Port, Via: r.Via}},
	}
	if r.isSubnet() {
		route.Scope = evidence.ScopeLink
	}
	return route
}
