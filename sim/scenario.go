// Package sim builds labs: hosts with several ports, made of anonymous network namespaces, veths
// and bridges. The real kernel answers ARP, and an emulated responder or rdma_rxe answers RDMA CM.
//
// Building needs root or a user namespace; package simtest gets one, and judges a lab.
package sim

import (
	"net"
	"net/netip"
	"slices"

	"github.com/arpflux/arpflux/evidence"
)

// Schema is the version of the scenario format.
const Schema = "arpflux.scenario/1"

// Scenario describes a lab, and what probing it should find. Load and Parse make one.
type Scenario struct {
	Name        string // a built-in's name, or the file's
	Description string
	Targets     []netip.Addr
	// Expect is for the lab as built. It is zero if the first probe is left to the steps.
	Expect Expectation
	Steps  []Step
	// Inventory gives each probe a snapshot of every other host, taken just before it.
	Inventory bool

	segments []string
	hosts    []host // the prober first
}

// Expectation is what the report on a lab should say. Its words are those of package diagnose,
// against which package simtest checks them.
type Expectation struct {
	Verdict string // empty if any will do
	// Findings is the exact set, of every severity. It is nil if any will do.
	Findings []Finding

	implied bool
}

// Implied reports whether e is only the default, because the scenario states no expectation.
func (e Expectation) Implied() bool { return e.implied }

// IsZero reports whether e expects nothing, so that no probe is called for.
func (e Expectation) IsZero() bool { return e.Verdict == "" && e.Findings == nil }

// Finding is one expected finding.
type Finding struct {
	ID      string
	Address netip.Addr // zero for a finding that is not about an address
	Line    int        // in the scenario's file
}

// String gives the form that scenarios use, id@address.
func (f Finding) String() string {
	if !f.Address.IsValid() {
		return f.ID
	}
	return f.ID + "@" + f.Address.String()
}

type host struct {
	name      string
	line      int
	sysctls   map[string]int
	ports     []port
	routes    []route
	rules     []rule
	vrfs      []vrf
	neighbors []neighbor
	// localPriority is that of the rule for the local table.
	localPriority int
}

type vrf struct {
	name        string
	line, table int
}

type port struct {
	name      string
	line      int
	segment   int // an index into Scenario.segments
	addresses []netip.Prefix
	mtu       int
	rdma      bool
	sysctls   map[string]int
	details   map[netip.Addr]addressDetail
	state     evidence.State
	noARP     bool
	vrf       string
	proxyFor  []netip.Addr
	// noSubnetRoutes keeps the kernel from adding a route for each IPv4 address.
	noSubnetRoutes bool
	mac            net.HardwareAddr
	winsARP        bool
}

type neighborState string

const (
	neighborStale     neighborState = "stale"
	neighborReachable neighborState = "reachable"
	neighborPermanent neighborState = "permanent"
)

type neighbor struct {
	line    int
	address netip.Addr
	port    string
	mac     net.HardwareAddr
	state   neighborState
}

type addressDetail struct {
	scope evidence.Scope
	peer  netip.Prefix
}

type route struct {
	line          int
	to            netip.Prefix
	via, src      netip.Addr
	port          string
	table, metric int
	kind          evidence.RouteType
	hops          []evidence.Hop // in place of via and port
	onLink        bool           // no route need lead to its via
}

type rule struct {
	line            int
	from, to        netip.Prefix
	iif, oif        string
	table, priority int
	not             bool
	action          evidence.Action
	target          int // of a goto
	suppress        int
	mark, dport     int
}

func (p port) hasIPv6() bool {
	return slices.ContainsFunc(p.addresses, func(a netip.Prefix) bool { return a.Addr().Is6() })
}

func (h host) addresses() []netip.Prefix {
	var all []netip.Prefix
	for _, p := range h.ports {
		all = append(all, p.addresses...)
	}
	return all
}

func (h host) portNames() []string {
	names := make([]string, len(h.ports))
	for i, p := range h.ports {
		names[i] = p.name
	}
	return names
}

// Hosts names the hosts: the prober, then the others in the file's order.
func (s *Scenario) Hosts() []string {
	names := make([]string, len(s.hosts))
	for i, h := range s.hosts {
		names[i] = h.name
	}
	return names
}

func macOf(host, port int) net.HardwareAddr {
	return net.HardwareAddr{2, 0, 0, byte(host >> 8), byte(host), byte(port)}
}

// Labels names every port by its MAC and by its addresses. One that several ports hold
// is left unnamed.
func (s *Scenario) Labels() []evidence.Label {
	holders, wearers := map[netip.Addr]int{}, map[string]int{}
	for _, h := range s.hosts {
		for _, p := range h.ports {
			wearers[string(p.mac)]++
		}
		for _, a := range h.addresses() {
			holders[a.Addr()]++
		}
	}
	var labels []evidence.Label
	for _, h := range s.hosts {
		for _, p := range h.ports {
			if wearers[string(p.mac)] == 1 {
				labels = append(labels, evidence.Label{HWAddr: evidence.HWAddrFrom(p.mac), Host: h.name, Port: p.name})
			}
			for _, a := range p.addresses {
				if holders[a.Addr()] == 1 {
					labels = append(labels, evidence.Label{Address: a.Addr(), Host: h.name, Port: p.name})
				}
			}
		}
	}
	return labels
}

// onLinkTargets lists the addresses of the other hosts that the prober can ask for.
func (s *Scenario) onLinkTargets() []netip.Addr {
	own := s.hosts[0].addresses()
	seen := map[netip.Addr]bool{}
	for _, a := range own {
		seen[a.Addr()] = true
	}
	var targets []netip.Addr
	for _, h := range s.hosts[1:] {
		for _, a := range h.addresses() {
			if !seen[a.Addr()] && onLink(own, a.Addr()) {
				targets = append(targets, a.Addr())
			}
			seen[a.Addr()] = true
		}
	}
	return targets
}

func onLink(subnets []netip.Prefix, addr netip.Addr) bool {
	return slices.ContainsFunc(subnets, func(p netip.Prefix) bool { return p.Contains(addr) })
}
