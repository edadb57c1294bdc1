package convert

import (
	"math"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/kernel"
	"github.com/arpflux/arpflux/internal/scenario"
)

// The priorities of the rules that the kernel makes.
const (
	vrfPriority     = 1000
	mainPriority    = 32766
	defaultPriority = 32767
)

// stockRules are the IPv4 rules of a new namespace.
var stockRules = []evidence.Rule{
	{Action: evidence.ActionLookup, Table: evidence.TableLocal},
	{Action: evidence.ActionLookup, Table: evidence.TableMain, Priority: mainPriority},
	{Action: evidence.ActionLookup, Table: evidence.TableDefault, Priority: defaultPriority},
}

// matchesAll reports whether the rule has no selector and no suppressor.
func matchesAll(r evidence.Rule) bool {
	byAddress := r.From.Bits() > 0 || r.To.Bits() > 0
	byPort := r.In != "" || r.Out != ""
	byOther := r.Mask != 0 || r.TOS != 0 || r.Other != ""
	return !r.Not && !byAddress && !byPort && !byOther && r.Suppress == nil
}

// copyRules copies the rules that the lab's kernel does not make by itself.
func (h *Host) copyRules() {
	stockTables := map[uint32]bool{} // Those whose stock rule the host has.
	seen := map[string]bool{}
	for _, original := range h.filled.Rules {
		if h.comesWithVRFOrIPv6(original) {
			continue
		}
		if isStockRule(original) && !stockTables[original.Table] {
			stockTables[original.Table] = true
			if original.Table == evidence.TableLocal {
				h.spec.LocalPriority = min(original.Priority, math.MaxInt32)
			}
			continue
		}
		rule, ok := h.adaptRule(original)
		if !ok {
			h.notes.add("left out: rules that a lab cannot have", ruleWords(original))
			if !h.isGotoTarget(original) {
				continue
			}
			rule = scenario.Rule{Priority: new(original.Priority), Action: evidence.ActionNop}
		}
		if !seen[rule.String()] {
			seen[rule.String()] = true
			h.spec.Rules = append(h.spec.Rules, rule)
		}
	}
	if len(stockTables) < len(stockRules) {
		h.notes.add("the twin has all three stock rules, for the tables local, main and default; the host does not")
	}
}

// isStockRule reports whether r is one of stockRules. That of the local table may have been moved.
func isStockRule(r evidence.Rule) bool {
	if r.IPv6 || r.Action != evidence.ActionLookup || !matchesAll(r) {
		return false
	}
	isSame := func(stock evidence.Rule) bool { return r.Table == stock.Table && r.Priority == stock.Priority }
	return r.Table == evidence.TableLocal || slices.ContainsFunc(stockRules, isSame)
}

// comesWithVRFOrIPv6 reports whether r is the rule that the first VRF brings, or a stock rule of IPv6.
func (h *Host) comesWithVRFOrIPv6(r evidence.Rule) bool {
	if r.Action == evidence.ActionVRF {
		return r.Priority == vrfPriority && len(h.spec.VRFs) > 0
	}
	isMain := r.Table == evidence.TableMain && r.Priority == mainPriority
	return r.IPv6 && r.Action == evidence.ActionLookup && matchesAll(r) && (isMain || r.Table == evidence.TableLocal)
}

// isGotoTarget reports whether a jump lands on r, so that something must stay in its place.
func (h *Host) isGotoTarget(r evidence.Rule) bool {
	jumpsToIt := func(other evidence.Rule) bool { return other.Action == evidence.ActionGoto && other.Goto == r.Priority }
	return !r.IPv6 && slices.ContainsFunc(h.filled.Rules, jumpsToIt)
}

// adaptRule gives the rule as a scenario can have it, and reports whether it can at all.
func (h *Host) adaptRule(r evidence.Rule) (scenario.Rule, bool) {
	dport, ok := destinationPort(r.Other)
	if !ok || !h.canSelect(r.In) || !h.canSelect(r.Out) {
		return scenario.Rule{}, false
	}
	isPlainMark := r.Mask == math.MaxUint32 && r.Mark != 0 && r.Mark <= math.MaxInt32
	if r.Mask != 0 && !isPlainMark {
		h.notes.add("these rules act alike only on traffic with no mark", ruleWords(r))
	}
	rule := scenario.Rule{
		Priority: new(r.Priority),
		Not:      r.Not,
		From:     r.From.Masked(),
		To:       r.To.Masked(),
		In:       r.In,
		Out:      r.Out,
		Mark:     min(r.Mark&r.Mask, math.MaxInt32),
		DPort:    dport,
		Action:   r.Action,
	}
	if r.IPv6 && !r.From.IsValid() && !r.To.IsValid() { // A scenario tells the family by the addresses.
		rule.From = netip.PrefixFrom(netip.IPv6Unspecified(), 0)
	}
	supported := r.TOS == 0 && max(r.Priority, r.Table, r.Goto) <= math.MaxInt32
	switch r.Action {
	case evidence.ActionVRF:
		supported = false
	case evidence.ActionLookup:
		rule.Table = r.Table
		rule.Suppress = r.Suppress
		if r.Table == 0 || (r.Suppress != nil && r.Table > math.MaxUint8) {
			supported = false
		}
	case evidence.ActionGoto:
		rule.Goto = r.Goto
	default:
	}
	return rule, supported
}

// canSelect reports whether a rule of the twin can have this iif or oif, which may be empty.
func (h *Host) canSelect(port string) bool {
	return port == "" || port == scenario.Loopback || h.Port(port) != nil
}

// destinationPort reads a rule's further selectors. A scenario can have none of them, which gives
// zero, or one destination port.
func destinationPort(selectors string) (port uint16, ok bool) {
	if selectors == "" {
		return 0, true
	}
	text, isPort := strings.CutPrefix(selectors, "dport ")
	number, err := strconv.Atoi(text)
	if !isPort || err != nil || number < 1 || number > scenario.MaxDPort {
		return 0, false
	}
	return uint16(number), true
}

// ruleWords names a rule in a note.
func ruleWords(r evidence.Rule) string {
	return strconv.Quote(kernel.RuleWords(&r))
}
