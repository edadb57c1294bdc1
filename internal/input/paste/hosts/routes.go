package hosts

import (
	"maps"
	"net/netip"
	"slices"
	"strings"

	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/input/paste/listing"
)

// table is one routing table, and the listing that it comes from.
type table struct {
	routes []evidence.Route
	from   *listing.Listing
}

// isKernels reports whether the kernel made the route itself, for an address of a port.
func (t *table) isKernels(r evidence.Route) bool {
	return t.from.KernelRoutes[listing.RouteKey(r)]
}

// prefixOf gives the address of a local route the length of the subnet route that goes with it, if any.
func (t *table) prefixOf(local evidence.Route) netip.Prefix {
	prefix := local.To
	for _, r := range t.routes {
		isOnPort := r.Scope == evidence.ScopeLink && len(r.Hops) == 1 && r.Hops[0].Port == local.Hops[0].Port
		if isOnPort && r.Source == local.Source && r.To.Contains(prefix.Addr()) {
			prefix = netip.PrefixFrom(prefix.Addr(), r.To.Bits())
		}
	}
	return prefix
}

// isSubnetRoute reports whether the route leads by one port to the subnet of its own source address.
func isSubnetRoute(r evidence.Route) bool {
	return len(r.Hops) == 1 && r.Scope == evidence.ScopeLink && r.To.Contains(r.Source)
}

func (f *fleet) applyRoutes(m *machine, l *listing.Listing) {
	if m.endsInPortName(l) {
		shortened := *l
		shortened.Routes = l.Routes[:len(l.Routes)-1]
		shortened.Cut = true
		if len(shortened.Routes) == 0 {
			return
		}
		l = &shortened
	}
	c := l.CommandOrZero()
	byTable := map[uint32][]evidence.Route{}
	if len(l.Routes) == 0 && !c.AllTables() {
		byTable[f.standIns.Table(c.Table)] = nil
	}
	for _, r := range l.Routes {
		byTable[r.Table] = append(byTable[r.Table], r)
	}

	changed := false
	for id, routes := range byTable {
		shown := &table{routes: routes, from: l}
		known := m.tables[id]
		if known != nil && known.outranks(shown) {
			continue
		}
		if known != nil && !known.isRepeatedBy(shown) && known.from.Complete() && known.from.Tool == l.Tool {
			changed = true
		}
		m.tables[id] = shown
	}

	// Only a listing of all tables has the local one beside the main one. It comes last, so it shows
	// that the others are all there.
	listsAll := c.AllTables() || (l.Command == nil && byTable[evidence.TableMain] != nil)
	if listsAll && l.Complete() && byTable[evidence.TableLocal] != nil {
		m.hasEveryTable = true
		isGone := func(id uint32, t *table) bool { return byTable[id] == nil && t.from.Depth >= l.Depth }
		maps.DeleteFunc(m.tables, isGone)
	}
	if changed {
		f.noteChange(m, "routes", l.First)
	}
}

// outranks reports whether the table stays, because the one shown later is older or says less.
func (t *table) outranks(later *table) bool {
	complete := t.from.Complete()
	byIP := t.from.Tool == listing.IP
	laterByIP := later.from.Tool == listing.IP
	switch {
	case later.from.Depth > t.from.Depth, complete && !later.from.Complete():
		return true
	case t.isRepeatedBy(later):
		return len(later.routes) < len(t.routes) || (complete && (byIP || !laterByIP))
	}
	// route -n shows less of the same routes.
	return complete && byIP && !laterByIP && len(later.routes) == len(t.routes)
}

// isRepeatedBy reports whether the later table is the same, or the start of it with no prompt to end it.
func (t *table) isRepeatedBy(later *table) bool {
	mayBeCut := !later.from.Closed
	return startsWith(t.routes, later.routes, listing.RouteKey) && (len(later.routes) == len(t.routes) || mayBeCut)
}

// endsInPortName reports whether the listing's last route breaks off inside the name of a port.
func (m *machine) endsInPortName(l *listing.Listing) bool {
	if l.Closed || len(l.Routes) == 0 {
		return false
	}
	hops := l.Routes[len(l.Routes)-1].Hops
	if len(hops) != 1 || m.portByName[hops[0].Port] != nil {
		return false
	}
	beginsSo := func(p *port) bool { return strings.HasPrefix(p.Name, hops[0].Port) }
	return slices.ContainsFunc(m.ports[:min(len(m.ports), maxSearched)], beginsSo)
}

// hasOtherRoutes reports whether one tool shows two whole versions of a table.
func (m *machine) hasOtherRoutes(l *listing.Listing) bool {
	if len(l.Routes) == 0 || !l.Complete() {
		return false
	}
	known := m.tables[l.Routes[0].Table]
	if known == nil || known.from.Tool != l.Tool || !known.from.Complete() {
		return false
	}
	return !startsWith(known.routes, l.Routes, listing.RouteKey) && !startsWith(l.Routes, known.routes, listing.RouteKey)
}

// fillRoutes gives the host its routes, and says which tables are whole.
func (f *fleet) fillRoutes(m *machine, h *evidence.Host) {
	h.Read.Routes = m.hasEveryTable
	for _, id := range slices.Sorted(maps.Keys(m.tables)) {
		t := m.tables[id]
		routes := f.believedRoutes(m, t)
		h.Routes = append(h.Routes, routes...)
		if slices.ContainsFunc(routes, m.lacksPortOf) {
			h.Read.Ports = false
		}

		whole := t.from.Complete() && len(routes) == len(t.routes)
		isBetweenPrompts := t.from.Command != nil && t.from.Closed
		if id == evidence.TableMain && !isBetweenPrompts {
			whole = whole && reachesEverySubnet(routes, h.Ports)
		}
		if whole {
			h.Read.Tables = append(h.Read.Tables, id)
		} else {
			h.Read.Routes = false
		}
	}
	if h.Read.Routes {
		h.Read.Tables = nil
	}
}

// believedRoutes leaves out those that contradict the ports, and a last line that has lost its end.
func (f *fleet) believedRoutes(m *machine, t *table) []evidence.Route {
	var routes []evidence.Route
	for i, r := range t.routes {
		endsText := i == len(t.routes)-1 && !t.from.Closed
		isCut := endsText && m.hasEveryPort && m.lacksPortOf(r)
		if !isCut && !f.contradicts(m, r) {
			routes = append(routes, r)
		}
	}
	return routes
}

// lacksPortOf reports whether the route leads by a port that no listing has.
func (m *machine) lacksPortOf(r evidence.Route) bool {
	return slices.ContainsFunc(r.Hops, func(hop evidence.Hop) bool { return m.portByName[hop.Port] == nil })
}

// reachesEverySubnet reports whether every live port has the route that the kernel gives it.
func reachesEverySubnet(routes []evidence.Route, ports []evidence.Port) bool {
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
	for _, p := range ports {
		if p.State != evidence.StateUp || p.Master != "" || isInternal(p.Name) {
			continue
		}
		for _, a := range ipv4.of(p.Addresses) {
			hasSubnet := !a.Prefix.IsSingleIP() && !a.Peer.IsValid()
			if hasSubnet && !routed[way{p.Name, a.Prefix.Masked()}] {
				return false
			}
		}
	}
	return true
}
