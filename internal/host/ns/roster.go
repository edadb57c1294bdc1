package ns

import (
	"errors"
	"os"
	"os/exec"
)

const rosterVariable = "ARPFLUX_LAB"

// ErrNoRoster means that no living ancestor has published namespaces.
var ErrNoRoster = errors.New("not inside a running lab")

// UnknownNameError means that the Roster has no such name.
type UnknownNameError struct{ Known []string }

func (*UnknownNameError) Error() string { return "no namespace has that name" }

// Roster names anonymous namespaces to descendants of this process, and leaves nothing in any
// file system.
type Roster struct {
	Env    string // NAME=value
	files  []*os.File
	reaper *exec.Cmd
}

// Close withdraws the names, and leaves the killing of processes to the caller.
func (r *Roster) Close() (err error) {
	if r.reaper != nil {
		_ = r.reaper.Process.Kill()
		_ = r.reaper.Wait()
	}
	for _, f := range r.files {
		err = errors.Join(err, f.Close())
	}
	return err
}
