package kernel

import (
	"math/bits"
	"net/netip"

	"github.com/arpflux/arpflux/evidence"
)

// Faults is a set of the things that a port's own sysctls can make it do wrong. Zero is the empty set.
type Faults uint8

const (
	ignoresOwn Faults = 1 << iota
	answersOthers
	announcesOthers
)

// Count gives the size of the set.
func (f Faults) Count() int { return bits.OnesCount8(uint8(f)) }

// IgnoresOwn reports whether the port ignores requests for one of its own addresses.
func (f Faults) IgnoresOwn() bool { return f&ignoresOwn != 0 }

// Within reports whether every fault of f is also one of other.
func (f Faults) Within(other Faults) bool { return f&^other == 0 }

// Blame names the ports that ignore their own addresses, or answer for or announce those of others.
type Blame struct {
	// Ports has the faults of each port that has any, by its name.
	Ports map[string]Faults
	// Unsure means that something that was not read could add to them.
	Unsure bool
}

// Count gives the number of faults of all the ports together.
func (b Blame) Count() int {
	count := 0
	for _, faults := range b.Ports {
		count += faults.Count()
	}
	return count
}

func (b Blame) add(fault Faults, ports ...*evidence.Port) {
	for _, p := range ports {
		b.Ports[p.Name] |= fault
	}
}

// Blame finds every port that is at fault. Unlike a Prediction, it lists any number of them.
func (s *Survey) Blame() Blame {
	b := Blame{Ports: map[string]Faults{}}
	r := s.newPredictor()
	for _, own := range s.live {
		for _, peer := range own.askers {
			r.blameAllWhoAnswer(&b, own, peer)
		}
	}
	for _, detours := range s.Detours() {
		for _, d := range detours {
			b.add(announcesOthers, d.announcers...)
		}
	}
	return b
}

// blameAllWhoAnswer adds the faults that one peer would see of one address.
func (r *predictor) blameAllWhoAnswer(b *Blame, own portAddress, peer netip.Addr) {
	for {
		p := r.predict(own, peer)
		r.Model.blame(b, &p)
		// A port that is blamed for answering need not be asked again, which keeps this linear.
		for _, port := range p.Rivals {
			r.skipped[port] = true
		}
		for _, port := range p.Strays {
			r.skipped[port] = true
		}
		if max(len(p.Rivals), len(p.Strays)) < maxListed { // a full list may hide more
			return
		}
	}
}

// blame adds the faults that one prediction shows.
func (m *Model) blame(b *Blame, p *Prediction) {
	b.add(answersOthers, p.Rivals...)
	b.add(answersOthers, p.Strays...)
	b.add(announcesOthers, p.announcers...)

	for _, port := range p.Unsure {
		if m.answersByChance(port, p) {
			b.add(answersOthers, port)
		} else {
			b.Unsure = true
		}
	}

	switch {
	case p.Own == Ignores, p.Own == Unknown && m.answersByChance(p.Port, p):
		b.add(ignoresOwn, p.Port)
	case p.Own == Unknown && p.Sharer != nil:
		b.Unsure = true
	}

	// With the routes unread, any port of the subnet may be the one that they choose.
	if !p.Egress.Known && !p.peerIsOutside() && p.Sharer != nil {
		if mode, _ := m.Effective(p.Port.Name, evidence.ARPAnnounce); mode < AnnouncePrimary {
			b.add(announcesOthers, p.Port)
		}
	}
}

// answersByChance reports whether an unknown answer is left to arp_filter over a route with several
// hops. No further reading would settle that.
func (m *Model) answersByChance(port *evidence.Port, p *Prediction) bool {
	d := m.process(request{m.byName[port.Name], p.Peer, p.Address})
	_, filterKnown := m.Effective(port.Name, evidence.ARPFilter)
	return filterKnown && d.check == checkARPFilter && d.lookup.known() && len(m.Egress(p.Address, p.Peer).Others) > 0
}
