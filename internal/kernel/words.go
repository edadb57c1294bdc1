package kernel

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/arpflux/arpflux/evidence"
)

// TableWords names a routing table as ip(8) does.
func TableWords(id uint32) string {
	switch id {
	case evidence.TableLocal:
		return "local"
	case evidence.TableMain:
		return "main"
	case evidence.TableDefault:
		return "default"
	}
	return strconv.FormatUint(uint64(id), 10)
}

// phrase collects the parts of a line that apply.
type phrase []string

func (p *phrase) add(applies bool, format string, args ...any) {
	if applies {
		*p = append(*p, fmt.Sprintf(format, args...))
	}
}

func prefixWords(p fmt.Stringer) string { return strings.TrimSuffix(p.String(), "/32") }

// RouteWords words an IPv4 route as ip(8) does, without its protocol, scope and source.
func RouteWords(r *evidence.Route) string {
	var p phrase
	p.add(r.Type != evidence.RouteUnicast, "%s", r.Type)
	p.add(r.To.Bits() == 0, "default")
	p.add(r.To.Bits() != 0, "%s", prefixWords(r.To))
	for _, h := range r.Hops {
		p.add(len(r.Hops) > 1, "nexthop")
		p.add(h.Via.IsValid(), "via %s", h.Via)
		p.add(h.Port != "", "dev %s", h.Port)
		p.add(h.Dead, "dead")
		p.add(h.LinkDown, "linkdown")
	}
	p.add(r.Table != evidence.TableMain, "table %s", TableWords(r.Table))
	p.add(r.Metric != 0, "metric %d", r.Metric)
	return strings.Join(p, " ")
}

// RuleWords words an IPv4 rule as ip(8) does.
func RuleWords(r *evidence.Rule) string {
	p := phrase{fmt.Sprintf("%d:", r.Priority)}
	p.add(r.Not, "not")
	p.add(r.From.Bits() <= 0, "from all")
	p.add(r.From.Bits() > 0, "from %s", prefixWords(r.From))
	p.add(r.To.Bits() > 0, "to %s", prefixWords(r.To))
	p.add(r.TOS != 0, "tos %#x", r.TOS)
	p.add(r.Mask == ^uint32(0), "fwmark %#x", r.Mark)
	p.add(r.Mask != 0 && r.Mask != ^uint32(0), "fwmark %#x/%#x", r.Mark, r.Mask)
	p.add(r.In != "", "iif %s", r.In)
	p.add(r.Out != "", "oif %s", r.Out)
	p.add(r.Other != "", "%s", r.Other)
	switch r.Action {
	case evidence.ActionLookup:
		p = append(p, "lookup", TableWords(r.Table))
	case evidence.ActionVRF:
		p = append(p, "lookup [l3mdev-table]")
	case evidence.ActionGoto:
		p.add(true, "goto %d", r.Goto)
	default:
		p = append(p, string(r.Action))
	}
	if r.Suppress != nil {
		p.add(true, "suppress_prefixlength %d", *r.Suppress)
	}
	return strings.Join(p, " ")
}

// words names the route and rule, as a noun; or, if there is a gap, says in a clause what it is.
func (r result) words() string {
	switch {
	case r.gap == gapRules:
		return "the routing rules were not read"
	case r.gap == gapMaster:
		return "the kind of the port's master was not read"
	case r.gap == gapMatch:
		return fmt.Sprintf(`it is not known whether rule "%s" applies`, RuleWords(r.rule))
	case r.gap == gapTable && r.table == 0:
		return "the VRF's table was not read"
	case r.gap == gapTable:
		return fmt.Sprintf("routing table %s was not read", TableWords(r.table))
	case r.route == nil && r.rule == nil:
		return "no route"
	case r.route == nil:
		return fmt.Sprintf(`rule "%s"`, RuleWords(r.rule))
	case r.rule == nil || unconditional(r.rule) && r.rule.Table >= evidence.TableDefault && r.rule.Table <= evidence.TableLocal:
		return fmt.Sprintf(`route "%s"`, RouteWords(r.route))
	}
	return fmt.Sprintf(`rule "%s" and route "%s"`, RuleWords(r.rule), RouteWords(r.route))
}

// unconditional reports whether a rule looks in its table for every packet.
func unconditional(r *evidence.Rule) bool {
	return r.Action == evidence.ActionLookup && !r.Not && r.From.Bits() <= 0 && r.To.Bits() <= 0 &&
		r.In == "" && r.Out == "" && r.Mask == 0 && r.TOS == 0 && r.Other == "" && r.Suppress == nil
}

// Words names what decides the path, such as `route "192.0.2.0/24 dev eth0"` or "no route". A rule
// is named unless it is a stock one. For an unknown path it says what was not read.
func (p Path) Words() string {
	switch {
	case p.foreign:
		return fmt.Sprintf("no route, as %s is not an address of the host", p.Source)
	case !p.Known && p.gap == noGap && p.Route == nil:
		return "only IPv4 routing is modelled"
	case !p.Known && p.gap == noGap:
		return fmt.Sprintf(`the port of route "%s" was not read`, RouteWords(p.Route))
	}
	return result{p.gap, p.Rule, p.Route, p.table}.words()
}
