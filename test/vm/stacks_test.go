//go:build vm && linux

package vm

import (
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/arpflux/arpflux/internal/testlab"
	"github.com/arpflux/arpflux/internal/testlab/lab"
)

// A stack adds an interface that holds addr and can do RDMA, over whatever it needs beneath.
type stack func(h *lab.Host, addr string) lab.Port

// vlan has its RDMA device on the parent, as a NIC does. The switch removes the tag.
func vlan(h *lab.Host, addr string) lab.Port {
	parent := h.RXE(h.Plug(lab.LAN))
	h.Switch().IP("link set "+parent.Uplink+" nomaster",
		fmt.Sprintf("link add link %s name %[1]s.7 master lan up type vlan id 7", parent.Uplink))
	p := lab.Port{Name: parent.Name + ".7", MAC: parent.MAC, Uplink: parent.Uplink + ".7"}
	h.IP(fmt.Sprintf("link add link %s name %s type vlan id 7", parent.Name, p.Name))
	h.Up(p, addr)
	h.AwaitForwarding(p)
	return p
}

// addBond joins two new ports, and takes the first one's hardware address.
func addBond(h *lab.Host, mode, addr string) (bond, first, second lab.Port) {
	first = h.Plug(lab.LAN)
	second = h.Plug(lab.LAN)
	bond = lab.Port{Name: "bond" + first.Name, MAC: first.MAC}
	h.IP("link add name "+bond.Name+" type bond miimon 100 mode "+mode,
		"link set "+first.Name+" down", "link set "+first.Name+" master "+bond.Name,
		"link set "+second.Name+" down", "link set "+second.Name+" master "+bond.Name)
	h.Up(bond, addr)
	h.AwaitForwarding(first)
	h.AwaitForwarding(second)
	testlab.Await(h.T, "both members", func() bool {
		return strings.Count(h.IP("link show master "+bond.Name), "mii_status UP") == 2
	})
	return h.RXE(bond), first, second
}

func activeBackup(h *lab.Host, addr string) lab.Port {
	p, _, _ := addBond(h, "active-backup", addr)
	return p
}

func macvlan(h *lab.Host, addr string) lab.Port {
	parent := h.Plug(lab.LAN)
	p := lab.Port{Name: "mac" + parent.Name, MAC: h.NewMAC()}
	h.IP(fmt.Sprintf("link add link %s name %s address %s type macvlan mode bridge", parent.Name, p.Name, p.MAC))
	h.Up(p, addr)
	h.Sysctl("ipv4/conf/"+parent.Name+"/arp_ignore", 1) // or the bare parent answers too
	return h.RXE(p)
}

func ipvlan(h *lab.Host, addr string) lab.Port {
	parent := h.Plug(lab.LAN)
	p := lab.Port{Name: "ip" + parent.Name, MAC: parent.MAC}
	h.IP(fmt.Sprintf("link add link %s name %s type ipvlan mode l2", parent.Name, p.Name))
	h.Up(p, addr)
	return h.RXE(p)
}

// secondaries counts the calls of secondary, so that each has a first address of its own.
var secondaries atomic.Int32

// secondary holds addr behind another address of the same subnet.
func secondary(h *lab.Host, addr string) lab.Port {
	return h.RXE(h.Plug(lab.LAN, fmt.Sprint("192.0.2.", 100+secondaries.Add(1)%100), addr))
}

// vrf puts each port in a VRF of its own.
func vrf(h *lab.Host, addr string) lab.Port {
	p := h.Plug(lab.LAN)
	h.IP(fmt.Sprintf("link add name vrf%s up type vrf table %d", p.Name, 100+len(h.Ports)),
		"link set "+p.Name+" master vrf"+p.Name)
	h.Up(p, addr)
	h.AwaitForwarding(p)
	return h.RXE(p)
}

var stacks = []struct {
	name string
	add  stack
}{{"vlan", vlan}, {"active-backup", activeBackup}, {"macvlan", macvlan}, {"ipvlan", ipvlan}, {"secondary", secondary}}

// wantReach is the oracle: real rping gets "no listener" back from the CM of addr.
func wantReach(h *lab.Host, addr string) {
	h.T.Helper()
	r := h.Start("timeout", "20", "rping", "-c", "-C", "1", "-a", addr).Wait()
	if !strings.Contains(r.Stderr, "REJECTED, error 8") {
		h.T.Errorf("rping did not reach the CM of %s: %v", addr, r)
	}
}

func TestStackOnTarget(t *testing.T) {
	for _, s := range stacks {
		t.Run(s.name, func(t *testing.T) {
			l := newLab(t)
			target := l.Host()
			prober := l.Host(addrProber)
			a := s.add(target, addrA)
			b := s.add(target, addrB)

			wantFlux(prober.Probe(addrA, addrB), "eth0", a, b)
			cure(target)
			prober.IP("neighbour flush all")
			wantFixed(prober.Probe(addrA, addrB), "eth0", a, b)
			wantReach(prober, addrB)
		})
	}
}

func TestStackOnProber(t *testing.T) {
	for _, s := range stacks {
		t.Run(s.name, func(t *testing.T) { probeFrom(t, s.add) })
	}
	t.Run("vrf", func(t *testing.T) { probeFrom(t, vrf) })
	t.Run("balance-alb", func(t *testing.T) {
		probeFrom(t, func(h *lab.Host, addr string) lab.Port {
			p, _, _ := addBond(h, "balance-alb", addr)
			return p
		})
	})
}

func probeFrom(t *testing.T, add stack) {
	l := newLab(t)
	target := l.Host(addrA, addrB)
	prober := l.Host()
	a := target.Ports[0]
	b := target.Ports[1]
	via := add(prober, addrProber).Name

	wantFlux(prober.Probe(addrA, addrB), via, a, b)
	cure(target)
	wantFixed(prober.Probe(addrA, addrB), via, a, b)
}
