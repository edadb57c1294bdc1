package twin

import (
	"fmt"
	"net/netip"
	"slices"

	"github.com/arpflux/arpflux/diagnose"
	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/kernel"
	"github.com/arpflux/arpflux/internal/list"
)

// placeProber gives the prober an address in each subnet, and lists the targets.
func (t *Twin) placeProber() {
	free := newAllocator(t.hosts)
	listed := map[netip.Addr]bool{}
	for _, s := range t.segments {
		for _, plug := range s.plugs {
			for _, a := range plug.host.subnets(plug.port) {
				if plug.port.State != evidence.StateUp {
					plug.host.notes.add("not probed, as their ports pass no traffic", a.Addr().String())
					continue
				}
				peer := free.in(a.Masked())
				if !peer.IsValid() {
					plug.host.notes.add("not probed, as their subnet has no free address", a.String())
					continue
				}
				if !slices.Contains(s.peers, peer) {
					s.peers = append(s.peers, peer)
				}
				if !listed[a.Addr()] {
					listed[a.Addr()], t.targets = true, append(t.targets, a.Addr())
				}
			}
		}
	}
	for _, s := range t.probed() {
		if s.addGateways(free.held); len(s.gateways) > 0 {
			t.Notes = append(t.Notes, "the prober stands in for the gateways by which hosts reply to it: "+
				few(list.Map(s.gateways, func(p netip.Prefix) string { return p.Addr().String() })))
		}
		subnets := slices.DeleteFunc(list.Map(s.peers, netip.Prefix.Masked), func(p netip.Prefix) bool { return p.Addr().Is6() })
		if len(subnets) > 1 {
			t.Notes = append(t.Notes, "one segment, "+s.name+", carries "+few(list.Map(subnets, netip.Prefix.String))+", so ports in any of them may answer for the others")
		}
	}
}

// addGateways finds the gateways that a reply to the prober may go through, as when a port's own table
// has only a default route. With nobody at that address, the twin would lose a reply that the host would not.
func (s *segment) addGateways(held map[netip.Addr]bool) {
	for _, p := range s.plugs {
		for _, peer := range s.peers {
			for _, via := range p.host.gatewaysTo(peer.Addr(), p.port.Name) {
				if gateway := netip.PrefixFrom(via, 32); via.Is4() && !held[via] && !slices.Contains(s.gateways, gateway) {
					s.gateways = append(s.gateways, gateway)
				}
			}
		}
	}
}

// gatewaysTo gives the gateways of each table's narrowest routes to peer out of port.
func (r *replica) gatewaysTo(peer netip.Addr, port string) (gateways []netip.Addr) {
	out := func(hop evidence.Hop) bool { return hop.Port == port }
	leading := slices.DeleteFunc(slices.Clone(r.filled.Routes), func(route evidence.Route) bool {
		return !route.To.Contains(peer) || !slices.ContainsFunc(route.Hops, out)
	})
	for _, route := range leading {
		hidden := slices.ContainsFunc(leading, func(o evidence.Route) bool { return o.Table == route.Table && o.To.Bits() > route.To.Bits() })
		for _, hop := range route.Hops {
			if !hidden && out(hop) && unicast(hop.Via) {
				gateways = append(gateways, hop.Via)
			}
		}
	}
	return gateways
}

// probed gives the segments that the prober is on, in the order of its ports.
func (t *Twin) probed() []*segment {
	return slices.DeleteFunc(slices.Clone(t.segments), func(s *segment) bool { return len(s.peers) == 0 })
}

func proberPort(i int) string { return fmt.Sprint("eth", i) }

// allocator finds addresses that nothing is known to use, and that no route or rule singles out.
type allocator struct {
	held, used map[netip.Addr]bool // by the hosts and the prober; by gateways and neighbours
	special    map[netip.Prefix]bool
	chosen     map[netip.Prefix]netip.Prefix
}

func newAllocator(hosts []*replica) *allocator {
	f := &allocator{held: map[netip.Addr]bool{}, used: map[netip.Addr]bool{}, special: map[netip.Prefix]bool{}, chosen: map[netip.Prefix]netip.Prefix{}}
	for _, r := range hosts {
		for _, p := range r.filled.Ports {
			for _, a := range p.Addresses {
				f.held[a.Prefix.Addr()], f.special[a.Prefix.Masked()] = true, true
			}
		}
		for _, route := range r.filled.Routes {
			f.special[route.To.Masked()] = true
			for _, hop := range route.Hops {
				f.used[hop.Via] = true
			}
		}
		for _, rule := range r.filled.Rules {
			f.special[rule.From.Masked()], f.special[rule.To.Masked()] = true, true
		}
		for _, n := range r.filled.Neighbors {
			f.used[n.Address] = true
		}
	}
	return f
}

func (f *allocator) in(subnet netip.Prefix) netip.Prefix {
	if peer, ok := f.chosen[subnet]; ok {
		return peer
	}
	const maxTries = 1 << 16
	a, ends := subnet.Addr(), subnet.Addr().BitLen()-subnet.Bits() > 1 // a /31 has no reserved ends
	if ends {
		a = a.Next()
	}
	var best netip.Addr
	for try, least := 0, 4; try < maxTries && least > 0 && subnet.Contains(a) && (!ends || subnet.Contains(a.Next())); a, try = a.Next(), try+1 {
		cost := 0
		if f.used[a] {
			cost = 1
		}
		for bits := subnet.Bits() + 1; bits <= a.BitLen() && cost < 2; bits++ {
			if f.special[netip.PrefixFrom(a, bits).Masked()] {
				cost += 2
			}
		}
		if !f.held[a] && unicast(a) && cost < least {
			best, least = a, cost
		}
	}
	f.held[best], f.chosen[subnet] = true, netip.PrefixFrom(best, subnet.Bits())
	return f.chosen[subnet]
}

// source is the address from which the prober asks for target there; zero if it does not ask.
func (s *segment) source(target netip.Addr) netip.Addr {
	var best netip.Prefix
	for _, p := range s.peers {
		if p.Contains(target) && p.Bits() > best.Bits() {
			best = p
		}
	}
	return best.Addr()
}

// predict gives the verdict of a probe from the prober, by the model of the kernel. It is not the
// hosts' own verdict, which also rests on things that no such probe sees.
func (t *Twin) predict() diagnose.Verdict {
	for _, target := range t.targets {
		heard := false
		for _, s := range t.segments {
			answering := s.answering(target)
			if len(answering) > 1 || len(answering) == 1 && !answering[0].port.holds(target) {
				return diagnose.VerdictFault
			}
			heard = heard || len(answering) == 1
		}
		if !heard {
			return diagnose.VerdictFault
		}
	}
	return diagnose.VerdictOK
}

// answering leaves out a proxy that has no rival, which is no fault.
func (s *segment) answering(target netip.Addr) []plug {
	source := s.source(target)
	if !source.IsValid() {
		return nil
	}
	var answering, proxies []plug
	for _, p := range s.plugs {
		if target.Is6() {
			if p.port.State == evidence.StateUp && p.port.holds(target) {
				answering = append(answering, p)
			}
			continue
		}
		switch p.host.model.Reply(p.port.Name, source, target) {
		case kernel.Answers:
			answering = append(answering, p)
		case kernel.Proxies:
			proxies = append(proxies, p)
		default:
		}
	}
	if len(answering) == 0 {
		return nil
	}
	return append(answering, proxies...)
}
