package report

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/arpflux/arpflux/diagnose"
	"github.com/arpflux/arpflux/internal/list"
)

const (
	maxCorner  = 20 // columns for the names of the local ports, in the grid's top left cell
	compactGap = 2
)

// grid prints a block with a row for each address and a column for each port that answered. It
// takes the roomiest of three layouts that fits.
func (p *printer) grid(b block) {
	hidden := max(0, len(b.rows)-maxRows)
	if hidden > 0 { // The rows that show the fault are kept.
		wrong := list.Filter(b.rows, looksWrong)
		rest := slices.DeleteFunc(slices.Clone(b.rows), looksWrong)
		b.rows = slices.Concat(wrong, rest)[:maxRows]
	}
	ports := columnsOf(b)
	wide, wideFits := align(wideRows(b, ports), columnGap)
	compact, compactFits := align(compactRows(b, ports), compactGap)
	switch {
	case wideFits:
		p.wideGrid(b, wide)
	case compactFits && len(b.rows) > 1:
		p.compactGrid(b, compact, ports)
	default:
		p.rowPerResponder(b)
	}
	p.more("  ", hidden)
}

// columnsOf gives one responder for each port, in the order of their hardware addresses.
func columnsOf(b block) []diagnose.Responder {
	var ports []diagnose.Responder
	for _, same := range list.GroupBy(respondersOf(b.rows), portOf) {
		ports = append(ports, same[0])
	}
	slices.SortFunc(ports, func(x, y diagnose.Responder) int { return portOf(x).Compare(portOf(y)) })
	return ports
}

// cellWords words what one port did about one address.
type cellWords func(diagnose.Answer, diagnose.Responder) string

// gridRows gives the cells below a header. A port that did not reply gets the mark noReply.
func gridRows(b block, ports []diagnose.Responder, noReply string, words cellWords) [][]string {
	var rows [][]string
	for _, a := range b.rows {
		row := []string{a.Address.String()}
		for _, port := range ports {
			i := slices.IndexFunc(a.Responders, func(r diagnose.Responder) bool { return portOf(r) == portOf(port) })
			if i < 0 {
				row = append(row, noReply)
			} else {
				row = append(row, words(a, a.Responders[i]))
			}
		}
		rows = append(rows, row)
	}
	return rows
}

func wideRows(b block, ports []diagnose.Responder) [][]string {
	corner := b.from()
	if len(corner) > maxCorner {
		corner = "" // wideGrid gives it a line of its own.
	}
	name := portName
	if hosts := list.Distinct(ports, func(r diagnose.Responder) string { return r.Host }); len(hosts) > 1 {
		name = hostAndPort
	}
	header := append([]string{corner}, list.Map(ports, name)...)
	return append([][]string{header}, gridRows(b, ports, "-", wideCell)...)
}

// wideGrid prints the lines of wideRows, each with its marker beside it or, failing that, below.
func (p *printer) wideGrid(b block, lines []string) {
	if len(b.from()) > maxCorner {
		p.wrap(plain, "  ", b.from())
	}
	p.line(bold, lines[0], "")
	body := lines[1:]
	markerColumn := 0
	for _, line := range body {
		markerColumn = max(markerColumn, len(line)+2)
	}
	for i, line := range body {
		mark := marker(b.rows[i])
		if markerColumn+len(mark) <= width {
			p.line(plain, "", fmt.Sprintf("%-*s%s", markerColumn, line, mark))
			continue
		}
		p.line(plain, "", line)
		if mark != "" {
			p.wrap(plain, "    ", "^"+strings.TrimPrefix(mark, "<-"))
		}
	}
}

func compactRows(b block, ports []diagnose.Responder) [][]string {
	header := []string{"port"}
	for i := range ports {
		header = append(header, strconv.Itoa(i+1))
	}
	return append([][]string{header}, gridRows(b, ports, ".", compactCell)...)
}

// compactGrid prints the lines of compactRows, and a key to their codes and numbers.
func (p *printer) compactGrid(b block, lines []string, ports []diagnose.Responder) {
	p.wrap(plain, "  ", b.from())
	p.line(bold, lines[0], "")
	p.lines(lines[1:])
	p.line(plain, "  ", "ok owner, proven by CM   o owner   W wrong port   P proxy   r replied, role unknown")
	p.line(plain, "  ", ". no reply   * answered first at least once")
	for i, port := range ports {
		p.wrap(plain, fmt.Sprintf("  port %-2d ", i+1), hostAndPort(port))
	}
}

// rowPerResponder is the layout that fits anything.
func (p *printer) rowPerResponder(b block) {
	p.wrap(plain, "  ", b.from())
	for _, a := range b.rows {
		p.wrap(plain, "  ", a.Address.String())
		shown, hidden := shorten(a.Responders, maxRows)
		for _, r := range shown {
			mark := ownMarker(r, len(a.Responders) > 1)
			p.wrap(plain, "    - ", hostAndPort(r)+"  "+wideCell(a, r)+"  "+mark)
		}
		p.more("    ", hidden)
	}
}
