package page

import "github.com/arpflux/arpflux/diagnose"

// state is what is known of an address, a rail or a host. The greatest is the worst.
type state int

const (
	absent state = iota // the host has no such rail
	proven
	answered
	predicted
	untested
	unsure
	missing
	warning
	fault
)

// look is how the page shows a state. Colour is never the only sign of one.
type look struct {
	class string // in page.css
	glyph string
	words string
}

var looks = [...]look{
	absent:    {"n", "", "no such rail"},
	proven:    {"p", "✓", "proven by CM"},
	answered:  {"s", "○", "one port answers"},
	predicted: {"s", "◇", "right by its settings"},
	untested:  {"u", "–", "not tested"},
	unsure:    {"q", "?", "inconclusive"},
	missing:   {"m", "∅", "did not report"},
	warning:   {"w", "!", "warning"},
	fault:     {"f", "✕", "fault"},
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

func stateOfVerdict(v diagnose.Verdict) state {
	switch v {
	case diagnose.VerdictOK:
		return proven
	case diagnose.VerdictFault:
		return fault
	default:
		return unsure
	}
}

func stateOfOutcome(o diagnose.Outcome) state {
	switch o {
	case diagnose.OutcomeEstablished:
		return proven
	case diagnose.OutcomeRejected, diagnose.OutcomeUnanswered:
		return fault
	default:
		return unsure
	}
}
