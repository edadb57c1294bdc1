package promises

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/arpflux/arpflux/diagnose"
	"github.com/arpflux/arpflux/internal/testlab"
	"github.com/arpflux/arpflux/sim"
)

// frozen lists the samples that match a pattern under testdata.
func frozen(t *testing.T, pattern string) []string {
	t.Chdir(testlab.Root(t))
	paths, err := filepath.Glob("testdata/" + pattern)
	if err != nil || len(paths) == 0 {
		t.Fatalf("no file matches %s: %v", pattern, err)
	}
	return paths
}

// Without this, a broken format could be hidden by editing its sample.
func TestFrozenFilesAreUnchanged(t *testing.T) {
	var sums []string
	for _, path := range append(frozen(t, "frozen/*-[0-9]*"), frozen(t, "scenarios/*.yaml")...) {
		data, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		sums = append(sums, fmt.Sprintf("%x  %s", sha256.Sum256(data), path))
	}
	keep(t, "frozen.sha256", sums)
}

// A saved file opens whole if it still gives everything that it gave.
func TestFrozenFilesOpenWhole(t *testing.T) {
	var promises []string
	for _, kind := range []string{"report", "snapshot", "probe"} {
		for _, path := range frozen(t, "frozen/"+kind+"-*") {
			for _, fact := range reportFacts(t, path) {
				promises = append(promises, path+" gives "+fact)
			}
		}
	}
	for _, path := range frozen(t, "scenarios/*.yaml") {
		s, err := sim.Load(path)
		if err != nil {
			t.Fatal(err)
		}
		promises = append(promises,
			fmt.Sprintf("%s has hosts %v, targets %v and %d steps", path, s.Hosts(), s.Targets, len(s.Steps)))
	}
	keep(t, "frozen.txt", promises)
}

func reportFacts(t *testing.T, path string) []string {
	result := arpflux(t, "", "analyze", "--json", path)
	var r diagnose.Report
	if err := json.Unmarshal([]byte(result.Stdout), &r); err != nil {
		t.Fatalf("%v in %v", err, result)
	}
	facts := []string{fmt.Sprintf("%s, from %d frames", r.Verdict, r.Coverage.Frames)}
	for _, f := range r.Findings {
		facts = append(facts, fmt.Sprintf("%s %s for %s on %q", f.Severity, f.ID, f.Address, f.Host))
	}
	for _, a := range r.Answers {
		for _, port := range a.Responders {
			facts = append(facts, fmt.Sprintf("%d replies for %s from %s, CM %s", port.Replies, a.Address, port.HWAddr, port.CM))
		}
	}
	for _, p := range r.Predictions {
		facts = append(facts, fmt.Sprintf("%s on %s, answered by %v", p.Address, p.Port, p.Answering))
	}
	return facts
}
