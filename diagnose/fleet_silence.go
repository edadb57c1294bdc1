package diagnose

import (
	"cmp"
	"maps"
	"net/netip"
	"slices"

	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/words/nodeset"
)

// reach is who heard whom in the saved reports.
type reach struct {
	hearers map[netip.Addr]hearers
	hears   map[string]bool // nodes that got a reply
	deaf    map[string]bool // nodes with a port that asked and got none at all
	blind   map[asking]bool // asked only from such ports
}

type hearers struct {
	count int
	last  string
}

type asking struct {
	node    string
	address netip.Addr
}

func newReach() reach {
	return reach{map[netip.Addr]hearers{}, map[string]bool{}, map[string]bool{}, map[asking]bool{}}
}

// hear notes a reply, and reports whether it is the first for its address.
func (r reach) hear(node string, address netip.Addr) bool {
	h := r.hearers[address]
	if h.count == 0 || h.last != node {
		r.hearers[address], r.hears[node] = hearers{h.count + 1, node}, true
	}
	return h.count == 0
}

func (r reach) addPorts(node string, answers []Answer) {
	working := map[string]bool{}
	for _, a := range answers {
		working[a.Via] = working[a.Via] || len(a.Responders) > 0
	}
	for _, a := range answers {
		if !working[a.Via] {
			r.deaf[node], r.blind[asking{node, a.Address}] = true, true
		}
	}
	for _, a := range answers {
		if r.deaf[node] && working[a.Via] {
			delete(r.blind, asking{node, a.Address})
		}
	}
}

func (a *adopted) silence() bool {
	return (a.ID == NoAnswer || a.ID == SilentPort) && a.Severity == SeverityFault && a.Basis == BasisObserved && a.Address.IsValid()
}

// silences decides, for each address that a node got no answer for, which end is at fault.
type silences struct {
	*trial
	reach
	missed    map[string]map[string]bool // by each node: hosts that others hear
	unheard   map[string]bool            // nodes with an address that was asked for, and that nobody hears
	heard     map[string]bool            // nodes with one that somebody hears
	unreached map[string][]netip.Addr    // by the nodes that are to blame for it
}

func (t *trial) newSilences() *silences {
	s := &silences{t, t.fleet.reach, map[string]map[string]bool{}, map[string]bool{}, map[string]bool{}, map[string][]netip.Addr{}}
	for address := range s.hearers {
		s.heard[t.nodeWith(address)] = true
	}
	for _, a := range t.fleet.sightings {
		if !a.silence() {
			continue
		}
		target := cmp.Or(t.nodeWith(a.Address), a.Host, a.Address.String())
		if s.hearers[a.Address].count == 0 {
			s.unheard[target] = true
			continue
		}
		for _, node := range a.nodes {
			if s.missed[node] == nil {
				s.missed[node] = map[string]bool{}
			}
			s.missed[node][target] = true
		}
	}
	return s
}

// cutOff reports whether a node asked from ports that hear nobody, and is not heard itself. In a small
// sample it may be the only witness against a sound node.
func (s *silences) cutOff(node string, address netip.Addr) bool {
	return s.blind[asking{node, address}] && s.unheard[node]
}

// weigh strikes from a the witnesses that are at fault themselves, and reports whether any is left.
func (s *silences) weigh(a *adopted) bool {
	witnesses, hearers := nodeset.Sort(a.nodes), s.hearers[a.Address].count
	if hearers == 0 {
		return s.weighUnheard(a, witnesses)
	}
	a.nodes = nil
	for _, node := range witnesses {
		missed, blind := len(s.missed[node]), s.blind[asking{node, a.Address}]
		if s.cutOff(node, a.Address) || missed > 1 && (blind || missed > len(witnesses)) || blind && !s.heard[node] && hearers >= len(witnesses) {
			s.unreached[node] = append(s.unreached[node], a.Address)
		} else {
			a.nodes = append(a.nodes, node)
		}
	}
	a.ID, a.HWAddrs, a.Summary = NoAnswer, nil, a.Address.String()+" answers some nodes and not others"
	if slices.ContainsFunc(a.nodes, func(node string) bool { return len(s.missed[node]) >= len(a.nodes) || !s.hears[node] && !s.heard[node] }) {
		a.Host, a.Evidence = "", slices.Concat(a.Evidence, []string{"the reports do not tell which end is at fault; probe more peers from these nodes"})
	}
	return len(a.nodes) > 0
}

func (s *silences) weighUnheard(a *adopted, witnesses []string) bool {
	if target := s.nodeWith(a.Address); s.hears[target] && !slices.ContainsFunc(witnesses, func(node string) bool {
		return !s.cutOff(node, a.Address) || s.deaf[target] && s.hears[node]
	}) {
		for _, node := range witnesses {
			s.unreached[node] = append(s.unreached[node], a.Address)
		}
		return false
	}
	// A snapshot that the witness did not have may show the port to be live.
	if holder, ok := s.known.holder(a.Address); ok && a.ID == NoAnswer && holder.port.State == evidence.StateUp {
		a.ID, a.HWAddrs = SilentPort, hwAddrs(holder.port)
		a.Summary += ", though it is on " + holder.port.Name + ", which is up"
	}
	return true
}

func (s *silences) blameWitnesses() {
	for _, node := range nodeset.Sort(slices.Collect(maps.Keys(s.unreached))) {
		s.report(Finding{
			ID: NoAnswer, Host: node, Summary: node + " gets no answer from nodes that others hear",
			Evidence: []string{"no reply for " + addressList(s.unreached[node]), "look at this node's own ports and cabling first"},
		})
	}
}
