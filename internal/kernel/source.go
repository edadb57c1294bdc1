package kernel

import (
	"slices"

	"github.com/arpflux/arpflux/evidence"
)

// validateSource is the kernel's check of a request's sender. out is the port by which the target
// is reached.
func (m *Model) validateSource(q request, out string) decision {
	least, known := m.effective(q.port, evidence.RPFilter)
	d := m.validateUnder(least, q, out)
	for mode := least + 1; !known && mode <= 2; mode++ {
		if other := m.validateUnder(mode, q, out); other.outcome != d.outcome {
			return decision{Unknown, stepRPFilter, other.result}
		}
	}
	return d
}

func (m *Model) validateUnder(rpFilter int, q request, out string) decision {
	p := q.port
	acceptLocal, own := m.on(p, evidence.AcceptLocal), len(m.holders[q.sender]) > 0
	if rpFilter == 0 && out != p.Name && (acceptLocal || m.stock && !m.anyIP) {
		return verdict(truthOf(acceptLocal || !own), stepOwnSender, result{})
	}
	back := q.back(out)
	if p.vrf == nil && out != loopback && m.byName[out] != nil {
		back.via = m.byName[out] // a route that leaks into a VRF is checked from there
	}
	res := m.lookup(back)
	switch {
	case res.gap != noGap && (own && !acceptLocal || m.special(q)):
		return verdict(maybe, stepOwnSender, res)
	case res.gap != noGap:
		if rpFilter == 0 || rpFilter != 1 && p.numbered() && m.onLink(q) {
			return verdict(yes, stepRPFilter, res)
		}
		return verdict(maybe, stepRPFilter, res)
	case res.failed():
		return verdict(truthOf(rpFilter == 0), stepRPFilter, res)
	case res.is(evidence.RouteLocal) && !acceptLocal, !res.is(evidence.RouteLocal) && !res.is(evidence.RouteUnicast):
		return verdict(no, stepOwnSender, res)
	case rpFilter == 0, rpFilter != 1 && p.numbered(): // on a port without an address, loose is strict
		return verdict(yes, stepRPFilter, res)
	case len(res.route.Hops) == 0,
		res.is(evidence.RouteLocal) && len(m.holders[q.sender]) > 1 && !m.whole(res.route.Table): // the first holder counts
		return verdict(maybe, stepRPFilter, res)
	}
	// Any hop will do, even a dead one.
	uses := slices.ContainsFunc(res.route.Hops, func(h evidence.Hop) bool { return h.Port == p.Name })
	return verdict(truthOf(uses), stepRPFilter, res)
}

// special reports whether the sender is a broadcast address, or local by a route.
func (m *Model) special(q request) bool {
	for _, id := range [...]uint32{evidence.TableLocal, q.port.localTable()} {
		route, _ := m.best(id, q.sender)
		if route != nil && (route.Type == evidence.RouteBroadcast || route.Type == evidence.RouteLocal && !m.on(q.port, evidence.AcceptLocal)) {
			return true
		}
	}
	return false
}

// onLink reports whether the sender is in a subnet of the port, or of the one that holds the
// target, and no route that was read says that it cannot be reached.
func (m *Model) onLink(q request) bool {
	id := uint32(evidence.TableMain)
	if q.port.vrf != nil {
		id = q.port.vrf.Table
	}
	if route, whole := m.best(id, q.sender); route == nil && whole || route != nil && route.Type != evidence.RouteUnicast {
		return false
	}
	reaches := func(p *port) bool {
		return p.vrf == q.port.vrf && m.alive(evidence.Hop{Port: p.Name}) && p.joins(q.sender, q.sender)
	}
	return reaches(q.port) || slices.ContainsFunc(m.holders[q.target], reaches)
}
