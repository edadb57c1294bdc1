package rules

import (
	"fmt"
	"net/netip"
	"slices"

	"github.com/arpflux/arpflux/diagnose/internal/facts"
	"github.com/arpflux/arpflux/diagnose/internal/phrase"
	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/finding"
	"github.com/arpflux/arpflux/internal/list"
)

func init() { register("bare routes", rankSettings+80, bareRoutes) }

// bareRoutes reports ports that share a subnet on hosts whose routes are shown, but no address.
func bareRoutes(f *facts.Facts) (r Result) {
	hasAddress := func(port evidence.Port) bool { return len(port.Addresses) > 0 }
	for _, h := range f.Hosts.Judged {
		if h.Read.Ports || slices.ContainsFunc(h.Ports, hasAddress) {
			continue
		}
		firstPorts := map[netip.Prefix]string{}
		for _, route := range list.Filter(h.Routes, isSubnetRoute) {
			port := route.Hops[0].Port
			first := firstPorts[route.To]
			if first == "" {
				firstPorts[route.To] = port
			} else if first != port {
				r.report(finding.Finding{
					ID: finding.SharedSubnet, Basis: finding.Predicted, Host: h.Name,
					Summary:  fmt.Sprintf("%s shares %s with %s, and their addresses are not shown", first, route.To, port),
					Evidence: []string{phrase.Host(h.Name) + " has a route to it on each" + phrase.Line(route.Line)},
				})
			}
		}
	}
	return r
}

// isSubnetRoute reports whether a route is of the kind that an address on a live port brings.
func isSubnetRoute(r evidence.Route) bool {
	onLink := r.Table == evidence.TableMain && r.Scope == evidence.ScopeLink && len(r.Hops) == 1 && !r.Hops[0].LinkDown
	return onLink && !r.To.IsSingleIP() && r.To.Addr().IsGlobalUnicast()
}
