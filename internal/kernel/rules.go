package kernel

import (
	"net/netip"
	"slices"
	"strings"

	"github.com/arpflux/arpflux/evidence"
)

// flow is the key of a route lookup. It has no mark, TOS, protocol or ports, and belongs to root,
// like the lookups that ARP and RDMA address resolution make.
type flow struct {
	src, dst netip.Addr
	in       string // loopback for what the host sends
	via      *port  // decides the VRF; nil for the default one
}

func (f flow) vrf() *port {
	if f.via == nil {
		return nil
	}
	return f.via.vrf
}

func (f flow) unplaced() bool { return f.via != nil && f.via.unplaced }

type rule struct {
	*evidence.Rule
	rest    truth // whether the selectors that are the same for every flow match
	needVRF bool
}

// ruleIndex files each rule's position under one of its selectors, so that a lookup visits only
// the rules that may match.
type ruleIndex struct {
	all      []rule
	from, to prefixMap[int]
	in       map[string][]int
	general  []int
	first    map[uint32]int // by priority
}

func (m *Model) indexRules() {
	x := &m.rules
	x.in, x.first = map[string][]int{}, map[uint32]int{}
	for i := range m.host.Rules {
		r := rule{Rule: &m.host.Rules[i]}
		if r.IPv6 || r.From.Addr().Is6() || r.To.Addr().Is6() {
			continue
		}
		r.rest, r.needVRF = otherSelectors(r.Other)
		r.needVRF = r.needVRF || r.Action == evidence.ActionVRF
		// No lookup here is bound to a port.
		if r.Mark&r.Mask != 0 || r.TOS != 0 || r.Out != "" && !m.mayBeVRF(r.Out) {
			r.rest = no
		}
		at := len(x.all)
		x.all = append(x.all, r)
		if _, ok := x.first[r.Priority]; !ok {
			x.first[r.Priority] = at
		}
		switch {
		case r.Not:
			x.general = append(x.general, at)
		case r.rest == no:
		case r.From.Bits() > 0:
			x.from.add(r.From, at)
		case r.To.Bits() > 0:
			x.to.add(r.To, at)
		case r.In != "" && !m.mayBeVRF(r.In):
			x.in[r.In] = append(x.in[r.In], at)
		default:
			x.general = append(x.general, at)
		}
	}
	type entry struct{ priority, table uint32 }
	stock := []entry{{0, evidence.TableLocal}, {32766, evidence.TableMain}, {32767, evidence.TableDefault}}
	m.stock = m.host.Read.Rules && slices.EqualFunc(x.all, stock, func(r rule, e entry) bool {
		return unconditional(r.Rule) && e == entry{r.Priority, r.Table}
	})
}

func (m *Model) mayBeVRF(name string) bool {
	p := m.byName[name]
	return p == nil && !m.host.Read.Ports || p != nil && (p.Kind == "vrf" || p.Kind == "" && p.NoARP)
}

// otherSelectors judges Rule.Other.
func otherSelectors(words string) (match truth, needVRF bool) {
	match = yes
	for w := strings.Fields(words); len(w) > 0; w = w[1:] {
		switch {
		case w[0] == "l3mdev":
			needVRF = true
		case len(w) == 1:
			match = maybe
		case slices.Contains([]string{"ipproto", "sport", "dport", "tun_id"}, w[0]),
			w[0] == "dscp" && w[1] != "0" && !strings.Contains(w[1], "/"),
			w[0] == "uidrange" && !strings.HasPrefix(w[1], "0-"):
			return no, needVRF
		case slices.Contains([]string{"uidrange", "proto", "protocol", "realms"}, w[0]):
			w = w[1:]
		default:
			match = maybe
		}
	}
	return match, needVRF
}

// next gives the first position from start on whose rule may match f, or len(x.all).
func (x *ruleIndex) next(f flow, start int) int {
	least := len(x.all)
	consider := func(positions []int) bool {
		if i, _ := slices.BinarySearch(positions, start); i < len(positions) {
			least = min(least, positions[i])
		}
		return true
	}
	consider(x.general)
	consider(x.in[f.in])
	x.from.covering(f.src, consider)
	x.to.covering(f.dst, consider)
	return least
}

func (r rule) matches(f flow) truth {
	match := r.selects(f)
	if r.Not && match != maybe {
		return truthOf(match == no)
	}
	return match
}

func (r rule) selects(f flow) truth {
	if r.rest == no || r.From.IsValid() && !r.From.Contains(f.src) || r.To.IsValid() && !r.To.Contains(f.dst) ||
		r.needVRF && f.vrf() == nil && !f.unplaced() {
		return no
	}
	match := r.rest
	if r.needVRF && f.unplaced() {
		match = maybe
	}
	for _, name := range [...]string{r.Out, r.In} {
		switch {
		case name == "", name == f.in && name != r.Out:
		case f.vrf() != nil && name == f.vrf().Name, f.unplaced() && name == f.via.Master:
			match = maybe // whether a VRF's name matches its ports depends on the kernel's version
		default:
			return no
		}
	}
	return match
}

// gap is what kept a lookup from an answer.
type gap uint8

const (
	noGap gap = iota
	gapRules
	gapTable
	gapMatch
	gapMaster
)

// result is the end of a lookup: a route, or a refusal by a rule, by a route or by neither.
type result struct {
	gap   gap
	rule  *evidence.Rule
	route *evidence.Route
	table uint32
}

func (r result) is(kind evidence.RouteType) bool {
	return r.gap == noGap && r.route != nil && r.route.Type == kind
}

func (r result) failed() bool { return r.gap == noGap && (r.route == nil || refuses(r.route)) }

func (m *Model) lookup(f flow) result {
	if !m.host.Read.Rules {
		return m.lookupWithoutRules(f)
	}
	x := &m.rules
	for i := x.next(f, 0); i < len(x.all); i = x.next(f, i+1) {
		r := x.all[i]
		match := r.matches(f)
		if match == no || r.Action == evidence.ActionNop {
			continue
		}
		if match == maybe && f.unplaced() {
			return result{gap: gapMaster}
		} else if match == maybe {
			return result{gap: gapMatch, rule: r.Rule}
		}
		switch r.Action {
		case evidence.ActionGoto:
			if target := x.first[r.Goto]; target > i {
				i = target - 1
			}
		case evidence.ActionLookup, evidence.ActionVRF:
			if res, final := m.consult(r, f); final {
				return res
			}
		case evidence.ActionBlackhole, evidence.ActionUnreachable, evidence.ActionProhibit:
			return result{rule: r.Rule}
		default:
			return result{gap: gapMatch, rule: r.Rule}
		}
	}
	return result{}
}

// consult looks in a rule's table, and says whether that ends the lookup.
func (m *Model) consult(r rule, f flow) (res result, final bool) {
	res = result{rule: r.Rule, table: r.Table}
	if r.Action == evidence.ActionVRF {
		if f.vrf() == nil {
			return res, false
		}
		res.table = f.vrf().Table
	}
	route, known := m.bestLocal(res.table, f.dst)
	switch {
	case !known:
		res.gap = gapTable
		if res.table == evidence.TableLocal && route.Type != evidence.RouteBroadcast { // see bestLocal
			res.table = evidence.TableMain
		}
		return res, true
	case route == nil || route.Type == evidence.RouteThrow:
		return res, false
	}
	res.route = route
	return res, refuses(route) || r.Suppress == nil || route.To.Bits() > *r.Suppress
}

// lookupWithoutRules knows only that the host's own addresses come first.
func (m *Model) lookupWithoutRules(f flow) result {
	id := uint32(evidence.TableLocal)
	if f.via != nil {
		id = f.via.localTable()
	}
	if route, known := m.bestLocal(id, f.dst); known && route != nil && route.Type == evidence.RouteLocal {
		return result{route: route, table: id}
	}
	return result{gap: gapRules}
}
