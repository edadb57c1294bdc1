package kernel

import (
	"math/bits"
	"slices"

	"github.com/arpflux/arpflux/evidence"
)

// Faults is a set of the things that a port's own settings can make it do wrong.
type Faults uint8

const (
	ignoresOwn Faults = 1 << iota
	answersOthers
	announcesOthers
)

// Count gives the size of the set.
func (f Faults) Count() int { return bits.OnesCount8(uint8(f)) }

// Mute reports whether the port ignores one of its own addresses.
func (f Faults) Mute() bool { return f&ignoresOwn != 0 }

// Blame gives the ports that ignore their addresses, or answer for or announce others'. It is not
// sure if something unread could add to them.
func (m *Model) Blame(h *evidence.Host, wiring Wiring) (ports map[string]Faults, sure bool) {
	s := newSurvey(m, h, wiring)
	ports, sure = map[string]Faults{}, true
	blame := func(fault Faults, all ...*evidence.Port) {
		for _, port := range all {
			ports[port.Name] |= fault
		}
	}
	for _, own := range s.holdings {
		for peers := s.askers(own); len(peers) > 0; {
			p := s.predict(own, peers[0])
			for _, port := range p.Unsure {
				if m.byChance(port, p) {
					blame(answersOthers, port)
				} else {
					sure = false
				}
			}
			mute := p.Own == Ignores || p.Own == Unknown && m.byChance(p.Port, p)
			sure = sure && (p.Own != Unknown || mute || p.Sharer == nil)
			wrong := slices.Concat(p.Rivals, p.Strays)
			// A full list may hide more. Blamed ports need not be asked again, which keeps this linear.
			if max(len(p.Rivals), len(p.Strays)) == maxOthers {
				for _, port := range wrong {
					s.settled[port] = true
				}
			} else {
				peers = peers[1:]
			}
			blame(answersOthers, wrong...)
			blame(announcesOthers, p.announcers...)
			if mute {
				blame(ignoresOwn, p.Port)
			}
			// With the routes unread, any port of the subnet may be the one that they choose.
			if announce, _ := m.Effective(p.Port.Name, evidence.ARPAnnounce); !p.Egress.Known && !p.wide() && p.Sharer != nil && announce < 2 {
				blame(announcesOthers, p.Port)
			}
		}
	}
	for _, detours := range s.detours(h) {
		for _, d := range detours {
			blame(announcesOthers, d.announcers...)
		}
	}
	return ports, sure
}

// byChance reports whether an unknown answer is left to arp_filter over a route with several hops.
// No further reading would settle that.
func (m *Model) byChance(port *evidence.Port, p Prediction) bool {
	d := m.decide(request{m.byName[port.Name], p.Peer, p.Address})
	_, known := m.Effective(port.Name, evidence.ARPFilter)
	return known && d.step == stepARPFilter && d.result.gap == noGap && len(m.Egress(p.Address, p.Peer).Others) > 0
}
