package page

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/arpflux/arpflux/diagnose"
	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/words/nodeset"
)

const (
	maxDiagrams = 3
	maxLanes    = 4
	laneHeight  = 56
	boxTitle    = 28
	boxGap      = 10
)

// diagram is the path from a peer, through the switch, to the ports that one finding is about.
type diagram struct {
	Finding        diagnose.Finding
	Title          string
	Peer, Question string
	Boxes          []box
	MoreLanes      int
	Height, Middle int
}

// box is a host, as far as the evidence tells hosts apart.
type box struct {
	Title     string
	Y, Height int
	Lanes     []lane
}

// lane is one port and its wire. Above the wire stands what the port sends, below it what becomes of CM.
type lane struct {
	State        state
	Port, Detail string
	Sends, Gets  string
	Y            int
	part         part
}

// diagrams draws the gravest kinds of finding, one example of each.
func (f *fleet) diagrams(r diagnose.Report) []diagram {
	var out []diagram
	for _, same := range groups(r.Findings, classOf) {
		if same[0].Severity == diagnose.SeverityInfo || same[0].Severity != r.Findings[0].Severity || len(out) == maxDiagrams {
			break
		}
		if d, ok := f.diagram(r, f.example(same)); ok {
			out = append(out, d)
		}
	}
	return out
}

// example prefers an address for which the wrong port won the race.
func (f *fleet) example(same []diagnose.Finding) diagnose.Finding {
	for _, finding := range same {
		for _, a := range f.subjects(finding) {
			if slices.ContainsFunc(a.parts(true), func(p part) bool { return p.role == diagnose.RoleWrongPort && p.first > 0 }) {
				return finding
			}
		}
	}
	return same[0]
}

func (f *fleet) diagram(r diagnose.Report, finding diagnose.Finding) (diagram, bool) {
	a := &address{Addr: finding.Address, host: &host{}}
	if found := slices.Concat(f.subjects(finding), f.byAddress[finding.Address]); len(found) > 0 {
		a = found[0]
	}
	lanes := lanesOf(finding, a, f.names)
	if !finding.Address.IsValid() || len(lanes) == 0 {
		return diagram{}, false
	}
	d := diagram{Finding: finding, Title: titleOf(finding.ID), Peer: "any peer", Question: "who has"}
	if finding.Basis == diagnose.BasisObserved {
		if d.Peer = "a peer"; r.Node != a.host.name {
			d.Peer = cmp.Or(r.Node, d.Peer)
		}
	}
	switch finding.ID {
	case diagnose.WrongAnnounce, diagnose.WrongEgress:
		d.Question = "hears from"
	case diagnose.WrongNeighbor, diagnose.CMMisdirected, diagnose.CMUnanswered, diagnose.CMRejected, diagnose.GIDMissing:
		d.Peer, d.Question = "a peer", "connects to"
	default:
	}
	// The owner and the worst of the others are kept.
	rank := func(l lane) state {
		if l.part.role == diagnose.RoleOwner {
			return fault + 1
		}
		return l.State
	}
	slices.SortStableFunc(lanes, func(x, y lane) int { return cmp.Or(cmp.Compare(rank(y), rank(x)), y.part.first-x.part.first) })
	d.MoreLanes = max(0, len(lanes)-maxLanes)
	lanes = lanes[:len(lanes)-d.MoreLanes]
	slices.SortStableFunc(lanes, func(x, y lane) int { return nodeset.Compare(x.Port, y.Port) })
	d.layOut(lanes, func(l lane) (string, evidence.HWAddr) { return f.boxOf(finding, a, l.part) })
	return d, true
}

// boxOf puts ports in one box only where the finding, or their names, say that they share a host.
func (f *fleet) boxOf(finding diagnose.Finding, a *address, p part) (title string, machine evidence.HWAddr) {
	switch {
	case p.host != "":
		return p.host, machine
	case p.role == diagnose.RoleProxy:
		return "a proxy", p.hw
	case finding.ID == diagnose.DuplicateIP:
		return "a host that claims it", f.machine(p.hw)
	case p.hw.IsZero():
		return cmp.Or(a.host.name, "host not named"), machine
	case finding.ID == diagnose.ARPFlux && slices.Contains(finding.HWAddrs, p.hw):
		return cmp.Or(a.host.name, "one host"), machine
	case p.role == diagnose.RoleOwner && a.host.name != "":
		return a.host.name, machine
	case len(a.predictions) > 0 && finding.ID == diagnose.WrongNeighbor && len(a.answers) == 0: // from snapshots, which list the port
		return a.host.name, machine
	}
	return "host not named", f.machine(p.hw)
}

func (d *diagram) layOut(lanes []lane, boxOf func(lane) (string, evidence.HWAddr)) {
	y := 1
	for _, same := range groups(lanes, func(l lane) string { return fmt.Sprint(boxOf(l)) }) {
		b := box{Y: y, Height: boxTitle + len(same)*laneHeight, Lanes: same}
		b.Title, _ = boxOf(same[0])
		for i := range same {
			same[i].Y = y + boxTitle + i*laneHeight + laneHeight/2 - 4
		}
		d.Boxes, y = append(d.Boxes, b), y+b.Height+boxGap
	}
	last := d.Boxes[len(d.Boxes)-1].Lanes
	d.Height, d.Middle = y, (d.Boxes[0].Lanes[0].Y+last[len(last)-1].Y)/2
}
