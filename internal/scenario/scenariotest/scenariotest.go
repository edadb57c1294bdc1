// Package scenariotest has the hosts and checks that the tests of scenarios and of twins share.
package scenariotest

import (
	"net/netip"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/scenario"
)

// CheckRoundTrip fails the test unless writing s and reading it again gives an equal scenario.
func CheckRoundTrip(t testing.TB, s *scenario.Scenario) {
	t.Helper()
	written := s.YAML(scenario.Style{})
	read, err := scenario.Parse("written", []byte(written))
	if err != nil {
		t.Fatalf("%v\n%s", err, written)
	}
	isLine := func(path cmp.Path) bool { return path.Last().String() == ".Line" }
	options := cmp.Options{
		cmp.FilterPath(isLine, cmp.Ignore()),
		cmpopts.EquateComparable(netip.Addr{}, netip.Prefix{}, evidence.HWAddr{}),
	}
	if diff := cmp.Diff(s, read, options); diff != "" {
		t.Errorf("the scenario changed (-written +read):\n%s\n%s", diff, written)
	}
}
