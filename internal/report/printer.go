package report

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/arpflux/arpflux/internal/words/safe"
)

const width = 100

// style is the parameter of an ANSI colour sequence.
type style string

const (
	plain  style = ""
	bold   style = "1"
	red    style = "1;31"
	green  style = "1;32"
	yellow style = "1;33"
)

// page collects lines. Everything written to it passes through ascii.
type page struct {
	strings.Builder
	color bool
}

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

func (p *page) blank() { p.WriteByte('\n') }

// line writes lead in the given style and then text, unwrapped.
func (p *page) line(st style, lead, text string) {
	lead = ascii(lead)
	if word := strings.TrimSpace(lead); p.color && st != plain && word != "" {
		lead = strings.Replace(lead, word, "\x1b["+string(st)+"m"+word+"\x1b[0m", 1)
	}
	p.WriteString(strings.TrimRight(lead+ascii(text), " "))
	p.blank()
}

// wrap writes text after lead, a short label of ours, and hangs later lines under its start.
func (p *page) wrap(st style, lead, text string) {
	room := width - len(lead)
	text = strings.TrimSpace(ascii(text))
	for len(text) > room {
		cut := strings.LastIndexByte(text[:room+1], ' ')
		if cut <= 0 { // a long set of nodes is cut between its members
			cut = cmp.Or(strings.LastIndexByte(text[:room], ',')+1, room)
		}
		p.line(st, lead, text[:cut])
		lead, text = strings.Repeat(" ", len(lead)), strings.TrimLeft(text[cut:], " ")
	}
	p.line(st, lead, text)
}

func (p *page) list(title string, items []string) {
	const maxItems = 20
	if len(items) == 0 {
		return
	}
	p.blank()
	p.line(bold, title, "")
	each(p, "  ", items, maxItems, func(s string) { p.wrap(plain, "  - ", s) })
}

// each prints the first limit items and counts the rest. One more item takes the count's place.
func each[T any](p *page, indent string, items []T, limit int, show func(T)) {
	for i, item := range items {
		if i == limit && len(items) > limit+1 {
			p.line(plain, indent, more(len(items)-i))
			return
		}
		show(item)
	}
}

func more(n int) string { return fmt.Sprintf("and %d more (--json has all)", n) }

// align pads cells into columns, and reports whether every line fits the page.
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
	fits = true
	for _, row := range rows {
		line := "  "
		for i, cell := range row {
			line += fmt.Sprintf("%-*s", widths[i]+gap, ascii(cell))
		}
		line = strings.TrimRight(line, " ")
		lines, fits = append(lines, line), fits && len(line) <= width
	}
	return lines, fits
}
