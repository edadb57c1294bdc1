package simtest

import (
	"bytes"
	"flag"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/arpflux/arpflux/capture"
	"github.com/arpflux/arpflux/diagnose"
	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/testlab"
	"github.com/arpflux/arpflux/sim"
)

var denied error

func TestMain(m *testing.M) {
	flag.Parse()
	// An example cannot skip itself.
	if denied = Enter(); denied != nil && flag.Lookup("test.skip").Value.String() == "" {
		_ = flag.Set("test.skip", "^Example")
	}
	m.Run()
}

func load(t *testing.T, name string) *sim.Scenario {
	t.Helper()
	s, err := sim.Load(name)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestScenariosMeetTheirExpectations(t *testing.T) {
	testlab.Need(t, denied == nil, "%v", denied)
	var all sync.WaitGroup // t.Parallel would allow one for each core, and a probe mostly waits
	for _, name := range append(sim.Builtins(), "../../testdata/scenarios/v1.yaml") {
		all.Go(func() {
			t.Run(name, func(t *testing.T) {
				s := load(t, name)
				if s.Description == "" || s.Expect.Verdict == "" || s.Expect.Findings == nil {
					t.Error("a built-in needs a description, a verdict and findings")
				}
				var saved bytes.Buffer
				result, err := Run(t.Context(), s, Options{Capture: &saved})
				if err != nil {
					t.Fatal(err)
				}
				// Without a name it cites no frames, so the two must be equal in every word.
				ev, err := capture.Read(t.Context(), &saved, capture.Options{})
				options := cmp.Options{cmpopts.EquateComparable(netip.Addr{}, evidence.HWAddr{})}
				if len(s.Steps) > 0 { // it holds the earlier probes' frames too, and says so
					options = append(options, cmpopts.IgnoreFields(diagnose.Report{}, "Notes", "Coverage.Frames"))
				}
				if diff := cmp.Diff(result.Report, diagnose.Judge(ev), options); err != nil || diff != "" {
					t.Errorf("the capture gives another report (-live +saved): %v\n%s", err, diff)
				}
				if len(result.Differences) > 0 {
					t.Errorf("%q\n%+v", result.Differences, result.Report.Findings)
				}
				if !slices.Contains(result.Report.Notes, notes[sim.Emulated]) {
					t.Error("the report does not say that CM was emulated")
				}
			})
		})
	}
	all.Wait()
}

func TestWrongExpectation(t *testing.T) {
	testlab.Need(t, denied == nil, "%v", denied)
	s := load(t, "arp-ignore-8")
	s.Expect.Verdict, s.Expect.Findings[1].ID = "ok", "arp-flux"
	result, err := Run(t.Context(), s, Options{})
	want := []string{
		"the verdict is fault, not ok",
		"found but not expected: no-answer@192.0.2.11",
		"expected but not found: arp-flux@192.0.2.11",
	}
	if err != nil || !slices.Equal(result.Differences, want) {
		t.Errorf("got %q, %v; want %q", result.Differences, err, want)
	}
}

func TestUnknownFinding(t *testing.T) {
	s := load(t, "flux")
	s.Expect.Findings[0] = sim.Finding{ID: "arpflux", Line: 9}
	const want = `line 9: unknown finding "arpflux": did you mean "arp-flux"?`
	if _, err := Run(t.Context(), s, Options{}); err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want %s", err, want)
	}
}
