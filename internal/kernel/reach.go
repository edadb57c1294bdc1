package kernel

import (
	"net/netip"
	"slices"

	"github.com/arpflux/arpflux/evidence"
)

// widestLink is the length of the widest route taken for a subnet. A wider one is a way to everywhere.
const widestLink = 8

// link is what tells where the peers of a port's bare addresses are. A port may have thousands of those.
type link struct {
	subnets []netip.Prefix
	routes  map[netip.Prefix]bool // without a gateway, in any table
}

// Reach gives an address of p with the length of the subnet from which peers ask for it. For a /32
// that is the subnet of its port that it lies in, as with a failover's, or else the narrowest route
// without a gateway that leads out of the port and has it.
func (m *Model) Reach(p *evidence.Port, a evidence.Address) netip.Prefix {
	l := m.links[p.Name]
	if l == nil || !bare(a) {
		return a.Prefix
	}
	address := a.Prefix.Addr()
	for _, subnet := range l.subnets {
		if subnet.Contains(address) {
			return netip.PrefixFrom(address, subnet.Bits())
		}
	}
	for bits := 31; bits >= widestLink; bits-- {
		if reach := netip.PrefixFrom(address, bits); l.routes[reach.Masked()] {
			return reach
		}
	}
	return a.Prefix
}

// bare reports whether a is an IPv4 address that says nothing of its peers.
func bare(a evidence.Address) bool {
	return a.Prefix.IsSingleIP() && a.Prefix.Addr().Is4() && !a.Peer.IsValid()
}

func (m *Model) indexLinks() {
	m.links = map[string]*link{}
	for _, p := range m.ports {
		if !slices.ContainsFunc(p.Addresses, bare) {
			continue
		}
		l := &link{routes: map[netip.Prefix]bool{}}
		for _, a := range p.Addresses {
			if !a.Prefix.IsSingleIP() && a.Scope != evidence.ScopeHost {
				l.subnets = append(l.subnets, a.Prefix)
			}
		}
		m.links[p.Name] = l
	}
	for _, r := range m.host.Routes {
		for _, hop := range r.Hops {
			if l := m.links[hop.Port]; l != nil && r.Type == evidence.RouteUnicast && !hop.Via.IsValid() {
				l.routes[r.To.Masked()] = true
			}
		}
	}
}
