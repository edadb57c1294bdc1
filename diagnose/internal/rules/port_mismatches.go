package rules

import (
	"slices"

	"github.com/arpflux/arpflux/diagnose/internal/facts"
	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/finding"
	"github.com/arpflux/arpflux/internal/kernel"
)

func init() { register("port mismatches", rankErrors+20, portMismatches) }

// portMismatches reports listeners that took a request on another port than it came in on.
func portMismatches(f *facts.Facts) (r Result) {
	r.reportErrors(f, finding.CMPortMismatch, func(found *finding.Finding, s evidence.Symptom) {
		found.Summary = "a connection arrived on one port of an adapter, and was accepted on another"
		cause := "on InfiniBand that happens when the other port answered ARP, so flux is likely but unproven"
		if h := f.Hosts.Named(s.Host); h != nil && answersRightly(h) {
			cause = "by the settings that are shown, each port of " + h.Name + " answers only for itself, " +
				"so the client's neighbour entry is probably older than they are"
		}
		found.Evidence = append(found.Evidence, cause)
	})
	return r
}

// answersRightly reports whether a host has several addresses, and is known to answer for each on its own port.
func answersRightly(h *facts.Host) bool {
	mayBeWrong := func(p kernel.Prediction) bool { return !p.Right() || len(p.Unsure) > 0 || p.Sharer == nil }
	return len(h.Predictions()) > 1 && !slices.ContainsFunc(h.Predictions(), mayBeWrong)
}
