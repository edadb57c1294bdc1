// Package suite runs scenarios one after another, as 'arpflux sim run' does, and writes how they
// went: as text, as JSON and as JUnit XML.
package suite

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/arpflux/arpflux/internal/report"
	"github.com/arpflux/arpflux/internal/scenario"
	"github.com/arpflux/arpflux/sim"
	"github.com/arpflux/arpflux/sim/simtest"
)

// Outcome is how the run of a scenario ended.
type Outcome string

// The outcomes.
const (
	Passed  Outcome = "passed" // Every expectation holds, even one of a fault.
	Failed  Outcome = "failed" // One does not.
	Errored Outcome = "error"  // The scenario could not run.
)

// Run is how one scenario went.
type Run struct {
	Name    string     // It is what the user called the scenario.
	Steps   []sim.Step // It is nil if the scenario has none, or could not be read.
	Result  simtest.Result
	Err     error // It is nil unless the scenario could not run.
	Elapsed time.Duration
}

// Outcome says how the run ended.
func (r Run) Outcome() Outcome {
	switch {
	case r.Err != nil:
		return Errored
	case len(r.Result.Differences) > 0:
		return Failed
	}
	return Passed
}

// Count gives the number of runs with each outcome.
func Count(runs []Run) map[Outcome]int {
	count := map[Outcome]int{}
	for _, run := range runs {
		count[run.Outcome()]++
	}
	return count
}

// Runner runs scenarios by name.
type Runner struct {
	Lab         sim.Options
	Seed        *uint64   // It is nil if each scenario keeps its own.
	Stdin       io.Reader // It holds the scenario that is named "-".
	CapturePath string    // It is empty if no frames are to be saved.
	// Unprivileged is why this process cannot build labs, or nil if it can. It is reported only for a
	// scenario that was read, since a mistake in the file is the more useful news.
	Unprivileged error
}

// Run runs a built-in scenario or a file. A failure is part of the result, so that other scenarios can follow.
func (r Runner) Run(ctx context.Context, name string) Run {
	began := time.Now()
	s, err := r.load(name)
	run := Run{Name: name, Err: err}
	if err == nil {
		if r.Seed != nil {
			s.Seed = *r.Seed
		}
		run.Steps = s.Steps
		run.Result, run.Err = r.runWithCapture(ctx, s)
	}
	run.Elapsed = time.Since(began)
	return run
}

func (r Runner) load(name string) (*sim.Scenario, error) {
	if name != "-" {
		return sim.Load(name)
	}
	// One byte too many is enough for Parse to refuse the input, which may have no end.
	data, err := io.ReadAll(io.LimitReader(r.Stdin, scenario.MaxFileSize+1))
	if err != nil {
		return nil, fmt.Errorf("cannot read standard input: %w", err)
	}
	return sim.Parse("standard input", data)
}

func (r Runner) runWithCapture(ctx context.Context, s *sim.Scenario) (simtest.Result, error) {
	// These checks come first, so that a run that cannot start does not empty the capture file.
	if err := cmp.Or(r.Unprivileged, simtest.Check(s)); err != nil {
		return simtest.Result{}, err
	}
	if r.CapturePath == "" {
		return runLab(ctx, s, simtest.Options{Lab: r.Lab})
	}
	file, err := report.CreateFile(r.CapturePath)
	if err != nil {
		return simtest.Result{}, err
	}
	result, err := runLab(ctx, s, simtest.Options{Lab: r.Lab, Capture: file})
	return result, cmp.Or(file.Close(), err)
}

func runLab(ctx context.Context, s *sim.Scenario, options simtest.Options) (simtest.Result, error) {
	result, err := simtest.Run(ctx, s, options)
	if err != nil && ctx.Err() != nil {
		return result, errors.New("interrupted before the probe finished")
	}
	return result, err
}
