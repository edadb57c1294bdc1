package page

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/arpflux/arpflux/diagnose"
	"github.com/arpflux/arpflux/internal/words/nodeset"
)

const (
	maxRails    = 24
	maxUnfolded = 16 // up to here each host has a row, and there is no wall
	maxRows     = 40
	maxLinks    = 48
	bandWidth   = 64
	maxTiles    = 8192
	// panelBudget covers the matrices of some 500 sound hosts with 8 ports. The worst hosts come first.
	panelBudget = 84_000
)

// heatMap shows hosts by rails: as rows, the worst first, and for a fleet also as a wall of every host.
type heatMap struct {
	Counts    []count
	Legend    []state
	Rails     []string
	Named     bool // the rails are ports; otherwise they are each host's addresses in order
	Rows      []*row
	MoreHosts int // in rows that are left out
	Bands     []band
	Dense     bool
	Common    []diagnose.ID // warnings that most hosts have, which must not drown the rest
	OffWall   int
	Panels    []*tile
	NoPanel   int
}

type count struct {
	State state
	Hosts int
}

// row is hosts in the same state.
type row struct {
	ID, Label string
	State     state
	Findings  []diagnose.ID
	Cells     []state
	Matrix    *matrix // of the first
	Open      bool
	Links     []*tile
	Hosts     int
}

type band struct {
	First string
	Tiles []*tile
}

// tile is one host on the wall.
type tile struct {
	Name, Link string
	State      state
	Quiet      bool    // it has no mark on the wall
	Cells      []state // nil if all are in the host's state
	Matrix     *matrix
	host       *host
}

func newHeatMap(hosts []*host) *heatMap {
	if len(hosts) == 0 {
		return nil
	}
	m := &heatMap{}
	cellsOf := m.rails(hosts)
	tiles, counts, used := make([]*tile, len(hosts)), map[state]int{}, map[state]bool{}
	for i, h := range hosts {
		tiles[i] = &tile{Name: h.label(), State: h.state, Cells: cellsOf(h), host: h}
		counts[h.state]++
		for _, s := range append([]state{h.state}, tiles[i].Cells...) {
			used[s] = true
		}
	}
	for s := fault; s > absent; s-- {
		if counts[s] > 0 {
			m.Counts = append(m.Counts, count{s, counts[s]})
		}
		if used[s] {
			m.Legend = append(m.Legend, s)
		}
	}
	worst := slices.SortedStableFunc(slices.Values(tiles), func(a, b *tile) int { return cmp.Compare(b.State, a.State) })
	if len(hosts) > maxUnfolded {
		m.panels(worst)
	}
	m.rows(worst)
	if len(hosts) > maxUnfolded {
		m.wall(tiles)
	}
	return m
}

// rails chooses the columns, and returns how to fill them for a host.
func (m *heatMap) rails(hosts []*host) func(*host) []state {
	index, widest := map[string]int{}, 1
	for _, h := range hosts {
		widest = max(widest, len(h.addresses))
		for _, a := range h.addresses {
			index[a.port()] = 0
		}
	}
	_, unnamed := index[""]
	if m.Named = !unnamed && len(index) > 0 && len(index) <= maxRails; m.Named {
		m.Rails = nodeset.Sort(slices.Collect(maps.Keys(index)))
		for i, name := range m.Rails {
			index[name] = i
		}
	} else {
		for i := range min(widest, maxRails) {
			m.Rails = append(m.Rails, strconv.Itoa(i+1))
		}
		if widest > maxRails {
			m.Rails[maxRails-1] += "+"
		}
	}
	return func(h *host) []state {
		cells := make([]state, len(m.Rails))
		if len(h.addresses) == 0 {
			for i := range cells {
				if cells[i] = h.state; h.state > missing { // the finding is about no rail
					cells[i] = untested
				}
			}
		}
		for i, a := range h.addresses {
			if m.Named {
				i = index[a.port()]
			}
			i = min(i, len(cells)-1)
			cells[i] = max(cells[i], a.state)
		}
		return cells
	}
}

func (m *heatMap) panels(worst []*tile) {
	budget := panelBudget
	for i, t := range worst {
		if budget <= 0 {
			m.NoPanel = len(worst) - i
			return
		}
		t.Matrix, t.Link = newMatrix(t.host), "h"+strconv.Itoa(i)
		m.Panels, budget = append(m.Panels, t), budget-t.Matrix.cost
	}
}

func (m *heatMap) rows(worst []*tile) {
	folds := groups(worst, func(t *tile) string {
		if len(worst) <= maxUnfolded {
			return fmt.Sprintf("%p", t) // a row each
		}
		return fmt.Sprint(t.State, t.Cells, t.host.findings, t.host.name == "")
	})
	for i, same := range folds {
		if i >= maxRows {
			m.MoreHosts += len(same)
			continue
		}
		first := same[0]
		r := &row{
			ID: "r" + strconv.Itoa(i), State: first.State, Findings: first.host.findings, Cells: first.Cells,
			Matrix: newMatrix(first.host), Hosts: len(same), Open: i == 0 && len(worst) <= maxUnfolded,
		}
		names := make([]string, len(same))
		for j, t := range same {
			if names[j] = t.Name; t.Matrix != nil && j > 0 && j <= maxLinks {
				r.Links = append(r.Links, t)
			}
			t.Link = cmp.Or(t.Link, r.ID)
		}
		if r.Label = some(names, 3); first.host.name != "" {
			r.Label = nodeset.Fold(names)
		}
		m.Rows = append(m.Rows, r)
	}
}

func (m *heatMap) wall(tiles []*tile) {
	if all := len(tiles); all > maxTiles {
		tiles = slices.DeleteFunc(tiles, func(t *tile) bool { return t.State.Green() })
		tiles = tiles[:min(len(tiles), maxTiles)]
		m.OffWall = all - len(tiles)
	}
	width := bandWidth
	if m.Dense = len(tiles) > 16*bandWidth; m.Dense {
		width *= 2
	}
	for part := range slices.Chunk(tiles, width) {
		m.Bands = append(m.Bands, band{nodeset.Short(part[0].Name), part})
	}
	for _, r := range m.Rows {
		if r.State == warning && 2*r.Hosts > len(tiles)+m.OffWall {
			m.Common = r.Findings
		}
	}
	for _, t := range tiles {
		t.Quiet = t.State.Green() || t.State == warning && m.Common != nil && slices.Equal(t.host.findings, m.Common)
		if !slices.ContainsFunc(t.Cells, func(s state) bool { return s != t.State }) {
			t.Cells = nil
		}
	}
}
