package paste

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/arpflux/arpflux/evidence"
)

func (f *fleet) noteChange(m *machine, what string, line int) {
	m.revise(change{line: line})
	f.note("the %s of %s change at line %d; only the latest state is judged.", what, m.title(), line)
}

// noteOlder records that a quote shows the state before the one that a line above it gave.
func (f *fleet) noteOlder(m *machine, what string, l *listing, line int) {
	if m.revised.line == 0 {
		m.revise(change{line, l.depth})
		f.noteChange(m, what, line)
	}
}

func (f *fleet) fold(m *machine, l *listing) {
	if l.command != nil && l.command.changes && l.kind != kindSettings {
		f.outdate(m, l)
		return
	}
	switch l.kind {
	case kindPorts:
		f.foldPorts(m, l)
	case kindRoutes:
		f.foldRoutes(m, l)
	case kindRules:
		switch old := m.rules; {
		case old == nil:
			m.rules = l
		case l.depth > old.depth, startsWith(old.rules, l.rules, ruleKey), old.rulesWhole() && (l.command != nil && l.command.filtered || l.hasRulesOf(old)):
		default:
			if m.rules = l; old.rulesWhole() {
				f.noteChange(m, "rules", l.first)
			}
		}
	case kindSettings:
		f.foldSettings(m, l)
	case kindNeighbors:
		m.neighbors = append(m.neighbors, l)
	case kindRDMA:
		m.rdma = append(m.rdma, l)
	default:
		if m.endpoints == nil || l.depth <= m.endpoints.depth && l.content() != m.endpoints.content() {
			m.endpoints = l
		}
	}
}

// hasRulesOf reports whether the listing is a piece of a whole one. Its last line may have lost its end.
func (l *listing) hasRulesOf(whole *listing) bool {
	if l.rulesWhole() || len(l.rules) == 0 {
		return false
	}
	from := slices.IndexFunc(whole.rules, func(r evidence.Rule) bool { return r.Priority == l.rules[0].Priority })
	last := len(l.rules) - 1
	return from >= 0 && from+last < len(whole.rules) && whole.rules[from+last].Priority == l.rules[last].Priority &&
		startsWith(whole.rules[from:], l.rules[:last], ruleKey)
}

// outdate forgets what a command has changed.
func (f *fleet) outdate(m *machine, l *listing) {
	key := fmt.Sprintf("%p%q", m, l.command.words)
	if l.depth > 0 && f.repeats[key] != nil || !m.has[l.kind] {
		f.repeats[key] = m
		return
	}
	f.repeats[key] = m
	switch l.kind {
	case kindRules:
		m.rules = nil
	case kindRoutes:
		delete(m.tables, f.names.table(l.command.table))
		m.allTables = false
	case kindNeighbors:
		return // the entries were there when they were shown
	default:
		f.note("line %d changes a port of %s; what the text shows of it before may be out of date.", l.first, m.title())
		return
	}
	m.revise(change{line: l.first})
	f.note("line %d changes the routing of %s; what it replaces is not used.", l.first, m.title())
}

// portsWhole reports whether the listing has every port of its host.
func (l *listing) portsWhole() bool {
	c := cmp.Or(l.command, &command{})
	return l.complete() && !c.ipv6 && !c.links && l.seen["lo"] && len(l.ports) > 1 &&
		slices.ContainsFunc(l.ports, func(p *port) bool { return len(family(p.Addresses, true)) > 0 }) &&
		!slices.ContainsFunc(l.ports, func(p *port) bool { return p.partial })
}

func (f *fleet) foldPorts(m *machine, l *listing) {
	whole, changed := l.portsWhole(), false
	for i, p := range l.ports {
		old := m.ports[p.Name]
		if old == nil {
			old = &heldPort{Port: evidence.Port{Name: p.Name, Line: p.Line}, depth: l.depth, first: true}
			m.ports[p.Name], m.order = old, append(m.order, old)
		}
		m.addressed = m.addressed || len(p.Addresses) > 0
		if l.depth > old.depth && len(old.Addresses) > 0 {
			if !within(family(p.Addresses, true), old.Addresses) {
				f.renumbered = true
				f.noteOlder(m, "ports", l, old.Line)
			}
			continue
		}
		// Only ip shows every address, and the text may end in the middle of a port.
		exact := whole && l.form != formIfconfig && (l.closed || i < len(l.ports)-1)
		changed = f.foldPort(m, old, p, exact) || changed
		old.depth, old.first = min(old.depth, l.depth), old.first && l.form == formIfconfig
	}
	if m.portsWhole = m.portsWhole || whole; changed {
		f.noteChange(m, "ports", l.first)
		clear(m.tables)
		m.allTables = false
		m.rdma = slices.DeleteFunc(m.rdma, func(l *listing) bool { return l.form == formGIDs })
	}
}

// foldPort reports whether the port's IPv4 addresses changed.
func (f *fleet) foldPort(m *machine, old *heldPort, p *port, exact bool) (changed bool) {
	var addresses []evidence.Address
	for _, v4 := range []bool{true, false} {
		was, now := family(old.Addresses, v4), family(p.Addresses, v4)
		switch {
		case within(now, was) && (len(now) == len(was) || !exact || !v4):
			now = was
		case p.alias:
			now = append(was, now...)
		case !within(was, now):
			changed, old.Line, f.renumbered = changed || v4, p.Line, true
			for _, a := range slices.Concat(was, now) {
				f.moved[move{a.Prefix.Addr(), m}], f.moved[move{address: a.Prefix.Addr()}] = p.Line, p.Line
			}
		case len(was) == 0 && v4:
			old.Line = p.Line
		}
		addresses = append(addresses, now...)
	}
	old.Addresses = addresses
	old.Link, old.Kind, old.Master = cmp.Or(p.Link, old.Link), cmp.Or(p.Kind, old.Kind), cmp.Or(p.Master, old.Master)
	old.Parent, old.VLAN, old.Table = cmp.Or(p.Parent, old.Parent), cmp.Or(p.VLAN, old.VLAN), cmp.Or(p.Table, old.Table)
	old.HWAddr, old.State, old.MTU = cmp.Or(p.HWAddr, old.HWAddr), cmp.Or(p.State, old.State), cmp.Or(p.MTU, old.MTU)
	old.NoARP = old.NoARP || p.NoARP
	return changed
}

// endsInPort reports whether the listing's last route breaks off inside the name of a port.
func (m *machine) endsInPort(l *listing) bool {
	if l.closed || len(l.routes) == 0 {
		return false
	}
	hops := l.routes[len(l.routes)-1].Hops
	return len(hops) == 1 && m.ports[hops[0].Port] == nil &&
		slices.ContainsFunc(m.order[:min(len(m.order), maxNodes)], func(p *heldPort) bool { return strings.HasPrefix(p.Name, hops[0].Port) })
}

func (f *fleet) foldRoutes(m *machine, l *listing) {
	if m.endsInPort(l) {
		short := *l
		if short.routes, short.cut = l.routes[:len(l.routes)-1], true; len(short.routes) == 0 {
			return
		}
		l = &short
	}
	c := cmp.Or(l.command, &command{})
	all := c.table == "all" || c.table == "0"
	byTable := map[uint32][]evidence.Route{}
	if !all && len(l.routes) == 0 {
		byTable[f.names.table(c.table)] = nil
	}
	for _, r := range l.routes {
		byTable[r.Table] = append(byTable[r.Table], r)
	}
	// Only a listing of all tables has the local one beside the main one.
	all = all || l.command == nil && byTable[evidence.TableMain] != nil && byTable[evidence.TableLocal] != nil
	changed := false
	for id, routes := range byTable {
		switch old := m.tables[id]; {
		case old == nil:
		case l.depth > old.from.depth, old.from.complete() && !l.complete():
			continue
		case startsWith(old.routes, routes, routeKey) && (len(routes) == len(old.routes) || !l.closed):
			if old.from.complete() && (old.from.form == formIP || l.form != formIP) || len(routes) < len(old.routes) {
				continue
			}
		case old.from.complete() && old.from.form == formIP && l.form != formIP && len(routes) == len(old.routes):
			continue // route shows less of the same
		default:
			changed = changed || old.from.complete() && old.from.form == l.form
		}
		m.tables[id] = &heldTable{routes, l}
	}
	// The local table comes last, so it shows that the others are all there.
	if all && l.complete() && byTable[evidence.TableLocal] != nil {
		m.allTables = true
		for id, t := range m.tables {
			if byTable[id] == nil && t.from.depth >= l.depth {
				delete(m.tables, id)
			}
		}
	}
	if changed {
		f.noteChange(m, "routes", l.first)
	}
}

func (f *fleet) foldSettings(m *machine, l *listing) {
	m.changed = m.changed || l.command != nil && l.command.changes
	for _, v := range l.settings {
		if l.fromFile() {
			if v.File == "" && l.command != nil {
				v.File = l.command.file
			}
			v.File = fmt.Sprintf("%s in %s", cmp.Or(v.File, "a file"), f.source)
			m.boot = append(m.boot, v.BootSetting)
			continue
		}
		key := settingKey{v.Port, v.Name}
		old, known := m.settings[key]
		switch {
		case v.unknown:
			// What was read before this line no longer counts.
			m.settings[settingKey{"*", v.Name}] = heldSetting{line: v.Line}
			f.note("line %d sets %s on %s in a way that the text does not show; earlier values are not used.", v.Line, v.Name, m.title())
		case known && l.depth > old.depth:
			if old.value != v.Value {
				f.noteOlder(m, "settings", l, old.line)
			}
		default:
			if known && old.value != v.Value {
				f.noteChange(m, "settings", l.first)
			}
			m.settings[key] = heldSetting{v.Value, v.Line, l.depth}
		}
	}
}
