package convert

import (
	"fmt"
	"math"
	"net/netip"
	"slices"

	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/kernel"
	"github.com/arpflux/arpflux/internal/list"
	"github.com/arpflux/arpflux/internal/scenario"
)

// ipv6SubnetMetric is the metric of the route that the kernel adds for an IPv6 address.
const ipv6SubnetMetric = 256

// routeRank is shared by the routes among which only their order decides.
type routeRank struct {
	table, metric uint32
	to            netip.Prefix
}

func rankOf(r evidence.Route) routeRank {
	return routeRank{table: r.Table, metric: r.Metric, to: r.To}
}

// routeKey is equal for two routes that a lab would take as one.
type routeKey struct {
	routeRank
	kind   evidence.RouteType
	source netip.Addr
	hops   string
}

func keyOf(r evidence.Route) routeKey {
	key := routeKey{routeRank: rankOf(r), kind: r.Type, source: r.Source}
	for _, hop := range r.Hops {
		key.hops += fmt.Sprintf("%q %s ", hop.Port, hop.Via)
	}
	return key
}

// copyRoutes lists the routes in an order that the kernel accepts, and that ranks them as the host does.
func (h *Host) copyRoutes() {
	routes := h.usableRoutes()
	var implied []evidence.Route
	for _, p := range h.Ports {
		implied = append(implied, h.subnetRoutes(p.Original)...)
	}
	// The kernel's own routes come first in a lab. If they do so in the host too, they need no line.
	if rest, ok := cutLeading(routes, implied); ok {
		routes = rest
	} else {
		implied = nil
		for _, p := range h.Ports {
			p.NoSubnetRoutes = len(p.Addresses) > 0
		}
	}

	// A gateway needs its subnet's route first. Routes of one rank keep their order all the same.
	var early, late []evidence.Route
	isLate := map[routeRank]bool{}
	for _, r := range routes {
		if hasGateway(r) || isLate[rankOf(r)] {
			isLate[rankOf(r)] = true
			late = append(late, r)
		} else {
			early = append(early, r)
		}
	}
	direct := slices.Concat(implied, early)
	for _, r := range slices.Concat(early, late) {
		h.spec.Routes = append(h.spec.Routes, h.scenarioRoute(r, direct))
	}
}

// cutLeading removes leaders from routes. It reports false unless they are all there, and come in
// that order before every other route of their ranks.
func cutLeading(routes, leaders []evidence.Route) (rest []evidence.Route, ok bool) {
	awaited := map[routeRank][]routeKey{}
	for _, r := range leaders {
		awaited[rankOf(r)] = append(awaited[rankOf(r)], keyOf(r))
	}
	for _, r := range routes {
		queue := awaited[rankOf(r)]
		switch {
		case len(queue) == 0:
			rest = append(rest, r)
		case queue[0] == keyOf(r):
			awaited[rankOf(r)] = queue[1:]
		default:
			return nil, false
		}
	}
	return rest, len(rest)+len(leaders) == len(routes)
}

// scenarioRoute converts a route. The direct routes are those that exist before any with a gateway.
func (h *Host) scenarioRoute(r evidence.Route, direct []evidence.Route) scenario.Route {
	route := scenario.Route{To: r.To, Type: r.Type, Source: r.Source, Table: r.Table, Metric: r.Metric}
	for _, hop := range r.Hops {
		route.Hops = append(route.Hops, evidence.Hop{Port: hop.Port, Via: hop.Via})
		if hop.Via.IsValid() && !h.findsGateway(hop, r.Table, direct) {
			route.OnLink = true
		}
	}
	if len(r.Hops) == 1 {
		route.Port = r.Hops[0].Port
		route.Via = r.Hops[0].Via
		route.Hops = nil
	}
	return route
}

// findsGateway reports whether the kernel will accept the hop's gateway without the flag "onlink".
func (h *Host) findsGateway(hop evidence.Hop, table uint32, direct []evidence.Route) bool {
	if hop.Via.Is6() {
		hasGateway := func(a scenario.Address) bool { return a.Prefix.Contains(hop.Via) }
		return hop.Via.IsLinkLocalUnicast() || slices.ContainsFunc(h.Port(hop.Port).Addresses, hasGateway)
	}
	found := h.holds(hop.Via)
	for _, r := range direct {
		isConsulted := r.Table == table || r.Table == evidence.TableMain
		if !isConsulted || !r.To.Contains(hop.Via) {
			continue
		}
		if r.Type != evidence.RouteUnicast {
			return false
		}
		servesPort := r.Table == table || h.Model.VRF(hop.Port) == ""
		if servesPort && leadsOnlyBy(r, hop.Port) {
			found = true
		}
	}
	return found
}

// subnetRoutes gives the routes that the kernel adds as a port gets its IPv4 addresses.
func (h *Host) subnetRoutes(p evidence.Port) []evidence.Route {
	if p.State == evidence.StateDown || p.Name == scenario.Loopback {
		return nil
	}
	table := uint32(evidence.TableMain)
	isItsVRF := func(master evidence.Port) bool { return master.Name == p.Master && master.Kind == "vrf" }
	if i := slices.IndexFunc(h.filled.Ports, isItsVRF); i >= 0 {
		table = h.filled.Ports[i].Table
	}
	var routes []evidence.Route
	seen := map[netip.Prefix]bool{}
	for _, a := range p.Addresses {
		to := a.Prefix.Masked()
		if a.Peer.IsValid() {
			to = a.Peer.Masked()
		}
		isOnlyItself := to == netip.PrefixFrom(a.Prefix.Addr(), 32)
		if to.Addr().Is4() && !seen[to] && !isOnlyItself {
			routes = append(routes, evidence.Route{
				Table:  table,
				Type:   evidence.RouteUnicast,
				To:     to,
				Source: a.Prefix.Addr(),
				Scope:  evidence.ScopeLink,
				Hops:   []evidence.Hop{{Port: p.Name}},
			})
		}
		seen[to] = true
	}
	return routes
}

// usableRoutes gives the host's routes as a scenario can have them, each once.
func (h *Host) usableRoutes() []evidence.Route {
	var usable []evidence.Route
	for _, original := range h.filled.Routes {
		if h.isAutomatic(original) {
			continue
		}
		r, whyNot := h.adaptRoute(original)
		if whyNot != "" {
			h.notes.add("left out: routes "+whyNot, routeWords(original))
			continue
		}
		usable = append(usable, r)
	}
	return list.Map(list.GroupBy(usable, keyOf), func(same []evidence.Route) evidence.Route { return same[0] })
}

// isAutomatic reports whether the lab's kernel makes the route by itself, whatever the scenario says.
func (h *Host) isAutomatic(r evidence.Route) bool {
	to := r.To.Addr()
	switch {
	case to.IsLoopback(), r.Type == evidence.RouteBroadcast, r.Type == "anycast", r.Type == "multicast":
		return true
	case to.Is6() && (to.IsLinkLocalUnicast() || to.IsMulticast() || r.Table == evidence.TableLocal):
		return true
	case len(r.Hops) != 1:
		return false
	}
	name := r.Hops[0].Port
	if name == scenario.Loopback {
		name = loopbackStandIn
	}
	p := h.Port(name)
	if p == nil {
		return false
	}
	if r.Type == evidence.RouteLocal {
		return r.To.IsSingleIP() && p.Holds(to) && (r.Table == evidence.TableLocal || p.VRF != "")
	}
	isItsSubnet := func(a scenario.Address) bool { return a.Prefix.Masked() == r.To }
	return to.Is6() && r.Metric == ipv6SubnetMetric && !hasGateway(r) && slices.ContainsFunc(p.Addresses, isItsSubnet)
}

// The reasons why a route is left out. Each completes "left out: routes".
const (
	routeUnsupported = "of a kind that a lab lacks"
	routeLacksPort   = "by ports that are left out"
	routeLacksIPv6   = "for IPv6 by ports with no global address"
)

// adaptRoute gives the route as a scenario can have it, or else the reason why it cannot.
func (h *Host) adaptRoute(r evidence.Route) (adapted evidence.Route, whyNot string) {
	hasSelector := r.TOS != 0 || r.From.IsValid()
	if hasSelector || r.Table == 0 || r.Table > math.MaxInt32 || r.To.Addr().Is4In6() {
		return r, routeUnsupported
	}
	r.To = r.To.Masked()
	if r.Metric > math.MaxInt32 {
		h.notes.add("given the highest metric that a lab takes", routeWords(r))
		r.Metric = math.MaxInt32
	}
	if !h.holds(r.Source) || r.Source.Is6() || r.Type != evidence.RouteUnicast {
		r.Source = netip.Addr{}
	}
	switch r.Type {
	case evidence.RouteBlackhole, evidence.RouteUnreachable, evidence.RouteProhibit, evidence.RouteThrow:
		r.Hops = nil
		return r, ""
	case evidence.RouteUnicast, evidence.RouteLocal:
		return r, h.checkHops(r)
	default:
		return r, routeUnsupported
	}
}

// checkHops gives the reason why a scenario cannot have the route's hops, or "" if it can.
func (h *Host) checkHops(r evidence.Route) (whyNot string) {
	to := r.To.Addr()
	isMultipath := len(r.Hops) > 1
	if len(r.Hops) == 0 || (isMultipath && to.Is6()) {
		return routeUnsupported
	}
	for _, hop := range r.Hops {
		p := h.Port(hop.Port)
		byLoopback := hop.Port == scenario.Loopback
		isPlainGateway := hop.Via.Is4() == to.Is4() && scenario.IsUnicast(hop.Via) && !byLoopback
		switch {
		case hop.Via.IsValid() && !isPlainGateway:
			return routeUnsupported
		case p == nil && (!byLoopback || isMultipath):
			return routeLacksPort
		case to.Is6() && (p == nil || !p.HasIPv6()):
			return routeLacksIPv6
		}
	}
	return ""
}

func hasGateway(r evidence.Route) bool {
	return slices.ContainsFunc(r.Hops, func(hop evidence.Hop) bool { return hop.Via.IsValid() })
}

func leadsOnlyBy(r evidence.Route, port string) bool {
	return len(r.Hops) == 1 && r.Hops[0].Port == port
}

// routeWords names a route in a note.
func routeWords(r evidence.Route) string {
	if r.To.Addr().Is6() {
		return r.To.String()
	}
	return kernel.RouteWords(&r)
}
