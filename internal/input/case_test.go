package input_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/arpflux/arpflux/diagnose"
	"github.com/arpflux/arpflux/internal/input"
	"github.com/arpflux/arpflux/internal/words/nodeset"
)

// fleetCase is some input, and what the report on it must say.
type fleetCase struct {
	name  string
	files files    // read as a folder; nil if there is none
	stdin string   // read after the folder; empty if there is none
	nodes []string // as --nodes gives them
	want  string   // as outline gives it
	note  string   // part of a note, or of what was not tested; empty if any will do
}

func checkCases(t *testing.T, cases []fleetCase) {
	for _, c := range cases {
		t.Run(c.name, c.check)
	}
}

func (c fleetCase) check(t *testing.T) {
	r := c.report(t)
	notes := strings.Join(slices.Concat(r.Notes, r.Coverage.Untested), "\n")
	if got := outline(r); got != c.want {
		t.Errorf("\n got: %s\nwant: %s\n%s", got, c.want, notes)
	}
	if !strings.Contains(notes, c.note) {
		t.Errorf("no note says %q:\n%s", c.note, notes)
	}
	if text := jsonOf(t, r); strings.Contains(text, ": null") || strings.Contains(text, "invalid IP") {
		t.Errorf("the report has null or an invalid address: %s", text)
	}
}

func (c fleetCase) report(t *testing.T) diagnose.Report {
	var paths []string
	if c.files != nil {
		paths = append(paths, folder(t, c.files))
	}
	if c.stdin != "" {
		paths = append(paths, "-")
	}
	r, err := analyze(t, c.stdin, paths, c.nodes)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

// analyze gathers, and then judges. The tests look at the report, as that is what a user sees of the reading.
func analyze(t *testing.T, stdin string, paths, nodes []string) (diagnose.Report, error) {
	gathered, err := input.Reader{Stdin: strings.NewReader(stdin)}.Gather(t.Context(), paths, nodes)
	if err != nil {
		return diagnose.Report{}, err
	}
	return gathered.Fleet.Judge(gathered.Evidence), nil
}

// outline is a report in one line: the verdict, each finding with the hosts that it blames, the nodes
// that are missing, and those that reported. An example is "fault arp-flux:n3 missing[n4] of n[1-3]".
func outline(r diagnose.Report) string {
	line := string(r.Verdict)
	for _, g := range r.Groups {
		line += fmt.Sprintf(" %s:%s", g.ID, g.Hosts)
	}
	if len(r.Nodes.Missing) > 0 {
		line += fmt.Sprint(" missing", r.Nodes.Missing)
	}
	if len(r.Nodes.Reported) > 0 {
		line += " of " + nodeset.Fold(r.Nodes.Reported)
	}
	return line
}
