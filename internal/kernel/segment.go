package kernel

import (
	"net/netip"
	"slices"

	"github.com/arpflux/arpflux/evidence"
)

// askers gives the peers that may ask for an address: an ordinary one, and one in each other subnet
// of its segment that has the address too, the wider ones last. The route back to those may be
// another port's.
func (s *survey) askers(own holding) []netip.Addr {
	var peers, wide []netip.Addr
	segment := s.segmentOf(own.port)
	for _, bits := range s.lengths {
		subnet := netip.PrefixFrom(own.prefix.Addr(), bits).Masked()
		g := s.subnets[subnet]
		wider := bits < own.prefix.Bits()
		if g == nil || wider && own.prefix.IsSingleIP() || !slices.ContainsFunc(g.all, func(h holding) bool {
			// A container bridge's subnet often lies within an uplink's, which is elsewhere.
			near := !wider || own.prefix.Contains(h.prefix.Addr()) || segment != nil && s.segmentOf(h.port) == segment
			return near && !s.apart(own.port, h.port) && s.m.VRF(h.port.Name) == s.m.VRF(own.port.Name)
		}) {
			continue
		}
		switch peer := s.peer(subnet); {
		case !peer.IsValid(), slices.Contains(peers, peer):
		case !wider:
			peers = append(peers, peer)
		case !own.prefix.Contains(peer):
			wide = append(wide, peer)
		}
	}
	return append(peers, wide...)
}

// segmentOf gives the segment of p where more is known of it than one subnet; otherwise nil.
func (s *survey) segmentOf(p *evidence.Port) *group {
	if n, wired := s.wiring[p.Name]; wired {
		return s.segments[n]
	}
	return s.joined[p]
}

// join follows "one subnet is one segment" through: a port in two subnets puts the other ports of
// both on one segment. Where the wiring of a port is given, nothing is inferred for it.
func (s *survey) join() {
	type place struct {
		subnet     netip.Prefix
		vrf        string
		infiniBand bool
	}
	placeOf := func(h holding, bits int) place {
		return place{netip.PrefixFrom(h.prefix.Addr(), bits).Masked(), s.m.VRF(h.port.Name), h.port.Link == evidence.LinkInfiniBand}
	}
	holdings := slices.DeleteFunc(slices.Clone(s.holdings), func(h holding) bool {
		_, wired := s.wiring[h.port.Name]
		return wired || h.prefix.IsSingleIP()
	})
	parent := map[place]place{}
	root := func(at place) place {
		for parent[at] != at {
			parent[at] = parent[parent[at]]
			at = parent[at]
		}
		return at
	}
	for _, h := range holdings {
		parent[placeOf(h, h.prefix.Bits())] = placeOf(h, h.prefix.Bits())
	}
	first, tied := map[*evidence.Port]place{}, []place(nil)
	tie := func(a, b place) {
		if a, b = root(a), root(b); a != b {
			parent[b], tied = a, append(tied, a)
		}
	}
	for _, h := range holdings {
		own := placeOf(h, h.prefix.Bits())
		if _, seen := first[h.port]; !seen {
			first[h.port] = own
		}
		tie(first[h.port], own)
		for _, bits := range s.lengths {
			if _, exists := parent[placeOf(h, bits)]; exists && bits > h.prefix.Bits() {
				tie(own, placeOf(h, bits))
			}
		}
	}
	groups := map[place]*group{}
	for _, at := range tied {
		groupAt(groups, root(at))
	}
	s.joined = map[*evidence.Port]*group{}
	for _, h := range holdings {
		if g := groups[root(first[h.port])]; g != nil && s.joined[h.port] == nil {
			g.add(holding{port: h.port}, s.open(h.port))
			s.joined[h.port] = g
		}
	}
}
