package page

import (
	"fmt"
	"slices"
	"strings"

	"github.com/arpflux/arpflux/diagnose"
	"github.com/arpflux/arpflux/internal/explain"
	"github.com/arpflux/arpflux/internal/words/nodeset"
	"github.com/arpflux/arpflux/internal/words/safe"
)

const (
	maxExamples = 2
	maxFindings = 24 // of one kind
	maxSteps    = 24
	maxCommands = 1000
	maxItems    = 40 // in any other list
)

// capped is the start of a list, and how many are left out.
type capped[T any] struct {
	Items []T
	More  int
}

func upTo[T any](items []T, limit int) capped[T] {
	return capped[T]{items[:min(len(items), limit)], max(0, len(items)-limit)}
}

// groups keeps the order in which keys first appear.
func groups[T any](items []T, key func(T) string) (out [][]T) {
	index := map[string]int{}
	for _, item := range items {
		k := key(item)
		i, seen := index[k]
		if !seen {
			i, index[k], out = len(out), len(out), append(out, nil)
		}
		out[i] = append(out[i], item)
	}
	return out
}

func some(names []string, limit int) string {
	c := upTo(names, limit)
	if c.More == 0 {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(c.Items, ", "), c.More)
}

// countIfLong gives a set of nodes that would swamp a heading as their number.
func countIfLong(set string) string {
	const long = 60
	if len(set) <= long || strings.Contains(set, " ") {
		return set
	}
	if names, _ := nodeset.Expand(set); len(names) > 1 {
		return fmt.Sprintf("%d hosts", len(names))
	}
	return set
}

func classOf(f diagnose.Finding) string {
	return string(f.ID) + " " + string(f.Severity) + " " + string(f.Basis)
}

func titleOf(id diagnose.ID) string {
	if e, ok := explain.Finding(string(id)); ok {
		return e.Title
	}
	return string(id)
}

// kind is the findings of one ID, severity and basis.
type kind struct {
	diagnose.Finding
	State                state
	Title, Impact, Hosts string
	Examples             []diagnose.Finding
	Rest                 capped[diagnose.Finding]
}

func kinds(findings []diagnose.Finding) (out []kind) {
	for _, same := range groups(findings, classOf) {
		k := kind{Finding: same[0], State: max(stateOf(same[0]), untested), Title: titleOf(same[0].ID)}
		if e, ok := explain.Finding(string(k.ID)); ok && k.Severity != diagnose.SeverityInfo {
			k.Impact = e.Impact
		}
		var hosts []string
		for i, f := range same {
			if f.Host != "" {
				hosts = append(hosts, f.Host)
			}
			same[i].Evidence = f.Evidence[:max(0, len(f.Evidence)-len(f.Citations))] // the rest repeats the citations
		}
		several := slices.ContainsFunc(hosts, func(host string) bool { return host != hosts[0] })
		for i, f := range upTo(same, maxFindings).Items {
			if several && !strings.Contains(f.Summary, f.Host) {
				same[i].Summary = f.Host + ": " + f.Summary
			}
		}
		k.Hosts, k.Examples = nodeset.Fold(hosts), upTo(same, maxExamples).Items
		k.Rest = upTo(same[len(k.Examples):], maxFindings-maxExamples)
		out = append(out, k)
	}
	return out
}

// step is neighbouring advice that differs only in where to follow it.
type step struct {
	Number     int
	Where, Why string
	Commands   capped[string]
	Escaped    bool
	Skipped    int // steps left out before this one
}

// command shows a line of shell. Tabs that indent it stay, so that it can be pasted.
func command(line string) string {
	rest := strings.TrimLeft(line, "\t")
	return line[:len(line)-len(rest)] + safe.Text(rest)
}

func steps(advice []diagnose.Advice) (out []step) {
	for len(advice) > 0 {
		first := advice[0]
		var where []string
		for len(advice) > 0 && advice[0].Why == first.Why && slices.Equal(advice[0].Commands, first.Commands) {
			where, advice = append(where, advice[0].Where), advice[1:]
		}
		s := step{Number: len(out) + 1, Where: some(where, maxItems), Why: first.Why, Commands: upTo(first.Commands, maxCommands)}
		if len(where) > 1 && !strings.ContainsAny(strings.Join(where, ""), " [") {
			s.Where = nodeset.Fold(where)
		}
		s.Escaped = slices.ContainsFunc(s.Commands.Items, func(c string) bool { return command(c) != c })
		out = append(out, s)
	}
	if last := len(out) - 1; last > maxSteps { // a fix is not finished without its last step
		out[last].Skipped = last - maxSteps
		out = append(out[:maxSteps], out[last])
	}
	return out
}

// attempt is CM connection requests that went alike.
type attempt struct {
	diagnose.Connection
	State state
	Times int
}

func attempts(all []diagnose.Connection) capped[attempt] {
	var out []attempt
	for _, same := range groups(all, func(c diagnose.Connection) string { c.Requests = 0; return fmt.Sprint(c) }) {
		a := attempt{same[0], unsure, len(same)}
		switch a.Outcome {
		case diagnose.OutcomeEstablished:
			a.State = proven
		case diagnose.OutcomeRejected, diagnose.OutcomeUnanswered:
			a.State = fault
		default:
		}
		out = append(out, a)
	}
	slices.SortStableFunc(out, func(a, b attempt) int { return int(b.State - a.State) })
	return upTo(out, maxItems)
}
