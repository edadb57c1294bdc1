package ns

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"

	"golang.org/x/sys/unix"
)

const maxRosterSize = 4 << 20

// rosterFile is what a Roster publishes. Its paths lead into the publisher's /proc/PID/fd.
type rosterFile struct {
	Life string            // a pipe that ends with the Roster
	Nets map[string]string // the network namespace of each name
	UTS  map[string]string // the UTS namespace of each name
}

// Publish lets the processes that get the Roster's Env enter each of nets by its name, until the Roster is closed.
// That name becomes their host name. If this process dies first, every process in nets is killed.
func Publish(names []string, nets []*Net) (*Roster, error) {
	r := &Roster{}
	if err := r.publish(names, nets); err != nil {
		return nil, errors.Join(err, r.Close())
	}
	return r, nil
}

func (r *Roster) publish(names []string, nets []*Net) error {
	descriptors, err := descriptorFolder()
	if err != nil {
		return err
	}
	path := func(f *os.File) string { return fmt.Sprintf("%s/%d", descriptors, f.Fd()) }

	fd, err := unix.MemfdCreate("roster", unix.MFD_CLOEXEC)
	if err != nil {
		return err
	}
	file := os.NewFile(uintptr(fd), "roster")
	r.files = append(r.files, file)
	r.Env = rosterVariable + "=" + path(file)

	// Nothing is ever written to the pipe. Its readers wake when the writing end is closed, by Close or by our death.
	life, writer, err := os.Pipe()
	if err != nil {
		return err
	}
	r.files = append(r.files, life, writer)

	content := rosterFile{Life: path(life), Nets: map[string]string{}, UTS: map[string]string{}}
	for i, name := range names {
		if err := nets[i].setHostName(name); err != nil {
			return err
		}
		content.Nets[name] = path(nets[i].file)
		content.UTS[name] = path(nets[i].uts)
	}
	r.reaper, err = startReaper(life, nets)
	if err != nil {
		return err
	}
	return json.NewEncoder(file).Encode(content)
}

func (n *Net) setHostName(name string) error {
	return onThread(func() (err error) {
		n.uts, err = newUTS(name)
		return err
	})
}

// Join opens the namespace that an ancestor published under name. The channel is closed when that ancestor closes its
// Roster or dies.
func Join(name string) (n *Net, ended <-chan struct{}, err error) {
	roster, err := readRoster()
	if err != nil {
		return nil, nil, err
	}
	path, ok := roster.Nets[name]
	if !ok {
		return nil, nil, &UnknownNameError{Known: slices.Sorted(maps.Keys(roster.Nets))}
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, nil, err
	}
	n = &Net{file: file}
	n.uts, err = os.Open(roster.UTS[name])
	if err != nil {
		return nil, nil, errors.Join(err, n.Close())
	}
	ended, err = watchPipe(roster.Life)
	if err != nil {
		return nil, nil, errors.Join(err, n.Close())
	}
	return n, ended, nil
}

// readRoster reads the file that the environment names. After its publisher's death, the path may lead to any file of
// another process.
func readRoster() (rosterFile, error) {
	file, err := os.OpenFile(os.Getenv(rosterVariable), os.O_RDONLY|unix.O_NONBLOCK, 0)
	if errors.Is(err, os.ErrNotExist) {
		return rosterFile{}, ErrNoRoster
	}
	if err != nil {
		return rosterFile{}, err
	}
	defer file.Close()
	var roster rosterFile
	err = json.NewDecoder(io.LimitReader(file, maxRosterSize)).Decode(&roster)
	if err != nil || len(roster.Nets) == 0 {
		return rosterFile{}, ErrNoRoster
	}
	return roster, nil
}

// watchPipe returns a channel that is closed when the pipe at path has no writer left.
func watchPipe(path string) (<-chan struct{}, error) {
	pipe, err := os.OpenFile(path, os.O_RDONLY|unix.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		defer pipe.Close()
		_, _ = pipe.Read(make([]byte, 1))
	}()
	return ended, nil
}
