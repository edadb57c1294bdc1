package test

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"
	"testing"
	"time"

	"github.com/arpflux/arpflux/internal/testlab"
)

const (
	binaryEnv = "ARPFLUX_BIN"
	insideEnv = "ARPFLUX_TEST_INSIDE"
)

// errNoSandbox is why this process is not in namespaces of its own, or nil once it is.
var errNoSandbox = errors.New("not entered")

// TestMain runs the tests in new mount and network namespaces, so that nothing can be sent
// from the machine's own or left in it.
func TestMain(m *testing.M) {
	if os.Getenv(insideEnv) != "" {
		errNoSandbox = furnish()
		os.Exit(m.Run())
	}
	code, err := runOutside(m)
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		code = 1
	}
	os.Exit(code)
}

func runOutside(m *testing.M) (int, error) {
	binary := os.Getenv(binaryEnv)
	if binary == "" {
		dir, err := os.MkdirTemp("", "arpflux-test")
		if err != nil {
			return 0, err
		}
		defer func() { _ = os.RemoveAll(dir) }()
		binary = filepath.Join(dir, "arpflux")
		build := exec.Command("go", "build", "-o", binary, "github.com/arpflux/arpflux/cmd/arpflux")
		build.Env = append(os.Environ(), "CGO_ENABLED=0")
		if out, err := build.CombinedOutput(); err != nil {
			return 0, fmt.Errorf("building arpflux (or set %s): %w\n%s", binaryEnv, err, out)
		}
	}

	cmd := exec.Command("/proc/self/exe", os.Args[1:]...)
	cmd.Env = append(os.Environ(), insideEnv+"=1", binaryEnv+"="+binary)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags: syscall.CLONE_NEWNS | syscall.CLONE_NEWNET,
		Pdeathsig:  syscall.SIGKILL,
	}
	if os.Geteuid() != 0 {
		cmd.SysProcAttr.Cloneflags |= syscall.CLONE_NEWUSER
		cmd.SysProcAttr.UidMappings = []syscall.SysProcIDMap{{HostID: os.Geteuid(), Size: 1}}
		cmd.SysProcAttr.GidMappings = []syscall.SysProcIDMap{{HostID: os.Getegid(), Size: 1}}
	}
	runtime.LockOSThread() // Pdeathsig follows the thread, not the process
	defer runtime.UnlockOSThread()
	if errNoSandbox = cmd.Start(); errNoSandbox != nil {
		return m.Run(), nil // each test then says why it cannot run
	}
	var exit *exec.ExitError
	if err := cmd.Wait(); errors.As(err, &exit) && exit.Exited() {
		return exit.ExitCode(), nil
	} else if err != nil {
		return 0, err
	}
	return 0, nil
}

// furnish gives `ip netns` a private folder for its names.
func furnish() error {
	links, err := net.Interfaces()
	if err != nil {
		return err
	}
	for _, link := range links {
		if link.Flags&net.FlagUp != 0 {
			return fmt.Errorf("%s is set, but this network namespace is not new", insideEnv)
		}
	}
	if err := syscall.Mount("", "/", "", syscall.MS_REC|syscall.MS_PRIVATE, ""); err != nil {
		return fmt.Errorf("making mounts private: %w", err)
	}
	dir := netnsDir
	if _, err := os.Stat(dir); err != nil {
		dir = filepath.Dir(dir)
	}
	return os.NewSyscallError("mount "+dir, syscall.Mount("tmpfs", dir, "tmpfs", 0, ""))
}

// sandboxedBinary returns the binary under test, but only where it is safe to run.
func sandboxedBinary(t testing.TB) string {
	t.Helper()
	testlab.Need(t, errNoSandbox == nil, "cannot make namespaces (%v); run as root, or allow user "+
		"namespaces with sysctl: user.max_user_namespaces above 0, kernel.unprivileged_userns_clone=1 "+
		"(Debian), kernel.apparmor_restrict_unprivileged_userns=0 (Ubuntu); in a container use --privileged",
		errNoSandbox)
	return os.Getenv(binaryEnv)
}

// process can also give its output as a report.
type process struct{ *testlab.Process }

func start(t testing.TB, stdin string, argv ...string) *process {
	t.Helper()
	return &process{testlab.Start(t, 2*time.Minute, stdin, argv...)}
}
