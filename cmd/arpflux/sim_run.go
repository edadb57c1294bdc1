package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/arpflux/arpflux/internal/words/safe"
	"github.com/arpflux/arpflux/sim"
	"github.com/arpflux/arpflux/sim/simtest"
)

type simRun struct {
	lab         labFlags
	out         output
	pcap, junit string
}

// scenarioRun is how one scenario went.
type scenarioRun struct {
	name    string
	steps   []sim.Step
	result  simtest.Result
	err     error // it could not run
	elapsed time.Duration
}

func newSimRunCommand() *cobra.Command {
	var r simRun
	cmd := &cobra.Command{
		Use:   "run SCENARIO...",
		Short: "Build a lab, probe it, report, and take it down",
		Long: `Build a lab, probe it, take its steps, report, and take it down. A scenario's steps are shell
commands that run as you, with your files: read one from a stranger before you run it.

Several scenarios run in turn, whatever becomes of the others, and get a line each.

Exit status: 0 every expectation holds (even one of a fault), 1 one does not, 2 a scenario could
not run.`,
		Example: `  arpflux sim run flux
  arpflux sim run lab.yaml --json --pcap lab.pcapng
  arpflux sim run labs/*.yaml --junit labs.xml`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) == 0 {
				return errors.New("name a scenario, as in 'arpflux sim run flux'; 'arpflux sim list' shows the built-in ones")
			}
			if len(args) > 1 && r.pcap != "" {
				return errors.New("--pcap saves the frames of one scenario: name only that one")
			}
			return nil
		},
		RunE: r.run,
	}
	r.lab.register(cmd)
	r.out.register(cmd)
	cmd.Flags().StringVar(&r.pcap, "pcap", "", "save every frame sent and heard to `FILE`, as pcapng")
	cmd.Flags().StringVar(&r.junit, "junit", "", "write the results to `FILE`, as JUnit XML")
	return cmd
}

func (r *simRun) run(cmd *cobra.Command, names []string) error {
	denied, err := r.lab.elevate()
	if err != nil {
		return err
	}
	var junit *os.File
	if cmd.Flags().Changed("junit") {
		// As in '--junit labs/*.yaml', where the shell makes the first scenario the flag's value.
		if ext := filepath.Ext(r.junit); ext == ".yaml" || ext == ".yml" || slices.Contains(names, r.junit) {
			return fmt.Errorf("--junit would overwrite the scenario %q: name an XML file", r.junit)
		}
		if junit, err = createFile(r.junit); err != nil {
			return err
		}
		defer junit.Close()
	}
	var runs []scenarioRun
	for _, name := range names {
		run, began := scenarioRun{name: name}, time.Now()
		run.err = r.runOne(cmd, &run, denied)
		run.elapsed = time.Since(began)
		if runs = append(runs, run); len(names) > 1 {
			err = errors.Join(err, r.printLine(cmd, run))
		}
	}
	if junit != nil {
		if junitErr := errors.Join(writeJUnit(junit, runs), junit.Close()); junitErr != nil {
			defer printError(cmd.ErrOrStderr(), fmt.Errorf("cannot write %q: %w", r.junit, junitErr))
			err = errors.Join(err, exitCannotRun)
		}
	}
	var status error
	if len(runs) == 1 {
		status = r.printOne(cmd, runs[0])
	} else {
		status = r.printSummary(cmd, runs)
	}
	if err != nil {
		return err
	}
	return status
}

// loadScenario takes "-" for standard input, as in 'sim new | sim run -'.
func loadScenario(cmd *cobra.Command, name string) (*sim.Scenario, error) {
	if name != "-" {
		return sim.Load(name)
	}
	const most = 64 << 20 // far more than Parse takes
	data, err := io.ReadAll(io.LimitReader(cmd.InOrStdin(), most))
	if err != nil {
		return nil, fmt.Errorf("cannot read standard input: %w", err)
	}
	return sim.Parse("standard input", data)
}

func (r *simRun) runOne(cmd *cobra.Command, run *scenarioRun, denied error) (err error) {
	s, err := loadScenario(cmd, run.name)
	if err != nil {
		return err
	}
	run.steps = s.Steps
	if err := cmp.Or(denied, simtest.Check(s)); err != nil { // before the capture file is emptied
		return err
	}
	options := simtest.Options{Lab: r.lab.options}
	if r.pcap != "" {
		f, openErr := createFile(r.pcap)
		if openErr != nil {
			return openErr
		}
		defer func() { err = cmp.Or(f.Close(), err) }()
		options.Capture = f
	}
	if run.result, err = simtest.Run(cmd.Context(), s, options); err != nil && cmd.Context().Err() != nil {
		return errors.New("interrupted before the probe finished")
	}
	return err
}

func (r *simRun) printOne(cmd *cobra.Command, run scenarioRun) error {
	w := cmd.OutOrStdout()
	if len(run.steps) > 0 && r.out.text() {
		for i, stage := range run.result.Stages {
			if i > 0 {
				fmt.Fprintln(w)
			}
			fmt.Fprintf(w, "== %s\n%s", stage.Name, stage.Output)
			if stage.Report != nil {
				if err := r.out.print(cmd, *stage.Report); err != nil {
					return err
				}
			}
		}
	} else if run.err == nil {
		if err := r.out.print(cmd, run.result.Report); err != nil {
			return err
		}
	}
	if run.err != nil {
		return run.err
	}
	if len(run.result.Differences) > 0 {
		printDifferences(cmd, run)
		return exitFault
	}
	if !r.out.text() {
		return nil
	}
	_, err := fmt.Fprintf(w, "\nScenario %s went as it expects.\n", safe.Text(run.name))
	return err
}

func printDifferences(cmd *cobra.Command, run scenarioRun) {
	cmd.PrintErrf("arpflux: scenario %s did not go as it expects:\n", safe.Text(run.name))
	for _, d := range run.result.Differences {
		cmd.PrintErrln("  " + d)
	}
}
