package sim

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strconv"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"
)

// owner is the process that made a device. RDMA devices are machine-wide and carry no label, so
// it is written in the name: arpflux_PIDNAMESPACE_PID_LAB_HOST_PORT.
type owner struct {
	pidNamespace uint64
	pid          int
}

var deviceName = regexp.MustCompile(`^arpflux_([0-9a-f]{1,16})_([1-9][0-9]{0,8})_[0-9a-f]{8}_[0-9]+_[0-9]+$`)

func thisOwner() (owner, error) {
	var stat unix.Stat_t
	if err := unix.Stat("/proc/self/ns/pid", &stat); err != nil {
		return owner{}, fmt.Errorf("cannot read /proc/self/ns/pid: %w", err)
	}
	return owner{pidNamespace: stat.Ino, pid: os.Getpid()}, nil
}

// newPrefix gives the start of the names of one lab's devices. A process may build several labs.
func (o owner) newPrefix() string {
	return fmt.Sprintf("arpflux_%x_%d_%08x", o.pidNamespace, o.pid, rand.Uint32())
}

// ownerOf reads a device's name, and reports whether the device is a lab's at all.
func ownerOf(device string) (owner, bool) {
	match := deviceName.FindStringSubmatch(device)
	if match == nil {
		return owner{}, false
	}
	// The pattern admits only numbers that fit.
	pidNamespace, _ := strconv.ParseUint(match[1], 16, 64)
	pid, _ := strconv.Atoi(match[2])
	return owner{pidNamespace: pidNamespace, pid: pid}, true
}

// orphaned is true only if the device is a lab's and its maker has certainly ended.
func orphaned(device string, self owner) bool {
	o, ours := ownerOf(device)
	if !ours || o.pidNamespace != self.pidNamespace {
		return false
	}
	fd, err := unix.PidfdOpen(o.pid, 0)
	if err != nil {
		return errors.Is(err, unix.ESRCH)
	}
	defer unix.Close(fd)
	// The descriptor is readable if the process has ended but has not yet been reaped.
	ended, _ := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, 0)
	return ended > 0
}

// removeOrphans removes what killed runs left. It passes over a device that a program still has
// open, because the kernel would hold us, unkillable, until that program let go.
func removeOrphans(self owner) error {
	links, err := netlink.RdmaLinkList()
	if err != nil && !errors.Is(err, netlink.ErrDumpInterrupted) {
		return fmt.Errorf("cannot list the RDMA devices: %w", err)
	}
	for _, link := range links {
		name := link.Attrs.Name
		if !orphaned(name, self) || isOpen(name) {
			continue
		}
		if err := removeDevice(name); err != nil {
			return err
		}
	}
	return nil
}

// isOpen reports whether any program has a verbs context on the device.
func isOpen(device string) bool {
	all, _ := netlink.RdmaResourceList()
	return slices.ContainsFunc(all, func(r *netlink.RdmaResource) bool {
		return r.Name == device && r.RdmaResourceSummaryEntries["ctx"] > 0
	})
}

// removeDevice succeeds also if the device has gone already, with its port or by another run.
func removeDevice(name string) error {
	var err error
	for range 3 { // The library finds the device in a listing, which can skip it while others come and go.
		err = netlink.RdmaLinkDel(name)
		if err == nil {
			return nil
		}
		if _, statErr := os.Stat("/sys/class/infiniband/" + name); errors.Is(statErr, os.ErrNotExist) {
			return nil
		}
	}
	if _, lookupErr := netlink.RdmaLinkByName(name); lookupErr != nil {
		return nil // The kernel is in the middle of removing it.
	}
	return fmt.Errorf("cannot remove an RDMA device: %w\nRun 'sudo rdma link delete %s'", err, name)
}
