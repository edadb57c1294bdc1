package ns

import (
	"errors"
	"fmt"
	"os"
	"runtime"

	"golang.org/x/sys/unix"
)

// New makes a network namespace that holds only a loopback device, which is down.
func New() (*Net, error) {
	var n Net
	err := onThread(func() (err error) {
		if err := unix.Unshare(unix.CLONE_NEWNET); err != nil {
			return fmt.Errorf("cannot make a network namespace: %w\n%s", err, netRemedy(err))
		}
		n.file, err = os.Open("/proc/thread-self/ns/net")
		return err
	})
	if err != nil {
		return nil, err
	}
	return &n, nil
}

// Do calls f on a thread that is inside n, and waits for it. Sockets that f opens stay in n, and
// processes that it starts are born there. Goroutines that it starts are outside.
func (n *Net) Do(f func() error) error {
	return onThread(func() error {
		if err := unix.Setns(n.FD(), unix.CLONE_NEWNET); err != nil {
			return fmt.Errorf("cannot enter a network namespace: %w", err)
		}
		return f()
	})
}

// DoWithSysfs is Do, with /sys showing n: a sysfs shows the namespace that mounted it, whoever
// reads it. If the mount is refused it returns ErrSysfs and does not call f.
func (n *Net) DoWithSysfs(f func() error) error {
	return n.Do(func() error {
		if err := mountSysfs(); err != nil {
			return fmt.Errorf("%w: %w\nA container that hides parts of /sys forbids it: start the container with "+
				"--privileged, or with --security-opt systempaths=unconfined", ErrSysfs, err)
		}
		return f()
	})
}

func mountSysfs() error {
	if err := unix.Unshare(unix.CLONE_NEWNS); err != nil {
		return err
	}
	// Otherwise the mount would spread to the outer machine.
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_SLAVE, ""); err != nil {
		return err
	}
	// In a user namespace the new mount may be no freer than the old, and must treat atime alike.
	var old unix.Statfs_t
	if err := unix.Statfs("/sys", &old); err != nil {
		return err
	}
	flags := uintptr(old.Flags) & (unix.MS_RDONLY | unix.MS_NOATIME | unix.MS_NODIRATIME)
	if old.Flags&(unix.ST_RELATIME|unix.ST_NOATIME) == 0 {
		flags |= unix.MS_STRICTATIME
	}
	err := unix.Mount("sysfs", "/sys", "sysfs", flags|unix.MS_NOSUID|unix.MS_NODEV|unix.MS_NOEXEC, "")
	if errors.Is(err, unix.EBUSY) { // /sys is this namespace's already
		return nil
	}
	return err
}

// onThread calls f on a thread that ends when f does, so that whatever f changes ends with it.
func onThread(f func() error) error {
	done := make(chan error, 1)
	go func() {
		runtime.LockOSThread()
		if unix.Gettid() == unix.Getpid() {
			// The main thread cannot end, and /proc/self shows its namespaces. Holding it
			// forces the second try onto another.
			defer runtime.UnlockOSThread()
			done <- onThread(f)
			return
		}
		err := errors.New("the goroutine in the namespace exited early")
		defer func() { done <- err }() // t.Fatal in f must not hang the caller
		err = f()
	}()
	return <-done
}
