package probe

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"

	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/wire/observe"
)

// maxIdleVeths is how many unnumbered veths still listen. A container host has hundreds, each
// leading to one container.
const maxIdleVeths = 32

// planSelf has each port ask for its own addresses, which shows who else hears it and answers.
func planSelf(all []*localPort, cfg Config) (Schedule, error) {
	switch {
	case len(cfg.Targets) > 0:
		return Schedule{}, errors.New("a host tests either itself or targets, not both")
	case cfg.CM == CMKernel || cfg.CM == CMCounter:
		return Schedule{}, fmt.Errorf("--cm %s cannot ask this host's own ports; use auto, or give a target", cfg.CM)
	}
	if _, err := choose(all, cfg.Ports); err != nil {
		return Schedule{}, err
	}
	facts, idle := map[string]evidence.Port{}, 0
	for _, p := range cfg.Self.Ports {
		if facts[p.Name] = p; p.Kind == "veth" && p.Master == "" && !slices.ContainsFunc(p.Addresses, isIPv4) {
			idle++
		}
	}
	s := Schedule{Skipped: []string{}, all: all}
	for _, p := range all {
		plan := PortPlan{Name: p.name, HWAddr: p.hw, Asks: []Ask{}, port: p}
		for _, a := range p.addresses {
			if a.Addr().Is4() {
				plan.Asks = append(plan.Asks, Ask{a.Addr(), netip.IPv4Unspecified()})
			}
			if a.Addr() == cfg.From {
				return Schedule{}, fmt.Errorf("--from %s is this host's own address, on %s; give one that nobody uses", cfg.From, p.name)
			}
		}
		switch f := facts[p.name]; {
		case p.unusable != "", f.Master != "" && p.vrf == 0, len(cfg.Ports) > 0 && !slices.Contains(cfg.Ports, p.name):
		case len(plan.Asks) > 0 || f.Kind != "veth" || idle <= maxIdleVeths:
			s.Ports = append(s.Ports, plan)
		}
	}
	if !slices.ContainsFunc(s.Ports, func(p PortPlan) bool { return len(p.Asks) > 0 }) {
		return Schedule{}, errors.New("no port here is up and has an IPv4 address, so there is nothing to test; give a target to probe")
	}
	return s, s.addSpare(cfg.From)
}

func isIPv4(a evidence.Address) bool { return a.Prefix.Addr().Is4() }

// addSpare makes sure, before anything is sent from it, that nobody answers for the address.
func (s Schedule) addSpare(spare netip.Addr) error {
	if !spare.IsValid() {
		return nil
	}
	found := false
	for i, p := range s.Ports {
		if slices.ContainsFunc(p.port.addresses, func(a netip.Prefix) bool { return p.port.shares(a, spare) }) {
			s.Ports[i].Asks, found = append(s.Ports[i].Asks, Ask{spare, netip.IPv4Unspecified()}), true
		}
	}
	if !found {
		return fmt.Errorf("--from %s is not an IPv4 host address in a subnet of these ports; give an unused one from the subnet to test", spare)
	}
	return nil
}

// shares reports whether a peer at the spare address would ask for a. A /32 has its subnet from a route.
func (p *localPort) shares(a netip.Prefix, spare netip.Addr) bool {
	return isHostIn(a, spare) || a.IsSingleIP() && slices.ContainsFunc(p.direct, func(r directRoute) bool {
		return r.to.Bits() > 0 && r.to.Contains(a.Addr()) && isHostIn(r.to, spare)
	})
}

func isHostIn(subnet netip.Prefix, a netip.Addr) bool {
	last, broad := broadcastAddress(subnet)
	return a.Is4() && subnet.Contains(a) && (!broad || a != last && a != subnet.Masked().Addr())
}

// overhear notes which port sent a request that p has heard. Ports with one hardware address cannot
// test each other: a switch sends the reply back the way it came, or nowhere.
func (s *session) overhear(p *port, c observe.Claim) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, from := range s.ports {
		own := slices.ContainsFunc(from.addresses, func(a netip.Prefix) bool { return a.Addr() == c.Asking })
		if own && from.hw.Port() != p.hw.Port() && from.hw.Port() == c.HWAddr.Port() {
			s.wire(from.segment, p.segment)
		}
	}
}

func (s *session) wire(a, b int) {
	for _, p := range s.ports {
		if p.segment == max(a, b) {
			p.segment = min(a, b)
		}
	}
}

// segments groups the ports that heard each other.
func (s *session) segments() (groups [][]*port, names [][]string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, first := range s.ports {
		var members []*port
		var segment []string
		for _, p := range s.ports {
			if p.segment == first.number {
				members, segment = append(members, p), append(segment, p.name)
			}
		}
		if len(members) > 1 {
			groups, names = append(groups, members), append(names, segment)
		}
	}
	return groups, names
}

// testSelf learns the segments and asks for each address from a second port too, so that its
// own port gets a turn. With a spare address it then leaves the ports set up as for any probe.
func (s *session) testSelf(ctx context.Context) error {
	window := min(s.cfg.Window, replyWait) // no proxy answers such a request
	if s.cfg.From.IsValid() {
		window = s.cfg.Window
	}
	if !s.resolve(ctx, window) {
		return nil
	}
	test := &evidence.SelfTest{Host: s.cfg.Self.Name, Spare: s.cfg.From}
	var segments [][]*port
	segments, test.Segments = s.segments()
	for _, p := range s.ports {
		p.asks = nil
		if !s.stacked(p) {
			test.Ports = append(test.Ports, p.name)
		}
	}
	eachAddress(segments, func(owner *port, a netip.Prefix, askers []*port) {
		asker := askers[slices.IndexFunc(askers, func(p *port) bool { return p.hw.Port() != owner.hw.Port() })]
		asker.asks = append(asker.asks, Ask{a.Addr(), netip.IPv4Unspecified()})
	})
	if len(segments) > 0 && !s.resolve(ctx, min(s.cfg.Window, replyWait)) {
		return nil
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	for _, q := range s.collector.Evidence(observe.Journal{}).Queries {
		if q.Address != s.cfg.From {
			test.Requests = append(test.Requests, evidence.SelfRequest{Port: q.View.Port, Address: q.Address, Answered: q.Hidden})
		} else if len(q.Hidden) > 0 {
			return fmt.Errorf("--from %s is in use: %s answers for it on %s; give an address that nobody has", q.Address, q.Hidden[0], q.View.Port)
		}
	}
	s.journal.SelfTest = test
	for _, p := range s.ports {
		p.asks = nil
		clear(p.sources)
	}
	eachAddress(segments, func(owner *port, a netip.Prefix, askers []*port) {
		for _, p := range askers {
			if owner.shares(a, s.cfg.From) && !p.sources[a.Addr()].IsValid() {
				p.asks, p.sources[a.Addr()] = append(p.asks, Ask{a.Addr(), s.cfg.From}), s.cfg.From
			}
		}
	})
	return nil
}

// stacked reports whether p's silence toward the others says nothing of its segment: a macvlan
// and its parent never hear each other, though peers reach both.
func (s *session) stacked(p *port) bool {
	return slices.ContainsFunc(s.cfg.Self.Ports, func(f evidence.Port) bool {
		return f.Name == p.name && (f.Kind == "macvlan" || f.Kind == "ipvlan")
	})
}

// eachAddress visits the IPv4 addresses of the segments, with the two ports that ask there.
func eachAddress(segments [][]*port, visit func(owner *port, a netip.Prefix, askers []*port)) {
	for _, members := range segments {
		second := slices.IndexFunc(members, func(p *port) bool { return p.hw.Port() != members[0].hw.Port() })
		for _, owner := range members {
			for _, a := range owner.addresses {
				if a.Addr().Is4() {
					visit(owner, a, []*port{members[0], members[second]})
				}
			}
		}
	}
}

// forgetSpare removes the entries that this host's ports made for the spare address. Without
// CAP_NET_ADMIN they age out.
func (s *session) forgetSpare(table neighborTable) {
	for _, p := range s.ports {
		if key := (neighborKey{p.index, s.cfg.From}); s.guard.before[key].hw.IsZero() {
			_ = table.remove(key)
		}
	}
}
