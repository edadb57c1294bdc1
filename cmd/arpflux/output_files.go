package main

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/arpflux/arpflux/internal/list"
	"github.com/arpflux/arpflux/internal/report"
	"github.com/arpflux/arpflux/internal/report/page"
)

// fileFormats are the files that a command which reaches a verdict can write beside its report.
var fileFormats = []report.FileFormat{
	page.File,
	report.PrometheusFile,
}

// fileFormatsOf narrows them for fix, which reaches no verdict and can only draw its twin.
func fileFormatsOf(cmd *cobra.Command) []report.FileFormat {
	if cmd.Name() != "fix" {
		return fileFormats
	}
	twinPage := page.File
	twinPage.Usage = "with --verify, also draw the twin's fault and the fix in `FILE`"
	return []report.FileFormat{twinPage}
}

// registerFiles wraps the command. Each path is tried before it runs, and each file is written
// after it, even if it ended in an error.
func (o *output) registerFiles(cmd *cobra.Command) {
	formats := fileFormatsOf(cmd)
	for _, format := range formats {
		cmd.Flags().String(format.Flag, "", format.Usage)
	}
	run := cmd.RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		chosen := list.Filter(formats, func(f report.FileFormat) bool { return cmd.Flags().Changed(f.Flag) })
		for _, format := range chosen {
			if err := checkFileFlag(cmd, args, format); err != nil {
				return err
			}
		}
		return o.saveFiles(cmd, chosen, run(cmd, args))
	}
}

// flagValue is empty for a flag that cmd does not have.
func flagValue(cmd *cobra.Command, name string) string {
	if flag := cmd.Flags().Lookup(name); flag != nil {
		return flag.Value.String()
	}
	return ""
}

// checkFileFlag refuses what can be known to fail before anything is sent.
func checkFileFlag(cmd *cobra.Command, args []string, format report.FileFormat) error {
	switch {
	case flagValue(cmd, "dry-run") == "true":
		return fmt.Errorf("--dry-run tests nothing, so it has no %s: leave out --%s", format.Noun, format.Flag)
	case cmd.Name() == "fix" && flagValue(cmd, "verify") != "true":
		return errors.New("fix has a report to draw only with --verify: add that, or use 'arpflux check --html FILE'")
	case cmd.Name() == "run" && len(args) > 1:
		return fmt.Errorf("--%s holds the report of one scenario: name only that one, or use --junit", format.Flag)
	}
	path := flagValue(cmd, format.Flag)
	fileFlags := list.Map(fileFormats, func(f report.FileFormat) string { return f.Flag })
	for _, other := range append(fileFlags, "pcap", "junit") {
		if other != format.Flag && path != "" && flagValue(cmd, other) == path {
			return fmt.Errorf("--%s and --%s both name %q: give each its own file", format.Flag, other, path)
		}
	}
	return format.Check(path, args)
}

// saveFiles writes the files of a command that returned runErr, and gives the command's final error.
func (o *output) saveFiles(cmd *cobra.Command, formats []report.FileFormat, runErr error) error {
	status, onlyStatus := errors.AsType[exitStatus](runErr)
	run := report.Run{
		Report:  o.last,
		Failed:  runErr != nil && (!onlyStatus || status == exitCannotRun),
		Ended:   time.Now(),
		Version: cmd.Root().Version,
	}
	var saveErr error
	for _, format := range formats {
		saveErr = errors.Join(saveErr, format.Save(flagValue(cmd, format.Flag), run))
	}
	switch {
	case saveErr == nil:
		return runErr
	case onlyStatus: // The status would hide the failure.
		return saveErr
	}
	return errors.Join(runErr, saveErr)
}
