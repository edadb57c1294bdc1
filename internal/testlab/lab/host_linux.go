package lab

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/vishvananda/netns"
	"golang.org/x/sys/unix"

	"github.com/arpflux/arpflux/internal/testlab"
)

// Host is a network namespace of a lab. Its methods fail the lab's test on any error.
type Host struct {
	*Lab
	Name  string // under 'ip netns'; empty for the VM's initial namespace
	Ports []Port // those that Plug made, in order

	number int
	macs   int
}

// For returns the host as a subtest needs it: failures and cleanups go to t.
func (h *Host) For(t testing.TB) *Host {
	lab := *h.Lab
	lab.T = t
	host := *h
	host.Lab = &lab
	return &host
}

// Netns is the word that names the host after "netns" in a line of ip(8).
func (h *Host) Netns() string {
	if h.Name == "" {
		return "1"
	}
	return h.Name
}

// Path is the file of the host's namespace.
func (h *Host) Path() string {
	if h.Name == "" {
		return "/proc/1/ns/net"
	}
	return filepath.Join(NetnsDir, h.Name)
}

// Start starts a command in the host, with a /sys that shows the host.
func (h *Host) Start(argv ...string) *Process {
	h.T.Helper()
	if h.Name != "" {
		argv = slices.Concat([]string{h.ipTool, "netns", "exec", h.Name}, argv)
	}
	return Start(h.T, "", argv...)
}

// Run finds a tool as testlab.Tool does, runs it in the host, and returns what it printed. It must succeed.
func (h *Host) Run(tool string, args ...string) string {
	h.T.Helper()
	return h.Start(append([]string{testlab.Tool(h.T, tool)}, args...)...).Output()
}

// IP runs lines of 'ip -details', and returns what they printed. One process runs them all, which matters in the VM.
func (h *Host) IP(lines ...string) string {
	h.T.Helper()
	return h.startIP(lines...).Output()
}

func (h *Host) startIP(lines ...string) *Process {
	h.T.Helper()
	argv := []string{h.ipTool}
	if h.Name != "" {
		argv = append(argv, "-n", h.Name)
	}
	return Start(h.T, strings.Join(lines, "\n")+"\n", append(argv, "-details", "-batch", "-")...)
}

// NeedLink runs 'ip link add' for a kind of link that a kernel may be built without.
func (h *Host) NeedLink(kind, spec string) {
	h.T.Helper()
	added := h.startIP("link add " + spec).Wait()
	said := strings.Join(strings.Fields(added.Stderr), " ")
	lacking := strings.Contains(said, "Unknown device type") || strings.Contains(said, "not supported")
	testlab.Need(h.T, !lacking, "cannot add a %s link (%s); as root: modprobe %[1]s", kind, said)
	if added.Code != 0 {
		h.T.Fatalf("link add %s: %v", spec, added)
	}
}

// Sysctl writes one setting, such as "ipv4/ip_forward", under /proc/sys/net.
func (h *Host) Sysctl(key string, value int) {
	h.T.Helper()
	h.setAll("", Sysctls{key: value})
}

// Conf writes settings under net/ipv4/conf, for a port or for "all" or "default".
func (h *Host) Conf(port string, settings Sysctls) {
	h.T.Helper()
	h.setAll("ipv4/conf/"+port+"/", settings)
}

func (h *Host) setAll(prefix string, settings Sysctls) {
	h.T.Helper()
	h.Do(func() error {
		for key, value := range settings {
			if err := os.WriteFile("/proc/sys/net/"+prefix+key, []byte(strconv.Itoa(value)), 0); err != nil {
				return err
			}
		}
		return nil
	})
}

// Do calls f on a thread that enters the host and is then thrown away. /sys goes on showing the outer namespace.
func (h *Host) Do(f func() error) {
	h.T.Helper()
	handle, err := netns.GetFromPath(h.Path())
	if err != nil {
		h.T.Fatal(err)
	}
	defer handle.Close()
	done := make(chan struct{})
	err = errors.New("the goroutine in the host exited early")
	go func() {
		defer close(done)
		runtime.LockOSThread()
		if entering := netns.Set(handle); entering != nil {
			err = entering
			return
		}
		err = f()
	}()
	<-done
	if err != nil {
		h.T.Fatal(err)
	}
}

// DoWithSysfs is Do, with a /sys that shows the host.
func (h *Host) DoWithSysfs(f func() error) {
	h.T.Helper()
	h.Do(func() error {
		if h.Name == "" {
			return f()
		}
		if err := unix.Unshare(unix.CLONE_NEWNS); err != nil {
			return err
		}
		if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_SLAVE, ""); err != nil {
			return err
		}
		if err := unix.Mount("sysfs", "/sys", "sysfs", 0, ""); err != nil {
			return err
		}
		return f()
	})
}
