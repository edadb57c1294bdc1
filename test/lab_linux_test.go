package test

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/arpflux/arpflux/internal/testlab"
)

const netnsDir = "/run/netns"

// The usual cast: a target with ports a and b, and a prober.
const (
	addrA      = "192.0.2.10"
	addrB      = "192.0.2.11"
	addrProber = "192.0.2.90"
	subnet     = "192.0.2.0/24"
)

// sysctls are settings under net/ipv4/conf/PORT.
type sysctls map[string]int

// kernelDefaults are written to every host, since a new namespace inherits the machine's values.
var kernelDefaults = sysctls{
	"accept_local": 0, "arp_accept": 0, "arp_announce": 0, "arp_filter": 0, "arp_ignore": 0,
	"arp_notify": 0, "drop_gratuitous_arp": 0, "forwarding": 0, "medium_id": 0, "proxy_arp": 0,
	"proxy_arp_pvlan": 0, "rp_filter": 0,
}

var healed = sysctls{"arp_ignore": 1, "arp_announce": 2}

var labCount atomic.Int32

// lab is hosts joined by segments, each a bridge in one more namespace, the fabric.
type lab struct {
	t        testing.TB
	binary   string
	ipTool   string
	name     string
	fabric   *host
	hosts    int
	segments map[string]bool
}

// host is a network namespace.
type host struct {
	*lab
	ns    string
	id    int
	ports []port
}

// port is a host's end of a veth pair.
type port struct {
	name, mac, addr string
	uplink          string // the other end, in the fabric
}

func newLab(t testing.TB) *lab {
	t.Helper()
	l := &lab{
		t: t, binary: sandboxedBinary(t), ipTool: testlab.Tool(t, "ip"),
		name: fmt.Sprint("lab", labCount.Add(1)), segments: map[string]bool{},
	}
	l.fabric = l.host()
	l.fabric.needLink("veth", "name trial0 type veth peer name trial1")
	l.fabric.needLink("bridge", "name trial2 type bridge")
	return l
}

// host adds a host with one port on segment "lan" for each address, all in a /24.
func (l *lab) host(addrs ...string) *host {
	l.t.Helper()
	h := &host{lab: l, ns: fmt.Sprintf("%s-%d", l.name, l.hosts), id: l.hosts}
	l.hosts++
	r := start(l.t, "", l.ipTool, "netns", "add", h.ns).Wait()
	if r.Code == 0 {
		l.t.Cleanup(func() { start(l.t, "", l.ipTool, "netns", "delete", h.ns).Output() })
		r = h.start(l.ipTool, "link", "set", "dev", "lo", "up").Wait()
	}
	testlab.Need(l.t, r.Code == 0, "ip netns does not work here (%s); run as root, or in a container with --privileged",
		strings.TrimSpace(r.Stderr))

	h.conf("all", kernelDefaults)
	h.conf("default", kernelDefaults)
	h.sysctl("ipv4/icmp_echo_ignore_all", 0)
	h.sysctl("ipv4/icmp_ratelimit", 1000)
	if _, err := os.Stat("/proc/sys/net/ipv6"); err == nil {
		h.sysctl("ipv6/conf/default/disable_ipv6", 1) // so that an idle port sends nothing
	}
	for _, addr := range addrs {
		h.plug("lan", addr+"/24")
	}
	return h
}

// plug adds a port, and returns once it passes frames.
func (h *host) plug(segment, cidr string) port {
	h.t.Helper()
	if !h.segments[segment] {
		h.segments[segment] = true
		h.fabric.ip("link add name "+segment+" type bridge mcast_snooping 0", "link set dev "+segment+" up")
	}
	n := len(h.ports)
	p := port{name: fmt.Sprint("eth", n), mac: fmt.Sprintf("02:00:00:00:%02x:%02x", h.id, n), uplink: fmt.Sprintf("h%dp%d", h.id, n)}
	p.addr, _, _ = strings.Cut(cidr, "/")
	h.ports = append(h.ports, p)

	h.fabric.ip(
		fmt.Sprintf("link add name %s type veth peer name %s address %s netns %s", p.uplink, p.name, p.mac, h.ns),
		fmt.Sprintf("link set dev %s master %s up", p.uplink, segment))
	h.ip("address add "+cidr+" dev "+p.name, "link set dev "+p.name+" up")
	// Long lifetimes keep entries from ageing out on a slow machine. The rest are the defaults.
	for key, value := range (sysctls{"locktime": 100, "proxy_delay": 80, "gc_stale_time": 3600, "base_reachable_time_ms": 3600_000}) {
		h.sysctl("ipv4/neigh/"+p.name+"/"+key, value)
	}
	testlab.Await(h.t, p.uplink+" to forward", func() bool {
		return strings.Contains(h.fabric.ip("link show dev "+p.uplink), "state forwarding") &&
			strings.Contains(h.ip("link show dev "+p.name), "state UP")
	})
	return p
}

// needLink adds a link of a kind that a kernel may be built without.
func (h *host) needLink(kind, spec string) {
	h.t.Helper()
	r := start(h.t, "link add "+spec, h.ipTool, "-n", h.ns, "-batch", "-").Wait()
	testlab.Need(h.t, r.Code == 0, "cannot add a %s link (%s); as root: modprobe %[1]s", kind, strings.Join(strings.Fields(r.Stderr), " "))
}

// ip runs lines of ip(8) in one process, which matters in an emulated machine.
func (h *host) ip(lines ...string) string {
	h.t.Helper()
	return start(h.t, strings.Join(lines, "\n")+"\n", h.ipTool, "-n", h.ns, "-details", "-batch", "-").Output()
}

// sourceRules makes traffic from each port's address leave by that port.
func (h *host) sourceRules() {
	h.t.Helper()
	for i, p := range h.ports {
		h.ip(fmt.Sprintf("route add %s dev %s table %d", subnet, p.name, 100+i),
			fmt.Sprintf("rule add from %s table %d", p.addr, 100+i))
	}
}

func (h *host) conf(port string, settings sysctls) {
	h.t.Helper()
	for key, value := range settings {
		h.sysctl("ipv4/conf/"+port+"/"+key, value)
	}
}

func (h *host) sysctl(key string, value int) {
	h.t.Helper()
	h.inside(func() error { return os.WriteFile("/proc/sys/net/"+key, []byte(strconv.Itoa(value)), 0) })
}

// inside runs f on a thread that enters the host and is then thrown away.
func (h *host) inside(f func() error) {
	h.t.Helper()
	ns, err := os.Open(filepath.Join(netnsDir, h.ns))
	if err != nil {
		h.t.Fatal(err)
	}
	defer ns.Close()
	done := make(chan error)
	go func() {
		runtime.LockOSThread()
		err := unix.Setns(int(ns.Fd()), unix.CLONE_NEWNET)
		if err == nil {
			err = f()
		}
		done <- err
	}()
	if err := <-done; err != nil {
		h.t.Fatal(err)
	}
}

// start runs a command in the host.
func (h *host) start(argv ...string) *process {
	h.t.Helper()
	return start(h.t, "", append([]string{h.ipTool, "netns", "exec", h.ns}, argv...)...)
}

func (h *host) addrs() []string {
	var addrs []string
	for _, p := range h.ports {
		addrs = append(addrs, p.addr)
	}
	return addrs
}
