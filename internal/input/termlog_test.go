package input_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// Package termlog tests the spellings. These are those that readers may take for something else.
var logPrefixes = []string{
	"10:11:12.123456 ", "10:11:12  ", "[2026-03-04 10:11:12.123] ",
	"Mar 04 10:11:12 head1 bash[412]: ", "1772619072.123456 ",
}

func TestALogGivesTheSameAsItsText(t *testing.T) {
	one, _, three := threeNodes(t)
	texts := map[string]string{
		"a snapshot": three,
		"a report":   savedProbe(t, 1, "gpu01", responders{3: 2}),
		"clush":      prefixed("gpu01: ", one) + "clush: gpu03: command timeout\n",
		"clush -b":   heading("gpu[01-02] (2)") + "FAULT arp-flux\n" + heading("gpu03") + "sh: arpflux: not found\n",
		"srun":       prefixed("0: ", one) + prefixed("1: ", three),
	}
	pastes, err := filepath.Glob("../../testdata/pastes/*.txt")
	if err != nil || len(pastes) == 0 {
		t.Fatal(pastes, err)
	}
	for _, path := range pastes {
		texts[filepath.Base(path)] = readFile(t, path)
	}

	for name, text := range texts {
		want := jsonOf(t, fleetCase{stdin: text}.report(t))
		for _, prefix := range logPrefixes {
			got := jsonOf(t, fleetCase{stdin: prefixed(prefix, text)}.report(t))
			if diff := cmp.Diff(strings.Split(want, "\n"), strings.Split(got, "\n")); diff != "" {
				t.Errorf("%s behind %q: %s", name, prefix, diff)
			}
		}
	}
}
