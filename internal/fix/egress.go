package fix

import (
	"cmp"
	"fmt"
	"math"
	"net/netip"
	"slices"

	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/kernel"
)

// firstTable is away from the low numbers that people and other tools (Lustre, Slingshot, CNIs) hand out.
const firstTable = 4791

// sourceRouting gives a rule to each address that leaves by a wrong port, and words the host's own
// rules that one of these had to overtake.
func sourceRouting(h *evidence.Host, m *kernel.Model, predictions []kernel.Prediction, detours map[netip.Addr][]kernel.Detour) (out []Table, cautions []string) {
	tables, rules := map[uint32]bool{}, newRuleOrder(h)
	for _, r := range h.Routes {
		tables[r.Table] = true
	}
	for _, p := range h.Ports {
		tables[p.Table] = true
	}
	for _, r := range h.Rules {
		tables[r.Table] = true
	}

	number := uint32(firstTable)
	for _, p := range firstMisled(predictions) {
		limit, misled := misleading(p, detours[p.Address])
		if !misled {
			continue
		}
		priority := rules.place(p.Address, limit)
		if priority == 0 {
			continue
		}
		routes := needed(m, p, priority, routesOf(h, m, p, detours[p.Address], priority < rules.local))
		alike := func(a, b Route) bool { return a.To == b.To && a.Via == b.Via && a.Throw == b.Throw }
		i := slices.IndexFunc(out, func(t Table) bool { return t.Port == p.Port.Name && slices.EqualFunc(t.Routes, routes, alike) })
		if len(routes) == 0 {
			continue
		} else if i < 0 {
			for tables[number] {
				number++
			}
			i, tables[number] = len(out), true
			out = append(out, Table{Port: p.Port.Name, Number: number, Routes: routes})
		}
		out[i].Rules = append(out[i].Rules, Rule{From: p.Address, Priority: priority})
		for _, r := range rules.between(p.Address, priority, limit) {
			hides := slices.ContainsFunc(routes, func(own Route) bool { return !own.Throw && (r.Not || !r.To.IsValid() || r.To.Overlaps(own.To)) })
			caution := fmt.Sprintf("No priority is free after the rule %q, so the new ones come first, and take traffic from their addresses that it would have.", kernel.RuleWords(&r))
			if hides && len(cautions) < maxManual && !slices.Contains(cautions, caution) {
				cautions = append(cautions, caution)
			}
		}
	}
	return out, cautions
}

// routingRead reports whether the rules were read, and each table that they lead to. The addresses
// tell enough of the local one while its rule is the first.
func routingRead(h *evidence.Host) bool {
	return h.Read.Rules && (h.Read.Routes || !slices.ContainsFunc(h.Rules, func(r evidence.Rule) bool {
		read := slices.Contains(h.Read.Tables, r.Table) || r.Table == evidence.TableDefault || r.Table == evidence.TableLocal && r.Priority == 0
		return !r.IPv6 && (r.Action == evidence.ActionVRF || r.Action == evidence.ActionLookup && !read)
	}))
}

// firstMisled keeps for each address the peer whose traffic goes astray at the earliest rule.
func firstMisled(predictions []kernel.Prediction) []kernel.Prediction {
	var out []kernel.Prediction
	for _, p := range predictions {
		if last := len(out) - 1; last < 0 || out[last].Port != p.Port || out[last].Address != p.Address || out[last].Subnet != p.Subnet {
			out = append(out, p)
		} else if priority, misled := misleading(p, nil); misled {
			if old, was := misleading(out[last], nil); !was || priority < old {
				out[last] = p
			}
		}
	}
	return out
}

// reroutable keeps the detours that a table can cure.
func reroutable(detours map[netip.Addr][]kernel.Detour) map[netip.Addr][]kernel.Detour {
	out := map[netip.Addr][]kernel.Detour{}
	for address, all := range detours {
		out[address] = slices.DeleteFunc(slices.Clone(all), func(d kernel.Detour) bool { return !d.Gateway.IsValid() })
	}
	return out
}

// misleading gives the priority of the first rule that sends the address out of a wrong port.
func misleading(p kernel.Prediction, detours []kernel.Detour) (priority uint32, found bool) {
	priority = math.MaxUint32
	if p.Via != nil && p.Egress.Rule != nil {
		priority, found = p.Egress.Rule.Priority, true
	}
	for _, d := range detours {
		if d.Egress.Rule != nil {
			priority, found = min(priority, d.Egress.Rule.Priority), true
		}
	}
	return priority, found
}

func (t Table) model(r Route) evidence.Route {
	route := evidence.Route{Table: t.Number, Type: evidence.RouteUnicast, To: r.To, Source: r.Source, Hops: []evidence.Hop{{Port: t.Port, Via: r.Via}}}
	switch {
	case r.Throw:
		route.Type, route.Hops = evidence.RouteThrow, nil
	case !r.Via.IsValid():
		route.Scope = evidence.ScopeLink
	}
	return route
}

func addTables(h *evidence.Host, tables []Table) {
	if len(tables) == 0 {
		return
	}
	h.Routes, h.Rules = slices.Clone(h.Routes), slices.Clone(h.Rules)
	for _, t := range tables {
		for _, r := range t.Routes {
			h.Routes = append(h.Routes, t.model(r))
		}
		for _, r := range t.Rules {
			h.Rules = append(h.Rules, evidence.Rule{
				Priority: r.Priority, From: netip.PrefixFrom(r.From, 32), Action: evidence.ActionLookup, Table: t.Number,
			})
		}
	}
	slices.SortStableFunc(h.Rules, func(a, b evidence.Rule) int { return cmp.Compare(a.Priority, b.Priority) })
}
