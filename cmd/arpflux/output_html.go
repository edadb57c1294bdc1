package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/arpflux/arpflux/diagnose"
	"github.com/arpflux/arpflux/internal/fix/twin"
	"github.com/arpflux/arpflux/internal/report/page"
)

// pageFile is the file of --html.
type pageFile struct {
	path   string
	report *diagnose.Report // the last that was printed
}

// register wraps the command: the path is tried before it, and the page written after it has printed.
func (p *pageFile) register(cmd *cobra.Command) {
	usage := "also draw the report in `FILE`, as one self-contained page"
	if cmd.Name() == "fix" {
		usage = "with --verify, also draw the twin's fault and the fix in `FILE`"
	}
	cmd.Flags().StringVar(&p.path, "html", "", usage)
	run := cmd.RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if !cmd.Flags().Changed("html") {
			return run(cmd, args)
		}
		if err := p.check(cmd, args); err != nil {
			return err
		}
		err := run(cmd, args)
		if p.report == nil {
			return err
		}
		writeErr := p.write(cmd.Root().Version)
		if _, silent := errors.AsType[exitStatus](err); silent && writeErr != nil {
			return writeErr
		}
		return errors.Join(err, writeErr)
	}
}

// check refuses what can be known to fail before anything is sent. It leaves the file as it was.
func (p *pageFile) check(cmd *cobra.Command, args []string) error {
	dry, _ := cmd.Flags().GetBool("dry-run")
	verify, _ := cmd.Flags().GetBool("verify")
	switch {
	case dry:
		return errors.New("--dry-run tests nothing, so it has no page: leave out --html")
	case cmd.Name() == "fix" && !verify:
		return errors.New("fix has a report to draw only with --verify: add that, or use 'arpflux check --html FILE'")
	case cmd.Name() == "run" && len(args) > 1:
		return errors.New("--html draws the report of one scenario: name only that one")
	case p.path == "" || strings.HasPrefix(p.path, "-"):
		return errors.New("--html needs the name of a file, such as report.html")
	}
	for _, other := range []string{"pcap", "junit", "prometheus"} {
		if path, _ := cmd.Flags().GetString(other); path == p.path {
			return fmt.Errorf("--html and --%s both name %q: give each its own file", other, path)
		}
	}
	if err := p.replaceable(); err != nil {
		return err
	}
	_, absent := os.Lstat(p.path)
	f, err := openForWriting(p.path, 0)
	if err != nil {
		return err
	}
	if err = f.Close(); absent != nil {
		err = errors.Join(err, os.Remove(p.path))
	}
	return err
}

// replaceable guards against '--html *.pcap', where the shell makes the first input the flag's value.
func (p *pageFile) replaceable() error {
	info, err := os.Stat(p.path)
	if err != nil {
		return nil // opening it says why, or makes it
	}
	stdout, err := os.Stdout.Stat()
	switch {
	case err == nil && os.SameFile(info, stdout):
		return fmt.Errorf("%q is standard output, which carries the report: give --html another file", p.path)
	case !info.Mode().IsRegular():
		return fmt.Errorf("--html cannot write %q, which is a folder, pipe or device: name a plain file", p.path)
	case info.Size() == 0:
		return nil
	}
	start := make([]byte, len(page.Doctype))
	if f, err := os.Open(p.path); err == nil {
		defer f.Close()
		if _, err := io.ReadFull(f, start); err == nil && strings.EqualFold(string(start), page.Doctype) {
			return nil
		}
	}
	return fmt.Errorf("--html would overwrite %q, which is not a page: name another file, or remove that one", p.path)
}

func (p *pageFile) write(version string) error {
	var b bytes.Buffer
	if err := errors.Join(page.Write(&b, *p.report, version), p.replaceable()); err != nil {
		return err
	}
	f, err := createFile(p.path)
	if err != nil {
		return err
	}
	_, err = b.WriteTo(f)
	if err = errors.Join(err, f.Close()); err != nil {
		return fmt.Errorf("the page is incomplete: %w", err)
	}
	return nil
}

// twinReport is what the twin showed before the fix, with the script as its advice if that is safe.
func twinReport(proof twin.Proof) *diagnose.Report {
	r := diagnose.Report{Verdict: diagnose.VerdictInconclusive, Coverage: diagnose.Coverage{Untested: []string{"the host: no twin could stand for it"}}}
	if proof.Before != nil && proof.Outcome != twin.Unproven {
		r = proof.Before.Report
	}
	advice := diagnose.Advice{Where: proof.Host, Why: proof.Summary + " (" + string(proof.Outcome) + ")"}
	if proof.Safe() {
		advice.Commands = strings.Split(strings.TrimSpace(proof.Script), "\n")
	}
	r.Advice = []diagnose.Advice{advice}
	r.Notes = append([]string{"This page shows a twin of the host in a lab, before the fix."}, proof.Notes...)
	return &r
}
