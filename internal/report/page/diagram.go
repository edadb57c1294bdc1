package page

import (
	"cmp"
	"slices"

	"github.com/arpflux/arpflux/diagnose"
	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/list"
	"github.com/arpflux/arpflux/internal/report"
	"github.com/arpflux/arpflux/internal/words/nodeset"
)

const (
	maxDiagrams = 3
	maxLanes    = 4

	// These are heights in pixels.
	laneHeight = 56
	boxTitle   = 28
	boxGap     = 10
)

// diagram is the path from a peer, through the switch, to the ports that one finding is about.
type diagram struct {
	Finding   diagnose.Finding
	Title     string
	Peer      string
	Question  string // stands between the peer and the address, as in "who has"
	Boxes     []box
	MoreLanes int
	Height    int
	Middle    int // where the peer and the switch are drawn
}

// box is a host, as far as the evidence tells hosts apart.
type box struct {
	Title  string
	Y      int
	Height int
	Lanes  []lane
}

// boxKey tells boxes apart. The machine is zero where the title is enough.
type boxKey struct {
	title   string
	machine evidence.HWAddr
}

// diagrams draws the kinds of finding that have the gravest severity, one example of each.
func (f *fleet) diagrams(r diagnose.Report) []diagram {
	var diagrams []diagram
	for _, same := range report.GroupByClass(r.Findings) {
		severity := same[0].Severity
		if severity == diagnose.SeverityInfo || severity != r.Findings[0].Severity || len(diagrams) == maxDiagrams {
			break
		}
		if d, ok := f.diagram(f.example(same), r.Node); ok {
			diagrams = append(diagrams, d)
		}
	}
	return diagrams
}

// example prefers an address for which the wrong port won the race.
func (f *fleet) example(same []*diagnose.Finding) diagnose.Finding {
	wronglyFirst := func(p port) bool { return p.role == diagnose.RoleWrongPort && p.first > 0 }
	for _, finding := range same {
		for _, a := range f.subjects(*finding) {
			if slices.ContainsFunc(a.heardPorts(), wronglyFirst) {
				return *finding
			}
		}
	}
	return *same[0]
}

// diagram draws a finding that was made on node. It fails for one that is not about a path.
func (f *fleet) diagram(finding diagnose.Finding, node string) (diagram, bool) {
	a := f.addressOf(finding)
	lanes := lanesOf(finding, a, f.names)
	if !finding.Address.IsValid() || len(lanes) == 0 {
		return diagram{}, false
	}
	d := diagram{Finding: finding, Title: titleOf(finding.ID)}
	d.Peer, d.Question = peerWords(finding, a, node)

	slices.SortStableFunc(lanes, mostTellingFirst)
	kept := upTo(lanes, maxLanes)
	d.MoreLanes = kept.More
	slices.SortStableFunc(kept.Items, func(x, y lane) int { return nodeset.Compare(x.Port, y.Port) })
	d.layOut(kept.Items, func(l lane) boxKey { return f.boxOf(finding, a, l.port) })
	return d, true
}

// addressOf prefers the address on the host that the finding blames.
func (f *fleet) addressOf(finding diagnose.Finding) *address {
	candidates := slices.Concat(f.subjects(finding), f.byAddress[finding.Address])
	if len(candidates) == 0 {
		return &address{Addr: finding.Address, host: &host{}}
	}
	return candidates[0]
}

// peerWords says who stands at the other end, and what it does.
func peerWords(finding diagnose.Finding, a *address, node string) (peer, question string) {
	switch {
	case finding.Basis != diagnose.BasisObserved:
		peer = "any peer"
	case node != "" && node != a.host.name:
		peer = node
	default:
		peer = "a peer"
	}
	deed, ok := deeds[finding.ID]
	switch {
	case !ok:
		return peer, "who has"
	case deed.connects:
		return "a peer", "connects to"
	}
	return peer, "hears from"
}

// mostTellingFirst orders lanes so that the owner and the worst of the others are kept.
func mostTellingFirst(x, y lane) int {
	rank := func(l lane) state {
		if l.port.role == diagnose.RoleOwner {
			return fault + 1
		}
		return l.State
	}
	return cmp.Or(cmp.Compare(rank(y), rank(x)), cmp.Compare(y.port.first, x.port.first))
}

// boxOf puts ports in one box only where the finding, or their names, say that they share a host.
func (f *fleet) boxOf(finding diagnose.Finding, a *address, p port) boxKey {
	// Snapshots list a host's ports, so a wrong entry found from them alone names one of that host's.
	fromSnapshots := len(a.predictions) > 0 && len(a.answers) == 0
	switch {
	case p.host != "":
		return boxKey{title: p.host}
	case p.role == diagnose.RoleProxy:
		return boxKey{title: "a proxy", machine: p.hw}
	case finding.ID == diagnose.DuplicateIP:
		return boxKey{title: "a host that claims it", machine: f.machineOf(p.hw)}
	case p.hw.IsZero():
		return boxKey{title: cmp.Or(a.host.name, "host not named")}
	case finding.ID == diagnose.ARPFlux && slices.Contains(finding.HWAddrs, p.hw):
		return boxKey{title: cmp.Or(a.host.name, "one host")}
	case p.role == diagnose.RoleOwner && a.host.name != "", finding.ID == diagnose.WrongNeighbor && fromSnapshots:
		return boxKey{title: a.host.name}
	}
	return boxKey{title: "host not named", machine: f.machineOf(p.hw)}
}

// layOut stacks the boxes, and the lanes in each.
func (d *diagram) layOut(lanes []lane, boxOf func(lane) boxKey) {
	y := 1
	for _, inBox := range list.GroupBy(lanes, boxOf) {
		b := box{Title: boxOf(inBox[0]).title, Y: y, Height: boxTitle + len(inBox)*laneHeight, Lanes: inBox}
		for i := range b.Lanes {
			b.Lanes[i].Y = y + boxTitle + i*laneHeight + laneHeight/2 - 4
		}
		d.Boxes = append(d.Boxes, b)
		y += b.Height + boxGap
	}
	d.Height = y
	top := d.Boxes[0].Lanes[0]
	lastLanes := d.Boxes[len(d.Boxes)-1].Lanes
	bottom := lastLanes[len(lastLanes)-1]
	d.Middle = (top.Y + bottom.Y) / 2
}
