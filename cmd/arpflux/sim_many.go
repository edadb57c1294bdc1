package main

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/arpflux/arpflux/internal/report"
	"github.com/arpflux/arpflux/internal/words/safe"
)

const runsSchema = "arpflux.runs/1"

type runOutcome string

const (
	runPassed runOutcome = "passed"
	runFailed runOutcome = "failed"
	runError  runOutcome = "error"
)

func (run scenarioRun) outcome() runOutcome {
	switch {
	case run.err != nil:
		return runError
	case len(run.result.Differences) > 0:
		return runFailed
	}
	return runPassed
}

// printLine tells of one scenario among several, as soon as it has ended.
func (r *simRun) printLine(cmd *cobra.Command, run scenarioRun) (err error) {
	line := fmt.Sprintf("%-6s  %s", run.outcome(), safe.Text(run.name))
	if run.err == nil && r.out.text() {
		line = fmt.Sprintf("%-36s  %s", line, report.Brief(run.result.Report))
	}
	if !r.out.json {
		_, err = fmt.Fprintln(cmd.OutOrStdout(), line)
	}
	switch {
	case run.err != nil && strings.Contains(run.err.Error(), run.name):
		printError(cmd.ErrOrStderr(), run.err)
	case run.err != nil:
		printError(cmd.ErrOrStderr(), fmt.Errorf("%s: %w", run.name, run.err))
	case run.outcome() == runFailed:
		printDifferences(cmd, run)
	}
	return err
}

// printSummary ends a run of several scenarios, and returns its exit status.
func (r *simRun) printSummary(cmd *cobra.Command, runs []scenarioRun) (err error) {
	count := map[runOutcome]int{}
	for _, run := range runs {
		count[run.outcome()]++
	}
	if r.out.json {
		err = printRunsJSON(cmd, runs)
	} else if r.out.text() {
		_, err = fmt.Fprintf(cmd.OutOrStdout(), "\n%d scenarios: %d passed, %d failed, %d could not run.\n",
			len(runs), count[runPassed], count[runFailed], count[runError])
	}
	switch {
	case err != nil:
		return err
	case count[runError] > 0:
		return exitCannotRun
	case count[runFailed] > 0:
		return exitFault
	}
	return nil
}

func printRunsJSON(cmd *cobra.Command, runs []scenarioRun) error {
	type entry struct {
		Name        string          `json:"name"`
		Outcome     runOutcome      `json:"outcome"`
		Differences []string        `json:"differences"`
		Error       string          `json:"error,omitempty"`
		Report      json.RawMessage `json:"report,omitempty"`
	}
	all := struct {
		Schema    string  `json:"schema"`
		Scenarios []entry `json:"scenarios"`
	}{Schema: runsSchema}
	for _, run := range runs {
		e := entry{Name: safe.Text(run.name), Outcome: run.outcome(), Differences: append([]string{}, run.result.Differences...)}
		var text strings.Builder
		if run.err != nil {
			e.Error = safeLines(run.err.Error())
		} else if err := report.JSON(&text, run.result.Report); err != nil {
			return err
		}
		e.Report = json.RawMessage(text.String())
		all.Scenarios = append(all.Scenarios, e)
	}
	out := json.NewEncoder(cmd.OutOrStdout())
	out.SetIndent("", "  ")
	out.SetEscapeHTML(false)
	return out.Encode(all)
}

func safeLines(text string) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		lines[i] = safe.Text(line)
	}
	return strings.Join(lines, "\n")
}
