package format

import (
	"math"
	"slices"
	"strings"

	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/input/paste/listing"
	"github.com/arpflux/arpflux/internal/input/paste/word"
)

// ipRule is ip rule:
//
//	32764: from 192.0.2.10 lookup 100
var ipRule = &Format{
	Kind:  listing.Rules,
	Lines: []Line{{Starts: startsRule, Continues: continuesRule, Read: readRule}},
}

var ruleGrammar = grammar{
	valued: word.NewSet(`from to iif oif fwmark tos dsfield lookup table goto suppress_prefixlength
		suppress_ifgroup proto realms uidrange ipproto sport dport tun_id`),
	flags: word.NewSet(`not nop blackhole unreachable prohibit [detached] [unresolved] l3mdev`),
}

func startsRule(w []string) bool {
	if len(w) < 3 || !word.IsIndex(w[0]) {
		return false
	}
	if w[1] == "not" {
		return w[2] == "from"
	}
	return w[1] == "from" && (w[2] == "all" || word.IsAddress(w[2]))
}

func continuesRule(w, next []string) bool {
	return ruleGrammar.continues(w[1:], next)
}

func readRule(p *Parser, w []string) bool {
	r := evidence.Rule{Line: p.number}
	var understood bool
	r.Priority, understood = parseNumber(strings.TrimSuffix(w[0], ":"))
	fields, end := ruleGrammar.parse(w[1:])
	for _, f := range fields {
		if !fillRule(&r, f, p.standIns) {
			understood = false
		}
	}
	if !understood || end != whole || r.Action == "" {
		return false
	}
	r.IPv6 = r.From.Addr().Is6() || r.To.Addr().Is6()

	// ip prints rules in the order of their priorities.
	if rules := p.Listing.Rules; len(rules) > 0 && r.Priority < rules[len(rules)-1].Priority {
		// Rules that are out of order, and are no whole list, may belong among those that follow.
		isAstray := !slices.ContainsFunc(rules, func(r evidence.Rule) bool { return r.Table == evidence.TableLocal })
		p.restart()
		p.Listing.Cut = p.Listing.Cut || isAstray
	}
	if !p.Listing.CommandOrZero().IPv6 {
		p.Listing.Rules = append(p.Listing.Rules, r)
	}
	return true
}

// fillRule reports whether it understood the field's value.
func fillRule(r *evidence.Rule, f field, standIns *listing.StandIns) bool {
	ok := true
	switch f.key {
	case "not":
		r.Not = true
	case "from":
		if f.value != "all" {
			r.From = standIns.Prefix(f.value)
			ok = r.From.IsValid()
		}
	case "to":
		r.To = standIns.Prefix(f.value)
		ok = r.To.IsValid()
	case "iif":
		r.In = f.value
	case "oif":
		r.Out = f.value
	case "fwmark":
		mark, mask, hasMask := strings.Cut(f.value, "/")
		r.Mark, ok = parseNumber(mark)
		r.Mask = math.MaxUint32
		if hasMask {
			r.Mask, _ = parseNumber(mask)
		}
	case "tos", "dsfield":
		r.TOS = parseTOS(f.value)
	case "lookup", "table":
		if f.value == "[l3mdev-table]" {
			r.Action = evidence.ActionVRF
		} else {
			r.Action = evidence.ActionLookup
			r.Table = standIns.Table(f.value)
		}
	case "goto":
		r.Action = evidence.ActionGoto
		r.Goto, ok = parseNumber(f.value)
	case "nop", "blackhole", "unreachable", "prohibit":
		r.Action = evidence.Action(f.key)
	case "suppress_prefixlength":
		var length uint32
		length, ok = parseNumber(f.value)
		r.Suppress = new(int(length))
	case "proto", "realms", "[detached]", "[unresolved]":
		// These do not change which packets the rule takes.
	default:
		r.Other = strings.TrimSpace(r.Other + " " + f.key + " " + f.value)
	}
	return ok
}
