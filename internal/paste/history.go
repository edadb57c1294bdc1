package paste

import "github.com/arpflux/arpflux/evidence"

// Thread is text in which hosts may be shown before and after a change.
type Thread struct {
	Latest evidence.Evidence
	// Earlier has each host as it was before its first change. It is set only if Changed is.
	Earlier evidence.Evidence
	Changed int // the line of the first change
	// Quiet means that no error or traffic follows that line, except in quotes.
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
	machine machineKey
	line    int
}

func (sc *scanner) thread(source string) Thread {
	listings := sc.usable()
	fold := func(frozen map[machineKey]int) (*fleet, evidence.Evidence) {
		f := newFleet(sc.names, source)
		f.frozen = frozen
		for _, l := range listings {
			f.add(l)
		}
		return f, sc.evidence(f)
	}
	f, latest := fold(nil)
	t := Thread{Latest: latest, Renumbered: len(f.moved) > 0}
	frozen := map[machineKey]int{}
	for _, c := range f.changes {
		if from, ok := frozen[c.machine]; !ok || c.line < from {
			frozen[c.machine] = c.line
		}
		if t.Changed == 0 || c.line < t.Changed {
			t.Changed = c.line
		}
	}
	if t.Changed > 0 {
		_, t.Earlier = fold(frozen)
		t.Quiet = sc.lastEvent < t.Changed
	}
	return t
}
