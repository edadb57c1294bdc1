package kernel

import (
	"math"
	"net/netip"
	"slices"
	"sort"

	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/list"
)

// anyScope is the narrowest scope that there is, so that every address has it or a wider one.
const anyScope evidence.Scope = math.MaxUint8

// holder is a port that has a certain address, and the scope that the address has there.
type holder struct {
	port  *port
	scope evidence.Scope
}

func (c *configuration) indexAddresses() {
	for i := range c.ports {
		p := &c.ports[i]
		for position, a := range p.Addresses {
			if !a.Prefix.Addr().Is4() {
				continue
			}
			p.hasIPv4 = true
			c.addresses.add(wholeHost, hostPrefix(a.Prefix.Addr()), holder{p, a.Scope})
			c.subnets.add(p.index, subnetOf(a), position)
		}
	}
	c.addresses.sort()
	c.subnets.sort()
}

// subnetOf gives what an address puts on-link. For a point-to-point address that is the far end.
func subnetOf(a evidence.Address) netip.Prefix {
	if a.Peer.IsValid() {
		return a.Peer
	}
	return a.Prefix
}

// holders gives the ports that have an address, in the host's order.
func (c *configuration) holders(a netip.Addr) []prefixEntry[holder] {
	return c.addresses.exact(wholeHost, hostPrefix(a))
}

// Holders gives the ports that have an IPv4 address, in the host's order.
func (m *Model) Holders(a netip.Addr) []*evidence.Port {
	return list.Map(m.holders(a), func(h prefixEntry[holder]) *evidence.Port { return h.value.port.Port })
}

// isHeld reports whether some port that was read has the address.
func (c *configuration) isHeld(a netip.Addr) bool { return len(c.holders(a)) > 0 }

// holds reports whether p has the address, with the given scope or a wider one.
func (c *configuration) holds(p *port, a netip.Addr, scope evidence.Scope) bool {
	// The links of thousands of routed guests may all borrow one address, so this does not scan.
	holders := c.holders(a)
	first := sort.Search(len(holders), func(i int) bool { return holders[i].value.port.index >= p.index })
	for _, h := range holders[first:] {
		if h.value.port != p {
			break
		}
		if h.value.scope <= scope {
			return true
		}
	}
	return false
}

// onLink reports whether one subnet of p has both x and y, as inet_addr_onlink does.
func (c *configuration) onLink(p *port, x, y netip.Addr) bool {
	for length := range c.subnets.covering(p.index, x) {
		if netip.PrefixFrom(x, length).Contains(y) {
			return true
		}
	}
	return false
}

// selectAddress picks the port's primary address for talking to dst, as inet_select_addr does.
// A port without one borrows one.
func (c *configuration) selectAddress(p *port, dst netip.Addr, scope evidence.Scope) (a netip.Addr, known bool) {
	isPrimary := func(a evidence.Address) bool { return isPrimaryIn(a, scope) }
	position := c.firstAddressFor(p, dst, isPrimary)
	if position < 0 {
		position = slices.IndexFunc(p.Addresses, isPrimary)
	}
	if position < 0 {
		return c.borrowAddress(p, scope)
	}
	return p.Addresses[position].Prefix.Addr(), true
}

// isPrimaryIn reports whether a is a primary IPv4 address of the given scope or a wider one.
func isPrimaryIn(a evidence.Address, scope evidence.Scope) bool {
	return a.Prefix.Addr().Is4() && !a.Secondary && a.Scope <= scope
}

// firstAddressFor gives the position of the port's first eligible address whose subnet has dst, or -1.
func (c *configuration) firstAddressFor(p *port, dst netip.Addr, eligible func(evidence.Address) bool) int {
	first := -1
	if !dst.Is4() { // a route may have no gateway, or an IPv6 one
		return first
	}
	for _, positions := range c.subnets.covering(p.index, dst) {
		i := slices.IndexFunc(positions, func(e prefixEntry[int]) bool { return eligible(p.Addresses[e.value]) })
		if i >= 0 && (first < 0 || positions[i].value < first) {
			first = positions[i].value
		}
	}
	return first
}

// borrowAddress finds an address for a port that has none: its VRF's own, or else the first one of
// a port in that VRF. It gives 0.0.0.0 if there is none to borrow.
func (c *configuration) borrowAddress(p *port, scope evidence.Scope) (a netip.Addr, known bool) {
	if !c.host.Read.Ports || p.masterUnknown {
		return netip.Addr{}, false
	}
	canLend := func(a evidence.Address) bool { return isPrimaryIn(a, scope) && a.Scope != evidence.ScopeLink }
	if p.vrf != nil {
		if i := slices.IndexFunc(p.vrf.Addresses, canLend); i >= 0 {
			return p.vrf.Addresses[i].Prefix.Addr(), true
		}
	}
	for _, other := range c.ports {
		i := slices.IndexFunc(other.Addresses, canLend)
		switch {
		case i < 0:
		case other.masterUnknown:
			return netip.Addr{}, false
		case other.vrf == p.vrf:
			return other.Addresses[i].Prefix.Addr(), true
		}
	}
	return netip.IPv4Unspecified(), true
}
