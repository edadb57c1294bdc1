package clean

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/arpflux/arpflux/internal/input/paste/format"
	"github.com/arpflux/arpflux/internal/input/paste/line"
	"github.com/arpflux/arpflux/internal/input/paste/shell"
)

const (
	paneEdge = "│"
	// maxHeld bounds the bytes that panes holds, counting rowCost for each row.
	maxHeld = 1 << 20
	rowCost = 64

	narrowestPane = 30
	maxPaneJoins  = 8 // rows that are joined to one line
)

// panes holds the lines of a split terminal, so as to give each pane's rows together.
type panes struct {
	rows   [][]line.Row // by pane; nil outside a split terminal
	held   int
	column int // of a plain "|" between two panes; 0 if there is none
}

// mayTake is false only if take would do nothing with a line that has those signs.
func (p *panes) mayTake(signs line.Signs) bool {
	return p.rows != nil || p.column != 0 || signs.Any(line.Unusual|line.Bar)
}

// take reports whether the line is one of a split terminal. It first sends the rows that it holds,
// if the line is not split as they are.
func (p *panes) take(r line.Row, send func(line.Row)) bool {
	cells := p.split(r.Text)
	if cells == nil && p.rows == nil {
		return false
	}
	if cells == nil && p.lastRowBreaksOff() {
		// A mailer wrapped the line, and this is the rest of its last pane.
		cells = append(make([]string, len(p.rows)-1), r.Text)
	}
	if len(cells) != len(p.rows) || p.held > maxHeld {
		p.flush(send)
	}
	if cells == nil {
		return false
	}
	if p.rows == nil {
		p.rows = make([][]line.Row, len(cells))
	}
	p.held += len(r.Text) + rowCost*len(cells)
	for i, cell := range cells {
		r.Text = strings.Clone(cell)
		r.Pane = uint8(i)
		p.rows[i] = append(p.rows[i], r)
	}
	return true
}

// split gives each pane's part of the line, or nil if it is not split.
func (p *panes) split(text string) []string {
	if strings.Contains(text, paneEdge) {
		return strings.SplitN(text, paneEdge, line.MaxPanes)
	}
	if p.column == 0 || p.column >= len(text) || text[p.column] != '|' {
		p.column = barBeforePrompt(text)
	}
	if p.column == 0 {
		return nil
	}
	return []string{text[:p.column], text[p.column+1:]}
}

// barBeforePrompt gives the column of a "|" that a prompt follows, or 0. Any other may be a pipe.
func barBeforePrompt(text string) int {
	left, right, found := strings.Cut(text, " |")
	if !found {
		return 0
	}
	prompt, ok := shell.ParsePrompt(strings.TrimSpace(right))
	if !ok || prompt.Host == "" {
		return 0
	}
	return len(left) + 1
}

// lastRowBreaksOff reports whether the last pane ends in the middle of an error message.
func (p *panes) lastRowBreaksOff() bool {
	rows := p.rows[len(p.rows)-1]
	text := strings.TrimSpace(rows[len(rows)-1].Text)
	endsIn := func(end string) bool { return strings.HasSuffix(text, end) }
	return slices.ContainsFunc([]string{",", "error", "error:", "event:"}, endsIn)
}

// flush sends the rows pane by pane. A pane breaks lines at its edge, even inside a word, and those
// are joined again.
func (p *panes) flush(send func(line.Row)) {
	for i, rows := range p.rows {
		width := paneWidth(rows, i == len(p.rows)-1)
		for len(rows) > 0 {
			r := rows[0]
			n := 1
			for ; n < len(rows) && n <= maxPaneJoins && runsOn(rows[n-1].Text, rows[n].Text, width); n++ {
				r.Text += rows[n].Text
				r.Signs |= rows[n].Signs
			}
			send(r)
			rows = rows[n:]
		}
	}
	p.rows = nil
	p.held = 0
}

// paneWidth is 0 unless the rows show where the pane's edge is. The last pane is not padded, so there
// only several rows of one width show it.
func paneWidth(rows []line.Row, isLast bool) int {
	width := 0
	widest := 0 // how many rows have that width
	for _, r := range rows {
		n := utf8.RuneCountInString(r.Text)
		if n > width {
			width = n
			widest = 0
		}
		if n == width {
			widest++
		}
	}
	padded := !isLast && widest == len(rows)
	if width < narrowestPane || (!padded && widest < 2) {
		return 0
	}
	return width
}

// runsOn reports whether text reaches the pane's edge, and next is the rest of its line.
func runsOn(text, next string, width int) bool {
	if width == 0 || utf8.RuneCountInString(text) != width {
		return false
	}
	if strings.HasSuffix(text, " ") || strings.HasPrefix(next, " ") {
		return false
	}
	_, isPrompt := shell.ParsePrompt(strings.TrimSpace(next))
	return !isPrompt && !format.StartsLine(strings.Fields(next))
}
