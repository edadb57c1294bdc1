package kernel

import (
	"net/netip"
	"slices"

	"github.com/arpflux/arpflux/evidence"
)

// Path is how a packet leaves the host.
type Path struct {
	Known  bool
	Port   string   // empty if the destination is unreachable or local
	Others []string // further ports that the kernel may choose instead
	// NextHop and Source are those of Port. NextHop is the destination itself if that is on-link.
	// Source is zero if the route picks it from addresses that were not read.
	NextHop, Source netip.Addr
	Rule            *evidence.Rule
	Route           *evidence.Route

	hops    []evidence.Hop // of Port and the Others
	gap     gap
	table   uint32
	foreign bool // the source is not the host's
}

// Egress looks up the route from source to destination, once, as 'ip route get' does. With a zero
// source the route picks one. A source in a VRF looks there. For IPv6 the path is unknown.
func (m *Model) Egress(source, destination netip.Addr) Path {
	if !source.IsValid() {
		source = netip.IPv4Unspecified()
	}
	if !source.Is4() || !destination.Is4() {
		return Path{}
	}
	f := flow{src: source, dst: destination, in: loopback}
	if holders := m.holders[source]; len(holders) > 0 {
		f.via = holders[0]
	}
	var path Path
	if !source.IsUnspecified() {
		path.Source = source
		if !m.maySendFrom(source) {
			path.Known, path.foreign = true, true
			return path
		}
	}
	res := m.lookup(f)
	path.Known, path.Rule, path.Route, path.gap, path.table = res.gap == noGap, res.rule, res.route, res.gap, res.table
	if !path.Known || res.failed() {
		return path
	}
	if !path.Source.IsValid() {
		path.Source = res.route.Source
	}
	if res.is(evidence.RouteLocal) {
		if source.IsUnspecified() && len(m.holders[destination]) > 1 && !m.whole(res.route.Table) {
			path.Source = netip.Addr{} // it depends on which port got the address first
		} else if !path.Source.IsValid() {
			path.Source = destination
		}
		return path
	}
	m.hops(res, true, func(h evidence.Hop) {
		if path.hops = append(path.hops, h); path.Port == "" {
			path.Port, path.NextHop = h.Port, h.Via
		} else if h.Port != path.Port && !slices.Contains(path.Others, h.Port) {
			path.Others = append(path.Others, h.Port)
		}
	})
	if path.Port == "" { // such as a route by a nexthop object that was not read
		path.Known = false
		return path
	}
	if p := m.byName[path.Port]; p != nil && !path.Source.IsValid() {
		path.Source, _ = m.selectAddress(p, path.NextHop, res.route.Scope)
	}
	if !path.NextHop.IsValid() {
		path.NextHop = destination
	}
	return path
}

func (m *Model) maySendFrom(source netip.Addr) bool {
	if len(m.holders[source]) > 0 || !m.host.Read.Ports {
		return true
	}
	route, known := m.bestLocal(evidence.TableLocal, source)
	return !known || route != nil && route.Type == evidence.RouteLocal
}

// hops visits the hops that the kernel may choose from. For what the host itself sends, those
// include the gateways of other default routes of the same metric: it takes one that answers ARP.
func (m *Model) hops(res result, sending bool, visit func(evidence.Hop)) {
	r := res.route
	for _, h := range r.Hops {
		if m.alive(h) {
			visit(h)
		}
	}
	if !sending || r.To.Bits() != 0 || len(r.Hops) != 1 {
		return
	}
	for _, other := range m.tables[r.Table].entries[0] {
		if other != r && other.Metric <= r.Metric && other.Scope == r.Scope && other.Type == evidence.RouteUnicast &&
			len(other.Hops) > 0 && other.Hops[0].Via.IsValid() {
			visit(other.Hops[0])
		}
	}
}

// Announce gives the sender address of the request that a packet from source makes port send for
// nextHop. It is 0.0.0.0 if the host has no address to give.
func (m *Model) Announce(port string, source, nextHop netip.Addr) (sender netip.Addr, known bool) {
	p := m.byName[port]
	if p == nil || !source.Is4() || !nextHop.Is4() {
		return netip.Addr{}, false
	}
	own, ownKnown := m.selectAddress(p, nextHop, evidence.ScopeLink)
	local := m.isLocal(p, source)
	keeps := func(mode int) truth {
		if mode == 2 || mode == 1 && !p.joins(source, nextHop) {
			return no
		}
		return local
	}
	mode, modeKnown := m.effective(p, evidence.ARPAnnounce)
	kept := keeps(mode)
	if !modeKnown && kept != no {
		kept = maybe
	}
	switch {
	case kept == yes:
		return source, true
	case ownKnown && (kept == no || own == source):
		return own, true
	}
	return netip.Addr{}, false
}

// selectAddress picks the port's primary address for talking to dst, or else borrows one.
func (m *Model) selectAddress(p *port, dst netip.Addr, scope evidence.Scope) (addr netip.Addr, known bool) {
	eligible := func(a evidence.Address) bool { return a.Prefix.Addr().Is4() && !a.Secondary && a.Scope <= scope }
	for _, a := range p.Addresses {
		if eligible(a) && subnet(a).Contains(dst) {
			return a.Prefix.Addr(), true
		}
	}
	if i := slices.IndexFunc(p.Addresses, eligible); i >= 0 {
		return p.Addresses[i].Prefix.Addr(), true
	}
	if !m.host.Read.Ports || p.unplaced {
		return netip.Addr{}, false
	}
	lent := func(a evidence.Address) bool { return eligible(a) && a.Scope != evidence.ScopeLink }
	if p.vrf != nil {
		if i := slices.IndexFunc(p.vrf.Addresses, lent); i >= 0 {
			return p.vrf.Addresses[i].Prefix.Addr(), true
		}
	}
	for _, other := range m.ports {
		if i := slices.IndexFunc(other.Addresses, lent); i >= 0 && other.unplaced {
			return netip.Addr{}, false
		} else if i >= 0 && other.vrf == p.vrf {
			return other.Addresses[i].Prefix.Addr(), true
		}
	}
	return netip.IPv4Unspecified(), true
}
