package suite

import (
	"fmt"
	"io"
	"strings"

	"github.com/arpflux/arpflux/diagnose"
	"github.com/arpflux/arpflux/internal/list"
	"github.com/arpflux/arpflux/internal/report"
	"github.com/arpflux/arpflux/internal/words/safe"
)

// Brief gives the outcome and the name, for a list of runs.
func (r Run) Brief() string {
	return fmt.Sprintf("%-6s  %s", r.Outcome(), safe.Text(r.Name))
}

// Line is Brief, followed by what the last probe found.
func (r Run) Line() string {
	if r.Err != nil {
		return r.Brief()
	}
	return fmt.Sprintf("%-36s  %s", r.Brief(), report.Brief(r.Result.Report))
}

// NamedErr is Err with the scenario's name in it, so that it can be told from those of other runs.
func (r Run) NamedErr() error {
	if r.Err == nil || strings.Contains(r.Err.Error(), r.Name) {
		return r.Err
	}
	return fmt.Errorf("%s: %w", r.Name, r.Err)
}

// Conclusion says whether a scenario that ran went as it expects, and lists each way in which it did not.
func (r Run) Conclusion() string {
	name := safe.Text(r.Name)
	if r.Outcome() == Passed {
		return fmt.Sprintf("Scenario %s went as it expects.", name)
	}
	return fmt.Sprintf("scenario %s did not go as it expects:\n  %s", name, strings.Join(r.Result.Differences, "\n  "))
}

// WriteStages writes each stage under a heading. It calls writeReport for each stage that probed.
func (r Run) WriteStages(w io.Writer, writeReport func(diagnose.Report) error) error {
	for i, stage := range r.Result.Stages {
		if i > 0 {
			fmt.Fprintln(w)
		}
		fmt.Fprintf(w, "== %s\n%s", stage.Name, stage.Output)
		if stage.Report == nil {
			continue
		}
		if err := writeReport(*stage.Report); err != nil {
			return err
		}
	}
	return nil
}

// Summary counts the outcomes of several runs, in a sentence.
func Summary(runs []Run) string {
	count := Count(runs)
	return fmt.Sprintf("%d scenarios: %d passed, %d failed, %d could not run.",
		len(runs), count[Passed], count[Failed], count[Errored])
}

// safeLines is safe.Text for text that may have several lines.
func safeLines(text string) string {
	return strings.Join(list.Map(strings.Split(text, "\n"), safe.Text), "\n")
}
