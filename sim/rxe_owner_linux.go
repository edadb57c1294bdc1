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
	return owner{stat.Ino, os.Getpid()}, nil
}

func (o owner) newPrefix() string {
	return fmt.Sprintf("arpflux_%x_%d_%08x", o.pidNamespace, o.pid, rand.Uint32())
}

func ownerOf(device string) (o owner, ours bool) {
	m := deviceName.FindStringSubmatch(device)
	if m == nil {
		return o, false
	}
	o.pidNamespace, _ = strconv.ParseUint(m[1], 16, 64)
	o.pid, _ = strconv.Atoi(m[2])
	return o, true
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
	ended, _ := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, 0) // but not yet reaped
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
		if name := link.Attrs.Name; orphaned(name, self) && !isOpen(name) {
			if err := removeDevice(name); err != nil {
				return err
			}
		}
	}
	return nil
}

func isOpen(device string) bool {
	all, _ := netlink.RdmaResourceList()
	return slices.ContainsFunc(all, func(r *netlink.RdmaResource) bool {
		return r.Name == device && r.RdmaResourceSummaryEntries["ctx"] > 0
	})
}

// removeDevice succeeds also if the device has gone already, with its port or by another run.
func removeDevice(name string) (err error) {
	for range 3 { // a listing can skip a device while others come and go
		if err = netlink.RdmaLinkDel(name); err == nil {
			return nil
		}
		if _, statErr := os.Stat("/sys/class/infiniband/" + name); errors.Is(statErr, os.ErrNotExist) {
			return nil
		}
	}
	if _, lookupErr := netlink.RdmaLinkByName(name); lookupErr != nil {
		return nil // the kernel is in the middle of removing it
	}
	return fmt.Errorf("cannot remove an RDMA device: %w\nRun 'sudo rdma link delete %s'", err, name)
}
