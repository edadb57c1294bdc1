package ns

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

// reexecutedVariable tells a re-executed copy not to try again.
const reexecutedVariable = "ARPFLUX_REEXECUTED"

// labCapabilities are what it takes to build a lab and probe it.
var labCapabilities = []uintptr{unix.CAP_SYS_ADMIN, unix.CAP_NET_ADMIN, unix.CAP_NET_RAW}

var reexecuted = sync.OnceValue(func() bool {
	_, set := os.LookupEnv(reexecutedVariable)
	_ = os.Unsetenv(reexecutedVariable)
	return set
})

// Reexecuted reports whether Elevate started this process. The first call takes the mark out of the environment, so
// that no child inherits it.
func Reexecuted() bool {
	return reexecuted()
}

// Elevate returns nil if this process can make namespaces. If it lacks the privilege, Elevate runs the program again in
// a user namespace and exits with that copy's status, so call it before reading input or writing output.
func Elevate() error {
	secondTry := Reexecuted()
	err := tryNamespace()
	if err == nil {
		return nil
	}
	if secondTry {
		return fmt.Errorf("a user namespace gives no privilege here\n%s", userRemedy(readSetting))
	}
	if !errors.Is(err, unix.EPERM) {
		return err // More privilege would not help.
	}

	var status int
	err = onThread(func() (err error) {
		status, err = reexecute()
		return err
	})
	if err == nil {
		os.Exit(status)
	}
	var errno syscall.Errno
	if errors.As(err, &errno) {
		err = errno // The words "fork/exec /proc/self/exe" would only mislead.
	}
	return fmt.Errorf("a lab needs root or a user namespace, and making one failed: %w\n%s", err, userRemedy(readSetting))
}

// tryNamespace makes a namespace as well as asking for capabilities, because a security module can deny what a
// capability allows.
func tryNamespace() error {
	if !hasLabCapabilities() {
		return unix.EPERM
	}
	n, err := New()
	if err != nil {
		return err
	}
	return n.Close()
}

func hasLabCapabilities() bool {
	var sets [2]unix.CapUserData
	if err := unix.Capget(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &sets[0]); err != nil {
		return false
	}
	for _, capability := range labCapabilities {
		if sets[0].Effective&(1<<capability) == 0 {
			return false
		}
	}
	return true
}

// reexecute runs this program again as the root of a new user namespace, and returns its status.
func reexecute() (int, error) {
	if os.Getuid() == os.Geteuid() && os.Getgid() == os.Getegid() {
		// File capabilities clear this flag, and then only root may write the child's ID maps.
		_ = unix.Prctl(unix.PR_SET_DUMPABLE, 1, 0, 0, 0)
	}
	status, err := superviseCopy(&syscall.SysProcAttr{
		Cloneflags:  unix.CLONE_NEWUSER,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Geteuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getegid(), Size: 1}},
	})
	if errors.Is(err, unix.EPERM) && os.Geteuid() == 0 {
		// Root may map itself only with CAP_SETFCAP. Unmapped, it keeps just the ambient set.
		return superviseCopy(&syscall.SysProcAttr{Cloneflags: unix.CLONE_NEWUSER, AmbientCaps: labCapabilities})
	}
	return status, err
}

func superviseCopy(attr *syscall.SysProcAttr) (int, error) {
	return supervise(&exec.Cmd{
		Path:        "/proc/self/exe",
		Args:        os.Args,
		Env:         append(os.Environ(), reexecutedVariable+"=1"),
		Stdin:       os.Stdin,
		Stdout:      os.Stdout,
		Stderr:      os.Stderr,
		SysProcAttr: attr,
	})
}
