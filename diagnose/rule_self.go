package diagnose

import (
	"fmt"
	"net/netip"
	"slices"

	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/kernel"
	"github.com/arpflux/arpflux/internal/list"
)

// replied reports whether port answered a request for p's address that had no sender address,
// and whether one reached it at all.
func (h *host) replied(p kernel.Prediction, port *evidence.Port) (answered, asked bool) {
	if h.self == nil {
		return false, false
	}
	i := slices.IndexFunc(h.self.Segments, func(s []string) bool { return slices.Contains(s, port.Name) })
	for _, r := range h.self.Requests {
		if i >= 0 && r.Address == p.Address && r.Port != port.Name && slices.Contains(h.self.Segments[i], r.Port) {
			asked = true
			answered = answered || slices.ContainsFunc(r.Answered, func(hw evidence.HWAddr) bool {
				at := slices.IndexFunc(h.Ports, func(o evidence.Port) bool { return o.HWAddr.Port() == hw.Port() })
				return hw.Port() == port.HWAddr.Port() || at >= 0 && h.carries(&h.Ports[at], port)
			})
		}
	}
	return answered, asked
}

// checkOnWire corrects a prediction by the self-test, and words what that saw. A port that
// ignores a request without a sender address ignores a peer's too, whatever the model says.
func (h *host) checkOnWire(p kernel.Prediction) (kernel.Prediction, []string) {
	if h.self == nil {
		return p, nil
	}
	var seen []string
	mute := func(port *evidence.Port) bool {
		answered, asked := h.replied(p, port)
		switch {
		case !asked || h.model.Reply(port.Name, p.Peer, p.Address) == kernel.Proxies:
			return false
		case answered:
			seen = append(seen, answeredSelf(port))
		default:
			seen = append(seen, fmt.Sprintf("observed: %s heard another port ask for it, and did not answer", port.Name))
		}
		return !answered
	}
	p.Rivals = slices.DeleteFunc(slices.Clone(p.Rivals), mute)
	if mute(p.Port) {
		if p.Own == kernel.Answers {
			seen = append(seen, "its settings would let it answer, so look for a filter in nftables, arptables or tc")
		}
		p.Own = kernel.Ignores
	}
	for _, port := range p.Strays {
		if slices.Contains(h.self.Ports, port.Name) {
			seen = append(seen, fmt.Sprintf("observed: %s and %s do not hear each other", p.Port.Name, port.Name))
		}
	}
	return p, seen
}

// witnessed reports whether the self-test saw the flux itself: a rival answered, and no filter
// that its requests skip is in force.
func (h *host) witnessed(p kernel.Prediction) bool {
	return slices.ContainsFunc(p.Rivals, func(port *evidence.Port) bool {
		answered, _ := h.replied(p, port)
		return answered && h.unfiltered(port)
	})
}

func (h *host) unfiltered(port *evidence.Port) bool {
	filter, _ := h.model.Effective(port.Name, evidence.ARPFilter)
	reverse, _ := h.model.Effective(port.Name, evidence.RPFilter)
	return filter == 0 && reverse != 1
}

func answeredSelf(port *evidence.Port) string {
	return fmt.Sprintf("observed: %s answered for it when another port asked without a sender address", port.Name)
}

// judgeSelfTests reports strangers that answered for a host's own addresses, and says what the
// test could not show.
func judgeSelfTests(t *trial) {
	for _, h := range t.known.all {
		if h.self == nil {
			continue
		}
		for _, r := range h.self.Requests {
			for _, hw := range r.Answered {
				if !slices.ContainsFunc(h.Ports, func(p evidence.Port) bool { return p.HWAddr.Port() == hw.Port() }) {
					ports := []evidence.HWAddr{hw}
					if holder, ok := t.known.holder(r.Address); ok {
						ports = append(ports, hwAddrs(holder.port)...)
					}
					t.report(Finding{
						ID: DuplicateIP, Address: r.Address, HWAddrs: ports,
						Summary:  fmt.Sprintf("another host answers for %s", r.Address),
						Evidence: []string{fmt.Sprintf("observed: on %s, %s replied, which is no port of %s", r.Port, hw, hostOr(h.Name))},
					})
				}
			}
		}
		for _, segment := range h.self.Segments {
			t.notes = append(t.notes, fmt.Sprintf("Observed: %s share a segment.", and(segment)))
		}
		switch {
		case len(h.self.Ports) < 2:
			t.unsettled = true
			t.untested = append(t.untested, "anything on the wire: a port cannot ask itself. Probe it from a peer, or run 'arpflux check'")
		case len(h.self.Segments) == 0:
			t.untested = append(t.untested, "replies on the wire: no port heard another, so they are taken to be on separate segments. "+
				"A switch that isolates its ports looks the same; a probe from a peer tells")
		case !h.self.Spare.IsValid():
			t.untested = append(t.untested, "CM, and arp_filter and rp_filter on the wire: those were predicted. --from SPARE-ADDRESS tests them")
		default:
			var outside []netip.Addr
			for _, p := range h.predict() {
				if p.Sharer != nil && len(t.byAddress[p.Address]) == 0 {
					outside = append(outside, p.Address)
				}
			}
			if len(outside) > 0 {
				t.untested = append(t.untested, fmt.Sprintf("asking for %s as a peer would: --from %s reaches only its own subnet, "+
					"on segments with two ports. Who answers was predicted", addressList(outside), h.self.Spare))
			}
		}
	}
}

// joinSelf makes one view of each segment of a host that asked itself from a spare address. No
// port hears its own reply, so only together do they see what a peer would.
func joinSelf(ev evidence.Evidence) evidence.Evidence {
	roots := map[evidence.View]evidence.View{}
	for _, test := range ev.SelfTests {
		for _, segment := range test.Segments {
			for _, name := range segment {
				roots[evidence.View{Source: test.Source, Port: name}] = evidence.View{Source: test.Source, Port: segment[0]}
			}
		}
	}
	if len(roots) == 0 {
		return ev
	}
	ev = regroup(ev, func(v evidence.View) evidence.View {
		if root, ok := roots[v]; ok {
			return root
		}
		return v
	})
	for i := range ev.Queries {
		q := &ev.Queries[i]
		if _, ok := roots[q.View]; !ok {
			continue
		}
		ports := portsOf(q.Responders)
		q.Hidden = slices.DeleteFunc(slices.Clone(q.Hidden), func(hw evidence.HWAddr) bool { return slices.Contains(ports, hw) })
		q.Responders = list.Map(q.Responders, func(r evidence.Responder) evidence.Responder {
			r.Rivals = slices.DeleteFunc(slices.Clone(ports), func(hw evidence.HWAddr) bool { return hw == r.HWAddr })
			r.First = 0 // they never raced
			return r
		})
	}
	return ev
}
