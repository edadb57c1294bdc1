package fix

import (
	"net/netip"
	"slices"

	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/kernel"
	"github.com/arpflux/arpflux/internal/list"
)

// maxExceptions bounds those of one table. Beyond that a routing daemon is at work, and a copy would soon be stale.
const maxExceptions = 64

// tableFiller chooses the routes of new tables. It indexes the host once, since thousands of
// addresses may each need a table.
type tableFiller struct {
	model  *kernel.Model
	leases map[lease]bool

	tables   [][]*evidence.Route // the host's routes, table by table, in the kernel's order
	position map[uint32]int      // in tables, by the table's number

	subnets map[string][]netip.Prefix // by port; it keeps the answers of Model.Subnets
}

func newTableFiller(h *evidence.Host, m *kernel.Model) *tableFiller {
	f := &tableFiller{
		model:    m,
		leases:   leasesOf(h),
		tables:   list.GroupBy(list.Pointers(h.Routes), func(r *evidence.Route) uint32 { return r.Table }),
		position: map[uint32]int{},
		subnets:  map[string][]netip.Prefix{},
	}
	for i, routes := range f.tables {
		f.position[routes[0].Table] = i
	}
	return f
}

// routes fills the table of an address, whose rule has this priority. The table has the address's
// subnet, the gateways that it reached by a wrong port, and exceptions for what these would hide.
// The result is empty if no table is safe.
func (f *tableFiller) routes(a misrouted, priority uint32, beforeLocal bool) []Route {
	vrf := f.model.VRF(a.Port.Name)
	inOtherVRF := func(p *evidence.Port) bool { return f.model.VRF(p.Name) != vrf }
	if slices.ContainsFunc(f.model.Holders(a.Address), inOtherVRF) {
		return nil // the rule would also catch the traffic of that VRF
	}

	subnet := Route{To: a.Subnet}
	// The kernel takes a VRF's address as a source only in the VRF's own table. And once a lease has
	// changed, a network manager would wait for the old source for ever.
	if vrf == "" && !f.leases[lease{a.Port.Name, a.Address}] {
		subnet.Source = a.Address
	}
	var gateways []Route
	for _, d := range a.detours {
		to := d.Egress.Route.To.Masked()
		if to != subnet.To && !hasRouteTo(gateways, to) && d.Gateway != a.Address {
			gateways = append(gateways, Route{To: to, Via: d.Gateway})
		}
	}

	hidden := f.hiddenTables(a, beforeLocal)
	routes := f.withExceptions(a.Address, subnet, gateways, hidden)
	if routes == nil { // the subnet alone hides less
		routes = f.withExceptions(a.Address, subnet, nil, hidden)
	}
	routes = f.dropUnused(a, priority, routes)
	markOnLink(routes)
	return routes
}

func hasRouteTo(routes []Route, to netip.Prefix) bool {
	return slices.ContainsFunc(routes, func(r Route) bool { return r.To == to })
}

// hiddenTables gives the routes of each table that the address's traffic reaches only after its new one.
func (f *tableFiller) hiddenTables(a misrouted, beforeLocal bool) [][]*evidence.Route {
	numbers := []uint32{evidence.TableMain}
	if vrf := f.model.VRF(a.Port.Name); vrf != "" {
		numbers = []uint32{f.model.Port(vrf).Table}
	} else if beforeLocal {
		numbers = append(numbers, evidence.TableLocal)
	}
	if a.Via != nil {
		numbers = append(numbers, a.Egress.Route.Table)
	}
	for _, d := range a.detours {
		numbers = append(numbers, d.Egress.Route.Table)
	}

	var positions []int
	for _, number := range numbers {
		if position, exists := f.position[number]; exists {
			positions = append(positions, position)
		}
	}
	slices.Sort(positions)
	return list.Map(slices.Compact(positions), func(position int) []*evidence.Route { return f.tables[position] })
}

// withExceptions gives the subnet and the gateways, and an exception for each narrower route of the
// hidden tables, such as a container bridge's. It gives nil if there are too many.
func (f *tableFiller) withExceptions(
	address netip.Addr, subnet Route, gateways []Route, hidden [][]*evidence.Route,
) []Route {
	wide := append([]Route{subnet}, gateways...)
	var exceptions []Route
	for _, table := range hidden {
		for _, r := range table {
			to := r.To.Masked()
			hides := func(wider Route) bool { return wider.To.Bits() < to.Bits() && wider.To.Contains(to.Addr()) }
			switch {
			case !slices.ContainsFunc(wide, hides), hasRouteTo(wide, to), hasRouteTo(exceptions, to):
				// It is not hidden, or the table has a route for it.
			case hides(subnet) && f.leavesBySibling(r, address):
				// A route to some peers of the subnet, out of one of its ports, is what the table is to overrule.
			case r.Table == evidence.TableLocal && !hides(subnet) && slices.ContainsFunc(exceptions, hides):
				// A wider exception covers it, as 127.0.0.0/8 covers 127.0.0.1.
			case len(exceptions) == maxExceptions:
				return nil
			default:
				exceptions = append(exceptions, Route{To: to, Throw: true})
			}
		}
	}
	return append(wide, exceptions...)
}

// leavesBySibling reports whether a route leads straight out of a port that has the address in a subnet.
// A local route does not: a VRF's table lists the VRF's own addresses, and they must stay local.
func (f *tableFiller) leavesBySibling(r *evidence.Route, address netip.Addr) bool {
	if r.Type != evidence.RouteUnicast || len(r.Hops) == 0 || r.Hops[0].Via.IsValid() {
		return false
	}
	port := f.model.Port(r.Hops[0].Port)
	if port == nil {
		return false
	}
	subnets, done := f.subnets[port.Name]
	if !done {
		subnets = f.model.Subnets(port)
		f.subnets[port.Name] = subnets
	}
	return slices.ContainsFunc(subnets, func(subnet netip.Prefix) bool { return subnet.Contains(address) })
}

// dropUnused leaves out of an address's table the routes that would change nothing.
func (f *tableFiller) dropUnused(a misrouted, priority uint32, routes []Route) []Route {
	// decidedEarlier reports whether a rule ahead of the new one has a route for all of a network.
	decidedEarlier := func(path kernel.Path, network netip.Prefix) bool {
		earlier := path.Rule != nil && path.Route != nil && path.Rule.Priority < priority && !path.Rule.Not
		return earlier && max(path.Route.To.Bits(), path.Rule.To.Bits()) <= network.Bits()
	}
	gatewayHidesSubnet := slices.ContainsFunc(routes, func(r Route) bool {
		return r.Via.IsValid() && r.To.Bits() < a.Subnet.Bits() && r.To.Contains(a.Address)
	})
	return slices.DeleteFunc(routes, func(r Route) bool {
		switch {
		case r.Throw:
			return decidedEarlier(f.model.Egress(a.Address, middleOf(r.To)), r.To)
		case r.isSubnet() && a.Via == nil: // traffic to the subnet already leaves by the right port
			return !gatewayHidesSubnet || decidedEarlier(a.Egress, r.To)
		default:
			return false
		}
	})
}

// middleOf gives the address in the middle of an IPv4 network, which is seldom special.
func middleOf(network netip.Prefix) netip.Addr {
	b := network.Addr().As4()
	if bit := network.Bits(); bit < 32 {
		b[bit/8] |= 0x80 >> (bit % 8)
	}
	return netip.AddrFrom4(b)
}

// markOnLink marks the gateways to which the table itself has no route. The kernel would otherwise
// ask the other rules and tables, which may have none out of this port either.
func markOnLink(routes []Route) {
	hasSubnet := slices.ContainsFunc(routes, Route.isSubnet)
	for i, r := range routes {
		excepted := slices.ContainsFunc(routes, func(other Route) bool { return other.Throw && other.To.Contains(r.Via) })
		routes[i].OnLink = r.Via.IsValid() && (!hasSubnet || excepted)
	}
}
