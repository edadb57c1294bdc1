// Package ns makes, finds and enters network namespaces, and runs code and commands inside them. An ordinary user
// gets the privilege for that from a user namespace; see Elevate.
//
// This is the only package of the product that changes a thread's namespaces. Every such change happens in onThread.
package ns

import (
	"errors"
	"os"
)

// ErrSysfs means that a namespace could not be given a sysfs of its own.
var ErrSysfs = errors.New("cannot mount a fresh /sys")

// Net is a network namespace, held by a descriptor. One from New has no name in any file system, so the kernel removes
// it when the last descriptor, socket and process in it has gone, even after a crash.
type Net struct {
	// These are files and not bare handles because a file may be closed twice, and can be passed to a child.
	file *os.File
	uts  *os.File // the UTS namespace that gives its commands their host name; nil until it is published
}

// FD is the descriptor by which netlink can name n, until Close.
func (n *Net) FD() int {
	return int(n.file.Fd())
}

// Close lets go of the namespace.
func (n *Net) Close() error {
	if n.uts != nil {
		_ = n.uts.Close()
	}
	return n.file.Close()
}
