package scan

import (
	"slices"

	"github.com/arpflux/arpflux/internal/input/paste/format"
	"github.com/arpflux/arpflux/internal/input/paste/listing"
	"github.com/arpflux/arpflux/internal/list"
)

// The functions in this file decide which settings a kernel has. Only output that shows the running
// value counts. What was typed never does, whatever follows it.

// keepsSettings settles a listing of settings that came in the run, and reports whether it is of a host.
func (r *run) keepsSettings(l *listing.Listing) bool {
	if l.Typed {
		for i := range l.Settings {
			l.Settings[i].Effect = r.effectOf(l.Command, l.Settings[i])
		}
		l.Failed = r.hasFailed(l.Command)
		return true
	}
	if l.FromFile() {
		return true
	}
	if l.Command == nil || l.Changes() {
		// sysctl may print a line back although it was refused.
		l.Settings = slices.DeleteFunc(l.Settings, r.refuses)
	}
	if l.Command != nil && !l.Changes() && slices.ContainsFunc(r.commands, printsText) {
		// The lines of a file may follow with nothing between.
		l.Settings = list.Filter(l.Settings, func(s listing.Setting) bool { return format.MayPrint(l.Command, s) })
	}
	return r.showsRunningValues(l)
}

func printsText(c *listing.Command) bool {
	return (c.File != "" || c.Copies) && !c.Quiet
}

func (r *run) refuses(s listing.Setting) bool {
	return r.refused[format.Key{Port: s.Port, Name: s.Name}]
}

// hasFailed reports whether the command did nothing at all, unless its output shows otherwise.
func (r *run) hasFailed(c *listing.Command) bool {
	stoppedAtPassword := r.askedPassword && (!c.Quiet || !r.finished)
	return r.failed || stoppedAtPassword || (r.printedOther && !c.Quiet)
}

// effectOf is for a setting that the command was given.
func (r *run) effectOf(c *listing.Command, s listing.Setting) listing.Effect {
	wildcardRefused := s.Port == listing.AnyPort && len(r.refused) > 0
	switch {
	case r.hasFailed(c), r.refuses(s), wildcardRefused:
		return listing.Refused
	case c.Copies:
		return listing.Copied
	}
	return listing.Unconfirmed
}

// showsRunningValues reports whether printed settings that are of no file are those that a kernel has.
func (r *run) showsRunningValues(l *listing.Listing) bool {
	c := l.Command
	all := func(test func(listing.Setting) bool) bool {
		return len(list.Filter(l.Settings, test)) == len(l.Settings)
	}
	switch {
	case c != nil && c.Copies:
		return false
	case c != nil && !c.Changes, all(func(s listing.Setting) bool { return s.InProc }):
		return true
	case !all(func(s listing.Setting) bool { return s.AsPrinted }):
		return false
	case c != nil: // sysctl prints what it wrote. If it did not run, the line is another command's.
		return !r.failed || !r.printsCopy()
	case r.printsCopy():
		return false
	}

	// The text does not show what printed them. Nobody writes a recipe for the loopback, or one that is
	// mostly zeros.
	zeros := len(list.Filter(l.Settings, func(s listing.Setting) bool { return s.Value == 0 }))
	switch {
	case l.NamesLoopback && zeros > 0:
		return true
	case l.OfFile && !l.Certain:
		return false
	case r.doubtful:
		return zeros > 3 && zeros*2 > len(l.Settings)
	case l.Proposed && !l.Certain:
		return zeros > 3 && zeros*2 >= len(l.Settings)
	}
	return true
}
