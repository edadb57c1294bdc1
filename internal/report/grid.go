package report

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/arpflux/arpflux/diagnose"
)

const columnGap = 3

// grid prints a block in the roomiest of three layouts that fits.
func (p *page) grid(b block) {
	hidden := max(0, len(b.rows)-maxRows)
	if hidden > 0 { // keep the rows that show the fault
		var marked, rest []diagnose.Answer
		for _, a := range b.rows {
			if marker(a) != "" || len(a.Responders) > 1 {
				marked = append(marked, a)
			} else {
				rest = append(rest, a)
			}
		}
		b.rows = slices.Concat(marked, rest)[:maxRows]
	}
	var all []diagnose.Responder
	for _, a := range b.rows {
		all = append(all, a.Responders...)
	}
	var ports []diagnose.Responder
	for _, same := range groupBy(all, portOf) {
		ports = append(ports, same[0])
	}
	slices.SortFunc(ports, func(x, y diagnose.Responder) int { return portOf(x).Compare(portOf(y)) })
	if !p.wideGrid(b, ports) && (len(b.rows) == 1 || !p.compactGrid(b, ports)) {
		p.rowPerResponder(b)
	}
	if hidden > 0 {
		p.line(plain, "  ", more(hidden))
	}
}

func cells(b block, ports []diagnose.Responder, absent string, text func(diagnose.Answer, diagnose.Responder) string) [][]string {
	var rows [][]string
	for _, a := range b.rows {
		row := []string{a.Address.String()}
		for _, port := range ports {
			s := absent
			if i := slices.IndexFunc(a.Responders, func(r diagnose.Responder) bool { return portOf(r) == portOf(port) }); i >= 0 {
				s = text(a, a.Responders[i])
			}
			row = append(row, s)
		}
		rows = append(rows, row)
	}
	return rows
}

func (p *page) wideGrid(b block, ports []diagnose.Responder) bool {
	const maxCorner = 20
	header := []string{b.from()}
	if len(header[0]) > maxCorner {
		header[0] = ""
	}
	for _, port := range ports {
		header = append(header, portName(port, severalHosts(ports)))
	}
	lines, fits := align(append([][]string{header}, cells(b, ports, "-", cell)...), columnGap)
	if !fits {
		return false
	}
	if header[0] == "" {
		p.wrap(plain, "  ", b.from())
	}
	p.line(bold, lines[0], "")
	end := len(slices.MaxFunc(lines[1:], func(x, y string) int { return cmp.Compare(len(x), len(y)) })) + 2
	for i, a := range b.rows {
		line, mark := lines[i+1], marker(a)
		if end+len(mark) <= width {
			p.line(plain, "", fmt.Sprintf("%-*s%s", end, line, mark))
			continue
		}
		p.line(plain, "", line)
		if mark != "" {
			p.wrap(plain, "    ", "^"+strings.TrimPrefix(mark, "<-"))
		}
	}
	return true
}

func (p *page) compactGrid(b block, ports []diagnose.Responder) bool {
	header := []string{"port"}
	for i := range ports {
		header = append(header, strconv.Itoa(i+1))
	}
	lines, fits := align(append([][]string{header}, cells(b, ports, ".", code)...), 2)
	if !fits {
		return false
	}
	p.wrap(plain, "  ", b.from())
	p.line(bold, lines[0], "")
	for _, line := range lines[1:] {
		p.line(plain, "", line)
	}
	p.line(plain, "  ", "ok owner, proven by CM   o owner   W wrong port   P proxy   r replied, role unknown")
	p.line(plain, "  ", ". no reply   * answered first at least once")
	for i, port := range ports {
		p.wrap(plain, fmt.Sprintf("  port %-2d ", i+1), portName(port, true))
	}
	return true
}

func (p *page) rowPerResponder(b block) {
	p.wrap(plain, "  ", b.from())
	for _, a := range b.rows {
		p.wrap(plain, "  ", a.Address.String())
		each(p, "    ", a.Responders, maxRows, func(r diagnose.Responder) {
			if len(a.Responders) == 1 {
				r.First = 0 // it had no rival
			}
			p.wrap(plain, "    - ", portName(r, true)+"  "+cell(a, r)+"  "+roleNote([]diagnose.Responder{r}, true))
		})
	}
}

func severalHosts(ports []diagnose.Responder) bool {
	return len(distinct(ports, func(r diagnose.Responder) string { return r.Host })) > 1
}

func portName(r diagnose.Responder, withHost bool) string {
	name := strings.TrimSpace(r.Port + " " + r.HWAddr.String())
	if withHost {
		return strings.TrimSpace(r.Host + " " + name)
	}
	return name
}

func cell(a diagnose.Answer, r diagnose.Responder) string {
	s := "ARP "
	if a.Address.Is6() {
		s = "ND "
	}
	switch {
	case r.Replies == 0:
		s = "cached"
	case a.Requests == 0: // a capture may hold replies alone
		s += strconv.Itoa(r.Replies)
	case r.Replies > a.Requests: // repeats, or replies to requests that were not seen
		s += fmt.Sprintf("%d (asked %d)", r.Replies, a.Requests)
	default:
		s += fmt.Sprintf("%d/%d", r.Replies, a.Requests)
	}
	switch r.CM {
	case diagnose.CMAnswered:
		return s + "  CM ok"
	case diagnose.CMSilent:
		return s + "  CM silent"
	default:
		return s + "  CM untested"
	}
}

func code(a diagnose.Answer, r diagnose.Responder) string {
	s := "r"
	switch {
	case r.Role == diagnose.RoleWrongPort:
		s = "W"
	case r.Role == diagnose.RoleProxy:
		s = "P"
	case r.CM == diagnose.CMAnswered:
		s = "ok"
	case r.Role == diagnose.RoleOwner:
		s = "o"
	}
	if r.First > 0 && len(a.Responders) > 1 {
		s += "*"
	}
	return s
}

// marker says what is wrong with a row. Among several ports it names the culprit, since an arrow
// at the end of the line would seem to blame the last column.
func marker(a diagnose.Answer) string {
	if len(a.Responders) == 1 {
		return roleNote([]diagnose.Responder{{Role: a.Responders[0].Role}}, true)
	}
	return roleNote(a.Responders, false)
}

func roleNote(responders []diagnose.Responder, alone bool) string {
	var notes []string
	for _, same := range groupBy(responders, func(r diagnose.Responder) diagnose.Role { return r.Role }) {
		note := map[diagnose.Role]string{diagnose.RoleWrongPort: "wrong port", diagnose.RoleProxy: "proxy"}[same[0].Role]
		switch {
		case note == "":
			continue
		case len(same) > 1:
			note += fmt.Sprintf(" x%d", len(same))
		case !alone:
			note += " " + cmp.Or(same[0].Port, shortAddr(same[0], responders))
		}
		if slices.ContainsFunc(same, func(r diagnose.Responder) bool { return r.First > 0 }) {
			note += ", answered first"
		}
		notes = append(notes, note)
	}
	if len(notes) == 0 {
		return ""
	}
	return "<- " + strings.Join(notes, "; ")
}

// shortAddr is the end of r's address if that tells it from the others. The header has it whole.
func shortAddr(r diagnose.Responder, others []diagnose.Responder) string {
	full := r.HWAddr.String()
	tail := full[max(0, len(full)-len(":00:00")):]
	for _, o := range others {
		if o.HWAddr != r.HWAddr && strings.HasSuffix(o.HWAddr.String(), tail) {
			return full
		}
	}
	return ".." + tail
}
