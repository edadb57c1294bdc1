package convert

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/scenario"
	"github.com/arpflux/arpflux/internal/words/few"
)

// fillDefaults makes h.filled, in which whatever was not read has the value that it has in a new
// namespace. The original is left as it is.
func (h *Host) fillDefaults() {
	h.filled = new(*h.original)
	if !h.filled.Read.Ports {
		h.notes.add("not read, so the twin may lack some: the whole list of ports")
	}
	h.fillPorts()
	h.noteUnreadSysctls()
	if !h.filled.Read.Rules {
		h.notes.add("not read, so the kernel's stock ones stand in: the rules")
		h.filled.Rules = withStockRules(h.filled.Rules)
	}
	if !h.filled.Read.Routes {
		h.fillTables()
	}
	h.filled.Read.Ports = true
	h.filled.Read.Rules = true
	for _, why := range h.filled.Unknown {
		h.notes.add("unknown", why)
	}
}

// fillPorts fills in the sysctls, those of "all" too, and the ports' states.
func (h *Host) fillPorts() {
	h.filled.All = h.fillSysctls("all", h.filled.All, 0)
	h.filled.Ports = slices.Clone(h.filled.Ports)
	for i := range h.filled.Ports {
		p := &h.filled.Ports[i]
		p.Settings = h.fillSysctls(p.Name, p.Settings, h.filled.All[evidence.Forwarding])
		if p.State == "" && len(p.Addresses) > 0 {
			p.State = evidence.StateUp
			h.notes.add("taken to be up, as their state was not read", p.Name)
		}
	}
}

// fillSysctls gives every sysctl of a port or of "all". Each defaults to zero, apart from
// forwarding, which a port takes from its host.
func (h *Host) fillSysctls(owner string, read evidence.Settings, forwarding int) evidence.Settings {
	filled := evidence.Settings{}
	for _, name := range evidence.Sysctls() {
		value, known := read[name]
		if !known && name == evidence.Forwarding {
			value = forwarding
		}
		filled[name] = nearestInRange(name, value)
		if filled[name] != value {
			change := fmt.Sprintf("%s=%d of %s to %d", name, value, owner, filled[name])
			h.notes.add("out of a lab's range, so changed", change)
		}
	}
	return filled
}

// nearestInRange gives the value that a scenario allows, and that acts most like value.
func nearestInRange(name evidence.Sysctl, value int) int {
	isNamed := func(s scenario.Sysctl) bool { return s.Name == string(name) }
	highest := scenario.ConfSysctls[slices.IndexFunc(scenario.ConfSysctls, isNamed)].Max
	switch {
	case value >= 0 && value <= highest:
		return value
	case name == evidence.RPFilter || highest == 1:
		return highest // The kernel takes any other value to mean loose, or on.
	}
	return 0
}

// changedSysctls gives the settings that differ from those that a lab has anyway, or nil if none do.
func changedSysctls(settings evidence.Settings, forwarding int) map[string]int {
	defaults := evidence.Settings{evidence.Forwarding: forwarding}
	changed := map[string]int{}
	for name, value := range settings {
		if value != defaults[name] {
			changed[string(name)] = value
		}
	}
	if len(changed) == 0 {
		return nil
	}
	return changed
}

// noteUnreadSysctls gives one note to the sysctls that the same ports lack.
func (h *Host) noteUnreadSysctls() {
	var namesByOwners notes
	for _, name := range evidence.Sysctls() {
		var owners []string
		if _, known := h.original.All[name]; !known {
			owners = append(owners, "all")
		}
		for _, p := range h.original.Ports {
			if _, known := p.Settings[name]; !known && p.Name != scenario.Loopback {
				owners = append(owners, p.Name)
			}
		}
		if len(owners) > 0 {
			namesByOwners.add(few.Join(owners), string(name))
		}
	}
	for _, owners := range namesByOwners.reasons {
		names := strings.Join(namesByOwners.items[owners], ", ")
		h.notes.add("sysctls not read for " + owners + ", so the kernel's default stands in: " + names)
	}
}

// withStockRules adds those of a new namespace's rules that are missing.
func withStockRules(rules []evidence.Rule) []evidence.Rule {
	rules = slices.Clone(rules)
	for _, stock := range stockRules {
		isSame := func(r evidence.Rule) bool { return !r.IPv6 && r.Table == stock.Table && matchesAll(r) }
		if !slices.ContainsFunc(rules, isSame) {
			rules = append(rules, stock)
		}
	}
	slices.SortStableFunc(rules, func(a, b evidence.Rule) int { return cmp.Compare(a.Priority, b.Priority) })
	return rules
}

// fillTables marks every table that a rule names as read, so that the model takes it as it is.
func (h *Host) fillTables() {
	read := &h.filled.Read
	read.Tables = slices.Clone(read.Tables)
	if !slices.Contains(read.Tables, evidence.TableMain) {
		h.notes.add("not read, so each subnet is routed in the order of the ports: the main table")
		h.addSubnetRoutes()
		read.Tables = append(read.Tables, evidence.TableMain)
	}
	for _, rule := range h.filled.Rules {
		isStock := rule.Table == evidence.TableLocal || rule.Table == evidence.TableDefault
		if rule.Action == evidence.ActionLookup && !isStock && !slices.Contains(read.Tables, rule.Table) {
			h.notes.add("not read whole, so they may lack routes: tables", fmt.Sprint(rule.Table))
			read.Tables = append(read.Tables, rule.Table)
		}
	}
}

// addSubnetRoutes adds the kernel's own route for each subnet of each port, unless one was read.
func (h *Host) addSubnetRoutes() {
	routes := slices.Clone(h.filled.Routes)
	for _, p := range h.filled.Ports {
		for _, implied := range h.subnetRoutes(p) {
			isSame := func(r evidence.Route) bool {
				return r.Table == implied.Table && r.To == implied.To && leadsOnlyBy(r, p.Name)
			}
			if !slices.ContainsFunc(routes, isSame) {
				routes = append(routes, implied)
			}
		}
	}
	h.filled.Routes = routes
}
