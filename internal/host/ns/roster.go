package ns

import (
	"errors"
	"os"
	"os/exec"
)

// rosterVariable holds the path of the file that a Roster publishes.
const rosterVariable = "ARPFLUX_LAB"

// ErrNoRoster means that no living ancestor has published namespaces.
var ErrNoRoster = errors.New("not inside a running lab")

// UnknownNameError means that the Roster has no such name.
type UnknownNameError struct {
	Known []string // the names that it has
}

func (*UnknownNameError) Error() string { return "no namespace has that name" }

// Roster names anonymous namespaces to descendants of this process, and leaves nothing in any file system.
type Roster struct {
	Env    string // the NAME=value that leads a descendant to the Roster
	files  []*os.File
	reaper *exec.Cmd // nil until it has started
}

// Close withdraws the names, and leaves the killing of processes to the caller.
func (r *Roster) Close() error {
	if r.reaper != nil {
		_ = r.reaper.Process.Kill()
		_ = r.reaper.Wait()
	}
	var err error
	for _, f := range r.files {
		err = errors.Join(err, f.Close())
	}
	return err
}
