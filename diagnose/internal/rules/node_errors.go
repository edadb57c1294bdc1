package rules

import (
	"maps"
	"slices"

	"github.com/arpflux/arpflux/diagnose/internal/facts"
	"github.com/arpflux/arpflux/internal/words/nodeset"
)

func init() { register("node errors", rankRemarks, nodeErrors) }

// nodeErrors passes on why nodes did not report, once for each reason.
func nodeErrors(f *facts.Facts) (r Result) {
	byReason := map[string][]string{}
	for _, node := range slices.Concat(f.RollCall.Missing, f.RollCall.Failed) {
		if why := f.Saved.Expected[node]; why != "" {
			byReason[why] = append(byReason[why], node)
		}
	}
	for _, why := range slices.Sorted(maps.Keys(byReason)) {
		r.note("%s: %s", nodeset.Fold(byReason[why]), why)
	}
	return r
}
