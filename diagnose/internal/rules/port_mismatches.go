package rules

import (
	"github.com/arpflux/arpflux/diagnose/internal/facts"
	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/finding"
)

func init() { register("port mismatches", rankErrors+20, portMismatches) }

// portMismatches reports listeners that took a request on another port than it came in on.
func portMismatches(f *facts.Facts) (r Result) {
	r.reportErrors(f, finding.CMPortMismatch, func(found *finding.Finding, _ evidence.Symptom) {
		found.Summary = "a connection arrived on one port of an adapter, and was accepted on another"
		found.Evidence = append(found.Evidence,
			"on InfiniBand that happens when the other port answered ARP, so flux is likely but unproven")
	})
	return r
}
