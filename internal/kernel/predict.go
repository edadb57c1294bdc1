package kernel

import (
	"maps"
	"net/netip"
	"slices"

	"github.com/arpflux/arpflux/evidence"
)

// maxOthers bounds each list of a Prediction. More ports that answer make it no more wrong.
const maxOthers = 16

// Wiring numbers the segment of each port for which it is known. Two ports of which it lacks
// either are taken to share a segment if they share a subnet.
type Wiring map[string]int

// Prediction is what a peer in its subnet would see of one IPv4 address.
type Prediction struct {
	Port    *evidence.Port
	Address netip.Addr
	Subnet  netip.Prefix
	Peer    netip.Addr // the one imagined

	Own Outcome // of the port that holds it
	// Sharer is another port on its segment or in its subnet, if there is one.
	Sharer *evidence.Port
	// Rivals answer on its segment, and Strays on another segment with the same subnet.
	Rivals, Strays []*evidence.Port
	// Twins are other ports on its segment that have the same address. They are among the Rivals.
	Twins  []*evidence.Port
	Unsure []*evidence.Port // other ports that may answer

	Egress Path
	// Via is the port that traffic from the address leaves by, if that is a wrong one.
	Via *evidence.Port
	// Tunnel is that port instead if it uses no ARP, as a VPN's: then the route may well be meant.
	Tunnel *evidence.Port
	// Misannounced means that Via's own requests carry the address.
	Misannounced bool
	// announcers are all the ports that would, where the kernel may choose among several.
	announcers []*evidence.Port
}

// wide reports whether the peer is outside the address's subnet, and asks because its own is wider.
func (p Prediction) wide() bool { return !p.Subnet.Contains(p.Peer) }

// Right reports whether the address is known to be answered by its own port alone.
func (p Prediction) Right() bool {
	return p.Own == Answers && len(p.Rivals)+len(p.Strays)+len(p.Unsure) == 0
}

// Shared words what the port has in common with its Sharer.
func (p Prediction) Shared() string {
	if slices.ContainsFunc(p.Sharer.Addresses, func(a evidence.Address) bool { return a.Prefix.Overlaps(p.Subnet) }) {
		return p.Subnet.String()
	}
	return "a segment"
}

// Live reports whether p can hear and answer ARP on its own behalf. The members of a bond or
// bridge leave that to their master.
func (m *Model) Live(p *evidence.Port) bool {
	return (p.State == evidence.StateUp || p.State == "") && !p.NoARP && p.Kind != "vrf" &&
		p.Link != evidence.LinkLoopback && p.Link != evidence.LinkOther && (p.Master == "" || m.VRF(p.Name) != "")
}

// Predict gives a Prediction for each address that peers can ask for. Where peers fare differently,
// it is that of the one that fares worst. h must be m's host.
func (m *Model) Predict(h *evidence.Host, wiring Wiring) []Prediction {
	s := newSurvey(m, h, wiring)
	out := make([]Prediction, 0, len(s.holdings))
	for _, own := range s.holdings {
		// Such a peer may not exist, so that it hears nothing is too little to call a fault.
		each := slices.DeleteFunc(s.predictEach(own), func(p Prediction) bool { return p.wide() && len(p.Rivals) == 0 })
		if len(each) > 0 {
			out = append(out, slices.MaxFunc(each, func(a, b Prediction) int { return a.harm() - b.harm() }))
		}
	}
	return out
}

// PredictEach is Predict with every kind of peer. Those of one address are adjacent.
func (m *Model) PredictEach(h *evidence.Host, wiring Wiring) []Prediction {
	s := newSurvey(m, h, wiring)
	out := make([]Prediction, 0, len(s.holdings))
	for _, own := range s.holdings {
		out = append(out, s.predictEach(own)...)
	}
	return out
}

func (s *survey) predictEach(own holding) []Prediction {
	var out []Prediction
	for _, peer := range s.askers(own) {
		p := s.predict(own, peer)
		s.twins(&p)
		out = append(out, p)
	}
	return out
}

func (p Prediction) harm() int {
	switch {
	case p.Own == Ignores || len(p.Rivals)+len(p.Strays) > 0:
		return 4
	case !p.Right():
		return 3
	case p.Misannounced:
		return 2
	case p.Via != nil:
		return 1
	default:
		return 0
	}
}

// Stranded gives the addresses on ports that pass no traffic, for which other ports answer.
func (m *Model) Stranded(h *evidence.Host, wiring Wiring) []Prediction {
	s := newSurvey(m, h, wiring)
	var out []Prediction
	for _, own := range s.dead {
		if peer := s.peer(own.prefix.Masked()); peer.IsValid() {
			if p := s.predict(own, peer); len(p.Rivals) > 0 {
				out = append(out, p)
			}
		}
	}
	return out
}

func (s *survey) twins(p *Prediction) {
	for _, other := range s.holders[p.Address] {
		if len(p.Twins) < maxOthers && other != p.Port && other.HWAddr != p.Port.HWAddr && !s.apart(p.Port, other) &&
			s.m.VRF(other.Name) == s.m.VRF(p.Port.Name) && s.m.Reply(other.Name, p.Peer, p.Address) == Answers {
			p.Twins, p.Rivals, p.Sharer = append(p.Twins, other), append(p.Rivals, other), other
		}
	}
	if len(p.Twins) > 0 && p.Own == Ignores { // another holder answers in its place
		p.Own, p.Rivals, p.Twins = Answers, p.Rivals[:len(p.Rivals)-1], p.Twins[:len(p.Twins)-1]
	}
}

func (s *survey) predict(own holding, peer netip.Addr) Prediction {
	p := Prediction{Port: own.port, Address: own.prefix.Addr(), Subnet: own.prefix.Masked(), Peer: peer}
	p.Own = s.m.Reply(p.Port.Name, p.Peer, p.Address)
	if s.others(&p); !p.wide() { // the way to a wide one is a Detour
		s.egress(&p)
	}
	return p
}

// holding is a port with one of its addresses.
type holding struct {
	port   *evidence.Port
	prefix netip.Prefix
}

// group is the holdings of one subnet or segment. Those that are open may answer for others.
type group struct{ all, open []holding }

func (g *group) add(h holding, open bool) {
	if g.all = append(g.all, h); open {
		g.open = append(g.open, h)
	}
}

type survey struct {
	m        *Model
	wiring   Wiring
	ports    map[string]*evidence.Port
	holdings []holding
	dead     []holding
	holders  map[netip.Addr][]*evidence.Port
	subnets  map[netip.Prefix]*group
	lengths  []int
	segments map[int]*group
	joined   map[*evidence.Port]*group // segments on which ports tie several subnets together
	special  map[netip.Prefix]bool     // local addresses, and the destinations of routes and rules
	narrow   []int                     // the lengths of those
	peers    map[netip.Prefix]netip.Addr
	settled  map[*evidence.Port]bool // not to be asked again
}

func newSurvey(m *Model, h *evidence.Host, wiring Wiring) *survey {
	s := &survey{
		m: m, wiring: wiring, ports: map[string]*evidence.Port{}, subnets: map[netip.Prefix]*group{},
		segments: map[int]*group{}, special: map[netip.Prefix]bool{}, peers: map[netip.Prefix]netip.Addr{},
		holders: map[netip.Addr][]*evidence.Port{}, settled: map[*evidence.Port]bool{},
	}
	for i := range h.Ports {
		s.addPort(&h.Ports[i])
	}
	for _, r := range h.Routes {
		s.special[r.To.Masked()] = true
	}
	for _, r := range h.Rules {
		s.special[r.To.Masked()], s.special[r.From.Masked()] = true, true
	}
	s.lengths, s.narrow = lengthsOf(s.subnets), lengthsOf(s.special)
	s.join()
	return s
}

func lengthsOf[V any](prefixes map[netip.Prefix]V) []int {
	lengths := map[int]bool{}
	for p := range prefixes {
		if p.Addr().Is4() {
			lengths[p.Bits()] = true
		}
	}
	return slices.Sorted(maps.Keys(lengths))
}

func groupAt[K comparable](groups map[K]*group, key K) *group {
	if groups[key] == nil {
		groups[key] = &group{}
	}
	return groups[key]
}

func (s *survey) addPort(p *evidence.Port) {
	s.ports[p.Name] = p
	live := s.m.Live(p)
	open := s.open(p)
	if n, wired := s.wiring[p.Name]; wired && live {
		groupAt(s.segments, n).add(holding{port: p}, open)
	}
	for _, a := range p.Addresses {
		address := a.Prefix.Addr()
		s.special[netip.PrefixFrom(address, address.BitLen())] = true
		// Link-local subnets repeat on unrelated ports, such as that of a management controller.
		if live && address.Is4() && a.Scope != evidence.ScopeHost && (!address.IsLinkLocalUnicast() || p.RDMA != "") {
			own := holding{p, s.m.Reach(p, a)}
			s.holdings = append(s.holdings, own)
			groupAt(s.subnets, own.prefix.Masked()).add(own, open)
			// A routed guest's link often borrows the uplink's address as a /32, and is a segment of its own.
			if _, wired := s.wiring[p.Name]; (wired || !own.prefix.IsSingleIP()) && len(s.holders[address]) <= maxOthers {
				s.holders[address] = append(s.holders[address], p)
			}
		} else if address.Is4() && (p.State == evidence.StateDown || p.State == evidence.StateNoCarrier) && !p.NoARP && p.Link != evidence.LinkLoopback {
			s.dead = append(s.dead, holding{p, s.m.Reach(p, a)})
		}
	}
}

// open reports whether p may answer for other ports' addresses.
func (s *survey) open(p *evidence.Port) bool {
	ignore, known := s.m.Effective(p.Name, evidence.ARPIgnore)
	return !known || (ignore != 1 && ignore != 2 && ignore != 8)
}

// peer picks an ordinary address of the subnet: not a local one, and if it can, none that a
// route or rule singles out.
func (s *survey) peer(subnet netip.Prefix) netip.Addr {
	if peer, ok := s.peers[subnet]; ok {
		return peer
	}
	const maxTries = 4096
	var peer netip.Addr
	a := subnet.Addr()
	if subnet.Bits() < 31 {
		a = a.Next()
	}
	for try := 0; try < maxTries && subnet.Contains(a) && (subnet.Bits() >= 31 || subnet.Contains(a.Next())); a, try = a.Next(), try+1 {
		if s.special[netip.PrefixFrom(a, 32)] {
			continue
		}
		ordinary := !slices.ContainsFunc(s.narrow, func(bits int) bool {
			return bits > subnet.Bits() && s.special[netip.PrefixFrom(a, bits).Masked()]
		})
		if ordinary || !peer.IsValid() {
			peer = a
		}
		if ordinary {
			break
		}
	}
	s.peers[subnet] = peer
	return peer
}

// others finds the other ports that would answer.
func (s *survey) others(p *Prediction) {
	var groups []*group
	if n, wired := s.wiring[p.Port.Name]; wired {
		groups = append(groups, s.segments[n])
	}
	for _, bits := range s.lengths {
		if g := s.subnets[netip.PrefixFrom(p.Address, bits).Masked()]; g != nil {
			groups = append(groups, g)
		}
	}
	if g := s.joined[p.Port]; g != nil {
		groups = append(groups, g)
	}
	// Each must lie in the other's subnet: a container bridge's often lies within an uplink's.
	counts := func(h holding) bool {
		return (!h.prefix.IsValid() || p.Subnet.Contains(h.prefix.Addr())) && !p.standsFor(h.port) && s.m.VRF(h.port.Name) == s.m.VRF(p.Port.Name)
	}
	for _, g := range groups {
		if i := slices.IndexFunc(g.all, counts); i >= 0 && p.Sharer == nil {
			p.Sharer = g.all[i].port
		}
		for len(g.open) > 0 && s.settled[g.open[0].port] {
			g.open = g.open[1:]
		}
		for _, h := range g.open {
			if max(len(p.Rivals), len(p.Strays), len(p.Unsure)) == maxOthers {
				break
			}
			if s.settled[h.port] || !counts(h) {
				continue
			}
			list := &p.Rivals
			switch outcome := s.m.Reply(h.port.Name, p.Peer, p.Address); {
			case outcome == Ignores:
				continue
			case outcome == Unknown:
				list = &p.Unsure
			case s.apart(p.Port, h.port):
				list = &p.Strays
			}
			if !slices.Contains(*list, h.port) {
				*list = append(*list, h.port)
			}
		}
	}
}

// standsFor reports whether a peer cannot tell other from the address's port, or need not.
func (p *Prediction) standsFor(other *evidence.Port) bool {
	return other == p.Port || (!other.HWAddr.IsZero() && other.HWAddr == p.Port.HWAddr) ||
		slices.ContainsFunc(other.Addresses, func(a evidence.Address) bool { return a.Prefix.Addr() == p.Address })
}

func (s *survey) apart(a, b *evidence.Port) bool {
	x, knownX := s.wiring[a.Name]
	y, knownY := s.wiring[b.Name]
	return knownX && knownY && x != y || a.Link != "" && b.Link != "" && a.Link != b.Link
}

func (s *survey) egress(p *Prediction) {
	p.Egress = s.m.Egress(p.Address, p.Peer)
	if !p.Egress.Known {
		return
	}
	for _, way := range p.Egress.hops {
		via := s.ports[way.Port]
		if via == nil || via == p.Port || p.standsFor(via) && via.State != evidence.StateNoCarrier {
			continue
		} else if via.NoARP {
			p.Tunnel = via
			continue
		}
		hop := way.Via
		if !hop.IsValid() {
			hop = p.Peer
		}
		sender, known := s.m.Announce(way.Port, p.Address, hop)
		wrong := known && sender == p.Address && s.m.Live(via)
		if p.Via == nil || wrong && !p.Misannounced {
			p.Via, p.Misannounced = via, wrong
		}
		if wrong {
			p.announcers = append(p.announcers, via)
		}
	}
}
