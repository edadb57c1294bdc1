//go:build vm && linux

package host

import (
	"net/netip"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/host/ns"
)

func TestInitialStacksAgreeWithIP(t *testing.T) {
	l := newLab(t)
	l.ip(`link add p0 type veth peer name p1
link add bond0 type bond mode active-backup
link set p0 master bond0
link add bond0.354 link bond0 type vlan id 354
link add mv link p1 type macvlan
link add red type vrf table 70000
link set bond0.354 master red
addr add 192.0.2.1/24 dev bond0.354
link set p1 up
link set bond0 up
link set red up
link set bond0.354 up`)
	l.run("", "sysctl", "-w", "net/ipv4/conf/bond0.354/arp_ignore=2", "net/ipv4/conf/p0/ignore_routes_with_linkdown=1")
	time.Sleep(2 * time.Second) // carriers spread up the stack
	h := l.read()
	l.agree(h)
	if p := portNamed(t, h, "bond0.354"); p.VLAN != 354 || p.Parent != "bond0" || portNamed(t, h, p.Master).Table != 70000 {
		t.Errorf("got %+v", p)
	}
}

func TestInitialRDMA(t *testing.T) {
	if _, err := os.Stat("/run/vm/kernel"); err != nil {
		t.Fatal("this test changes the initial namespace, so it runs only inside test/vm/run")
	}
	initial, err := ns.Open("1")
	if err != nil {
		t.Fatal(err)
	}
	defer initial.Close()
	l := lab{t, initial}
	l.ip(`link add snap0 type veth peer name snap1
link add snap0.5 link snap0 type vlan id 5
addr add 198.18.0.1/24 dev snap0
addr add 198.18.5.1/24 dev snap0.5
link set snap0 up
link set snap1 up
link set snap0.5 up`)
	defer l.ip("link del snap0")
	l.run("", "rdma", "link", "add", "rxe_snap", "type", "rxe", "netdev", "snap0")
	defer l.run("", "rdma", "link", "del", "rxe_snap")
	time.Sleep(2 * time.Second) // GIDs are added by a work queue

	h := l.read()
	for port, want := range map[string]string{"snap0": "rxe_snap/1", "snap0.5": "rxe_snap/1", "snap1": ""} {
		if got := portNamed(t, h, port).RDMA; got != want {
			t.Errorf("%s is served by %q, want %q", port, got, want)
		}
	}
	i := slices.IndexFunc(h.RDMA, func(p evidence.RDMAPort) bool { return p.Device == "rxe_snap" })
	if !h.Read.RDMA || i < 0 {
		t.Fatalf("got %+v, %q", h.RDMA, h.Unknown)
	}
	p := h.RDMA[i]
	if shown := l.run("", "rdma", "link", "show", "rxe_snap/1"); !strings.Contains(shown, "state ACTIVE") || !strings.Contains(shown, "netdev snap0") ||
		p.State != evidence.StateUp || p.Netdev != "snap0" || p.Link != evidence.LinkEthernet || !p.GIDsRead {
		t.Errorf("got %+v; rdma(8) has %s", p, shown)
	}
	for address, netdev := range map[string]string{"198.18.0.1": "snap0", "198.18.5.1": "snap0.5"} {
		if !slices.ContainsFunc(p.GIDs, func(g evidence.GID) bool {
			return g.Address == netip.MustParseAddr(address) && g.RoCEv2 && g.Netdev == netdev
		}) {
			t.Errorf("no GID for %s on %s in %+v", address, netdev, p.GIDs)
		}
	}

	pod := newLab(t)
	pod.ip("link add snap0 type veth peer name x\naddr add 198.18.0.1/24 dev snap0")
	if h := pod.read(); h.Read.RDMA || len(h.RDMA) > 0 {
		t.Errorf("with the host's /sys, a pod has %+v, %+v", h.Read, h.RDMA)
	}
	if err := pod.DoWithSysfs(func() (err error) { h, err = Read(Options{}); return err }); err != nil {
		t.Fatal(err)
	}
	if got := portNamed(t, h, "snap0").RDMA; got != "" || !h.Read.RDMA {
		t.Errorf("a pod's namesake of the port is served by %q; %q", got, h.Unknown)
	}
}
