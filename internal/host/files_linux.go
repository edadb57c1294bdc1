package host

import (
	"bytes"
	"errors"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"
)

// quickFS is a folder of procfs or sysfs. It reads a value in three system calls, where package os
// takes about ten, and an adapter has hundreds of GID slots.
type quickFS string

func (q quickFS) Open(name string) (fs.File, error) { return os.Open(string(q) + "/" + name) }

func (q quickFS) ReadFile(name string) ([]byte, error) {
	path := string(q) + "/" + name
	for {
		value, err := readValue(path)
		if err == nil {
			return value, nil
		} else if !errors.Is(err, unix.EINTR) {
			return nil, &fs.PathError{Op: "read", Path: path, Err: err}
		}
	}
}

func readValue(path string) ([]byte, error) {
	fd, err := unix.Open(path, unix.O_RDONLY|unix.O_CLOEXEC|unix.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	defer func() { _ = unix.Close(fd) }()
	var buf [256]byte
	n, err := unix.Read(fd, buf[:])
	return bytes.Clone(buf[:max(n, 0)]), err
}
