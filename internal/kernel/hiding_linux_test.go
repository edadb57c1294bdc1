package kernel_test

import (
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"

	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/kernel"
)

// partial is a host with some of what was read taken away, as in pasted text.
type partial struct {
	evidence.Host
	hidden []string
	port   evidence.Port // one that was left out
	// routing means that rules or tables are hidden.
	routing bool
}

// hide leaves alone only what docs/model.md says the model assumes.
func (c *trial) hide() *partial {
	p := &partial{Host: c.host}
	chosen := func(rarity int, format string, args ...any) bool {
		hide := c.oneIn(rarity)
		if hide {
			p.hidden = append(p.hidden, fmt.Sprintf(format, args...))
		}
		return hide
	}
	rarity := pick(c.Rand, 3, 10, 1000)
	settings := func(owner string, all evidence.Settings) evidence.Settings {
		kept := maps.Clone(all)
		for i, name := range evidence.Sysctls() {
			if assumed := i >= 4; (!assumed || all[name] == 0) && chosen(rarity, "%s.%s", owner, name) {
				delete(kept, name)
			}
		}
		return kept
	}
	p.All, p.Ports = settings("all", p.All), slices.Clone(p.Ports)
	for i := range p.Ports {
		port := &p.Ports[i]
		port.Settings = settings(port.Name, port.Settings)
		if port.State == evidence.StateUp && chosen(rarity, "the state of %s", port.Name) {
			port.State = ""
		}
		if port.Kind == "vrf" && !c.unusual && chosen(4, "the kind of %s", port.Name) {
			port.Kind, port.Table, p.routing = "", 0, true
		}
	}
	if last := p.Ports[len(p.Ports)-1]; last.Settings[evidence.MediumID] == 0 && chosen(4, "port %s", last.Name) {
		p.port, p.Ports, p.Read.Ports = last, p.Ports[:len(p.Ports)-1], false
	}
	if c.unusual {
		return p
	}
	if chosen(3, "the rules") {
		p.Rules, p.Read.Rules, p.routing = nil, false, true
	}
	if c.oneIn(2) {
		p.Routes, p.Read.Routes, p.Read.Tables, p.routing = slices.Clone(p.Routes), false, nil, true
		for _, table := range []uint32{1, 2, 10, 11, 12, 13, 14, 15, 16, 17, 101, 102, 253, 254, 255} {
			in := func(r evidence.Route) bool { return r.Table == table }
			if (table == evidence.TableDefault && slices.ContainsFunc(p.Routes, in)) || !chosen(2, "table %d", table) {
				p.Read.Tables = append(p.Read.Tables, table)
			} else { // or part of it
				p.Routes = slices.DeleteFunc(p.Routes, func(r evidence.Route) bool { return in(r) && !c.oneIn(4) })
			}
		}
	}
	return p
}

// checkHiding checks that knowing less never gives a different known answer.
func (c *trial) checkHiding(requests, packets []question) {
	for range 4 {
		p := c.hide()
		m := kernel.New(&p.Host)
		for _, q := range requests {
			if !p.assumes(q.from) {
				c.checkHiddenReplies(p, m, q)
			}
		}
		for _, q := range packets {
			if !p.assumes(q.from) && !p.assumes(q.to) && (p.Read.Ports || !q.from.IsValid() || slices.Contains(c.own, q.from)) {
				c.checkHiddenEgress(p, m, q)
			}
		}
	}
}

// assumes reports whether a belongs to the port that was left out, so is taken for a stranger's.
func (p *partial) assumes(a netip.Addr) bool {
	return holds(p.port, a) || len(p.port.Addresses) > 0 && a.IsValid() && a.As4()[3] == 255
}

func (c *trial) checkHiddenReplies(p *partial, m *kernel.Model, q question) {
	for _, port := range c.ports {
		got, want := m.Reply(port.name, q.from, q.to), c.model.Reply(port.name, q.from, q.to)
		loose, _ := m.Effective(port.name, evidence.RPFilter)
		switch {
		case got == want:
			c.counts["known in part"]++
		case got == kernel.Unknown && q.from == peers[0]:
			if why := m.WhyReply(port.name, q.from, q.to); !strings.Contains(why, "read") && !c.chance {
				c.failf("who-has %s tell %s on %s without %q: %q does not say what was not read", q.to, q.from, port.name, p.hidden, why)
			}
		case got == kernel.Unknown, got != kernel.Ignores && p.routing && loose == 2:
		default:
			c.failf("who-has %s tell %s on %s: %s, as %s; but without %q: %s, as %s",
				q.to, q.from, port.name, want, c.model.WhyReply(port.name, q.from, q.to), p.hidden, got, m.WhyReply(port.name, q.from, q.to))
		}
	}
}

func (c *trial) checkHiddenEgress(p *partial, m *kernel.Model, q question) {
	got, want := m.Egress(q.from, q.to), c.model.Egress(q.from, q.to)
	if got.Known && (got.Port != want.Port || !slices.Equal(got.Others, want.Others) || got.NextHop != want.NextHop ||
		got.Source.IsValid() && got.Source != want.Source) {
		c.failf("from %s to %s: source %s by %s; but without %q: source %s by %s", q.from, q.to, want.Source, want.Words(), p.hidden, got.Source, got.Words())
	}
	for _, port := range c.ports {
		want, _ := c.model.Announce(port.name, q.from, q.to)
		if got, known := m.Announce(port.name, q.from, q.to); known && got != want {
			c.failf("from %s to %s, %s announces %s; but without %q: %s", q.from, q.to, port.name, want, p.hidden, got)
		}
	}
}
