package kernel

import (
	"cmp"
	"encoding/binary"
	"math/bits"
	"net/netip"
	"slices"

	"github.com/arpflux/arpflux/evidence"
)

// prefixMap finds the IPv4 prefixes that cover an address, with one hash for each length in use.
type prefixMap[T any] struct {
	entries map[uint64][]T
	lengths uint64 // a bit for each
}

func number(a netip.Addr) uint32 {
	b := a.As4()
	return binary.BigEndian.Uint32(b[:])
}

func prefixKey(a netip.Addr, length int) uint64 {
	return uint64(number(a))>>(32-length)<<8 | uint64(length)
}

func (pm *prefixMap[T]) add(p netip.Prefix, v T) {
	if pm.entries == nil {
		pm.entries = map[uint64][]T{}
	}
	key := prefixKey(p.Addr(), p.Bits())
	pm.entries[key] = append(pm.entries[key], v)
	pm.lengths |= 1 << p.Bits()
}

// covering yields the entries of each prefix that has a, the longest first.
func (pm *prefixMap[T]) covering(a netip.Addr, yield func([]T) bool) {
	for left := pm.lengths; left != 0; {
		length := bits.Len64(left) - 1
		left &^= 1 << length
		if found := pm.entries[prefixKey(a, length)]; found != nil && !yield(found) {
			return
		}
	}
}

func isIPv4(p netip.Prefix) bool { return p.IsValid() && p.Addr().Is4() }

type table = prefixMap[*evidence.Route]

func (m *Model) whole(table uint32) bool {
	return table != 0 && (m.host.Read.Routes || slices.Contains(m.host.Read.Tables, table))
}

func (m *Model) addRoute(r *evidence.Route) {
	if m.tables[r.Table] == nil {
		m.tables[r.Table] = &table{}
	}
	m.tables[r.Table].add(r.To, r)
}

func (m *Model) indexRoutes() {
	for i := range m.host.Routes {
		// The lookups modelled here have no TOS.
		if r := &m.host.Routes[i]; isIPv4(r.To) && r.TOS == 0 {
			m.addRoute(r)
			if r.Type == evidence.RouteLocal && !r.To.Addr().IsLoopback() && (!r.To.IsSingleIP() || m.holders[r.To.Addr()] == nil) {
				m.anyIP = true
			}
		}
	}
	noLocal := m.tables[evidence.TableLocal] == nil // so it was left out, whatever Read says
	for i := range m.ports {
		p := &m.ports[i]
		if id := p.localTable(); id != 0 && !m.whole(id) || id == evidence.TableLocal && noLocal {
			m.deriveLocalRoutes(p)
		}
	}
	for _, t := range m.tables {
		for _, routes := range t.entries {
			slices.SortStableFunc(routes, func(a, b *evidence.Route) int { return cmp.Compare(a.Metric, b.Metric) })
		}
	}
}

// deriveLocalRoutes adds what the kernel adds for each address. An address stays local while its
// port is down.
func (m *Model) deriveLocalRoutes(p *port) {
	for _, a := range p.Addresses {
		if !isIPv4(a.Prefix) {
			continue
		}
		add := func(kind evidence.RouteType, to netip.Prefix, scope evidence.Scope) {
			m.addRoute(&evidence.Route{
				Table: p.localTable(), Type: kind, To: to, Scope: scope, Source: p.primary(a), Hops: []evidence.Hop{{Port: p.Name}},
			})
		}
		add(evidence.RouteLocal, netip.PrefixFrom(a.Prefix.Addr(), 32), evidence.ScopeHost)
		net := subnet(a)
		if p.State == evidence.StateDown || a.Secondary || !isIPv4(net) || net.IsSingleIP() {
			continue
		}
		if p.isLoopback() {
			add(evidence.RouteLocal, net.Masked(), evidence.ScopeHost)
		}
		if net.Bits() < 31 {
			var last [4]byte
			binary.BigEndian.PutUint32(last[:], number(net.Addr())|^uint32(0)>>net.Bits())
			add(evidence.RouteBroadcast, netip.PrefixFrom(netip.AddrFrom4(last), 32), evidence.ScopeLink)
		}
	}
}

func (p *port) primary(of evidence.Address) netip.Addr {
	if of.Secondary {
		for _, a := range p.Addresses {
			if !a.Secondary && subnet(a).Masked() == subnet(of).Masked() {
				return a.Prefix.Addr()
			}
		}
	}
	return of.Prefix.Addr()
}

// best gives the route that a table has for dst, and whether unread routes could not beat it.
func (m *Model) best(id uint32, dst netip.Addr) (route *evidence.Route, known bool) {
	if t := m.tables[id]; t != nil {
		t.covering(dst, func(routes []*evidence.Route) bool {
			if i := slices.IndexFunc(routes, m.usable); i >= 0 {
				route = routes[i]
			}
			return route == nil
		})
	}
	if route != nil && route.Type == evidence.RouteBroadcast { // addresses do not show the order of these
		return route, m.whole(id)
	}
	own := route != nil && route.To.IsSingleIP() && route.Type == evidence.RouteLocal
	return route, own || id == evidence.TableLocal || id == evidence.TableDefault || m.whole(id)
}

// bestLocal is best for a table of local addresses. Under the stock rules the kernel keeps local
// and main as one tree, so a longer prefix in main wins.
func (m *Model) bestLocal(id uint32, dst netip.Addr) (route *evidence.Route, known bool) {
	route, known = m.best(id, dst)
	if id != evidence.TableLocal || route == nil || route.To.IsSingleIP() || m.host.Read.Rules && !m.stock {
		return route, known
	}
	other, known := m.best(evidence.TableMain, dst)
	if other != nil && other.To.Bits() > route.To.Bits() {
		return other, known && m.stock
	}
	return route, known
}

func refuses(r *evidence.Route) bool {
	return r.Type == evidence.RouteBlackhole || r.Type == evidence.RouteUnreachable || r.Type == evidence.RouteProhibit
}

func (m *Model) usable(r *evidence.Route) bool {
	if r.Type != evidence.RouteUnicast && r.Type != evidence.RouteBroadcast || len(r.Hops) == 0 {
		return true
	}
	return slices.ContainsFunc(r.Hops, m.alive)
}

func (m *Model) alive(h evidence.Hop) bool {
	p := m.byName[h.Port]
	if h.Dead || p != nil && p.State == evidence.StateDown {
		return false
	}
	linkDown := h.LinkDown || p != nil && p.State == evidence.StateNoCarrier
	return !linkDown || !m.on(p, evidence.IgnoreLinkDown)
}

// isLocal asks as the kernel does when it bypasses the rules: only in the port's own local table.
func (m *Model) isLocal(p *port, a netip.Addr) truth {
	route, known := m.bestLocal(p.localTable(), a)
	switch {
	case known && route != nil:
		return truthOf(route.Type == evidence.RouteLocal)
	case p.holds(a, evidence.ScopeHost):
		return yes
	case m.mayHold(p.localTable(), a):
		return maybe
	case !known && route != nil && route.Type == evidence.RouteLocal:
		return maybe
	}
	return no
}

// mayHold reports whether a table that does not list a might do so if everything had been read.
func (m *Model) mayHold(table uint32, a netip.Addr) bool {
	if m.whole(table) {
		return false
	}
	if len(m.holders[a]) == 0 {
		return !m.host.Read.Ports
	}
	return table == 0 || slices.ContainsFunc(m.holders[a], func(p *port) bool { return p.localTable() == 0 })
}
