// Package kernfs reads the one-value files of procfs and sysfs.
package kernfs

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strconv"
	"strings"
	"syscall"
)

// maxValue is more than any value that we read.
const maxValue = 256

// Dir is a folder of procfs or sysfs. It reads a value in three system calls, where package os takes about ten, and
// an adapter has hundreds of GID slots.
type Dir string

// Open implements fs.FS.
func (d Dir) Open(name string) (fs.File, error) {
	return os.Open(string(d) + "/" + name)
}

// ReadFile implements fs.ReadFileFS, for files of up to 256 bytes.
func (d Dir) ReadFile(name string) ([]byte, error) {
	path := string(d) + "/" + name
	for {
		value, err := readValue(path)
		if err == nil {
			return value, nil
		}
		if !errors.Is(err, syscall.EINTR) {
			return nil, &fs.PathError{Op: "read", Path: path, Err: err}
		}
	}
}

func readValue(path string) ([]byte, error) {
	fd, err := syscall.Open(path, syscall.O_RDONLY|syscall.O_CLOEXEC|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	defer func() { _ = syscall.Close(fd) }()
	var buf [maxValue]byte
	n, err := syscall.Read(fd, buf[:])
	if err != nil {
		return nil, err
	}
	return bytes.Clone(buf[:n]), nil
}

// Text reads a file without the white space around it. With an error it returns "".
func Text(dir fs.FS, name string) (string, error) {
	content, err := fs.ReadFile(dir, name)
	return strings.TrimSpace(string(content)), err
}

// Number reads a file that holds a decimal number.
func Number(dir fs.FS, name string) (int, error) {
	text, err := Text(dir, name)
	if err != nil {
		return 0, err
	}
	n, err := strconv.Atoi(text)
	if err != nil {
		return 0, fmt.Errorf("%s holds %q, not a number", name, text)
	}
	return n, nil
}
