package page

import "github.com/arpflux/arpflux/diagnose"

// state is what is known of an address, a rail or a host. The greatest is the worst.
type state int

const (
	absent state = iota // the host has no such rail
	proven
	sound
	foreseen
	untested
	unsure
	missing
	warning
	fault
)

var looks = [...]struct{ class, glyph, words string }{
	absent:   {"n", "", "no such rail"},
	proven:   {"p", "✓", "proven by CM"},
	sound:    {"s", "○", "one port answers"},
	foreseen: {"s", "◇", "right by its settings"},
	untested: {"u", "–", "not tested"},
	unsure:   {"q", "?", "inconclusive"},
	missing:  {"m", "∅", "did not report"},
	warning:  {"w", "!", "warning"},
	fault:    {"f", "✕", "fault"},
}

func (s state) Class() string { return looks[s].class }
func (s state) Glyph() string { return looks[s].glyph }
func (s state) Words() string { return looks[s].words }

// Green reports whether the state says that something works.
func (s state) Green() bool { return s > absent && s < untested }

// stateOf is absent for a finding that holds nothing against its subject.
func stateOf(f diagnose.Finding) state {
	switch {
	case f.Severity == diagnose.SeverityInfo:
		return absent
	case f.ID == diagnose.SharedSubnet:
		return unsure
	case f.Severity == diagnose.SeverityWarning:
		return warning
	}
	return fault
}
