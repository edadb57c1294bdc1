package ns

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"

	"golang.org/x/sys/unix"
)

// rosterFile is what a Roster publishes. Its paths lead into the publisher's /proc/PID/fd.
type rosterFile struct {
	Life string // a pipe that ends with the Roster
	Nets map[string]string
	UTS  map[string]string
}

// Publish lets the processes that get r.Env enter each of nets by its name, until r is closed.
// That name becomes their host name. If this process dies first, every process in nets is killed.
func Publish(names []string, nets []*Net) (r *Roster, err error) {
	self, err := os.Readlink("/proc/self")
	if err != nil {
		return nil, err
	}
	path := func(f *os.File) string { return fmt.Sprintf("/proc/%s/fd/%d", self, f.Fd()) }
	fd, err := unix.MemfdCreate("roster", unix.MFD_CLOEXEC)
	if err != nil {
		return nil, err
	}
	list := os.NewFile(uintptr(fd), "roster")
	r = &Roster{Env: rosterVariable + "=" + path(list), files: []*os.File{list}}
	read, write, err := os.Pipe()
	if err != nil {
		return nil, errors.Join(err, r.Close())
	}
	r.files = append(r.files, read, write)
	content := rosterFile{Life: path(read), Nets: map[string]string{}, UTS: map[string]string{}}
	for i, name := range names {
		if err := nets[i].setName(name); err != nil {
			return nil, errors.Join(err, r.Close())
		}
		content.Nets[name], content.UTS[name] = path(nets[i].file), path(nets[i].uts)
	}
	if r.reaper, err = startReaper(read, nets); err != nil {
		return nil, errors.Join(err, r.Close())
	}
	if err := json.NewEncoder(list).Encode(content); err != nil {
		return nil, errors.Join(err, r.Close())
	}
	return r, nil
}

func (n *Net) setName(name string) error {
	return onThread(func() (err error) {
		if err := unix.Unshare(unix.CLONE_NEWUTS); err != nil {
			return fmt.Errorf("cannot make a UTS namespace: %w; check user.max_uts_namespaces", err)
		}
		if err := unix.Sethostname([]byte(name)); err != nil {
			return fmt.Errorf("cannot set the host name: %w", err)
		}
		n.uts, err = os.Open("/proc/thread-self/ns/uts")
		return err
	})
}

// Join opens the namespace that an ancestor published under name. The channel is closed when
// that ancestor closes its Roster or dies.
func Join(name string) (n *Net, ended <-chan struct{}, err error) {
	const maxRoster = 4 << 20
	list, err := os.OpenFile(os.Getenv(rosterVariable), os.O_RDONLY|unix.O_NONBLOCK, 0)
	if errors.Is(err, os.ErrNotExist) {
		return nil, nil, ErrNoRoster
	} else if err != nil {
		return nil, nil, err
	}
	defer list.Close()
	var content rosterFile
	if json.NewDecoder(io.LimitReader(list, maxRoster)).Decode(&content) != nil || len(content.Nets) == 0 {
		return nil, nil, ErrNoRoster
	}
	path, ok := content.Nets[name]
	if !ok {
		unknown := &UnknownNameError{}
		for known := range content.Nets {
			unknown.Known = append(unknown.Known, known)
		}
		return nil, nil, unknown
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, nil, err
	}
	n = &Net{file: file}
	if n.uts, err = os.Open(content.UTS[name]); err != nil {
		return nil, nil, errors.Join(err, n.Close())
	}
	life, err := os.OpenFile(content.Life, os.O_RDONLY|unix.O_NONBLOCK, 0)
	if err != nil {
		return nil, nil, errors.Join(err, n.Close())
	}
	done := make(chan struct{})
	go func() {
		defer close(done)
		defer life.Close()
		_, _ = life.Read(make([]byte, 1))
	}()
	return n, done, nil
}
