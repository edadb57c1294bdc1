package simtest

import (
	"context"

	"github.com/arpflux/arpflux/sim"
)

// T is what Test needs of a *testing.T.
type T interface {
	Helper()
	Context() context.Context
	Errorf(format string, args ...any)
	Fatalf(format string, args ...any)
}

// Test runs a built-in scenario or a file, and fails t unless it goes as it expects.
func Test(t T, scenario string) Result {
	t.Helper()
	s, err := sim.Load(scenario)
	var r Result
	if err == nil {
		r, err = Run(t.Context(), s, Options{})
	}
	if err != nil {
		t.Fatalf("%v", err)
	}
	for _, d := range r.Differences {
		t.Errorf("scenario %s: %s", scenario, d)
	}
	return r
}
