package page

import (
	"slices"
	"strconv"

	"github.com/arpflux/arpflux/diagnose"
	"github.com/arpflux/arpflux/internal/list"
	"github.com/arpflux/arpflux/internal/words/nodeset"
)

const (
	bandWidth = 64 // tiles
	maxTiles  = 8192
	// panelBudget covers the matrices of some 500 healthy hosts with 8 ports.
	panelBudget = 84_000
)

// wall shows every host of a fleet as a small tile. It is empty for a few hosts.
type wall struct {
	Bands   []band
	Dense   bool          // the tiles are half as wide
	Common  []diagnose.ID // warnings that most hosts have, which must not drown the rest
	OffWall int           // hosts that got no tile
	Panels  []*tile       // hosts whose matrix opens on a click
	NoPanel int           // hosts that lead only to their row
}

// band is one line of the wall.
type band struct {
	First string // the name of its first host
	Tiles []*tile
}

// tile is one host.
type tile struct {
	Name   string
	Link   string // the anchor of its panel or its row; empty if it has neither
	State  state
	Quiet  bool    // it has no mark on the wall
	Cells  []state // one for each rail; nil on the wall if all are in the host's state
	Matrix *matrix // nil if it has no panel
	host   *host
}

// addPanels gives hosts their own matrices, for as long as the page stays small.
func (w *wall) addPanels(worstFirst []*tile) {
	budget := panelBudget
	for i, t := range worstFirst {
		if budget <= 0 {
			w.NoPanel = len(worstFirst) - i
			return
		}
		t.Matrix = newMatrix(t.host)
		t.Link = "h" + strconv.Itoa(i)
		w.Panels = append(w.Panels, t)
		budget -= t.Matrix.cost
	}
}

// commonWarnings gives the warnings that more than half of the hosts share, or nil.
func commonWarnings(rows []*row, hosts int) []diagnose.ID {
	for _, r := range rows {
		if r.State == warning && 2*r.Hosts > hosts {
			return r.Findings
		}
	}
	return nil
}

func (w *wall) addBands(tiles []*tile, common []diagnose.ID) {
	w.Common = common
	shown := tiles
	if len(tiles) > maxTiles {
		notGreen := list.Filter(tiles, func(t *tile) bool { return !t.State.Green() })
		shown = upTo(notGreen, maxTiles).Items
	}
	w.OffWall = len(tiles) - len(shown)
	w.Dense = len(shown) > 16*bandWidth
	width := bandWidth
	if w.Dense {
		width *= 2
	}
	for line := range slices.Chunk(shown, width) {
		w.Bands = append(w.Bands, band{First: nodeset.Short(line[0].Name), Tiles: line})
	}
	for _, t := range shown {
		onlyCommon := t.State == warning && common != nil && slices.Equal(t.host.findings, common)
		t.Quiet = t.State.Green() || onlyCommon
		if !slices.ContainsFunc(t.Cells, func(s state) bool { return s != t.State }) {
			t.Cells = nil
		}
	}
}
