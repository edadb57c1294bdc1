package kernel

import (
	"net/netip"
	"slices"

	"github.com/arpflux/arpflux/evidence"
)

// Predict gives a Prediction for each address that peers can ask for. Where peers fare differently,
// it is that of the one that fares worst.
func (s *Survey) Predict() []Prediction {
	r := s.newPredictor()
	all := make([]Prediction, 0, len(s.live))
	for _, own := range s.live {
		var worst Prediction
		for _, peer := range own.askers {
			p := r.predict(own, peer)
			r.addTwins(&p, own.port)
			// A peer outside the subnet may not exist, so that it hears nothing is too little to call a fault.
			if p.peerIsOutside() && len(p.Rivals) == 0 {
				continue
			}
			if worst.Port == nil || p.harm() > worst.harm() {
				worst = p
			}
		}
		if worst.Port != nil {
			all = append(all, worst)
		}
	}
	return all
}

// PredictEach gives a Prediction for each address and each kind of peer. Those of one address are adjacent.
func (s *Survey) PredictEach() []Prediction {
	r := s.newPredictor()
	all := make([]Prediction, 0, len(s.live))
	for _, own := range s.live {
		for _, peer := range own.askers {
			p := r.predict(own, peer)
			r.addTwins(&p, own.port)
			all = append(all, p)
		}
	}
	return all
}

// Stranded gives the addresses on ports that pass no traffic, for which other ports answer.
func (s *Survey) Stranded() []Prediction {
	r := s.newPredictor()
	var all []Prediction
	for _, own := range s.stranded {
		peer := s.peers.in(own.prefix.Masked())
		if !peer.IsValid() {
			continue
		}
		if p := r.predict(own, peer); len(p.Rivals) > 0 {
			all = append(all, p)
		}
	}
	return all
}

// predictor makes the predictions of one pass over the addresses, during which the sysctls stay as they are.
type predictor struct {
	*Survey
	// candidates has, for each group that was looked at, the members that may answer for other
	// ports' addresses. On a host that has the fix there are none, however many ports it has.
	candidates map[*group][]member
	// skipped has the ports that are not to be asked about other ports' addresses again.
	skipped map[*evidence.Port]bool
}

func (s *Survey) newPredictor() *predictor {
	return &predictor{Survey: s, candidates: map[*group][]member{}, skipped: map[*evidence.Port]bool{}}
}

// newPrediction starts a prediction, in which nothing is known yet.
func newPrediction(own portAddress, peer netip.Addr) Prediction {
	return Prediction{Port: own.port.Port, Address: own.prefix.Addr(), Subnet: own.prefix.Masked(), Peer: peer}
}

// predict says what one peer would see of one address.
func (r *predictor) predict(own portAddress, peer netip.Addr) Prediction {
	p := newPrediction(own, peer)
	p.Own = r.Model.process(request{own.port, peer, p.Address}).outcome

	// The order decides which port is named as the Sharer: what is known goes before what is inferred.
	place := r.placements[own.port.index]
	if place.wired {
		r.askGroup(&p, own.port, place.segment)
	}
	for _, length := range r.subnetLengths {
		r.askGroup(&p, own.port, r.subnets[subnetAround(p.Address, length)])
	}
	if !place.wired {
		r.askGroup(&p, own.port, place.segment)
	}

	if !p.peerIsOutside() { // the way to a peer outside is a Detour
		r.addEgress(&p, own.port)
	}
	return p
}

// askGroup puts the peer's request to the other ports of a group, which may be nil.
func (r *predictor) askGroup(p *Prediction, owner *port, g *group) {
	if g == nil {
		return
	}
	competes := func(other member) bool {
		// Each must lie in the other's subnet: a container bridge's often lies within an uplink's.
		return other.port.vrf == owner.vrf && other.hasAddressIn(p.Subnet) && !r.standsIn(other.port, p)
	}
	if p.Sharer == nil {
		if i := slices.IndexFunc(g.members, competes); i >= 0 {
			p.Sharer = g.members[i].port.Port
		}
	}

	for _, other := range r.candidatesIn(g) {
		if max(len(p.Rivals), len(p.Strays), len(p.Unsure)) == maxListed {
			return
		}
		if r.skipped[other.port.Port] || !competes(other) {
			continue
		}
		outcome := r.Model.process(request{other.port, p.Peer, p.Address}).outcome
		switch {
		case outcome == Ignores:
		case outcome == Unknown:
			p.Unsure = appendNew(p.Unsure, other.port.Port)
		case r.areApart(owner, other.port):
			p.Strays = appendNew(p.Strays, other.port.Port)
		default:
			p.Rivals = appendNew(p.Rivals, other.port.Port)
		}
	}
}

// appendNew appends an item to a short list that does not have it yet.
func appendNew[T comparable](list []T, item T) []T {
	if slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}

// candidatesIn gives the members of a group that may answer for other ports' addresses.
func (r *predictor) candidatesIn(g *group) []member {
	candidates, done := r.candidates[g]
	if !done {
		candidates = slices.DeleteFunc(slices.Clone(g.members), func(m member) bool {
			return r.Model.answersOnlyForItself(m.port)
		})
	}
	// Ports are skipped in order, so dropping them from the front keeps a pass linear.
	for len(candidates) > 0 && r.skipped[candidates[0].port.Port] {
		candidates = candidates[1:]
	}
	r.candidates[g] = candidates
	return candidates
}

// answersOnlyForItself reports whether arp_ignore is known to keep p from answering for other ports.
func (m *Model) answersOnlyForItself(p *port) bool {
	mode, known := m.effective(p, evidence.ARPIgnore)
	return known && (mode == IgnoreUnlessOnPort || mode == IgnoreUnlessInSubnet || mode == IgnoreAll)
}

// KeepsToItself reports whether a port is known not to answer for other ports' addresses, whatever they are.
func (m *Model) KeepsToItself(port string) bool { return m.answersOnlyForItself(m.byName[port]) }

// AnswersRightlyAnywhere reports whether a port is known to answer for its own addresses and no others,
// whatever its addresses and routes are.
func (m *Model) AnswersRightlyAnywhere(port string) bool {
	return needsNoRouting(func(name evidence.Sysctl) (int, bool) { return m.Effective(port, name) })
}

// AllAnswersRightlyAnywhere is AnswersRightlyAnywhere for a port that has only the values of conf/all.
func (m *Model) AllAnswersRightlyAnywhere() bool {
	return needsNoRouting(func(name evidence.Sysctl) (int, bool) { return m.confAll.get(ruleFor(name).slot) })
}

// needsNoRouting reports whether arp_ignore keeps a port to its own addresses, and no filter can mute it.
func needsNoRouting(valueOf func(evidence.Sysctl) (value int, known bool)) bool {
	ignore, ignoreKnown := valueOf(evidence.ARPIgnore)
	arpFilter, arpFilterKnown := valueOf(evidence.ARPFilter)
	rpFilter, rpFilterKnown := valueOf(evidence.RPFilter)
	keepsToItself := ignore == IgnoreUnlessOnPort || ignore == IgnoreUnlessInSubnet
	return ignoreKnown && arpFilterKnown && rpFilterKnown && keepsToItself && arpFilter == 0 && rpFilter != RPFilterStrict
}

// standsIn reports whether a peer cannot tell other from the port of the address, or need not.
func (s *Survey) standsIn(other *port, p *Prediction) bool {
	sameHWAddr := !other.HWAddr.IsZero() && other.HWAddr == p.Port.HWAddr
	return other.Port == p.Port || sameHWAddr || s.Model.holds(other, p.Address, anyScope)
}

// addTwins adds the other ports of the segment that hold the same address, and answer for it.
func (s *Survey) addTwins(p *Prediction, owner *port) {
	for _, other := range s.duplicates[p.Address] {
		distinct := other != owner && other.HWAddr != owner.HWAddr
		near := other.vrf == owner.vrf && !s.areApart(owner, other)
		if len(p.Twins) == maxListed || !distinct || !near {
			continue
		}
		if s.Model.process(request{other, p.Peer, p.Address}).outcome == Answers {
			p.Twins = append(p.Twins, other.Port)
			p.Rivals = append(p.Rivals, other.Port)
			p.Sharer = other.Port
		}
	}
	if len(p.Twins) > 0 && p.Own == Ignores { // another holder answers in its place
		p.Own = Answers
		p.Rivals = p.Rivals[:len(p.Rivals)-1]
		p.Twins = p.Twins[:len(p.Twins)-1]
	}
}

// addEgress adds the way from the address to the peer, and what a wrong port on it would announce.
func (s *Survey) addEgress(p *Prediction, owner *port) {
	p.Egress = s.Model.Egress(p.Address, p.Peer)
	if p.Egress.Port == "" {
		return
	}
	for hop := range s.Model.outputHops(p.Egress.Route) {
		via := s.Model.byName[hop.Port]
		switch {
		case via == nil, via == owner:
			continue
		case s.standsIn(via, p) && via.State != evidence.StateNoCarrier:
			continue
		case via.NoARP:
			p.Tunnel = via.Port
			continue
		}

		nextHop := hop.Via
		if !nextHop.IsValid() {
			nextHop = p.Peer
		}
		sender, known := s.Model.Announce(hop.Port, p.Address, nextHop)
		announces := known && sender == p.Address && s.Model.Live(via.Port)
		if announces {
			p.announcers = append(p.announcers, via.Port)
		}
		// Of several wrong ports, Via is the first that announces, or else the first.
		if p.Via == nil || (announces && !p.Misannounced) {
			p.Via = via.Port
			p.Misannounced = announces
		}
	}
}
