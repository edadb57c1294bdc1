package page

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/arpflux/arpflux/diagnose"
	"github.com/arpflux/arpflux/internal/list"
	"github.com/arpflux/arpflux/internal/words/nodeset"
)

const (
	maxRails    = 24
	maxUnfolded = 16 // Up to here each host has a row, and there is no wall.
	maxRows     = 40
	maxLinks    = 48 // from a row to the panels of its hosts
)

// heatMap shows hosts by rails as rows, the worst first. A fleet also gets a wall.
type heatMap struct {
	wall
	Counts    []count
	Legend    []state
	Rails     []string // the columns' headings
	Named     bool     // the rails are ports; otherwise they are each host's addresses in order
	Rows      []*row
	MoreHosts int // in rows that are left out
}

// count is how many hosts are in a state.
type count struct {
	State state
	Hosts int
}

// row is one host, or in a fleet all the hosts that look alike.
type row struct {
	ID       string // its anchor
	Label    string
	Hosts    int
	State    state
	Findings []diagnose.ID
	Cells    []state
	Matrix   *matrix // of the first host
	Open     bool    // the matrix shows without a click
	Links    []*tile // the other hosts that have a panel
}

// newHeatMap is nil if there are no hosts.
func newHeatMap(hosts []*host) *heatMap {
	if len(hosts) == 0 {
		return nil
	}
	m := &heatMap{}
	m.Rails, m.Named = railsOf(hosts)
	tiles := list.Map(hosts, func(h *host) *tile {
		return &tile{Name: h.label(), State: h.state, Cells: m.cellsOf(h), host: h}
	})
	m.countStates(tiles)
	worstFirst := slices.SortedStableFunc(slices.Values(tiles), func(a, b *tile) int {
		return cmp.Compare(b.State, a.State)
	})
	if len(hosts) <= maxUnfolded {
		m.addRows(slices.Collect(slices.Chunk(worstFirst, 1)))
		m.Rows[0].Open = true
		return m
	}
	m.addPanels(worstFirst)
	m.addRows(list.GroupBy(worstFirst, (*tile).appearance))
	m.addBands(tiles, commonWarnings(m.Rows, len(tiles)))
	return m
}

// railsOf chooses the columns: port names if every address has one and they are few, or else numbers.
func railsOf(hosts []*host) (rails []string, named bool) {
	names := map[string]bool{}
	mostAddresses := 1
	for _, h := range hosts {
		mostAddresses = max(mostAddresses, len(h.addresses))
		for _, a := range h.addresses {
			names[a.rail()] = true
		}
	}
	if !names[""] && len(names) > 0 && len(names) <= maxRails {
		return nodeset.Sort(slices.Collect(maps.Keys(names))), true
	}
	for i := range min(mostAddresses, maxRails) {
		rails = append(rails, strconv.Itoa(i+1))
	}
	if mostAddresses > maxRails {
		rails[maxRails-1] += "+"
	}
	return rails, false
}

// cellsOf gives the worst state on each of a host's rails.
func (m *heatMap) cellsOf(h *host) []state {
	if len(h.addresses) == 0 {
		s := h.state
		if s > missing { // Its finding is about no rail.
			s = untested
		}
		return slices.Repeat([]state{s}, len(m.Rails))
	}
	cells := make([]state, len(m.Rails))
	for i, a := range h.addresses {
		column := min(i, len(cells)-1)
		if m.Named {
			column = slices.Index(m.Rails, a.rail())
		}
		cells[column] = max(cells[column], a.state)
	}
	return cells
}

// countStates fills in the counts and the legend, the worst state first.
func (m *heatMap) countStates(tiles []*tile) {
	hosts := map[state]int{}
	used := map[state]bool{}
	for _, t := range tiles {
		hosts[t.State]++
		used[t.State] = true
		for _, s := range t.Cells {
			used[s] = true
		}
	}
	for s := fault; s > absent; s-- {
		if hosts[s] > 0 {
			m.Counts = append(m.Counts, count{State: s, Hosts: hosts[s]})
		}
		if used[s] {
			m.Legend = append(m.Legend, s)
		}
	}
}

// appearance is equal for hosts that can share a row.
func (t *tile) appearance() string {
	return fmt.Sprint(t.State, t.Cells, t.host.findings, t.host.name == "")
}

// addRows makes a row of each group.
func (m *heatMap) addRows(groups [][]*tile) {
	for i, alike := range groups {
		if i < maxRows {
			m.Rows = append(m.Rows, newRow("r"+strconv.Itoa(i), alike))
		} else {
			m.MoreHosts += len(alike)
		}
	}
}

// newRow also points the tiles that have no panel of their own at the row.
func newRow(id string, alike []*tile) *row {
	first := alike[0]
	r := &row{
		ID:       id,
		Hosts:    len(alike),
		State:    first.State,
		Findings: first.host.findings,
		Cells:    first.Cells,
		Matrix:   newMatrix(first.host),
		Links:    list.Filter(upTo(alike[1:], maxLinks).Items, func(t *tile) bool { return t.Matrix != nil }),
	}
	names := list.Map(alike, func(t *tile) string { return t.Name })
	if first.host.name != "" {
		r.Label = nodeset.Fold(names)
	} else {
		r.Label = someNames(names, 3)
	}
	for _, t := range alike {
		t.Link = cmp.Or(t.Link, id)
	}
	return r
}
