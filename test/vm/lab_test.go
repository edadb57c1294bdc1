//go:build vm && linux

package vm

import (
	"fmt"
	"net/netip"
	"os"
	"runtime"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/arpflux/arpflux/internal/testlab"
	"golang.org/x/sys/unix"
)

// The usual cast: a target with two ports, and a prober.
const (
	addrA      = "192.0.2.10"
	addrB      = "192.0.2.11"
	addrProber = "192.0.2.90"
)

// serial makes names unique: RDMA devices are visible in every namespace.
var serial atomic.Int32

// lab is hosts on one segment, a bridge in a namespace of its own.
type lab struct {
	t      testing.TB
	fabric *host
}

// host is a network namespace. Its name is empty for the initial one.
type host struct {
	*lab
	ns    string
	ports []port
}

// port is an interface of a host.
type port struct {
	name, mac string
	uplink    string // the other end, in the fabric
	rdma      string // its rxe device, if it has one
}

func newLab(t testing.TB) *lab {
	t.Helper()
	l := &lab{t: t}
	l.fabric = l.host()
	l.fabric.ip("link add name lan up type bridge mcast_snooping 0")
	return l
}

// host adds a host with one port for each address, each with an rxe device.
func (l *lab) host(addrs ...string) *host {
	l.t.Helper()
	h := &host{lab: l, ns: fmt.Sprint("host", serial.Add(1))}
	start(l.t, "", "ip", "netns", "add", h.ns).Output()
	l.t.Cleanup(func() { start(l.t, "", "ip", "netns", "delete", h.ns).Output() })
	return h.furnish(addrs)
}

// initial is host for the initial namespace. A test that uses it cannot be parallel.
func (l *lab) initial(addrs ...string) *host {
	l.t.Helper()
	return (&host{lab: l}).furnish(addrs)
}

func (h *host) furnish(addrs []string) *host {
	h.t.Helper()
	h.arp(0, 0)
	h.sysctl("ipv6/conf/default/accept_dad", 0)
	for _, addr := range addrs {
		h.rxe(h.plug(addr))
	}
	return h
}

// plug adds a port with no RDMA device, and returns once it passes frames.
func (h *host) plug(addrs ...string) port {
	h.t.Helper()
	n := serial.Add(1)
	p := port{name: fmt.Sprint("eth", len(h.ports)), mac: macOf(n), uplink: fmt.Sprint("up", n)}
	h.ports = append(h.ports, p)
	where := h.ns
	if where == "" {
		where = "1"
		h.t.Cleanup(func() { h.fabric.ip("link delete " + p.uplink) })
	}
	h.fabric.ip(fmt.Sprintf("link add name %s master lan up type veth peer name %s address %s netns %s", p.uplink, p.name, p.mac, where))
	h.up(p, addrs...)
	h.forwarding(p)
	return p
}

func macOf(n int32) string { return fmt.Sprintf("02:00:00:00:%02x:%02x", n>>8, n&0xff) }

// up gives a port addresses, each in a /24 or a /64, and brings it up.
func (h *host) up(p port, addrs ...string) {
	h.t.Helper()
	lines := []string{"link set lo up", "link set " + p.name + " up"}
	for _, addr := range addrs {
		length := "/24"
		if netip.MustParseAddr(addr).Is6() {
			length = "/64 nodad"
		}
		lines = append(lines, "address add "+addr+length+" dev "+p.name)
	}
	h.ip(lines...)
}

func (h *host) forwarding(p port) {
	h.t.Helper()
	testlab.Await(h.t, p.uplink+" to forward", func() bool {
		return strings.Contains(h.fabric.ip("link show dev "+p.uplink), "state forwarding")
	})
}

// rxe attaches a Soft-RoCE device to a port. It is deleted before the port and its namespace.
func (h *host) rxe(p port) port {
	h.t.Helper()
	p.rdma = fmt.Sprint("test", serial.Add(1))
	h.start("rdma", "link", "add", p.rdma, "type", "rxe", "netdev", p.name).Output()
	h.t.Cleanup(func() { h.start("rdma", "link", "delete", p.rdma).Output() })
	for i := range h.ports {
		if h.ports[i].name == p.name {
			h.ports[i] = p
		}
	}
	return p
}

// ip runs lines of ip(8) in one process, which matters in an emulated machine.
func (h *host) ip(lines ...string) string {
	h.t.Helper()
	argv := []string{"ip", "-details", "-batch", "-"}
	if h.ns != "" {
		argv = append([]string{"ip", "-n", h.ns}, argv[1:]...)
	}
	return start(h.t, strings.Join(lines, "\n")+"\n", argv...).Output()
}

// start runs a command in the host.
func (h *host) start(argv ...string) *process {
	h.t.Helper()
	if h.ns != "" {
		argv = append([]string{"ip", "netns", "exec", h.ns}, argv...)
	}
	return start(h.t, "", argv...)
}

// fix applies the usual cure for flux.
func (h *host) fix() { h.arp(1, 2) }

func (h *host) arp(ignore, announce int) {
	h.t.Helper()
	h.sysctl("ipv4/conf/all/arp_ignore", ignore)
	h.sysctl("ipv4/conf/all/arp_announce", announce)
}

// sysctl writes a setting under /proc/sys/net, from a thread that is then thrown away.
func (h *host) sysctl(key string, value int) {
	h.t.Helper()
	path := "/proc/1/ns/net"
	if h.ns != "" {
		path = "/run/netns/" + h.ns
	}
	ns, err := os.Open(path)
	if err != nil {
		h.t.Fatal(err)
	}
	defer ns.Close()
	done := make(chan error)
	go func() {
		runtime.LockOSThread()
		err := unix.Setns(int(ns.Fd()), unix.CLONE_NEWNET)
		if err == nil {
			err = os.WriteFile("/proc/sys/net/"+key, []byte(strconv.Itoa(value)), 0)
		}
		done <- err
	}()
	if err := <-done; err != nil {
		h.t.Fatal(err)
	}
}
