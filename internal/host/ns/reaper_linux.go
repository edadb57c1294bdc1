package ns

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

// The reaper is a copy of this program that outlives it for a moment, to kill what a SIGKILL leaves in a lab. A PID
// namespace would do that too, but commands would then disagree with the user's other terminals about process IDs, and
// lose their way to the Roster in /proc.
//
// Its name lacks "arpflux", so that killing by that name spares it.
const reaperName = "lab-reaper"

// firstExtraFile is the descriptor at which a child finds exec.Cmd's ExtraFiles.
const firstExtraFile = 3

// The reaper starts in init, so that it works in the test binaries of other modules, whatever their TestMain does.
func init() {
	if len(os.Args) != 2 || os.Args[0] != reaperName {
		return
	}
	count, _ := strconv.Atoi(os.Args[1])
	var namespaces []*os.File
	for i := range count {
		namespaces = append(namespaces, os.NewFile(uintptr(firstExtraFile+i), "namespace"))
	}
	_, _ = io.Copy(io.Discard, os.Stdin)
	killIn(namespaces)
	os.Exit(0)
}

// startReaper starts a reaper for nets. It acts when the last writer of the pipe life has gone.
func startReaper(life *os.File, nets []*Net) (*exec.Cmd, error) {
	files := filesOf(nets)
	cmd := &exec.Cmd{
		Path:       "/proc/self/exe",
		Args:       []string{reaperName, strconv.Itoa(len(files))},
		Dir:        "/",
		Stdin:      life,
		ExtraFiles: files,
		// This puts it out of reach of a signal to our process group, and of the reaper of a lab around this one.
		SysProcAttr: &syscall.SysProcAttr{Setsid: true, Cloneflags: unix.CLONE_NEWNET | unix.CLONE_NEWUTS},
	}
	if err := cmd.Start(); err != nil {
		return nil, fmt.Errorf("cannot start the process that cleans up after a kill: %w", err)
	}
	return cmd, nil
}
