package rules

import (
	"github.com/arpflux/arpflux/diagnose/internal/facts"
	"github.com/arpflux/arpflux/internal/words/nodeset"
)

func init() { register("absent nodes", rankScope+20, absentNodes) }

// absentNodes leaves the verdict open while a node is missing, or could not judge.
func absentNodes(f *facts.Facts) Result {
	r := Result{Doubt: f.Saved.Inconclusive}
	roll := f.RollCall
	if len(roll.Missing) > 0 {
		r.doubt("%s, which did not report", nodeset.Fold(roll.Missing))
	}
	if len(roll.Failed) > 0 {
		r.doubt("the view from %s, which gave a snapshot and an error", nodeset.Fold(roll.Failed))
	}
	if len(roll.Inconclusive) > 0 {
		r.doubt("%s, whose reports are inconclusive", nodeset.Fold(roll.Inconclusive))
	}
	if len(roll.SnapshotOnly) > 0 && f.Saved.Reports > 1 {
		r.untested("the view from %s, which gave a snapshot and did not report a probe", nodeset.Fold(roll.SnapshotOnly))
	}
	return r
}
