package fix

import (
	"net/netip"
	"slices"

	"github.com/arpflux/arpflux/evidence"
)

// firstPriority is just ahead of the main table's rule, and leaves room for rules that are given none.
const firstPriority = 32000

// ruleOrder hands out free priorities among a host's IPv4 rules.
type ruleOrder struct {
	rules []evidence.Rule
	taken map[uint32]bool
	local uint32 // that of the local table's rule, which may have been moved
}

func newRuleOrder(h *evidence.Host) *ruleOrder {
	o := &ruleOrder{taken: map[uint32]bool{}}
	for _, r := range h.Rules {
		if o.taken[r.Priority], o.taken[r.Goto] = true, true; !r.IPv6 {
			o.rules = append(o.rules, r)
		}
	}
	if i := slices.IndexFunc(o.rules, func(r evidence.Rule) bool { return r.Table == evidence.TableLocal }); i >= 0 {
		o.local = o.rules[i].Priority
	}
	return o
}

// place takes a priority below limit for a rule about an address, or gives 0. If it can, it is after
// the local table's rule and after all that may apply to the address.
func (o *ruleOrder) place(address netip.Addr, limit uint32) uint32 {
	for _, floor := range []uint32{o.local, 0} {
		top := limit
		for _, r := range o.rules { // a jump may pass over the new rule, so it goes ahead of those too
			if r.Action == evidence.ActionGoto && r.Priority > floor {
				top = min(top, r.Priority)
			}
		}
		last := floor
		for _, r := range o.between(address, floor, top) {
			last = r.Priority
		}
		usual := min(top, firstPriority)
		for _, span := range [][2]uint32{{last, usual}, {last, top}, {floor, usual}, {floor, top}} {
			for priority := span[1]; priority > span[0]; priority-- {
				if !o.taken[priority] {
					o.taken[priority] = true
					return priority
				}
			}
		}
	}
	return 0
}

// between gives the rules after one priority and before another that may steer what the host sends
// from an address. Those for local tables are left out: a new table has exceptions for them.
func (o *ruleOrder) between(address netip.Addr, after, before uint32) (rules []evidence.Rule) {
	for _, r := range o.rules {
		applies := r.Not || (!r.From.IsValid() || r.From.Contains(address)) && (r.In == "" || r.In == "lo")
		if applies && after < r.Priority && r.Priority < before && r.Table != evidence.TableLocal && r.Action != evidence.ActionVRF && r.Action != evidence.ActionNop {
			rules = append(rules, r)
		}
	}
	return rules
}
