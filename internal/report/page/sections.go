package page

import (
	"cmp"
	"slices"
	"strings"

	"github.com/arpflux/arpflux/diagnose"
	"github.com/arpflux/arpflux/internal/finding"
	"github.com/arpflux/arpflux/internal/list"
	"github.com/arpflux/arpflux/internal/report"
	"github.com/arpflux/arpflux/internal/words/nodeset"
)

const (
	maxExamples = 2  // findings of one kind that are shown without a click
	maxFindings = 24 // of one kind
	maxSteps    = 24
	maxCommands = 1000
)

// kind is the findings of one ID, severity and basis.
type kind struct {
	*diagnose.Finding // the first
	State             state
	Title             string
	Impact            string // on RDMA; empty for mere information
	Hosts             string // a set of nodes; empty if none is named
	Examples          []diagnose.Finding
	Rest              capped[diagnose.Finding]
}

func kinds(findings []diagnose.Finding) []kind {
	return list.Map(report.GroupByClass(findings), newKind)
}

func newKind(same []*diagnose.Finding) kind {
	first := same[0]
	hosts := list.Distinct(same, func(f *diagnose.Finding) string { return f.Host })
	kept := upTo(same, maxFindings)
	shown := list.Map(kept.Items, func(f *diagnose.Finding) diagnose.Finding { return report.Example(*f, len(hosts) > 1) })
	examples := upTo(shown, maxExamples).Items
	k := kind{
		Finding:  first,
		State:    max(stateOf(*first), untested),
		Title:    titleOf(first.ID),
		Hosts:    nodeset.Fold(hosts),
		Examples: examples,
		Rest:     capped[diagnose.Finding]{Items: shown[len(examples):], More: kept.More},
	}
	if first.Severity != diagnose.SeverityInfo {
		k.Impact = finding.ID(first.ID).Row().Impact
	}
	return k
}

func titleOf(id diagnose.ID) string { return finding.ID(id).Row().Title }

// step is one step of the advice.
type step struct {
	Number   int
	Where    string
	Why      string
	Commands capped[string]
	Escaped  bool // some command is not shown as it is to be typed
	Skipped  int  // steps left out before this one
}

func steps(advice []diagnose.Advice) []step {
	var all []step
	for i, s := range report.FoldAdvice(advice) {
		commands := upTo(s.Commands, maxCommands)
		all = append(all, step{
			Number:   i + 1,
			Where:    places(s.Places),
			Why:      s.Why,
			Commands: commands,
			Escaped:  slices.ContainsFunc(commands.Items, func(c string) bool { return command(c) != c }),
		})
	}
	if len(all) <= maxSteps+1 {
		return all
	}
	// The last step is always shown: a fix is not finished without it.
	last := all[len(all)-1]
	last.Skipped = len(all) - 1 - maxSteps
	return append(all[:maxSteps], last)
}

// places folds plain host names into a set, and lists anything else, such as "every peer".
func places(where []string) string {
	if len(where) > 1 && !strings.ContainsAny(strings.Join(where, ""), " [") {
		return nodeset.Fold(where)
	}
	return someNames(where, maxItems)
}

// attempt is CM connection requests that went alike.
type attempt struct {
	diagnose.Connection
	State state
	Times int
}

// attempts lists the failures first.
func attempts(connections []diagnose.Connection) capped[attempt] {
	all := list.Map(report.FoldConnections(connections), func(same []diagnose.Connection) attempt {
		return attempt{Connection: same[0], State: stateOfOutcome(same[0].Outcome), Times: len(same)}
	})
	slices.SortStableFunc(all, func(a, b attempt) int { return cmp.Compare(b.State, a.State) })
	return upTo(all, maxItems)
}
