package twin

import (
	"fmt"
	"slices"
	"strings"

	"github.com/arpflux/arpflux/evidence"
)

const (
	mainPriority    = 32766
	defaultPriority = 32767
)

// fill gives whatever was not read the value that it has in a new namespace, and says so.
func (r *replica) fill() {
	h := *r.source
	r.filled = &h
	if !h.Read.Ports {
		r.notes.add("not read, so the twin may lack some: the whole list of ports")
	}
	unread := map[evidence.Sysctl][]string{}
	h.All = r.fillSettings("all", h.All, 0, unread)
	h.Ports = slices.Clone(h.Ports)
	for i := range h.Ports {
		p := &h.Ports[i]
		p.Settings = r.fillSettings(p.Name, p.Settings, h.All[evidence.Forwarding], unread)
		if p.State == "" && len(p.Addresses) > 0 {
			p.State = evidence.StateUp
			r.notes.add("taken to be up, as their state was not read", p.Name)
		}
	}
	var gaps notes
	for _, name := range evidence.Sysctls() {
		if len(unread[name]) > 0 {
			gaps.add(few(unread[name]), string(name))
		}
	}
	for _, where := range gaps.order {
		r.notes.add("sysctls not read for " + where + ", so the kernel's default stands in: " + strings.Join(gaps.items[where], ", "))
	}

	if !h.Read.Rules {
		r.notes.add("not read, so the kernel's stock ones stand in: the rules")
		h.Rules = withStockRules(h.Rules)
	}
	if !h.Read.Routes {
		r.fillTables()
	}
	h.Read.Ports, h.Read.Rules = true, true
	for _, why := range h.Unknown {
		r.notes.add("unknown", why)
	}
}

func (r *replica) fillSettings(owner string, read evidence.Settings, forwarding int, unread map[evidence.Sysctl][]string) evidence.Settings {
	filled := evidence.Settings{}
	for _, name := range evidence.Sysctls() {
		value, known := read[name]
		if !known && owner != loopback {
			unread[name] = append(unread[name], owner)
		}
		if !known && name == evidence.Forwarding {
			value = forwarding
		}
		if filled[name] = nearest(name, value); filled[name] != value {
			r.notes.add("out of a lab's range, so changed", fmt.Sprintf("%s=%d of %s to %d", name, value, owner, filled[name]))
		}
	}
	return filled
}

// nearest gives the value in a scenario's range that acts most like value.
func nearest(name evidence.Sysctl, value int) int {
	most, otherwise := 1, 1
	switch name {
	case evidence.ARPIgnore:
		most, otherwise = 8, 0
	case evidence.ARPAnnounce:
		most, otherwise = 2, 0
	case evidence.RPFilter:
		most, otherwise = 2, 2
	case evidence.MediumID:
		most, otherwise = 255, 0
	default:
	}
	if value < 0 || value > most {
		return otherwise
	}
	return value
}

func withStockRules(rules []evidence.Rule) []evidence.Rule {
	rules = slices.Clone(rules)
	for _, stock := range []evidence.Rule{
		{Action: evidence.ActionLookup, Table: evidence.TableLocal},
		{Action: evidence.ActionLookup, Table: evidence.TableMain, Priority: mainPriority},
		{Action: evidence.ActionLookup, Table: evidence.TableDefault, Priority: defaultPriority},
	} {
		if !slices.ContainsFunc(rules, func(r evidence.Rule) bool { return !r.IPv6 && r.Table == stock.Table && catchesAll(r) }) {
			rules = append(rules, stock)
		}
	}
	slices.SortStableFunc(rules, func(a, b evidence.Rule) int { return int(int64(a.Priority) - int64(b.Priority)) })
	return rules
}

func (r *replica) fillTables() {
	h := r.filled
	h.Routes, h.Read.Tables = slices.Clone(h.Routes), slices.Clone(h.Read.Tables)
	if !slices.Contains(h.Read.Tables, evidence.TableMain) {
		r.notes.add("not read, so each subnet is routed in the order of the ports: the main table")
		for _, made := range subnetRoutes(h, h.Ports) {
			if !slices.ContainsFunc(h.Routes, func(have evidence.Route) bool {
				return have.Table == made.Table && have.To == made.To && len(have.Hops) == 1 && have.Hops[0].Port == made.Hops[0].Port
			}) {
				h.Routes = append(h.Routes, made)
			}
		}
		h.Read.Tables = append(h.Read.Tables, evidence.TableMain)
	}
	for _, rule := range h.Rules {
		stock := rule.Table == evidence.TableLocal || rule.Table == evidence.TableDefault
		if rule.Action == evidence.ActionLookup && !stock && !slices.Contains(h.Read.Tables, rule.Table) {
			r.notes.add("not read whole, so they may lack routes: tables", fmt.Sprint(rule.Table))
			h.Read.Tables = append(h.Read.Tables, rule.Table)
		}
	}
}
