package facts

import (
	"cmp"
	"net/netip"
	"slices"

	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/list"
	"github.com/arpflux/arpflux/internal/wire/timing"
)

// Journey is the moves of one address on one segment, through all the files that follow each other there.
type Journey struct {
	evidence.MoveHistory
	// Assumed counts the moves between two files that nothing shows to be of one segment.
	Assumed int
}

// Moved reports whether an address was seen to change port.
func (f *Facts) Moved(address netip.Addr) bool { return f.journeyOf(address) != nil }

// journeyOf is nil for an address that did not change port.
func (f *Facts) journeyOf(address netip.Addr) *Journey {
	i, found := slices.BinarySearchFunc(f.Journeys, address, func(j *Journey, a netip.Addr) int {
		return j.Address.Compare(a)
	})
	if !found {
		return nil
	}
	return f.Journeys[i]
}

// findJourneys gives each address that moved its longest journey, since several views may have seen the
// same moves. They are in order of address.
func (f *Facts) findJourneys() []*Journey {
	// A port that used an address although another defended it is a duplicate, and takes no turns.
	defended := map[netip.Addr]bool{}
	for _, c := range f.Evidence.Conflicts {
		if c.Claimed && !c.Alternating {
			defended[c.Address] = true
		}
	}
	var found []*Journey
	all := list.Pointers(f.Evidence.MoveHistories)
	for _, histories := range list.GroupBy(all, func(h *evidence.MoveHistory) netip.Addr { return h.Address }) {
		journeys := list.Filter(joinHistories(histories), f.showsMoves)
		if len(journeys) > 0 && !defended[journeys[0].Address] {
			found = append(found, slices.MaxFunc(journeys, func(a, b *Journey) int {
				return cmp.Or((a.Count-a.Assumed)-(b.Count-b.Assumed), a.Count-b.Count)
			}))
		}
	}
	slices.SortFunc(found, func(a, b *Journey) int { return a.Address.Compare(b.Address) })
	return found
}

// showsMoves is false where the ports have the address at the same time, and only seem to take turns. A
// router with a virtual hardware address also asks from its own, and GLBP hands out several.
func (f *Facts) showsMoves(j *Journey) bool {
	const movesPerContest = 3 // Ports may overlap now and then, as they hand an address over.
	contested := movesPerContest*j.Contested >= j.Count
	return !contested && !slices.ContainsFunc(j.Ports, Virtual) && !f.SiblingsCompete(j.Address) && !f.lossMimicsMoves(j)
}

// joinHistories takes the histories of one address in order of time, and joins those that continue another.
func joinHistories(histories []*evidence.MoveHistory) []*Journey {
	slices.SortStableFunc(histories, func(a, b *evidence.MoveHistory) int { return a.First.At.Compare(b.First.At) })
	var journeys []*Journey
	for _, h := range histories {
		if len(h.Ports) == 0 {
			continue
		}
		recent := journeys[max(0, len(journeys)-maxCompared):]
		candidates := list.Filter(recent, func(j *Journey) bool { return j.mayGoOnIn(h) })
		i := slices.IndexFunc(candidates, func(j *Journey) bool { return j.sharesPort(h) })
		if i < 0 {
			i = slices.IndexFunc(candidates, func(j *Journey) bool { return j.handsOverTo(h) })
		}
		if i >= 0 {
			candidates[i].extend(h)
			continue
		}
		j := &Journey{MoveHistory: *h}
		j.Ports = slices.Clone(h.Ports)
		j.Moves = slices.Clone(h.Moves)
		journeys = append(journeys, j)
	}
	return journeys
}

// mayGoOnIn reports whether a history from another file has a place and a clock like the journey's, and
// is no mere copy of it.
func (j *Journey) mayGoOnIn(h *evidence.MoveHistory) bool {
	samePlace := j.View.Port == h.View.Port && j.View.Path == h.View.Path
	// Text may have local time, or only the time of day.
	sameClock := !j.First.At.IsZero() && (j.First.Ref.Line > 0) == (h.First.Ref.Line > 0)
	follows := h.First.At.After(j.Last.At)
	return samePlace && sameClock && !j.isCopiedBy(h) && (follows || h.Count == len(h.Moves))
}

// isCopiedBy reports whether a history has the same moves at the same intervals, by whatever clock.
func (j *Journey) isCopiedBy(h *evidence.MoveHistory) bool {
	if j.Count == 0 || j.Count != h.Count {
		return false
	}
	start := func(h *evidence.MoveHistory) evidence.Move {
		if len(h.Moves) > 1 {
			return h.Moves[0]
		}
		return evidence.Move{At: h.First.At}
	}
	offset := start(h).At.Sub(start(&j.MoveHistory).At)
	return slices.EqualFunc(j.Moves, h.Moves, func(a, b evidence.Move) bool {
		return a.To.Port() == b.To.Port() && (b.At.Sub(a.At)-offset).Abs() < timing.SameFrame
	})
}

func (j *Journey) hasPort(hw evidence.HWAddr) bool {
	return slices.ContainsFunc(j.Ports, func(p evidence.HWAddr) bool { return p.Port() == hw.Port() })
}

func (j *Journey) sharesPort(h *evidence.MoveHistory) bool {
	return slices.ContainsFunc(h.Ports, j.hasPort)
}

// handsOverTo reports whether a history starts after the journey, by telling the same audience.
func (j *Journey) handsOverTo(h *evidence.MoveHistory) bool {
	return h.First.At.After(j.Last.At) && j.Last.Peer == h.First.Peer
}

// extend adds what a history shows after the end of the journey.
func (j *Journey) extend(h *evidence.MoveHistory) {
	if j.handsOverTo(h) && j.Last.HWAddr.Port() != h.First.HWAddr.Port() {
		if !h.First.Peer.IsValid() && j.Count == j.Assumed && h.Count == 0 {
			j.Assumed++
		}
		j.add(evidence.Move{From: j.Last.HWAddr, To: h.First.HWAddr, At: h.First.At, Ref: h.First.Ref})
	}
	for _, m := range h.Moves {
		// Another clock may put the journey's last move a little later.
		isLastAgain := len(j.Moves) > 0 && j.Moves[len(j.Moves)-1].To.Port() == m.To.Port()
		if m.At.After(j.Last.At) && (!isLastAgain || h.First.At.After(j.Last.At)) {
			j.add(m)
			j.Assumed = 0 // Both ports are seen in one file.
		}
	}
	j.Count += h.Count - len(h.Moves)
	j.Returns = max(j.Returns, h.Returns)
	j.Contested += h.Contested
	if h.Last.At.After(j.Last.At) {
		j.Last = h.Last
	}
}

func (j *Journey) add(m evidence.Move) {
	j.Moves = append(j.Moves, m)
	j.Count++
	if j.hasPort(m.To) {
		j.Returns++
	} else if len(j.Ports) < maxCompared {
		j.Ports = append(j.Ports, m.To)
	}
}
