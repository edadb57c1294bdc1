package twin

import (
	"testing"

	"github.com/arpflux/arpflux/diagnose"
)

func TestTheTwinsPageHasOnlyASafeScript(t *testing.T) {
	before := &State{Report: diagnose.Report{Verdict: diagnose.VerdictFault}}
	for outcome, safe := range map[Outcome]bool{Healed: true, NotHealed: false, Unproven: false} {
		r := Proof{Outcome: outcome, Script: "true\n", Before: before}.Report()
		hasScript := len(r.Advice[0].Commands) > 0
		if hasScript != safe || (r.Verdict == diagnose.VerdictInconclusive) != (outcome == Unproven) {
			t.Errorf("%s: %+v", outcome, r)
		}
	}
}
