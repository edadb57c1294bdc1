//go:build vm && linux

package vm

import (
	"fmt"
	"strings"
	"testing"

	"github.com/arpflux/arpflux/internal/testlab"
)

// One VRF for each port cures flux with no sysctl. rxe cannot receive in a VRF, so CM must be
// untested there, and not silent.
func TestVRFsOnTarget(t *testing.T) {
	l := newLab(t)
	target, prober := l.host(), l.host(addrProber)
	a, b := vrf(target, addrA), vrf(target, addrB)
	for accept := range 2 { // an ICMP error, then nothing at all
		target.sysctl("ipv4/udp_l3mdev_accept", accept)
		r := prober.probe(addrA, addrB)
		r.wantFaults()
		r.wantCells("eth0", addrA, cells{a.mac: "untested"})
		r.wantCells("eth0", addrB, cells{b.mac: "untested"})
	}
	if r := prober.start("timeout", "4", "rping", "-c", "-a", addrA).Wait(); r.Code != 124 {
		t.Errorf("rping did not hang, so rxe may work in a VRF now: %v", r)
	}

	target.ip("link set " + b.name + " master vrf" + a.name)
	target.forwarding(b)
	prober.probe(addrA, addrB).wantFluxAt(addrA, addrB)
}

// A balance-alb bond gives different peers different members, and each is right.
func TestBalanceALBIsNotFlux(t *testing.T) {
	l := newLab(t)
	target := l.host()
	_, first, second := target.bond("balance-alb", addrA)

	answered := map[string]bool{}
	for i := range 3 {
		prober := l.host(fmt.Sprint("192.0.2.", 90+i))
		r := prober.probe(addrA)
		r.wantFaults()
		for mac, cm := range r.cells("eth0", addrA) {
			answered[mac] = cm == "answered"
		}
		prober.wantReach(addrA)
	}
	if len(answered) != 2 || !answered[first.mac] || !answered[second.mac] {
		t.Errorf("answers came from %v, want both %s and %s", answered, first.mac, second.mac)
	}
}

func TestBondAfterFailover(t *testing.T) {
	l := newLab(t)
	target, prober := l.host(), l.host(addrProber)
	bond, first, second := target.bond("active-backup", addrA)
	prober.wantReach(addrA)

	l.fabric.ip("link set " + first.uplink + " down")
	testlab.Await(t, "the failover", func() bool { return strings.Contains(target.ip("link show "+bond.name), "active_slave "+second.name) })
	r := prober.probe(addrA)
	r.wantFaults()
	r.wantCells("eth0", addrA, cells{bond.mac: "answered"})
}

// A macvlan beside its parent, in one namespace, is flux on a single cable.
func TestMacvlanBesideItsParent(t *testing.T) {
	l := newLab(t)
	target, prober := l.host(addrA), l.host(addrProber)
	a, b := target.ports[0], port{name: "mac0", mac: macOf(serial.Add(1))}
	target.ip("link add link eth0 name mac0 address " + b.mac + " type macvlan mode bridge")
	target.up(b, addrB)
	target.rxe(b)
	prober.probe(addrA, addrB).wantFlux("eth0", a, b)
}

// A pod on ipvlan shares its host's hardware address. Having no RDMA does not make it a wrong port.
func TestIPvlanPodWithoutRDMA(t *testing.T) {
	l := newLab(t)
	target, pod, prober := l.host(addrA), l.host(), l.host(addrProber)
	target.ip("link add link eth0 name net1 netns " + pod.ns + " type ipvlan mode l2")
	pod.up(port{name: "net1"}, addrB)

	r := prober.probe(addrA, addrB)
	r.wantFaults()
	r.wantCells("eth0", addrA, cells{target.ports[0].mac: "answered"})
	r.wantCells("eth0", addrB, cells{target.ports[0].mac: "untested"})
}

func TestTwoAddressesOnOnePort(t *testing.T) {
	l := newLab(t)
	target, prober := l.host(), l.host(addrProber)
	p := target.rxe(target.plug(addrA, addrB))
	prober.probe(addrA, addrB).wantFixed("eth0", p, p)
}

// A socket on a trunk hears its VLANs' frames too, untagged and with the same destination.
func TestTrunkKeepsVLANsApart(t *testing.T) {
	l := newLab(t)
	native, tagged, prober := l.host(addrA), l.host(), l.host(addrProber)
	other := tagged.rxe(tagged.plug())
	for h, addr := range map[*host]string{tagged: addrA, prober: "192.0.2.91"} {
		h.ip("link add link eth0 name eth0.7 type vlan id 7")
		h.up(port{name: "eth0.7"}, addr)
	}
	tagged.fix()

	r := prober.probe(addrA)
	r.wantCells("eth0", addrA, cells{native.ports[0].mac: "answered"})
	r.wantCells("eth0.7", addrA, cells{other.mac: "answered"})
	r.wantFaults()
}

// The VLANs of a port share its hardware address, so a reply from any of them looks the same.
func TestVLANsOfOnePort(t *testing.T) {
	const farTarget, farProber = "198.51.100.10", "198.51.100.90"
	l := newLab(t)
	target, prober := l.host(addrA), l.host(addrProber)
	for h, addr := range map[*host]string{target: farTarget, prober: farProber} {
		h.ip("link add link eth0 name eth0.7 type vlan id 7")
		h.up(port{name: "eth0.7"}, addr)
	}

	r := prober.probe(addrA, farTarget)
	r.wantFaults()
	r.wantCells("eth0", addrA, cells{target.ports[0].mac: "answered"})
	r.wantCells("eth0.7", farTarget, cells{target.ports[0].mac: "answered"})
	prober.wantReach(farTarget)
}
