package paste

import "github.com/arpflux/arpflux/internal/input/paste/line"

// offers hands lines to the other readers, leaving out a run of lines that they already took.
// Single lines do repeat within a run, so a line that starts like an earlier run is held back
// until the rest shows whether it is one.
type offers struct {
	readers []line.Reader
	used    spans

	runs  map[runStart][]string
	kept  int // bytes in runs
	start runStart
	run   []string // being taken
	match []string // what is left of the earlier run
	held  []line.Line
}

type runStart struct{ host, command, text string }

const maxKept = 8 << 20

// offer reports whether the line was taken, now or before.
func (o *offers) offer(l line.Line) bool {
	if len(o.match) > 0 && (o.match[0] != l.Text || o.held[0].Host != l.Host) {
		held := o.held
		o.match, o.held = nil, nil
		for _, h := range held {
			o.give(h)
		}
	} else if len(o.match) == 0 && len(o.runs) > 0 && o.run == nil {
		o.match, o.held = o.runs[runStart{l.Host, l.Command, l.Text}], nil
	}
	if len(o.match) > 0 {
		o.match, o.held = o.match[1:], append(o.held, l)
		return true
	}
	return o.give(l)
}

func (o *offers) give(l line.Line) bool {
	taken := false
	for _, r := range o.readers {
		taken = r.Take(l) || taken
	}
	if !taken {
		o.interrupt()
		return false
	}
	o.used.add(l.Number, l.Number)
	if o.kept += len(l.Text) + lineCost; o.kept < maxKept {
		if o.run == nil {
			o.start = runStart{l.Host, l.Command, l.Text}
		}
		o.run = append(o.run, l.Text)
	}
	return true
}

// interrupt ends the run. What is held was a repeat that is cut off.
func (o *offers) interrupt() {
	if o.run != nil {
		o.runs[o.start] = o.run
	}
	o.run, o.match, o.held = nil, nil, nil
}
