package twin

import (
	"fmt"
	"math"
	"net/netip"
	"slices"

	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/kernel"
)

type route struct {
	evidence.Route
	onLink bool
}

// subnetRoutes gives the routes that the kernel adds as these ports get their IPv4 addresses.
func subnetRoutes(h *evidence.Host, ports []evidence.Port) []evidence.Route {
	var routes []evidence.Route
	for _, p := range ports {
		if p.State == evidence.StateDown || p.Name == loopback {
			continue
		}
		table := uint32(evidence.TableMain)
		if i := slices.IndexFunc(h.Ports, func(m evidence.Port) bool { return m.Name == p.Master && m.Kind == "vrf" }); i >= 0 {
			table = h.Ports[i].Table
		}
		seen := map[netip.Prefix]bool{}
		for _, a := range p.Addresses {
			to := a.Prefix.Masked()
			if a.Peer.IsValid() {
				to = a.Peer.Masked()
			}
			if to.Addr().Is4() && !seen[to] && to != netip.PrefixFrom(a.Prefix.Addr(), 32) {
				routes = append(routes, evidence.Route{
					Table: table, Type: evidence.RouteUnicast, To: to, Source: a.Prefix.Addr(),
					Scope: evidence.ScopeLink, Hops: []evidence.Hop{{Port: p.Name}},
				})
			}
			seen[to] = true
		}
	}
	return routes
}

// rank is shared by the routes among which only their order decides.
type rank struct {
	table, metric uint32
	to            netip.Prefix
}

func rankOf(r evidence.Route) rank { return rank{r.Table, r.Metric, r.To} }

func identity(r evidence.Route) string {
	id := fmt.Sprint(rankOf(r), r.Type, r.Source)
	for _, hop := range r.Hops {
		id += fmt.Sprintf(" %q %s", hop.Port, hop.Via)
	}
	return id
}

func (r *replica) copyRoutes() {
	var kept []evidence.Route
	queues, seen := map[rank][]string{}, map[string]bool{}
	for _, source := range r.filled.Routes {
		if r.automatic(source) {
			continue
		}
		if route, why := r.copyRoute(source); why != "" {
			r.notes.add("left out: routes "+why, routeWords(source))
		} else if id := identity(route); !seen[id] {
			seen[id], kept, queues[rankOf(route)] = true, append(kept, route), append(queues[rankOf(route)], id)
		}
	}

	// The kernel's own routes come first in a lab. If they do so in the host too, they need no line.
	var ports []evidence.Port
	for _, p := range r.ports {
		ports = append(ports, p.Port)
	}
	direct, made := subnetRoutes(r.filled, ports), map[string]bool{}
	for _, route := range direct {
		queue := queues[rankOf(route)]
		if r.ownRoutes = len(queue) == 0 || queue[0] != identity(route); r.ownRoutes {
			direct, made = nil, nil
			break
		}
		queues[rankOf(route)], made[queue[0]] = queue[1:], true
	}

	// A gateway needs its subnet's route first. Routes of one rank keep their order all the same.
	var first, later []evidence.Route
	delayed := map[rank]bool{}
	for _, route := range kept {
		switch {
		case made[identity(route)]:
		case delayed[rankOf(route)] || hasGateway(route):
			later, delayed[rankOf(route)] = append(later, route), true
		default:
			first = append(first, route)
		}
	}
	direct = append(direct, first...)
	for _, each := range slices.Concat(first, later) {
		r.routes = append(r.routes, route{each, slices.ContainsFunc(each.Hops, func(hop evidence.Hop) bool { return !r.onLink(hop, each.Table, direct) })})
	}
}

func hasGateway(r evidence.Route) bool {
	return slices.ContainsFunc(r.Hops, func(hop evidence.Hop) bool { return hop.Via.IsValid() })
}

// onLink reports whether the kernel will find the hop's gateway by itself.
func (r *replica) onLink(hop evidence.Hop, table uint32, direct []evidence.Route) bool {
	if p := r.port(hop.Port); hop.Via.Is6() && p != nil {
		return hop.Via.IsLinkLocalUnicast() || slices.ContainsFunc(p.Addresses, func(a evidence.Address) bool { return a.Prefix.Contains(hop.Via) })
	}
	found := !hop.Via.IsValid()
	for _, d := range direct {
		if d.To.Contains(hop.Via) && (d.Table == table || d.Table == evidence.TableMain) {
			if d.Type != evidence.RouteUnicast {
				return false
			}
			found = found || len(d.Hops) == 1 && d.Hops[0].Port == hop.Port && (d.Table == table || r.model.VRF(hop.Port) == "")
		}
	}
	return found || r.holds(hop.Via)
}

// automatic reports whether the kernel makes the route by itself, whatever the scenario says.
func (r *replica) automatic(route evidence.Route) bool {
	to := route.To.Addr()
	switch {
	case to.IsLoopback(), route.Type == evidence.RouteBroadcast, route.Type == "anycast", route.Type == "multicast":
		return true
	case to.Is6() && (to.IsLinkLocalUnicast() || to.IsMulticast() || route.Table == evidence.TableLocal):
		return true
	case len(route.Hops) != 1:
		return false
	}
	name := route.Hops[0].Port
	if name == loopback {
		name = loopbackStandIn
	}
	p := r.port(name)
	if p == nil {
		return false
	}
	if route.Type == evidence.RouteLocal {
		return route.To.IsSingleIP() && p.holds(to) && (route.Table == evidence.TableLocal || p.vrf != "")
	}
	const kernelMetric = 256
	return to.Is6() && route.Metric == kernelMetric && !hasGateway(route) &&
		slices.ContainsFunc(p.Addresses, func(a evidence.Address) bool { return a.Prefix.Masked() == route.To })
}

// copyRoute gives the route as a scenario can have it, or why it cannot.
func (r *replica) copyRoute(route evidence.Route) (_ evidence.Route, why string) {
	const unlike = "of a kind that a lab lacks"
	if route.TOS != 0 || route.From.IsValid() || route.Table == 0 || route.Table > math.MaxInt32 || route.To.Addr().Is4In6() {
		return route, unlike
	}
	route.To = route.To.Masked()
	if route.Metric > math.MaxInt32 {
		r.notes.add("given the highest metric that a lab takes", routeWords(route))
		route.Metric = math.MaxInt32
	}
	if !r.holds(route.Source) || route.Source.Is6() || route.Type != evidence.RouteUnicast {
		route.Source = netip.Addr{}
	}
	switch route.Type {
	case evidence.RouteBlackhole, evidence.RouteUnreachable, evidence.RouteProhibit, evidence.RouteThrow:
		route.Hops = nil
		return route, ""
	case evidence.RouteUnicast, evidence.RouteLocal:
	default:
		return route, unlike
	}
	if len(route.Hops) == 0 || len(route.Hops) > 1 && route.To.Addr().Is6() {
		return route, unlike
	}
	for _, hop := range route.Hops {
		switch p := r.port(hop.Port); {
		case hop.Via.IsValid() && (hop.Via.Is4() != route.To.Addr().Is4() || !unicast(hop.Via) || hop.Port == loopback):
			return route, unlike
		case p == nil && (hop.Port != loopback || len(route.Hops) > 1):
			return route, "by ports that are left out"
		case route.To.Addr().Is6() && (p == nil || !p.hasIPv6()):
			return route, "for IPv6 by ports with no global address"
		}
	}
	return route, ""
}

func routeWords(r evidence.Route) string {
	if r.To.Addr().Is6() {
		return r.To.String()
	}
	return kernel.RouteWords(&r)
}
