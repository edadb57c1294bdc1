package crosscheck

import (
	"fmt"
	"net/netip"

	"github.com/arpflux/arpflux/evidence"
)

// LacksLocalRoute finds an address, of a live port or a route's source, that the routes do not make
// local. The kernel has such a route for each, so it shows that routes are missing. The gap is zero if
// there is none.
func LacksLocalRoute(routes []evidence.Route, ports []evidence.Port) evidence.Gap {
	local := make(Held, len(ports))
	for i := range routes {
		if r := &routes[i]; r.Type == evidence.RouteLocal && r.To.IsSingleIP() && r.To.Addr().Is4() {
			local[r.To.Addr()] = true
		}
	}
	for i := range ports {
		p := &ports[i]
		for _, a := range p.Addresses {
			if mayBeUp(p) && local.Lacks(a.Prefix.Addr()) {
				sign := fmt.Sprintf("the local table lacks %s, which is on %.32s", a.Prefix.Addr(), p.Name)
				return evidence.Gap{List: evidence.ListRoutes, Sign: sign}
			}
		}
	}
	for i := range routes {
		if r := &routes[i]; local.Lacks(r.Source) {
			sign := fmt.Sprintf("the local table lacks %s, which is the source of a route%s", r.Source, atLine(r.Line))
			return evidence.Gap{List: evidence.ListRoutes, Sign: sign}
		}
	}
	return evidence.Gap{}
}

// LacksSubnetRoute finds a subnet of one of the ports to which no route leads by that port. Few hosts
// go without one, so it suggests that routes are missing. The gap is zero if there is none.
func LacksSubnetRoute(routes []evidence.Route, ports []evidence.Port) evidence.Gap {
	type way struct {
		port   string
		subnet netip.Prefix
	}
	routed := map[way]bool{}
	for _, r := range routes {
		for _, hop := range r.Hops {
			routed[way{hop.Port, r.To}] = true
		}
	}
	for i := range ports {
		p := &ports[i]
		for _, a := range p.Addresses {
			subnet := a.Prefix.Masked()
			if mayBeUp(p) && p.Master == "" && hasSubnet(a) && !routed[way{p.Name, subnet}] {
				sign := fmt.Sprintf("%.32s is in %s, and no route to that by it is shown", p.Name, subnet)
				return evidence.Gap{List: evidence.ListRoutes, Sign: sign}
			}
		}
	}
	return evidence.Gap{}
}

func mayBeUp(p *evidence.Port) bool {
	return p.State == evidence.StateUp || p.State == ""
}
