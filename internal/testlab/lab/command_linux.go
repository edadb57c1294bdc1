package lab

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/arpflux/arpflux/internal/testlab"
)

// Patience is how long Start lets a command run. It only ends a hang; it is not a test of speed.
const Patience = 3 * time.Minute

// Process is a running command whose output can also be read as a report.
type Process struct {
	*testlab.Process
}

// Start starts a command outside any host.
func Start(t testing.TB, stdin string, argv ...string) *Process {
	t.Helper()
	return &Process{testlab.Start(t, Patience, stdin, argv...)}
}

// Binary is testlab.Binary, but only inside the sandbox, where it is safe to run with any arguments.
func Binary(t testing.TB) string {
	t.Helper()
	Need(t)
	return testlab.Binary(t)
}

// WithCaps wraps a command line so that it runs with the named capabilities, such as "net_raw", and no others.
func WithCaps(t testing.TB, argv []string, caps ...string) []string {
	t.Helper()
	set := strings.Join(append([]string{"-all"}, caps...), ",+")
	return append([]string{testlab.Tool(t, "setpriv"), "--inh-caps=-all", "--bounding-set=" + set}, argv...)
}

// ProbeArgv is the command line of a probe. A --window in args overrides the lab's.
func (l *Lab) ProbeArgv(args ...string) []string {
	argv := []string{Binary(l.T), "probe"}
	if l.options.Window != 0 {
		argv = append(argv, "--window", l.options.Window.String())
	}
	return append(argv, args...)
}

// Arpflux starts the binary in the host.
func (h *Host) Arpflux(args ...string) *Process {
	h.T.Helper()
	return h.Start(slices.Concat([]string{Binary(h.T)}, args)...)
}

// StartProbe starts 'arpflux probe --json' in the host.
func (h *Host) StartProbe(args ...string) *Process {
	h.T.Helper()
	return h.Start(h.ProbeArgv(slices.Concat([]string{"--json"}, args)...)...)
}

// Probe runs 'arpflux probe' in the host.
func (h *Host) Probe(args ...string) Report {
	h.T.Helper()
	return h.StartProbe(args...).Verdict()
}

// Check runs 'arpflux check' in the host.
func (h *Host) Check() Report {
	h.T.Helper()
	return h.Arpflux("check", "--json").Verdict()
}

// Snapshot saves 'arpflux snapshot' of the host under this name, and returns the file's path.
func (h *Host) Snapshot(name string) string {
	h.T.Helper()
	path := filepath.Join(h.T.TempDir(), name+".json")
	snapshot := h.Arpflux("snapshot", "--name", name).Output()
	if err := os.WriteFile(path, []byte(snapshot), 0o600); err != nil {
		h.T.Fatal(err)
	}
	return path
}
