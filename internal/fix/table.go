package fix

import (
	"net/netip"
	"slices"

	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/kernel"
)

// routesOf fills the table of an address: its subnet, the gateways that it reached by a wrong port,
// and exceptions for what these would hide. early means that its rule is ahead of the local table's.
func routesOf(h *evidence.Host, m *kernel.Model, p kernel.Prediction, detours []kernel.Detour, early bool) []Route {
	routes := []Route{{To: p.Subnet, Source: p.Address}}
	if leased(*p.Port, p.Address) { // a manager would wait for that source for ever, once the lease has changed
		routes[0].Source = netip.Addr{}
	}
	usual, vrf := uint32(evidence.TableMain), m.VRF(p.Port.Name)
	for _, port := range h.Ports {
		if vrf != "" && port.Name == vrf {
			// The kernel takes a VRF's address as a route's source only in the VRF's own table.
			usual, routes[0].Source = port.Table, netip.Addr{}
		}
		if m.VRF(port.Name) != vrf && slices.ContainsFunc(port.Addresses, func(a evidence.Address) bool { return a.Prefix.Addr() == p.Address }) {
			return nil // the rule would also catch the traffic of another VRF
		}
	}
	hidden := map[uint32]bool{usual: true, evidence.TableLocal: early && vrf == ""}
	if p.Via != nil {
		hidden[p.Egress.Route.Table] = true
	}
	for _, d := range detours {
		hidden[d.Egress.Route.Table] = true
		if to := d.Egress.Route.To.Masked(); !leadsTo(routes, to) && d.Gateway != p.Address {
			routes = append(routes, Route{To: to, Via: d.Gateway})
		}
	}
	if all := withExceptions(h, m, p, routes, hidden); all != nil {
		return all
	}
	return withExceptions(h, m, p, routes[:1], hidden)
}

func leased(port evidence.Port, address netip.Addr) bool {
	return slices.ContainsFunc(port.Addresses, func(a evidence.Address) bool { return a.Dynamic && a.Prefix.Addr() == address })
}

func leadsTo(routes []Route, to netip.Prefix) bool {
	return slices.ContainsFunc(routes, func(r Route) bool { return r.To == to })
}

// withExceptions adds one for each narrower route of the hidden tables, such as a container bridge's.
// It gives nil if there are too many.
func withExceptions(h *evidence.Host, m *kernel.Model, p kernel.Prediction, wide []Route, hidden map[uint32]bool) []Route {
	const most = 64 // beyond that a routing daemon is at work, and a copy would soon be stale
	siblings := map[string]bool{}
	for _, port := range h.Ports {
		siblings[port.Name] = slices.ContainsFunc(port.Addresses, func(a evidence.Address) bool { return m.Reach(&port, a).Contains(p.Address) })
	}
	routes := slices.Clone(wide)
	for _, r := range h.Routes {
		to := r.To.Masked()
		within := func(w Route) bool { return w.To.Bits() < to.Bits() && w.To.Contains(to.Addr()) }
		// A route to some peers of the subnet, out of one of its ports, is what the table overrules.
		// A VRF's table also lists its own addresses, which must stay local.
		overruled := r.Type == evidence.RouteUnicast && within(wide[0]) && len(r.Hops) > 0 && siblings[r.Hops[0].Port] && !r.Hops[0].Via.IsValid()
		covered := r.Table == evidence.TableLocal && !within(wide[0]) && // as 127.0.0.1 is by 127.0.0.0/8
			slices.ContainsFunc(routes, func(have Route) bool { return have.Throw && within(have) })
		if !hidden[r.Table] || overruled || covered || leadsTo(routes, to) || !slices.ContainsFunc(wide, within) {
			continue
		}
		if routes = append(routes, Route{To: to, Throw: true}); len(routes) > len(wide)+most {
			return nil
		}
	}
	return routes
}

// onLink reports whether the kernel must be told that a route's gateway is on the port's link. If
// the table does not say so, it asks the other rules and tables, which may not either.
func (t Table) onLink(r Route) bool {
	return !slices.ContainsFunc(t.Routes, func(o Route) bool { return !o.Throw && !o.Via.IsValid() }) ||
		slices.ContainsFunc(t.Routes, func(o Route) bool { return o.Throw && o.To.Contains(r.Via) })
}

// needed leaves out of an address's table the routes that would change nothing.
func needed(m *kernel.Model, p kernel.Prediction, priority uint32, routes []Route) []Route {
	// decided reports whether a rule ahead of the new one has a route for all of to.
	decided := func(path kernel.Path, to netip.Prefix) bool {
		return path.Rule != nil && path.Route != nil && path.Rule.Priority < priority && !path.Rule.Not &&
			max(path.Route.To.Bits(), path.Rule.To.Bits()) <= to.Bits()
	}
	hidden := slices.ContainsFunc(routes, func(r Route) bool {
		return r.Via.IsValid() && r.To.Bits() < p.Subnet.Bits() && r.To.Contains(p.Address)
	})
	return slices.DeleteFunc(routes, func(r Route) bool {
		if r.Throw {
			return decided(m.Egress(p.Address, middle(r.To)), r.To)
		}
		return !r.Via.IsValid() && p.Via == nil && (!hidden || decided(p.Egress, r.To))
	})
}

// middle gives an address of an IPv4 network that is seldom special.
func middle(network netip.Prefix) netip.Addr {
	b := network.Addr().As4()
	if bit := network.Bits(); bit < 32 {
		b[bit/8] |= 0x80 >> (bit % 8)
	}
	return netip.AddrFrom4(b)
}
