package report

import (
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/arpflux/arpflux/internal/words/safe"
)

const (
	width     = 100 // so that a report survives being pasted into a ticket
	columnGap = 3
	maxItems  = 20 // in a list of notes
)

// style is the parameter of an ANSI colour sequence.
type style string

const (
	plain  style = ""
	bold   style = "1"
	red    style = "1;31"
	green  style = "1;32"
	yellow style = "1;33"
)

// printer collects the lines of a text report. Everything written to it passes through ascii, so
// text from outside cannot steer a terminal, and a line's length in bytes is its width.
type printer struct {
	strings.Builder
	color bool
}

// ascii shows every character that is not printable ASCII as an escape.
func ascii(s string) string {
	var b strings.Builder
	for _, r := range safe.Text(s) {
		if r < utf8.RuneSelf {
			b.WriteRune(r)
		} else {
			b.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		}
	}
	return b.String()
}

func (p *printer) blank() { p.WriteByte('\n') }

// line writes label in the given style and then text, unwrapped.
func (p *printer) line(st style, label, text string) {
	label = ascii(label)
	word := strings.TrimSpace(label)
	if p.color && st != plain && word != "" {
		label = strings.Replace(label, word, "\x1b["+string(st)+"m"+word+"\x1b[0m", 1)
	}
	p.WriteString(strings.TrimRight(label+ascii(text), " "))
	p.WriteByte('\n')
}

// lines writes each line as it is.
func (p *printer) lines(lines []string) {
	for _, line := range lines {
		p.line(plain, "", line)
	}
}

// wrap writes text after label, which is short and ours, and hangs later lines under its start.
func (p *printer) wrap(st style, label, text string) {
	room := width - len(label)
	text = strings.TrimSpace(ascii(text))
	for len(text) > room {
		end := lineEnd(text, room)
		p.line(st, label, text[:end])
		label = strings.Repeat(" ", len(label))
		text = strings.TrimLeft(text[end:], " ")
	}
	p.line(st, label, text)
}

// lineEnd says where to break a text that is longer than room.
func lineEnd(text string, room int) int {
	if space := strings.LastIndexByte(text[:room+1], ' '); space > 0 {
		return space
	}
	// A long set of nodes has no spaces, and is broken between its members.
	if comma := strings.LastIndexByte(text[:room], ','); comma >= 0 {
		return comma + 1
	}
	return room
}

// heading starts a section.
func (p *printer) heading(title string) {
	p.blank()
	p.line(bold, title, "")
}

// list writes a section of sentences, unless there are none.
func (p *printer) list(title string, items []string) {
	if len(items) == 0 {
		return
	}
	p.heading(title)
	shown, hidden := shorten(items, maxItems)
	for _, item := range shown {
		p.wrap(plain, "  - ", item)
	}
	p.more("  ", hidden)
}

// shorten keeps the first limit items, and counts the rest. A single item past the limit is kept,
// since the count would take a line too.
func shorten[T any](items []T, limit int) (shown []T, hidden int) {
	if len(items) <= limit+1 {
		return items, 0
	}
	return items[:limit], len(items) - limit
}

// more says how many items were left out, if any were.
func (p *printer) more(indent string, hidden int) {
	if hidden > 0 {
		p.line(plain, indent, andMore(hidden))
	}
}

// align pads cells into columns, and reports whether every line fits the width.
func align(rows [][]string, gap int) (lines []string, fits bool) {
	var widths []int
	for _, row := range rows {
		for i, cell := range row {
			if i == len(widths) {
				widths = append(widths, 0)
			}
			widths[i] = max(widths[i], len(ascii(cell)))
		}
	}
	longest := 0
	for _, row := range rows {
		line := "  "
		for i, cell := range row {
			line += fmt.Sprintf("%-*s", widths[i]+gap, ascii(cell))
		}
		line = strings.TrimRight(line, " ")
		lines = append(lines, line)
		longest = max(longest, len(line))
	}
	return lines, longest <= width
}
