package main

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/arpflux/arpflux/diagnose"
	"github.com/arpflux/arpflux/internal/report"
)

// metricsFile is the file of --prometheus.
type metricsFile struct {
	path   string
	report *diagnose.Report // the last that was printed
}

// register wraps the command, so that the file also tells of a run that ended in an error.
func (m *metricsFile) register(cmd *cobra.Command) {
	cmd.Flags().StringVar(&m.path, "prometheus", "", "also write the outcome to `FILE`, for Prometheus's textfile collector")
	run := cmd.RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if !cmd.Flags().Changed("prometheus") {
			return run(cmd, args)
		}
		if err := m.check(cmd, args); err != nil {
			return err
		}
		err := run(cmd, args)
		status, silent := errors.AsType[exitStatus](err)
		failed := err != nil && (!silent || status == exitCannotRun)
		if m.report == nil && !failed { // nothing was judged, so the file must not look fresh
			return err
		}
		writeErr := m.write(failed)
		if writeErr == nil {
			return err
		} else if silent {
			return writeErr
		}
		return errors.Join(err, writeErr)
	}
}

// check refuses what can be known to fail before anything is sent.
func (m *metricsFile) check(cmd *cobra.Command, args []string) error {
	if dry, _ := cmd.Flags().GetBool("dry-run"); dry {
		return errors.New("--dry-run tests nothing, so it has no metrics: leave out --prometheus")
	}
	if cmd.Name() == "run" && len(args) > 1 {
		return errors.New("--prometheus holds the report of one scenario: name only that one, or use --junit")
	}
	// As in '--prometheus *.json', where the shell makes the first input the flag's value.
	input := slices.Contains([]string{".json", ".yaml", ".yml", ".pcap", ".pcapng", ".gz", ".zst"}, filepath.Ext(m.path))
	info, err := os.Lstat(m.path)
	switch {
	case m.path == "" || m.path == "-":
		return errors.New("--prometheus needs the name of a file, such as arpflux.prom")
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		return m.cannotWrite(err)
	case err == nil && !info.Mode().IsRegular():
		return fmt.Errorf("--prometheus replaces %q, which is a folder, link or device: name a plain file", m.path)
	case err == nil && (input || slices.Contains(args, m.path)):
		return fmt.Errorf("--prometheus would overwrite %q: name a file that ends in .prom", m.path)
	}
	f, err := m.draft()
	if err == nil {
		err = errors.Join(f.Close(), os.Remove(f.Name()))
	}
	return m.cannotWrite(err)
}

// draft makes a file beside the real one, with a name that the collector ignores.
func (m *metricsFile) draft() (*os.File, error) {
	dir, _ := filepath.Split(m.path)
	return os.OpenFile(dir+".arpflux-"+rand.Text()+".tmp", os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
}

func (m *metricsFile) write(failed bool) error {
	var r diagnose.Report
	if m.report != nil {
		r = *m.report
	}
	f, err := m.draft()
	if err != nil {
		return m.cannotWrite(err)
	}
	run := report.Run{Name: filepath.Base(m.path), Ended: time.Now(), Failed: failed}
	// The collector runs as another user, whatever the umask.
	if err = errors.Join(report.Prometheus(f, r, run), f.Chmod(0o644), f.Sync(), f.Close()); err == nil {
		err = os.Rename(f.Name(), m.path)
	}
	if err != nil {
		_ = os.Remove(f.Name())
	}
	return m.cannotWrite(err)
}

func (m *metricsFile) cannotWrite(err error) error {
	if err == nil {
		return nil
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok { // it names the draft
		err = pathErr.Err
	}
	return fmt.Errorf("cannot write %q: %w; name a file in a folder that you can write to", m.path, err)
}
