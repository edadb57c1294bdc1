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

// marker tells a re-executed copy not to try again.
const marker = "ARPFLUX_REEXECUTED"

var needed = []uintptr{unix.CAP_SYS_ADMIN, unix.CAP_NET_ADMIN, unix.CAP_NET_RAW}

var reexecuted = sync.OnceValue(func() bool {
	_, set := os.LookupEnv(marker)
	_ = os.Unsetenv(marker)
	return set
})

// Reexecuted reports whether Elevate started this process. The first call takes the mark out of
// the environment, so that no child inherits it.
func Reexecuted() bool { return reexecuted() }

// Elevate returns nil if this process can make namespaces. If it lacks the privilege, Elevate
// runs the program again in a user namespace and exits with that copy's status, so call it
// before reading input or writing output.
func Elevate() error {
	second := Reexecuted()
	err := usable()
	if err == nil {
		return nil
	}
	if second {
		return fmt.Errorf("a user namespace gives no privilege here\n%s", userRemedy(readSetting))
	}
	if privileged() && !errors.Is(err, unix.EPERM) {
		return err
	}
	var status int
	if err := onThread(func() (err error) {
		status, err = reexec()
		return err
	}); err != nil {
		var errno syscall.Errno
		if errors.As(err, &errno) {
			err = errno // "fork/exec /proc/self/exe" would only mislead
		}
		return fmt.Errorf("a lab needs root or a user namespace, and making one failed: %w\n%s", err, userRemedy(readSetting))
	}
	os.Exit(status)
	return nil
}

// usable tries as well as asks, because a security module can deny what a capability allows.
func usable() error {
	if !privileged() {
		return unix.EPERM
	}
	n, err := New()
	if err != nil {
		return err
	}
	return n.Close()
}

func privileged() bool {
	var sets [2]unix.CapUserData
	if unix.Capget(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &sets[0]) != nil {
		return false
	}
	for _, c := range needed {
		if sets[0].Effective&(1<<c) == 0 {
			return false
		}
	}
	return true
}

func reexec() (int, error) {
	run := func(attr syscall.SysProcAttr) (int, error) {
		attr.Cloneflags = unix.CLONE_NEWUSER
		return supervise(&exec.Cmd{
			Path: "/proc/self/exe", Args: os.Args, Env: append(os.Environ(), marker+"=1"),
			Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr, SysProcAttr: &attr,
		})
	}
	if os.Getuid() == os.Geteuid() && os.Getgid() == os.Getegid() {
		// File capabilities clear this flag, and then only root may write the child's ID maps.
		_ = unix.Prctl(unix.PR_SET_DUMPABLE, 1, 0, 0, 0)
	}
	status, err := run(syscall.SysProcAttr{
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Geteuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getegid(), Size: 1}},
	})
	if errors.Is(err, unix.EPERM) && os.Geteuid() == 0 {
		// Root may map itself only with CAP_SETFCAP. Unmapped, it keeps just the ambient set.
		return run(syscall.SysProcAttr{AmbientCaps: needed})
	}
	return status, err
}
