package fix

import (
	"cmp"
	"maps"
	"slices"

	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/kernel"
)

// order is that in which settings change: filters are lifted before other ports stop answering.
var order = []evidence.Sysctl{evidence.ARPFilter, evidence.RPFilter, evidence.ARPAnnounce, evidence.ARPIgnore}

// moves are the effective values that a port may be given. arp_filter is never turned on: it
// silences a port as soon as a rule goes missing.
var moves = map[evidence.Sysctl][]int{
	evidence.ARPFilter: {0}, evidence.RPFilter: {2, 0}, evidence.ARPAnnounce: {2}, evidence.ARPIgnore: {1},
}

// combinations lists every choice of moves, the smallest and mildest first. Where "all" has a higher
// arp_ignore, that value comes before 1: a port can take it without "all" being lowered. Lifting a filter
// helps only a port that is mute.
func combinations(h *evidence.Host, mute bool) []evidence.Settings {
	all := []evidence.Settings{{}}
	for _, name := range slices.Backward(order) {
		if !mute && (name == evidence.ARPFilter || name == evidence.RPFilter) {
			continue
		}
		values := moves[name]
		if floor := h.All[name]; name == evidence.ARPIgnore && floor > 1 {
			values = append([]int{floor}, values...)
		}
		for _, base := range slices.Clone(all) {
			for _, value := range values {
				next := maps.Clone(base)
				next[name] = value
				all = append(all, next)
			}
		}
	}
	cost := func(s evidence.Settings) int {
		if value, set := s[evidence.RPFilter]; set && value == 0 { // the last resort: it lets any source in
			return len(s) + len(order)
		}
		return len(s)
	}
	slices.SortStableFunc(all, func(a, b evidence.Settings) int { return cost(a) - cost(b) })
	return all[1:]
}

// searchSettings uses the fact that what a port does depends on no other port's settings: each
// combination is tried on all faulty ports at once, and a port takes the first that heals it. One
// that nothing heals takes the first that leaves it the fewest faults, and no new one.
func searchSettings(h *evidence.Host, wiring kernel.Wiring) (steps []Setting, unsure bool) {
	m := kernel.New(h)
	faulty := m.Survey(wiring).Blame().Ports
	wants, left := map[string]evidence.Settings{}, maps.Clone(faulty)
	mute := slices.ContainsFunc(slices.Collect(maps.Values(faulty)), kernel.Faults.IgnoresOwn)
	for _, c := range combinations(h, mute) {
		if len(left) == 0 {
			break
		}
		trial := withEffective(h, m, func(port string) evidence.Settings {
			if faulty[port] == 0 {
				return nil
			}
			return c
		})
		blame := kernel.New(trial).Survey(wiring).Blame()
		still := blame.Ports
		sure := !blame.Unsure
		for port, least := range left {
			if unsure = unsure || !sure; sure && still[port]&^faulty[port] == 0 && still[port].Count() < least.Count() {
				wants[port], left[port] = c, still[port]
			}
		}
		maps.DeleteFunc(left, func(_ string, f kernel.Faults) bool { return f == 0 })
	}
	if unsure && len(left) > 0 {
		return nil, true
	}
	steps, known := realize(h, m, wants)
	if !known {
		return nil, true
	}
	return prune(h, m, wiring, steps), false
}

// withEffective copies h with "all" folded into the ports, so that any value can be tried.
func withEffective(h *evidence.Host, m *kernel.Model, want func(port string) evidence.Settings) *evidence.Host {
	trial := *h
	trial.All, trial.Ports = evidence.Settings{}, slices.Clone(h.Ports)
	maps.Copy(trial.All, h.All)
	for _, name := range order {
		trial.All[name] = 0
	}
	for i, p := range h.Ports {
		settings := make(evidence.Settings, len(p.Settings))
		maps.Copy(settings, p.Settings)
		for _, name := range order {
			if value, known := m.Effective(p.Name, name); known {
				settings[name] = value
			} else {
				delete(settings, name)
			}
		}
		maps.Copy(settings, want(p.Name))
		trial.Ports[i].Settings = settings
	}
	return &trial
}

// realize turns effective values into writes. The effective value is the greater of the port's and
// that of "all", so where "all" is in the way it is lowered, and handed down to the other ports.
func realize(h *evidence.Host, m *kernel.Model, wants map[string]evidence.Settings) (steps []Setting, known bool) {
	for _, name := range order {
		all, allKnown := h.All[name]
		lowered, wanted := all, false
		for _, want := range wants {
			if value, set := want[name]; set {
				lowered, wanted = min(lowered, value), true
			}
		}
		if !wanted {
			continue
		}
		if !allKnown || lowered < all && !h.Read.Ports {
			return nil, false
		}
		old, ok := h.Default[name]
		raised := ok && lowered < all && old < all
		if raised {
			steps = append(steps, Setting{Port: Default, Name: name, From: old, To: all, Keeps: true})
		}
		var last []Setting
		for _, p := range h.Ports {
			own, ownKnown := p.Settings[name]
			target, set := wants[p.Name][name]
			forced := all * btoi(all > own)
			switch {
			case !set && lowered == all:
			case !ownKnown:
				return nil, false
			case set && (max(lowered, own) != target || raised && !hasIPv4(p)): // such a port follows "default"
				last = append(last, Setting{Port: p.Name, Name: name, From: own, To: target, Forced: forced})
			case !set && own < all:
				target, _ = m.Effective(p.Name, name)
				steps = append(steps, Setting{Port: p.Name, Name: name, From: own, To: target, Keeps: true})
			}
		}
		if steps = append(steps, last...); lowered < all {
			steps = append(steps, Setting{Port: All, Name: name, From: all, To: lowered})
		}
	}
	return steps, true
}

// prune drops what lowering "all" has made needless on the ports that share a subnet.
func prune(h *evidence.Host, m *kernel.Model, wiring kernel.Wiring, steps []Setting) []Setting {
	const most = 256 // each try runs the model
	if !slices.ContainsFunc(steps, func(s Setting) bool { return s.Port == All }) {
		return steps
	}
	involved := map[string]bool{}
	for _, p := range m.Survey(wiring).Predict() {
		if p.Sharer != nil {
			involved[p.Port.Name] = true
		}
	}
	faults := func(steps []Setting) (count int) {
		after := Plan{Host: h, Settings: steps}.Apply()
		ports := kernel.New(after).Survey(wiring).Blame().Ports
		for _, f := range ports {
			count += f.Count()
		}
		return count
	}
	left, tries := faults(steps), 0
	// Those that keep a value go first, so that a port is not left with a filter that we added.
	for before := 0; before != len(steps); { // dropping one step can make an earlier one needless
		before = len(steps)
		candidates := slices.Clone(steps)
		slices.SortStableFunc(candidates, func(a, b Setting) int { return cmp.Compare(btoi(b.Keeps), btoi(a.Keeps)) })
		for _, s := range candidates {
			if tries == most || !involved[s.Port] {
				continue
			}
			tries++
			if without := slices.DeleteFunc(slices.Clone(steps), func(o Setting) bool { return o == s }); faults(without) <= left {
				steps = without
			}
		}
	}
	return steps
}

func hasIPv4(p evidence.Port) bool {
	return slices.ContainsFunc(p.Addresses, func(a evidence.Address) bool { return a.Prefix.Addr().Is4() })
}

func btoi(b bool) int {
	if b {
		return 1
	}
	return 0
}
