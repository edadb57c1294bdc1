package sim

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/arpflux/arpflux/internal/host/kernfs"
	"github.com/arpflux/arpflux/internal/list"
	"github.com/arpflux/arpflux/internal/scenario"
)

// sysctlRoot shows the namespace of the thread that opens a file in it.
const sysctlRoot = "/proc/sys/net"

// ipv6Sysctls are all set to zero, which makes a port usable at once and keeps it from asking for routers.
var ipv6Sysctls = []scenario.Sysctl{
	{Name: "disable_ipv6"}, {Name: "accept_dad"}, {Name: "dad_transmits"}, {Name: "accept_ra"},
	{Name: "autoconf"}, {Name: "router_solicitations"}, {Name: "use_tempaddr"}, {Name: "addr_gen_mode"},
	{Name: "proxy_ndp"}, {Name: "ndisc_notify"}, {Name: "drop_unsolicited_na"}, {Name: "forwarding"},
}

// bridgeSysctls are all set to zero, which keeps bridged frames away from netfilter.
var bridgeSysctls = []scenario.Sysctl{
	{Name: "bridge-nf-call-arptables"}, {Name: "bridge-nf-call-iptables"}, {Name: "bridge-nf-call-ip6tables"},
}

// sysctlsAtDefault holds the paths that already have their default in a new namespace of this
// machine. Writing those too would take most of a build's time. A nil one holds none.
type sysctlsAtDefault map[string]bool

// readSysctlsAtDefault runs in a new namespace.
func readSysctlsAtDefault() sysctlsAtDefault {
	folders := map[string][]scenario.Sysctl{
		"ipv4":              scenario.ICMPSysctls,
		"ipv4/conf/all":     scenario.ConfSysctls,
		"ipv4/conf/default": scenario.ConfSysctls,
		"ipv4/conf/lo":      scenario.ConfSysctls,
		"ipv4/neigh/lo":     scenario.NeighSysctls, // A new port starts with the same values as lo.
		"ipv6/conf/all":     ipv6Sysctls,
		"ipv6/conf/default": ipv6Sysctls,
	}
	atDefault := sysctlsAtDefault{}
	for folder, sysctls := range folders {
		for _, s := range sysctls {
			path := folder + "/" + s.Name
			value, err := kernfs.Number(kernfs.Dir(sysctlRoot), path)
			atDefault[path] = err == nil && value == s.Default
		}
	}
	return atDefault
}

// sysctlWriter writes in the calling thread's namespace. It keeps the first error, and then writes no more.
type sysctlWriter struct {
	err       error
	atDefault sysctlsAtDefault
}

// write sets each of sysctls in a folder to its value in chosen, or else to its default.
func (w *sysctlWriter) write(folder string, sysctls []scenario.Sysctl, chosen map[string]int) {
	for _, s := range sysctls {
		if w.err != nil {
			return
		}
		path := folder + "/" + s.Name
		value, isChosen := chosen[s.Name]
		if !isChosen {
			value = s.Default
		}
		if value == s.Default && w.atDefault[path] {
			continue
		}
		if s.Name == "forwarding" && strings.HasPrefix(folder, "ipv4") {
			w.atDefault = nil // Writing it resets other settings.
		}
		err := writeSysctl(path, value)
		if errors.Is(err, unix.ENOENT) && value == s.Default {
			continue // A setting that this kernel lacks matters only if the scenario changes it.
		}
		w.err = err
	}
}

// writeSysctl avoids package os, which would more than double the system calls of each write.
func writeSysctl(path string, value int) error {
	fd, err := unix.Open(sysctlRoot+"/"+path, unix.O_WRONLY|unix.O_CLOEXEC, 0)
	if err == nil {
		_, err = unix.Write(fd, []byte(strconv.Itoa(value)))
		_ = unix.Close(fd)
	}
	if errors.Is(err, unix.EROFS) {
		return fmt.Errorf("cannot set net/%s: /proc/sys is read-only\nStart the container with --privileged, "+
			"or with --security-opt systempaths=unconfined", path)
	}
	if err != nil {
		return fmt.Errorf("cannot set net/%s to %d: %w", path, value, err)
	}
	return nil
}

// setHostSysctls replaces what a new namespace inherits from the outer machine. It runs before
// any port exists, so that ports are born with IPv6 off and never send a frame of it.
func setHostSysctls(chosen map[string]int, atDefault sysctlsAtDefault) error {
	w := sysctlWriter{atDefault: atDefault}
	forwarding := map[string]int{"forwarding": chosen["forwarding"]}
	w.write("ipv4/conf/all", scenario.ConfSysctls, chosen)
	w.write("ipv4/conf/default", scenario.ConfSysctls, forwarding)
	w.write("ipv4/conf/lo", scenario.ConfSysctls, forwarding)
	w.write("ipv4", scenario.ICMPSysctls, chosen)
	w.write("bridge", bridgeSysctls, nil)
	if w.err != nil {
		return w.err
	}
	w.write("ipv6/conf/all", ipv6Sysctls, forwarding)
	w.write("ipv6/conf/default", ipv6Sysctls, map[string]int{"forwarding": chosen["forwarding"], "disable_ipv6": 1})
	if errors.Is(w.err, unix.ENOENT) { // The kernel has no IPv6.
		return nil
	}
	return w.err
}

// setPortSysctls writes only what the port did not get from conf/default and from the machine.
func setPortSysctls(p scenario.Port, atDefault sysctlsAtDefault) error {
	isChosen := func(s scenario.Sysctl) bool {
		_, ok := p.Sysctls[s.Name]
		return ok
	}
	needsWriting := func(s scenario.Sysctl) bool {
		return isChosen(s) || !atDefault["ipv4/neigh/lo/"+s.Name]
	}
	var w sysctlWriter
	w.write("ipv4/conf/"+p.Name, list.Filter(scenario.ConfSysctls, isChosen), p.Sysctls)
	w.write("ipv4/neigh/"+p.Name, list.Filter(scenario.NeighSysctls, needsWriting), p.Sysctls)
	if w.err != nil || !p.HasIPv6() {
		return w.err
	}
	w.write("ipv6/neigh/"+p.Name, scenario.NeighSysctls, nil)
	if w.err != nil {
		return w.err
	}
	return writeSysctl("ipv6/conf/"+p.Name+"/disable_ipv6", 0)
}
