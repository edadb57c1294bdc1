package scan

import (
	"strings"

	"github.com/arpflux/arpflux/internal/input/paste/line"
)

// maxKept bounds the bytes of the runs that readers remembers.
const maxKept = 8 << 20

// readers hands lines to the readers of traffic and errors. A thread repeats what it quotes, so a run
// of lines that they have already taken is left out. Single lines do repeat within a run, so a line
// that starts like an earlier run is held back until the rest shows whether it is one.
type readers struct {
	all  []line.Reader
	used line.Ranges

	runs map[runStart][]string // the lines of each run that was taken
	kept int                   // bytes in runs

	start runStart // of current
	// current is the run that is being taken, or nil.
	current []string
	// expected is what is left of the earlier run that the held lines repeat.
	expected []string
	held     []line.Line
}

// runStart is the first line of a run, and where it was printed.
type runStart struct {
	host, command, text string
}

// offer reports whether the line was taken, either here or in the run that it repeats.
func (r *readers) offer(l *line.Line) bool {
	switch {
	case len(r.expected) == 0:
		if r.current == nil && len(r.runs) > 0 {
			r.expected = r.runs[runStart{l.Host, l.Command, l.Text}]
			r.held = nil
		}
	case l.Text != r.expected[0] || l.Host != r.held[0].Host:
		r.release()
	}
	if len(r.expected) == 0 {
		return r.give(l)
	}
	l.Text = r.expected[0] // the same, and ours to keep
	r.held = append(r.held, *l)
	r.expected = r.expected[1:]
	return true
}

// release gives the held lines, which were no repeat after all.
func (r *readers) release() {
	held := r.held
	r.expected = nil
	r.held = nil
	for _, l := range held {
		r.give(&l)
	}
}

// give shows the line to every reader, and reports whether any took it.
func (r *readers) give(l *line.Line) bool {
	taken := false
	for _, reader := range r.all {
		if reader.Take(*l) {
			taken = true
		}
	}
	if !taken {
		r.endRun()
		return false
	}
	r.used.Add(l.Number, l.Number)
	r.kept += len(l.Text) + lineCost
	if r.kept < maxKept {
		text := strings.Clone(l.Text)
		if r.current == nil {
			r.start = runStart{l.Host, l.Command, text}
		}
		r.current = append(r.current, text)
	}
	return true
}

// endRun is called for anything that the readers do not take. What is held was a repeat that is cut off.
func (r *readers) endRun() {
	if r.current != nil {
		r.runs[r.start] = r.current
	}
	r.current = nil
	r.expected = nil
	r.held = nil
}
