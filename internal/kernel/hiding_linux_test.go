package kernel_test

import (
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"

	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/kernel"
	"github.com/arpflux/arpflux/internal/kernel/kerneltest"
)

// partialHost is a host with some of what was read taken away, as in pasted text.
// Only what docs/model.md says that the model assumes is never taken away.
type partialHost struct {
	evidence.Host
	random *randomHost
	model  *kernel.Model

	hidden        []string      // what was taken away, in words
	hiddenPort    evidence.Port // zero if every port is there
	routingHidden bool          // rules or tables are missing
}

// checkHiding checks that knowing less never gives a different known answer.
func (c *comparison) checkHiding(requests, datagrams []kerneltest.Question) {
	for range 4 {
		p := newPartialHost(c.host, c.randomHost)
		for _, q := range requests {
			if !p.takesForStranger(q.From) {
				c.checkHiddenReplies(p, q)
			}
		}
		for _, q := range datagrams {
			// With a port missing, the model takes any source for the host's own.
			validSource := p.Read.Ports || !q.From.IsValid() || slices.Contains(c.own, q.From)
			if validSource && !p.takesForStranger(q.From) && !p.takesForStranger(q.To) {
				c.checkHiddenEgress(p, q)
			}
		}
	}
}

func newPartialHost(whole *evidence.Host, random *randomHost) *partialHost {
	p := &partialHost{Host: *whole, random: random}
	p.hideFromPorts(pick(random.Rand, 3, 10, 1000))
	if !random.movesLocal {
		p.hideRouting()
	}
	p.model = kernel.New(&p.Host)
	return p
}

// hides decides, with a chance of one in rarity, to take something away.
func (p *partialHost) hides(rarity int, what string) bool {
	if !p.random.oneIn(rarity) {
		return false
	}
	p.hidden = append(p.hidden, what)
	return true
}

func (p *partialHost) hideFromPorts(rarity int) {
	p.All = p.withoutSome(p.All, "all", rarity)
	p.Ports = slices.Clone(p.Ports)
	for i := range p.Ports {
		port := &p.Ports[i]
		port.Settings = p.withoutSome(port.Settings, port.Name, rarity)
		if port.State == evidence.StateUp && p.hides(rarity, "the state of "+port.Name) {
			port.State = ""
		}
		if port.Kind == "vrf" && !p.random.movesLocal && p.hides(4, "the kind of "+port.Name) {
			port.Kind = ""
			port.Table = 0
			p.routingHidden = true
		}
	}
	last := p.Ports[len(p.Ports)-1]
	if last.Settings[evidence.MediumID] == 0 && p.hides(4, "port "+last.Name) {
		p.hiddenPort = last
		p.Ports = p.Ports[:len(p.Ports)-1]
		p.Read.Ports = false
	}
}

func (p *partialHost) withoutSome(settings evidence.Settings, owner string, rarity int) evidence.Settings {
	neverAssumed := []evidence.Sysctl{evidence.ARPIgnore, evidence.ARPFilter, evidence.ARPAnnounce, evidence.RPFilter}
	kept := maps.Clone(settings)
	for _, name := range evidence.Sysctls() {
		mayHide := slices.Contains(neverAssumed, name) || settings[name] == 0
		if mayHide && p.hides(rarity, owner+"."+string(name)) {
			delete(kept, name)
		}
	}
	return kept
}

func (p *partialHost) hideRouting() {
	if p.hides(3, "the rules") {
		p.Rules = nil
		p.Read.Rules = false
		p.routingHidden = true
	}
	if p.random.oneIn(2) {
		return
	}
	p.Routes = slices.Clone(p.Routes)
	p.Read.Routes = false
	p.Read.Tables = nil
	p.routingHidden = true
	for _, table := range []uint32{1, 2, 10, 11, 12, 13, 14, 15, 16, 17, 101, 102, 253, 254, 255} {
		inTable := func(r evidence.Route) bool { return r.Table == table }
		assumedEmpty := table == evidence.TableDefault && slices.ContainsFunc(p.Routes, inTable)
		if assumedEmpty || !p.hides(2, fmt.Sprint("table ", table)) {
			p.Read.Tables = append(p.Read.Tables, table)
			continue
		}
		// A few of its routes stay, as when a listing is cut.
		p.Routes = slices.DeleteFunc(p.Routes, func(r evidence.Route) bool { return inTable(r) && !p.random.oneIn(4) })
	}
}

// takesForStranger reports whether a is an address, or may be a broadcast address, of the hidden port.
func (p *partialHost) takesForStranger(a netip.Addr) bool {
	mayBeBroadcast := len(p.hiddenPort.Addresses) > 0 && a.IsValid() && a.As4()[3] == 255
	return mayBeBroadcast || holds(p.hiddenPort, a)
}

func (c *comparison) checkHiddenReplies(p *partialHost, q kerneltest.Question) {
	for _, port := range c.ports {
		want := c.model.Reply(port.name, q.From, q.To)
		got := p.model.Reply(port.name, q.From, q.To)
		rpFilter, _ := p.model.Effective(port.name, evidence.RPFilter)
		assumesRouteBack := p.routingHidden && rpFilter == kernel.RPFilterLoose
		switch {
		case got == want:
			c.seen.add("known in part")
		case got == kernel.Unknown && q.From == peers[0]:
			why := p.model.WhyReply(port.name, q.From, q.To)
			if !strings.Contains(why, "read") && !c.leavesChoice {
				c.failf("who-has %s tell %s on %s without %q: %q does not say what was not read",
					q.To, q.From, port.name, p.hidden, why)
			}
		case got == kernel.Unknown, got != kernel.Ignores && assumesRouteBack:
		default:
			c.failf("who-has %s tell %s on %s: %s, as %s; but without %q: %s, as %s",
				q.To, q.From, port.name, want, c.model.WhyReply(port.name, q.From, q.To),
				p.hidden, got, p.model.WhyReply(port.name, q.From, q.To))
		}
	}
}

func (c *comparison) checkHiddenEgress(p *partialHost, q kerneltest.Question) {
	want := c.model.Egress(q.From, q.To)
	got := p.model.Egress(q.From, q.To)
	sameWay := got.Port == want.Port && slices.Equal(got.Others, want.Others) && got.NextHop == want.NextHop
	sameSource := !got.Source.IsValid() || got.Source == want.Source
	if got.Known && (!sameWay || !sameSource) {
		c.failf("from %s to %s: source %s by %s; but without %q: source %s by %s",
			q.From, q.To, want.Source, want.Words(), p.hidden, got.Source, got.Words())
	}
	for _, port := range c.ports {
		want, _ := c.model.Announce(port.name, q.From, q.To)
		if got, known := p.model.Announce(port.name, q.From, q.To); known && got != want {
			c.failf("from %s to %s, %s announces %s; but without %q: %s", q.From, q.To, port.name, want, p.hidden, got)
		}
	}
}
