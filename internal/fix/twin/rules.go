package twin

import (
	"math"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/kernel"
)

type rule struct {
	evidence.Rule
	dport int
}

func catchesAll(r evidence.Rule) bool {
	return !r.Not && r.From.Bits() <= 0 && r.To.Bits() <= 0 && r.In+r.Out+r.Other == "" && r.Mask == 0 && r.TOS == 0 && r.Suppress == nil
}

func (r *replica) copyRules() {
	const vrfPriority = 1000
	stock := map[uint32]uint32{evidence.TableMain: mainPriority, evidence.TableDefault: defaultPriority}
	local, seen := false, map[string]bool{}
	for _, source := range r.filled.Rules {
		plain := source.Action == evidence.ActionLookup && catchesAll(source)
		priority, isStock := stock[source.Table]
		switch {
		case source.Action == evidence.ActionVRF && source.Priority == vrfPriority && len(r.vrfs) > 0:
			continue
		case source.IPv6 && plain && (source.Table == evidence.TableLocal || source.Table == evidence.TableMain && source.Priority == mainPriority):
			continue
		case !source.IPv6 && plain && source.Table == evidence.TableLocal && !local:
			local, r.localPriority = true, min(source.Priority, math.MaxInt32)
			continue
		case !source.IPv6 && plain && isStock && source.Priority == priority:
			delete(stock, source.Table)
			continue
		}
		copied, ok := r.copyRule(source)
		if !ok {
			r.notes.add("left out: rules that a lab cannot have", strconv.Quote(kernel.RuleWords(&source)))
			if source.IPv6 || !slices.ContainsFunc(r.filled.Rules, func(o evidence.Rule) bool { return o.Action == evidence.ActionGoto && o.Goto == source.Priority }) {
				continue
			}
			copied = rule{Rule: evidence.Rule{Priority: source.Priority, Action: evidence.ActionNop}} // a jump must still land
		}
		if text := copied.yaml(); !seen[text] {
			seen[text], r.rules = true, append(r.rules, copied)
		}
	}
	if !local || len(stock) > 0 {
		r.notes.add("the twin has all three stock rules, for the tables local, main and default; the host does not")
	}
}

func (r *replica) copyRule(source evidence.Rule) (rule, bool) {
	c := rule{Rule: source}
	c.From, c.To = c.From.Masked(), c.To.Masked()
	if c.IPv6 && !c.From.IsValid() && !c.To.IsValid() { // a scenario tells the family by the addresses
		c.From = netip.PrefixFrom(netip.IPv6Unspecified(), 0)
	}
	if c.Other != "" {
		number, isPort := strings.CutPrefix(c.Other, "dport ")
		if c.dport, _ = strconv.Atoi(number); !isPort || c.dport < 1 || c.dport > 65534 {
			return c, false
		}
	}
	for _, name := range []string{c.In, c.Out} {
		if name != "" && name != loopback && r.port(name) == nil {
			return c, false
		}
	}
	if c.Mask != 0 && (c.Mask != math.MaxUint32 || c.Mark == 0 || c.Mark > math.MaxInt32) {
		r.notes.add("these rules act alike only on traffic with no mark", strconv.Quote(kernel.RuleWords(&source)))
	}
	c.Mark = min(c.Mark&c.Mask, math.MaxInt32)
	switch c.Action {
	case evidence.ActionVRF:
		return c, false
	case evidence.ActionLookup:
		if c.Table == 0 || c.Suppress != nil && c.Table > math.MaxUint8 {
			return c, false
		}
	default:
	}
	return c, c.TOS == 0 && max(c.Priority, c.Table, c.Goto) <= math.MaxInt32
}
