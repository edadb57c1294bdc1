package hosts

import (
	"fmt"
	"slices"

	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/input/paste/listing"
)

func (f *fleet) applyRules(m *machine, l *listing.Listing) {
	known := m.rules
	switch {
	case known == nil:
		m.rules = l
	case l.Depth > known.Depth, startsWith(known.Rules, l.Rules, listing.RuleKey):
		// It is older, or a repeat.
	case !known.HasEveryRule():
		m.rules = l
	case !l.Filtered() && !isPieceOf(l, known):
		m.rules = l
		f.noteChange(m, "rules", l.First)
	}
}

// isPieceOf reports whether a listing has a run of another's rules. Its last line may have lost its end.
func isPieceOf(piece, whole *listing.Listing) bool {
	if piece.HasEveryRule() || len(piece.Rules) == 0 {
		return false
	}
	from := slices.IndexFunc(whole.Rules, func(r evidence.Rule) bool { return r.Priority == piece.Rules[0].Priority })
	if from < 0 {
		return false
	}
	rest := whole.Rules[from:]
	last := len(piece.Rules) - 1
	endsAlike := last < len(rest) && rest[last].Priority == piece.Rules[last].Priority
	return endsAlike && startsWith(rest, piece.Rules[:last], listing.RuleKey)
}

func (m *machine) fillRules(h *evidence.Host) {
	if m.rules == nil {
		return
	}
	h.Rules = m.rules.Rules
	h.Read.Rules = m.rules.HasEveryRule()
	if !h.Read.Rules {
		sign := fmt.Sprintf("the list at line %d is not whole", m.rules.First)
		h.Gaps = append(h.Gaps, evidence.Gap{List: evidence.ListRules, Sign: sign})
	}
}
