// Package ns makes anonymous network namespaces, runs code inside them, and gets the privilege
// to do so from a user namespace.
package ns

import (
	"errors"
	"os"
)

// ErrSysfs means that a namespace could not be given a sysfs of its own.
var ErrSysfs = errors.New("cannot mount a fresh /sys")

// Net is a network namespace. It has no name in any file system, so the kernel removes it when
// the last descriptor, socket and process in it has gone, even after a crash.
type Net struct {
	file *os.File
	uts  *os.File // the host name of its commands; nil until it is published
}

// FD is the descriptor by which netlink can name n, until Close.
func (n *Net) FD() int { return int(n.file.Fd()) }

// Close lets go of the namespace.
func (n *Net) Close() error {
	if n.uts != nil {
		_ = n.uts.Close()
	}
	return n.file.Close()
}
