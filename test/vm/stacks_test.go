//go:build vm && linux

package vm

import (
	"fmt"
	"strings"
	"testing"

	"github.com/arpflux/arpflux/internal/testlab"
)

// A stack adds an interface that holds addr and can do RDMA, over whatever it needs beneath.
type stack func(h *host, addr string) port

// vlan has its RDMA device on the parent, as a NIC does. The switch removes the tag.
func vlan(h *host, addr string) port {
	parent := h.rxe(h.plug())
	h.fabric.ip("link set "+parent.uplink+" nomaster",
		fmt.Sprintf("link add link %s name %[1]s.7 master lan up type vlan id 7", parent.uplink))
	p := port{name: parent.name + ".7", mac: parent.mac, uplink: parent.uplink + ".7"}
	h.ip(fmt.Sprintf("link add link %s name %s type vlan id 7", parent.name, p.name))
	h.up(p, addr)
	h.forwarding(p)
	return p
}

// bond joins two new ports, and takes the first one's hardware address.
func (h *host) bond(mode, addr string) (bond, first, second port) {
	first, second = h.plug(), h.plug()
	bond = port{name: "bond" + first.name, mac: first.mac}
	h.ip("link add name "+bond.name+" type bond miimon 100 mode "+mode,
		"link set "+first.name+" down", "link set "+first.name+" master "+bond.name,
		"link set "+second.name+" down", "link set "+second.name+" master "+bond.name)
	h.up(bond, addr)
	h.forwarding(first)
	h.forwarding(second)
	testlab.Await(h.t, "both members", func() bool {
		return strings.Count(h.ip("link show master "+bond.name), "mii_status UP") == 2
	})
	return h.rxe(bond), first, second
}

func activeBackup(h *host, addr string) port {
	p, _, _ := h.bond("active-backup", addr)
	return p
}

func macvlan(h *host, addr string) port {
	parent := h.plug()
	p := port{name: "mac" + parent.name, mac: macOf(serial.Add(1))}
	h.ip(fmt.Sprintf("link add link %s name %s address %s type macvlan mode bridge", parent.name, p.name, p.mac))
	h.up(p, addr)
	h.sysctl("ipv4/conf/"+parent.name+"/arp_ignore", 1) // or the bare parent answers too
	return h.rxe(p)
}

func ipvlan(h *host, addr string) port {
	parent := h.plug()
	p := port{name: "ip" + parent.name, mac: parent.mac}
	h.ip(fmt.Sprintf("link add link %s name %s type ipvlan mode l2", parent.name, p.name))
	h.up(p, addr)
	return h.rxe(p)
}

// secondary holds addr behind another address of the same subnet.
func secondary(h *host, addr string) port {
	return h.rxe(h.plug(fmt.Sprint("192.0.2.", 100+serial.Add(1)%100), addr))
}

// vrf puts each port in a VRF of its own.
func vrf(h *host, addr string) port {
	p := h.plug()
	h.ip(fmt.Sprintf("link add name vrf%s up type vrf table %d", p.name, 100+len(h.ports)), "link set "+p.name+" master vrf"+p.name)
	h.up(p, addr)
	h.forwarding(p)
	return h.rxe(p)
}

var stacks = []struct {
	name string
	add  stack
}{{"vlan", vlan}, {"active-backup", activeBackup}, {"macvlan", macvlan}, {"ipvlan", ipvlan}, {"secondary", secondary}}

// wantReach is the oracle: real rping gets "no listener" back from the CM of addr.
func (h *host) wantReach(addr string) {
	h.t.Helper()
	if r := h.start("timeout", "20", "rping", "-c", "-C", "1", "-a", addr).Wait(); !strings.Contains(r.Stderr, "REJECTED, error 8") {
		h.t.Errorf("rping did not reach the CM of %s: %v", addr, r)
	}
}

func TestStackOnTarget(t *testing.T) {
	for _, s := range stacks {
		t.Run(s.name, func(t *testing.T) {
			l := newLab(t)
			target, prober := l.host(), l.host(addrProber)
			a, b := s.add(target, addrA), s.add(target, addrB)

			prober.probe(addrA, addrB).wantFlux("eth0", a, b)
			target.fix()
			prober.ip("neighbour flush all")
			prober.probe(addrA, addrB).wantFixed("eth0", a, b)
			prober.wantReach(addrB)
		})
	}
}

func TestStackOnProber(t *testing.T) {
	for _, s := range stacks {
		t.Run(s.name, func(t *testing.T) { probeFrom(t, s.add) })
	}
	t.Run("vrf", func(t *testing.T) { probeFrom(t, vrf) })
	t.Run("balance-alb", func(t *testing.T) {
		probeFrom(t, func(h *host, addr string) port {
			p, _, _ := h.bond("balance-alb", addr)
			return p
		})
	})
}

func probeFrom(t *testing.T, add stack) {
	l := newLab(t)
	target, prober := l.host(addrA, addrB), l.host()
	a, b, via := target.ports[0], target.ports[1], add(prober, addrProber).name

	prober.probe(addrA, addrB).wantFlux(via, a, b)
	target.fix()
	prober.probe(addrA, addrB).wantFixed(via, a, b)
}
