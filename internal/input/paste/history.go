package paste

import (
	"slices"

	"github.com/arpflux/arpflux/evidence"
)

// Thread is text in which hosts may be shown before and after a change.
type Thread struct {
	Latest evidence.Evidence
	// Earlier has each host as it was before its first change. It is set only if Changed is.
	Earlier evidence.Evidence
	Changed int // the line of the first change
	// Quiet means that no error or traffic follows that line, except in quotes, titles and strangers' posts.
	Quiet      bool
	Renumbered bool // an address left a port
}

// machineKey is the same for a machine each time that the listings are folded.
type machineKey struct {
	name string
	line int
}

func (m *machine) key() machineKey { return machineKey{m.firstName, m.line} }

// change is a line that replaces something known of a machine.
type change struct {
	line int
	// quote is the depth of the older state, if that only comes later, quoted under an answer.
	quote int
}

func (m *machine) revise(c change) {
	if m.revised.line == 0 || c.line < m.revised.line {
		m.revised = c
	}
}

// precedes reports whether the listing is from before the change.
func (l *listing) precedes(c change) bool {
	return c.quote == 0 && l.first < c.line || c.quote > 0 && l.depth >= c.quote
}

type lineRange struct{ first, last int }

// noteEvent records a line of traffic or errors, unless it is older than its place in the text.
func (s *session) noteEvent(r row, w []string) {
	title := w[0] == "Subject:" || w[0] == "Re:" || slices.Contains(w[:min(len(w), 4)], "message:") || slices.Contains(w[:min(len(w), 4)], "thread:")
	if r.depth > 0 || title || s.echo && s.commandText == "" {
		return
	}
	writer := s.writer()
	if len(s.events) >= maxNodes {
		writer = ""
	}
	lines, known := s.events[writer]
	if !known {
		lines.first = r.number
	}
	s.events[writer] = lineRange{lines.first, r.number}
}

// quietAfter reports whether only strangers to an author's change show events after its line.
func (sc *scanner) quietAfter(line int, author string) bool {
	for writer, lines := range sc.events {
		if lines.last >= line && (writer == "" || writer == author || lines.first < line) {
			return false
		}
	}
	return true
}

func (sc *scanner) thread(source string) Thread {
	listings := sc.usable()
	fold := func(frozen map[machineKey]change) (*fleet, evidence.Evidence) {
		f := newFleet(sc.names, source)
		f.frozen = frozen
		for _, l := range listings {
			f.add(l)
		}
		return f, sc.evidence(f)
	}
	f, latest := fold(nil)
	t := Thread{Latest: latest, Renumbered: f.renumbered}
	frozen := map[machineKey]change{}
	var first *machine
	for _, m := range f.machines {
		if m.revised.line == 0 {
			continue
		}
		if frozen[m.key()] = m.revised; first == nil || m.revised.line < first.revised.line {
			first = m
		}
	}
	if first != nil {
		_, t.Earlier = fold(frozen)
		t.Changed, t.Quiet = first.revised.line, sc.quietAfter(first.revised.line, first.author)
	}
	return t
}
