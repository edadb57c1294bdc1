package loss

import (
	"net/netip"
	"slices"

	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/list"
)

// Survey is the loss that some series show. The zero value has none, and asks for no further tries.
type Survey struct {
	// Views has every view in which a port answered, of the probes that lost a reply.
	Views []*View

	byView   map[evidence.View]*View
	bySource map[string]*source
}

// View is the loss on one local port.
type View struct {
	evidence.View
	Tally
	// Ports has each remote port that answered, in the order in which they were first heard.
	Ports []*Port

	byPort map[evidence.HWAddr]*Port
	worst  demand
}

// LossyPorts lists the remote ports that lost any reply.
func (v *View) LossyPorts() []*Port {
	return list.Filter(v.Ports, func(p *Port) bool { return p.Lost > 0 })
}

// Port is the loss on the way to one remote port and back.
type Port struct {
	HWAddr evidence.HWAddr
	Tally
}

// source is what the views of one probe have in common.
type source struct {
	answered map[netip.Addr]bool // has every address that was asked for
	worst    demand
}

// demand is how many tries silence needs.
type demand struct {
	toClear int // where it speaks for a host, as that of a second port does
	toBlame int // where it would be a fault
}

// raise makes d enough for a tally too.
func (d *demand) raise(t Tally, src *source) {
	d.toClear = max(d.toClear, t.tries(risk))
	d.toBlame = max(d.toBlame, t.tries(src.blameRisk()))
}

// blameRisk shares the risk among the addresses, since one false fault makes the whole verdict wrong.
func (s *source) blameRisk() float64 { return risk / float64(len(s.answered)) }

// Shown reports whether a series shows a lost reply.
func Shown(s evidence.Series) bool {
	return slices.ContainsFunc(s.Ports, func(p evidence.SeriesPort) bool { return answered(s, p) < s.Requests })
}

// TakesTurns reports whether several ports answered, but never the same request.
func TakesTurns(s evidence.Series) bool {
	return len(s.Ports) > 1 && !s.Contested && replies(s) <= s.Requests
}

// answered counts a port's replies. Ports that take turns count as one, as after a failover.
func answered(s evidence.Series, p evidence.SeriesPort) int {
	if TakesTurns(s) {
		return replies(s)
	}
	return p.Answered
}

func replies(s evidence.Series) int {
	sum := 0
	for _, p := range s.Ports {
		sum += p.Answered
	}
	return sum
}

// Measure tallies the series. An address that nobody answered for is no loss: it may be dead, or on
// another rail.
//
// A probe that lost nothing is judged on what it asked, so it must take a sample in which loss would have
// shown. In any other probe a local port that lost nothing may have been lucky, and is held to the same test.
func Measure(all []evidence.Series) Survey {
	lossy := map[string]bool{}
	for _, s := range all {
		if Shown(s) {
			lossy[s.View.Source] = true
		}
	}
	survey := Survey{byView: map[evidence.View]*View{}, bySource: map[string]*source{}}
	for _, s := range all {
		if lossy[s.View.Source] {
			survey.add(s)
		}
	}
	// A port that was never heard may be on the worst cable that was.
	for _, view := range survey.Views {
		src := survey.bySource[view.Source]
		tallies := list.Map(view.LossyPorts(), func(p *Port) Tally { return p.Tally })
		for _, t := range append(tallies, view.Tally) {
			view.worst.raise(t, src)
			src.worst.raise(t, src)
		}
	}
	return survey
}

func (v *Survey) add(s evidence.Series) {
	src := v.bySource[s.View.Source]
	if src == nil {
		src = &source{answered: map[netip.Addr]bool{}}
		v.bySource[s.View.Source] = src
	}
	src.answered[s.Address] = src.answered[s.Address] || len(s.Ports) > 0
	if len(s.Ports) == 0 {
		return
	}
	view := v.byView[s.View]
	if view == nil {
		view = &View{View: s.View, byPort: map[evidence.HWAddr]*Port{}}
		v.byView[s.View] = view
		v.Views = append(v.Views, view)
	}
	for i, p := range s.Ports {
		port := view.byPort[p.HWAddr.Port()]
		if port == nil {
			port = &Port{HWAddr: p.HWAddr}
			view.byPort[p.HWAddr.Port()] = port
			view.Ports = append(view.Ports, port)
		}
		t := tallyOf(s.Requests, answered(s, p))
		port.add(t)
		if i == 0 || !TakesTurns(s) {
			view.add(t)
		}
	}
}

// Lossy reports whether any reply was lost.
func (v Survey) Lossy() bool { return len(v.Views) > 0 }

// Requests is how many requests for an address show that every port that answers for it was heard.
func (v Survey) Requests(view evidence.View, address netip.Addr) int {
	src := v.bySource[view.Source]
	if src == nil {
		return 0
	}
	worst := src.worst // A local port that has heard nobody may be as bad as any.
	if measured := v.byView[view]; measured != nil {
		worst = measured.worst
	}
	if src.answered[address] {
		return worst.toClear
	}
	return worst.toBlame
}

// Questions is how often a port must ignore a CM question or an echo, for that to count as silence.
func (v Survey) Questions(view evidence.View, hw evidence.HWAddr) int {
	measured := v.byView[view]
	if measured == nil {
		return v.Requests(view, netip.Addr{})
	}
	port := measured.byPort[hw.Port()]
	if port == nil {
		return measured.worst.toBlame
	}
	limit := v.bySource[view.Source].blameRisk()
	if port.Lost == 0 {
		return measured.tries(limit)
	}
	return max(measured.tries(limit), port.tries(limit))
}

// Settles reports whether a series shows who answers for its address, so that loss explains neither a
// port's absence nor that its ports never answered together.
func (v Survey) Settles(s evidence.Series) bool {
	needed := v.Requests(s.View, s.Address)
	if needed == 0 {
		return true
	}
	return s.Requests >= needed && (!TakesTurns(s) || turnsAreReal(s))
}

// turnsAreReal holds the ports against the one that answered most. If they answered side by side, it
// would have answered some of their requests too.
func turnsAreReal(s evidence.Series) bool {
	most := slices.MaxFunc(s.Ports, func(a, b evidence.SeriesPort) int { return a.Answered - b.Answered })
	theirs := replies(s) - most.Answered
	rest := tallyOf(s.Requests-theirs, most.Answered)
	return theirs >= rest.tries(risk)
}
