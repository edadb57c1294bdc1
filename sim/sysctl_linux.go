package sim

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// ipv6Sysctls make a port usable at once, and keep it from asking for routers.
var ipv6Sysctls = []knob{
	{name: "disable_ipv6"}, {name: "accept_dad"}, {name: "dad_transmits"}, {name: "accept_ra"},
	{name: "autoconf"}, {name: "router_solicitations"}, {name: "use_tempaddr"}, {name: "addr_gen_mode"},
	{name: "proxy_ndp"}, {name: "ndisc_notify"}, {name: "drop_unsolicited_na"}, {name: "forwarding"},
}

// bridgeSysctls keep bridged frames away from netfilter.
var bridgeSysctls = []knob{
	{name: "bridge-nf-call-arptables"}, {name: "bridge-nf-call-iptables"}, {name: "bridge-nf-call-ip6tables"},
}

// sysctlWriter writes in the calling thread's namespace, and keeps the first error.
type sysctlWriter struct {
	err   error
	stock stockSysctls
}

// stockSysctls holds the paths that a new namespace of this machine has at the kernel's default.
// Writing those too would take most of a build's time.
type stockSysctls map[string]bool

// readStock runs in a new namespace. A new port's neighbour settings are those of lo.
func readStock() stockSysctls {
	stock := stockSysctls{}
	for dir, knobs := range map[string][]knob{
		"ipv4/conf/all": confSysctls, "ipv4/conf/default": confSysctls, "ipv4/conf/lo": confSysctls, "ipv4": icmpSysctls,
		"ipv4/neigh/lo": neighSysctls, "ipv6/conf/all": ipv6Sysctls, "ipv6/conf/default": ipv6Sysctls,
	} {
		for _, k := range knobs {
			text, err := os.ReadFile("/proc/sys/net/" + dir + "/" + k.name)
			stock[dir+"/"+k.name] = err == nil && string(text) == strconv.Itoa(k.stock)+"\n"
		}
	}
	return stock
}

// write sets every knob in dir: to its value in chosen, or else to the kernel's own default.
// One that this kernel lacks matters only if the scenario chose another value.
func (w *sysctlWriter) write(dir string, knobs []knob, chosen map[string]int) {
	for _, k := range knobs {
		if w.err != nil {
			return
		}
		v, ok := chosen[k.name]
		if !ok {
			v = k.stock
		}
		if v == k.stock && w.stock[dir+"/"+k.name] {
			continue
		}
		if k.name == "forwarding" && strings.HasPrefix(dir, "ipv4") { // which resets others
			w.stock = nil
		}
		if err := writeSysctl(dir+"/"+k.name, v); !errors.Is(err, unix.ENOENT) || v != k.stock {
			w.err = err
		}
	}
}

func writeSysctl(path string, v int) error {
	fd, err := unix.Open("/proc/sys/net/"+path, unix.O_WRONLY|unix.O_CLOEXEC, 0)
	if err == nil {
		_, err = unix.Write(fd, []byte(strconv.Itoa(v)))
		_ = unix.Close(fd)
	}
	if errors.Is(err, unix.EROFS) {
		return fmt.Errorf("cannot set net/%s: /proc/sys is read-only\nStart the container with --privileged, "+
			"or with --security-opt systempaths=unconfined", path)
	} else if err != nil {
		return fmt.Errorf("cannot set net/%s to %d: %w", path, v, err)
	}
	return nil
}

// setHostSysctls replaces what a new namespace inherits from the outer machine. It runs before
// any port exists, so that ports are born with IPv6 off and never send a frame of it.
func setHostSysctls(chosen map[string]int, stock stockSysctls) error {
	w := sysctlWriter{stock: stock}
	forwarding := map[string]int{"forwarding": chosen["forwarding"]}
	w.write("ipv4/conf/all", confSysctls, chosen)
	w.write("ipv4/conf/default", confSysctls, forwarding)
	w.write("ipv4/conf/lo", confSysctls, forwarding)
	w.write("ipv4", icmpSysctls, chosen)
	w.write("bridge", bridgeSysctls, nil)
	if w.err != nil {
		return w.err
	}
	w.write("ipv6/conf/all", ipv6Sysctls, forwarding)
	w.write("ipv6/conf/default", ipv6Sysctls, map[string]int{"forwarding": chosen["forwarding"], "disable_ipv6": 1})
	if errors.Is(w.err, unix.ENOENT) { // a kernel without IPv6
		return nil
	}
	return w.err
}

// setPortSysctls writes only what the port did not get from conf/default and from the machine.
func setPortSysctls(p port, stock stockSysctls) error {
	var w sysctlWriter
	chosen := func(k knob) bool { _, ok := p.sysctls[k.name]; return ok }
	w.write("ipv4/conf/"+p.name, slices.DeleteFunc(slices.Clone(confSysctls), func(k knob) bool { return !chosen(k) }), p.sysctls)
	w.write("ipv4/neigh/"+p.name, slices.DeleteFunc(slices.Clone(neighSysctls), func(k knob) bool {
		return !chosen(k) && stock["ipv4/neigh/lo/"+k.name]
	}), p.sysctls)
	if w.err != nil || !p.hasIPv6() {
		return w.err
	}
	w.write("ipv6/neigh/"+p.name, neighSysctls, nil)
	if w.err != nil {
		return w.err
	}
	return writeSysctl("ipv6/conf/"+p.name+"/disable_ipv6", 0)
}
