package kernel

import (
	"net/netip"
	"slices"

	"github.com/arpflux/arpflux/evidence"
)

// widestSubnet is the length of the widest route that is taken for a subnet. A wider one is a way to everywhere.
const widestSubnet = 8

// reachIndex tells where the peers of bare addresses are. A port may have thousands of those.
// It covers only the ports that have one.
type reachIndex struct {
	subnets prefixIndex[int]      // by port: the position of each address that has a subnet, under that subnet
	routes  prefixIndex[struct{}] // by port: the routes without a gateway, in any table
}

// isBare reports whether a is an IPv4 address that says nothing of its peers: a /32 with no far end.
func isBare(a evidence.Address) bool {
	return a.Prefix.IsSingleIP() && a.Prefix.Addr().Is4() && !a.Peer.IsValid()
}

func (c *configuration) indexReach() {
	withBare := map[string]*port{}
	for i := range c.ports {
		if p := &c.ports[i]; slices.ContainsFunc(p.Addresses, isBare) {
			withBare[p.Name] = p
		}
	}
	if len(withBare) == 0 {
		return
	}

	c.reach = &reachIndex{}
	for _, p := range withBare {
		for position, a := range p.Addresses {
			if !a.Prefix.IsSingleIP() && a.Scope != evidence.ScopeHost {
				c.reach.subnets.add(p.index, a.Prefix, position)
			}
		}
	}
	for _, r := range c.host.Routes {
		for _, hop := range r.Hops {
			if p := withBare[hop.Port]; p != nil && r.Type == evidence.RouteUnicast && !hop.Via.IsValid() {
				c.reach.routes.add(p.index, r.To, struct{}{})
			}
		}
	}
	c.reach.subnets.sort()
	c.reach.routes.sort()
}

// Reach gives an address of p with the length of the subnet from which peers ask for it. For a /32
// that is the first subnet of its port that it lies in, as with a failover address. Failing that, it
// is the narrowest route that has it and leads out of the port without a gateway.
func (m *Model) Reach(p *evidence.Port, a evidence.Address) netip.Prefix {
	if m.reach == nil || !isBare(a) || m.byName[p.Name] == nil {
		return a.Prefix
	}
	owner := m.byName[p.Name].index
	address := a.Prefix.Addr()

	reach := a.Prefix
	first := -1
	for length, positions := range m.reach.subnets.covering(owner, address) {
		if first < 0 || positions[0].value < first {
			first = positions[0].value
			reach = netip.PrefixFrom(address, length)
		}
	}
	if first >= 0 {
		return reach
	}

	for length := range m.reach.routes.covering(owner, address) {
		if length < 32 && length >= widestSubnet {
			return netip.PrefixFrom(address, length)
		}
	}
	return a.Prefix
}

// Subnets gives the subnets from which peers ask for the IPv4 addresses of p, each once, in order.
// It takes time for each address, so a caller that asks often should keep the answer.
func (m *Model) Subnets(p *evidence.Port) []netip.Prefix {
	var subnets []netip.Prefix
	for _, a := range p.Addresses {
		if isIPv4(a.Prefix) {
			subnets = append(subnets, m.Reach(p, a).Masked())
		}
	}
	slices.SortFunc(subnets, netip.Prefix.Compare)
	return slices.Compact(subnets)
}
