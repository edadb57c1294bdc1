package rules

import (
	"slices"

	"github.com/arpflux/arpflux/diagnose/internal/facts"
)

func init() { register("partial evidence", rankScope+10, partialEvidence) }

// partialEvidence doubts evidence in which finding nothing proves nothing. Whoever gathered it has said why.
func partialEvidence(f *facts.Facts) Result {
	// The kernel sends CM to a cached port without asking ARP, so its silence says nothing of the address.
	onlyCacheAsked := func(q *facts.Query) bool {
		return !q.Cached.IsZero() && !slices.ContainsFunc(f.QueriesFor(q.Address), (*facts.Query).Heard)
	}
	return Result{Doubt: f.Evidence.Coverage.Partial || slices.ContainsFunc(f.Queries, onlyCacheAsked)}
}
