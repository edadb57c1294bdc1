package simtest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"slices"
	"time"

	"github.com/arpflux/arpflux/diagnose"
	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/words/suggest"
	"github.com/arpflux/arpflux/sim"
)

// notes say who answered.
var notes = map[sim.RDMA]string{
	sim.Emulated: "In this lab the real kernel answered ARP or ND. CM was emulated, after the measured behaviour of rdma_rxe.",
	sim.RXE:      "In this lab the real kernel answered ARP or ND, and also CM, through rdma_rxe devices.",
}

// Options adjusts a Run. The zero value is the default.
type Options struct {
	Lab     sim.Options
	Capture io.Writer // gets every frame that the prober sent and heard, as pcapng: a section for each probe

	probed bool // already, in this run
}

// Result is the outcome of a Run.
type Result struct {
	Report diagnose.Report // of the last probe; inconclusive if a step failed before any
	// Differences says, in words, how the run departs from the scenario's expectations.
	// It is empty if they hold.
	Differences []string
	// Stages has the first probe, if there is one, and then each step up to the first that failed.
	Stages []Stage
}

// Stage is the outcome of the first probe or of one step.
type Stage struct {
	Name        string
	Report      *diagnose.Report // nil if it did not probe
	Differences []string
	Output      string // the end of what its commands printed
	Elapsed     time.Duration
}

// stages lists the steps, after one for the first probe if there is one.
func stages(s *sim.Scenario) []sim.Step {
	if s.Expect.IsZero() && len(s.Steps) > 0 {
		return s.Steps
	}
	return append([]sim.Step{{Name: "as built", Expect: s.Expect}}, s.Steps...)
}

func probes(step sim.Step) bool { return step.Line == 0 || !step.Expect.IsZero() }

func targetsOf(s *sim.Scenario, step sim.Step) []netip.Addr {
	if step.Targets != nil {
		return step.Targets
	}
	return s.Targets
}

// Check reports why Run would refuse s, without building anything.
func Check(s *sim.Scenario) error {
	var ids []string
	for _, id := range diagnose.IDs() {
		ids = append(ids, string(id))
	}
	for _, step := range stages(s) {
		for _, f := range step.Expect.Findings {
			if !slices.Contains(ids, f.ID) {
				return fmt.Errorf("%s, line %d: unknown finding %q: %s", s.Name, f.Line, f.ID, suggest.Hint(f.ID, ids))
			}
		}
		if probes(step) && len(targetsOf(s, step)) == 0 {
			return fmt.Errorf("%s: nothing to probe: give another host an address in a subnet of the prober, or list targets", s.Name)
		}
	}
	return nil
}

// Run builds the lab, probes the targets from the prober, judges, takes the steps until one fails,
// and takes the lab down. With an error, the Result has only the Stages that ended before it.
func Run(ctx context.Context, s *sim.Scenario, o Options) (r Result, err error) {
	if err := Check(s); err != nil {
		return r, err
	}
	lab, err := sim.Build(ctx, s, o.Lab)
	if err != nil {
		return r, err
	}
	defer func() {
		if err = errors.Join(err, lab.Close()); err != nil {
			r = Result{Stages: r.Stages}
		}
	}()
	r.Report = diagnose.Judge(evidence.Evidence{Coverage: evidence.Coverage{
		Partial: true, Untested: []string{"every target: a step failed before the first probe"},
	}})
	for _, step := range stages(s) {
		stage, err := take(ctx, lab, s, step, o)
		if err != nil && step.Line > 0 {
			return r, fmt.Errorf("%s, line %d: %w", s.Name, step.Line, err)
		} else if err != nil {
			return r, err
		}
		if r.Stages = append(r.Stages, stage); stage.Report != nil {
			r.Report, o.probed = *stage.Report, true
		}
		for _, d := range stage.Differences {
			if len(s.Steps) > 0 {
				d = stage.Name + ": " + d
			}
			r.Differences = append(r.Differences, d)
		}
		if len(r.Differences) > 0 { // later steps would build on something that did not happen
			break
		}
	}
	return r, nil
}

func take(ctx context.Context, lab *sim.Lab, s *sim.Scenario, step sim.Step, o Options) (Stage, error) {
	began := time.Now()
	outcome, err := lab.Take(ctx, step)
	if err != nil {
		return Stage{}, err
	}
	stage := Stage{Name: step.Name, Differences: outcome.Failures, Output: outcome.Output}
	if len(stage.Differences) == 0 && probes(step) {
		e, err := gather(ctx, lab, s, targetsOf(s, step), o)
		if err != nil {
			return Stage{}, err
		}
		stage.Report = new(diagnose.Judge(e))
		stage.Differences = append(compare(step.Expect, *stage.Report), lab.Casualties()...)
	}
	stage.Elapsed = time.Since(began)
	return stage, nil
}

func compare(want sim.Expectation, r diagnose.Report) []string {
	var differences []string
	if want.Verdict != "" && want.Verdict != string(r.Verdict) {
		differences = append(differences, fmt.Sprintf("the verdict is %s, not %s", r.Verdict, want.Verdict))
		if want.Implied() {
			differences[0] += ` (the scenario has no "expect", and the default is ok)`
		}
	}
	if want.Findings == nil {
		return differences
	}
	expected, found := map[string]bool{}, map[string]bool{}
	for _, f := range want.Findings {
		expected[f.String()] = true
	}
	for _, f := range r.Findings {
		name := sim.Finding{ID: string(f.ID), Address: f.Address}.String()
		if !expected[name] && !found[name] {
			differences = append(differences, "found but not expected: "+name)
		}
		found[name] = true
	}
	for _, f := range want.Findings {
		if !found[f.String()] {
			differences = append(differences, "expected but not found: "+f.String())
		}
	}
	return differences
}
