package crosscheck

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"

	"github.com/arpflux/arpflux/evidence"
)

// IsSubnetRoute reports whether the route leads by one port to the subnet of its own source address.
func IsSubnetRoute(r evidence.Route) bool {
	return len(r.Hops) == 1 && r.Scope == evidence.ScopeLink && r.Type == evidence.RouteUnicast &&
		r.To.Contains(r.Source)
}

// isAddressRoute reports whether the route is one that the kernel makes for an address of a port.
func isAddressRoute(r *evidence.Route) bool {
	isLocal := r.Type == evidence.RouteLocal && r.To.IsSingleIP() && r.To.Addr().Is4()
	return isLocal && len(r.Hops) == 1 && r.Source.IsValid()
}

// portAddress is an address on the port of that name.
type portAddress struct {
	port    string
	address netip.Addr
}

// restorer adds addresses to the ports of one host.
type restorer struct {
	host     *evidence.Host
	index    map[string]int // of each port in the host's list
	has      map[portAddress]bool
	restored []string // the port of each address that was added
}

// RestoreAddresses adds the addresses that the ports lack, and that the kernel's own routes prove. It
// adds their ports too if need be, and gives the port of each.
func RestoreAddresses(h *evidence.Host, isKernels func(evidence.Route) bool) (ports []string) {
	x := restorer{host: h, index: map[string]int{}, has: map[portAddress]bool{}}
	for i, p := range h.Ports {
		x.index[p.Name] = i
		for _, a := range p.Addresses {
			x.has[portAddress{p.Name, a.Prefix.Addr()}] = true
		}
	}

	// The route to a subnet has its primary address. The local table has the others too, but no length.
	subnets := map[portAddress]netip.Prefix{}
	hasOtherLink := map[string]bool{} // a route with no gateway and no source leads by the port
	for _, r := range h.Routes {
		if r.Type == evidence.RouteUnicast && r.To.Addr().Is4() && len(r.Hops) == 1 && !r.Hops[0].Via.IsValid() {
			hasOtherLink[r.Hops[0].Port] = hasOtherLink[r.Hops[0].Port] || !r.Source.IsValid()
		}
		if !IsSubnetRoute(r) || !r.Source.Is4() {
			continue
		}
		primary := portAddress{r.Hops[0].Port, r.Source}
		if !subnets[primary].IsValid() {
			subnets[primary] = r.To
		}
		if r.Table == evidence.TableMain && !x.has[primary] && isKernels(r) {
			x.add(r, evidence.Address{Prefix: netip.PrefixFrom(r.Source, r.To.Bits())})
		}
	}
	for _, r := range h.Routes {
		address := r.To.Addr()
		isCandidate := r.Table == evidence.TableLocal && isAddressRoute(&r) && !address.IsLoopback()
		if !isCandidate || x.has[portAddress{r.Hops[0].Port, address}] || !isKernels(r) {
			continue
		}
		a := evidence.Address{Prefix: r.To, Secondary: r.Source != address}
		if subnet := subnets[portAddress{r.Hops[0].Port, r.Source}]; subnet.Contains(address) {
			a.Prefix = netip.PrefixFrom(address, subnet.Bits())
		} else if hasOtherLink[r.Hops[0].Port] {
			continue // The model would find peers by that route, and judge the address as the /32 that it may not be.
		}
		x.add(r, a)
	}
	return x.restored
}

// add gives the address to the port of the route.
func (x *restorer) add(r evidence.Route, a evidence.Address) {
	hop := r.Hops[0]
	if _, listed := x.index[hop.Port]; !listed {
		x.index[hop.Port] = len(x.host.Ports)
		x.host.Ports = append(x.host.Ports, evidence.Port{Name: hop.Port})
	}
	p := &x.host.Ports[x.index[hop.Port]]
	p.Line = cmp.Or(p.Line, r.Line)
	if p.Name == "lo" {
		p.Link = evidence.LinkLoopback
	}
	p.Addresses = append(p.Addresses, a)
	x.has[portAddress{p.Name, a.Prefix.Addr()}] = true
	x.restored = append(x.restored, p.Name)
}

// HasSubnet reports whether the port has an IPv4 address that says in which subnet it is.
func HasSubnet(p *evidence.Port) bool {
	return slices.ContainsFunc(p.Addresses, hasSubnet)
}

func hasSubnet(a evidence.Address) bool {
	return a.Prefix.Addr().Is4() && !a.Prefix.IsSingleIP() && !a.Peer.IsValid() && a.Scope != evidence.ScopeHost
}

// UnheldSources gives a gap for each source of a route that is not held. The kernel drops a route along
// with its source, so the host has that address.
func UnheldSources(routes []evidence.Route, held Held) []evidence.Gap {
	var gaps []evidence.Gap
	given := Held{}
	for i := range routes {
		r := &routes[i]
		if held.Lacks(r.Source) && len(r.Hops) > 0 && !given[r.Source] {
			given[r.Source] = true
			gaps = append(gaps, Unheld(r.Source, r.Hops[0].Port, "a route", r.Line))
		}
	}
	return gaps
}

// RestoreStates reads from the routes the state of each port that has a subnet and no state. A port that
// is down has no route, but neither has one whose route was left out, so that is a gap.
func RestoreStates(h *evidence.Host, mainIsWhole bool) []evidence.Gap {
	isOpen := func(p evidence.Port) bool { return p.State == "" && HasSubnet(&p) }
	if !slices.ContainsFunc(h.Ports, isOpen) {
		return nil
	}
	linkDown := map[string]bool{} // has each port that a route leads by
	for _, r := range h.Routes {
		for _, hop := range r.Hops {
			if r.Type == evidence.RouteUnicast {
				linkDown[hop.Port] = linkDown[hop.Port] || hop.LinkDown
			}
		}
	}
	var gaps []evidence.Gap
	for i := range h.Ports {
		p := &h.Ports[i]
		lacksCarrier, isRouted := linkDown[p.Name]
		switch {
		case !isOpen(*p):
		case lacksCarrier:
			p.State = evidence.StateNoCarrier
		case mainIsWhole && !isRouted:
			p.State = evidence.StateDown
			gaps = append(gaps, evidence.Gap{
				List: evidence.ListPorts,
				Port: p.Name,
				Sign: fmt.Sprintf("%.32s%s has no route, and is taken to be down, but its state is not shown",
					p.Name, atLine(p.Line)),
			})
		}
	}
	return gaps
}
