package twin

import (
	"strings"

	"github.com/arpflux/arpflux/diagnose"
)

// Report is what the twin showed before the fix, with the script as its advice if that is safe.
func (p Proof) Report() diagnose.Report {
	r := diagnose.Report{
		Verdict:  diagnose.VerdictInconclusive,
		Coverage: diagnose.Coverage{Untested: []string{"the host: no twin could stand for it"}},
	}
	if p.Before != nil && p.Outcome != Unproven {
		r = p.Before.Report
	}
	advice := diagnose.Advice{Where: p.Host, Why: p.Summary + " (" + string(p.Outcome) + ")"}
	if p.Safe() {
		advice.Commands = strings.Split(strings.TrimSpace(p.Script), "\n")
	}
	r.Advice = []diagnose.Advice{advice}
	r.Notes = append([]string{"This page shows a twin of the host in a lab, before the fix."}, p.Notes...)
	return r
}
