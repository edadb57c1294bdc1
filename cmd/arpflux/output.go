package main

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/arpflux/arpflux/diagnose"
	"github.com/arpflux/arpflux/internal/report"
)

// output holds the flags of every command that reports.
type output struct {
	json, brief bool
	metrics     metricsFile
	page        pageFile
}

func (o *output) register(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&o.json, "json", false, "print the report as JSON, and nothing else")
	cmd.Flags().BoolVar(&o.brief, "brief", false, "print one line that is the same on nodes in the same state")
	cmd.PreRunE = func(*cobra.Command, []string) error {
		if o.json && o.brief {
			return errors.New("--json and --brief both print the report: give one of them")
		}
		return nil
	}
	if cmd.Name() != "fix" { // it reaches no verdict
		o.metrics.register(cmd)
	}
	o.page.register(cmd)
}

// text reports whether the output is for a person, so that more may be printed beside it.
func (o *output) text() bool { return !o.json && !o.brief }

func (o *output) print(cmd *cobra.Command, r diagnose.Report) error {
	o.metrics.report, o.page.report = &r, &r
	var err error
	switch w := cmd.OutOrStdout(); {
	case o.json:
		err = report.JSON(w, r)
	case o.brief:
		_, err = fmt.Fprintln(w, report.Brief(r))
	default:
		err = report.Text(w, r, report.Options{Color: wantsColor(w)})
	}
	if err != nil {
		return fmt.Errorf("cannot print the report: %w", err)
	}
	return nil
}

// conclude prints the report, and returns its exit status.
func (o *output) conclude(cmd *cobra.Command, r diagnose.Report) error {
	if err := o.print(cmd, r); err != nil {
		return err
	}
	return verdictStatus(r.Verdict)
}

func wantsColor(w io.Writer) bool {
	f, ok := w.(*os.File)
	return ok && term.IsTerminal(int(f.Fd())) && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
}

// verdictStatus is nil for a verdict of ok, and otherwise an exitStatus.
func verdictStatus(v diagnose.Verdict) error {
	switch v {
	case diagnose.VerdictOK:
		return nil
	case diagnose.VerdictFault:
		return exitFault
	default:
		return exitInconclusive
	}
}

// createFile creates or empties a file that the user named.
func createFile(path string) (*os.File, error) { return openForWriting(path, os.O_TRUNC) }

func openForWriting(path string, flag int) (*os.File, error) {
	if path == "-" {
		return nil, errors.New("standard output carries the report: give a file name instead of -")
	}
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|flag, 0o644)
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, fmt.Errorf("cannot write %q: %w; name a file in a folder that you can write to", path, pathErr.Err)
	}
	return f, err
}
