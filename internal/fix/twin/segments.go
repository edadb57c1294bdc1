package twin

import (
	"fmt"
	"net/netip"
	"slices"

	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/kernel"
	"github.com/arpflux/arpflux/internal/list"
)

// segment is a broadcast domain, or one that has been found to be part of another.
type segment struct {
	name   string
	joined *segment
	plugs  []plug
	peers  []netip.Prefix // the prober's addresses there
	// gateways are those for which the prober stands in.
	gateways []netip.Prefix
}

type plug struct {
	host *replica
	port *port
}

func (s *segment) root() *segment {
	for s.joined != nil {
		s = s.joined
	}
	return s
}

func join(a, b *segment) {
	if a, b = a.root(), b.root(); a != b {
		b.joined = a
	}
}

// place is where ports meet, by the assumption that one subnet is one segment.
type place struct {
	subnet     netip.Prefix
	infiniBand bool
	vrf        string // only where a host has the subnet in several
}

// subnets gives the addresses by which a port has peers.
func (r *replica) subnets(p *port) []netip.Prefix {
	var all []netip.Prefix
	for _, a := range p.Addresses {
		// As in the model: link-local subnets repeat on unrelated ports.
		if reach := r.model.Reach(&p.Port, a); !p.NoARP && !reach.IsSingleIP() && a.Scope != evidence.ScopeHost && (!a.Prefix.Addr().IsLinkLocalUnicast() || p.RDMA != "") {
			all = append(all, reach)
		}
	}
	return all
}

func (r *replica) placeOf(p *port, a netip.Prefix) place {
	at := place{subnet: a.Masked(), infiniBand: p.Link == evidence.LinkInfiniBand}
	if p.vrf != "" && slices.ContainsFunc(r.ports, func(o *port) bool { return o.vrf != p.vrf && slices.ContainsFunc(r.subnets(o), a.Overlaps) }) {
		at.vrf = p.vrf
	}
	return at
}

// private reports whether p is a bridge, such as docker0, that leads only to the host's own guests.
func (r *replica) private(p *port) bool {
	return p.Kind == "bridge" && !slices.ContainsFunc(r.source.Ports, func(m evidence.Port) bool {
		return m.Master == p.Name && m.Kind != "veth" && m.Kind != "tun"
	})
}

func (t *Twin) wire(wiring kernel.Wiring) {
	type holding struct {
		port    *port
		address netip.Addr
	}
	at, cabled := map[place][]holding{}, map[int]*segment{}
	var dead []plug
	for _, r := range t.hosts {
		for _, p := range r.ports {
			n, wired := wiring[p.Name]
			subnets := r.subnets(p)
			if len(t.hosts) > 1 && r.private(p) {
				r.notes.add("not probed, as bridges that lead to no other host", p.Name)
				continue
			}
			if wired || len(subnets) > 0 {
				p.segment = &segment{}
			}
			if wired && cabled[n] == nil {
				cabled[n] = p.segment
			} else if wired {
				join(cabled[n], p.segment)
			}
			if p.State != evidence.StateUp && len(subnets) > 0 {
				if !wired {
					dead = append(dead, plug{r, p})
				}
				continue
			}
			for _, a := range subnets {
				at[r.placeOf(p, a)] = append(at[r.placeOf(p, a)], holding{p, a.Addr()})
			}
		}
	}
	// Each must lie in the other's subnet: a container bridge's often lies within an uplink's.
	for a, these := range at {
		for b, those := range at {
			if !a.subnet.Overlaps(b.subnet) || a.infiniBand != b.infiniBand || a.vrf != b.vrf {
				continue
			}
			for _, x := range these {
				for _, y := range those {
					_, xWired := wiring[x.port.Name]
					_, yWired := wiring[y.port.Name]
					if (!xWired || !yWired) && a.subnet.Contains(y.address) && b.subnet.Contains(x.address) {
						join(x.port.segment, y.port.segment)
					}
				}
			}
		}
	}
	// As in the model, a port that passes no traffic joins no subnets: it goes where the first of its own is.
	for _, d := range dead {
		places := list.Map(d.host.subnets(d.port), func(a netip.Prefix) place { return d.host.placeOf(d.port, a) })
		if i := slices.IndexFunc(places, func(p place) bool { return len(at[p]) > 0 }); i >= 0 {
			join(at[places[i]][0].port.segment, d.port.segment)
		} else {
			at[places[0]] = []holding{{port: d.port}}
		}
	}
	t.nameSegments()
}

func (t *Twin) nameSegments() {
	taken := map[string]bool{}
	for _, r := range t.hosts {
		var unknown *segment
		for _, p := range r.ports {
			if p.segment == nil {
				if unknown == nil {
					unknown = &segment{name: unique(taken, plainName("spare-"+r.name))}
					t.segments = append(t.segments, unknown)
				}
				if p.segment = unknown; !p.NoARP && !r.private(p) {
					r.notes.add("on "+unknown.name+", as no subnet tells where they are plugged in", p.Name)
				}
				continue
			}
			s := p.segment.root()
			if s.name == "" {
				kind := "lan"
				if p.Link == evidence.LinkInfiniBand {
					kind = "ib"
				}
				s.name = unique(taken, fmt.Sprint(kind, len(t.segments)))
				t.segments = append(t.segments, s)
			}
			if !p.HWAddr.IsZero() && slices.ContainsFunc(s.plugs, func(o plug) bool { return o.host == r && o.port.HWAddr == p.HWAddr }) {
				r.notes.add("share a hardware address with another port in their subnet, and have their own in the twin", p.Name)
			}
			p.segment, s.plugs = s, append(s.plugs, plug{r, p})
		}
	}
}
