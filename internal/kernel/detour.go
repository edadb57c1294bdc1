package kernel

import (
	"net/netip"
	"slices"

	"github.com/arpflux/arpflux/evidence"
)

// maxDestinations bounds those tried for a subnet or segment.
const maxDestinations = 64

// Detour is traffic from an address to a Peer outside its subnet, which leaves by another port of
// its segment. Only Egress, Via and Misannounced are predicted.
type Detour struct {
	Prediction
	Gateway netip.Addr // set if it is in the address's subnet and segment, so that its own port could be used
}

// Detours gives them by address. h must be m's host.
func (m *Model) Detours(h *evidence.Host, wiring Wiring) map[netip.Addr][]Detour {
	return newSurvey(m, h, wiring).detours(h)
}

func (s *survey) detours(h *evidence.Host) map[netip.Addr][]Detour {
	beyond := s.destinations(h)
	reached := map[*group][]netip.Addr{} // through each segment
	for _, h := range s.holdings {
		n := s.segmentOf(h.port)
		if n == nil {
			continue
		}
		for _, a := range append([]netip.Addr{s.peer(h.prefix.Masked())}, beyond[h.prefix.Masked()]...) {
			if a.IsValid() && len(reached[n]) < maxDestinations && !slices.Contains(reached[n], a) {
				reached[n] = append(reached[n], a)
			}
		}
	}
	out := map[netip.Addr][]Detour{}
	for _, own := range s.holdings {
		subnet := own.prefix.Masked()
		destinations := beyond[subnet]
		segment := s.segmentOf(own.port)
		if segment != nil {
			destinations = reached[segment]
		}
		for _, far := range destinations {
			p := Prediction{Port: own.port, Address: own.prefix.Addr(), Subnet: subnet, Peer: far}
			if s.egress(&p); p.Via == nil || p.Egress.Route == nil {
				continue
			}
			hops, together := p.Egress.Route.Hops, segment != nil && s.segmentOf(p.Via) == segment
			if i := slices.IndexFunc(hops, func(hop evidence.Hop) bool {
				return hop.Port == p.Via.Name && subnet.Contains(hop.Via) && (together || !s.elsewhere(p.Via, hop.Via, p.Address))
			}); i >= 0 {
				d := Detour{Prediction: p}
				if !s.apart(own.port, p.Via) { // or the gateway is out of its own port's reach
					d.Gateway = hops[i].Via
				}
				out[p.Address] = append(out[p.Address], d)
			} else if together && !subnet.Contains(far) {
				out[p.Address] = append(out[p.Address], Detour{Prediction: p})
			}
		}
	}
	return out
}

// elsewhere reports whether via has the gateway only in subnets that lack the address, as an uplink
// does whose subnet lies within a container bridge's.
func (s *survey) elsewhere(via *evidence.Port, gateway, address netip.Addr) (found bool) {
	for _, a := range via.Addresses {
		if reach := s.m.Reach(via, a); reach.Contains(gateway) {
			if found = true; reach.Contains(address) {
				return false
			}
		}
	}
	return found
}

// destinations gives for each subnet an address in each network that its gateways lead to.
func (s *survey) destinations(h *evidence.Host) map[netip.Prefix][]netip.Addr {
	anywhere := netip.MustParsePrefix("203.0.113.0/24") // the first addresses of 0/0 are special
	beyond := map[netip.Prefix][]netip.Addr{}
	for _, r := range h.Routes {
		to := r.To.Masked()
		if to.Addr().IsUnspecified() && to.Bits() < 8 {
			if to = netip.MustParsePrefix("1.0.0.0/8"); r.To.Bits() == 0 && s.subnets[anywhere] == nil {
				to = anywhere
			}
		}
		for _, hop := range r.Hops {
			for _, bits := range s.lengths {
				subnet := netip.PrefixFrom(hop.Via, bits).Masked()
				if !to.Addr().Is4() || s.subnets[subnet] == nil || len(beyond[subnet]) == maxDestinations {
					continue
				}
				if far := s.peer(to); far.IsValid() && !slices.Contains(beyond[subnet], far) {
					beyond[subnet] = append(beyond[subnet], far)
				}
			}
		}
	}
	return beyond
}
