//go:build vm && linux

package vm

import (
	"fmt"
	"strings"
	"testing"

	"github.com/arpflux/arpflux/internal/testlab"
	"github.com/arpflux/arpflux/internal/testlab/lab"
)

// One VRF for each port cures flux with no sysctl. rxe cannot receive in a VRF, so CM must be
// untested there, and not silent.
func TestVRFsOnTarget(t *testing.T) {
	l := newLab(t)
	target := l.Host()
	prober := l.Host(addrProber)
	a := vrf(target, addrA)
	b := vrf(target, addrB)
	for accept := range 2 { // an ICMP error, then nothing at all
		target.Sysctl("ipv4/udp_l3mdev_accept", accept)
		r := prober.Probe(addrA, addrB)
		r.WantFaults()
		r.WantCells("eth0", addrA, lab.Cells{a.MAC: "untested"})
		r.WantCells("eth0", addrB, lab.Cells{b.MAC: "untested"})
	}
	if r := prober.Start("timeout", "4", "rping", "-c", "-a", addrA).Wait(); r.Code != 124 {
		t.Errorf("rping did not hang, so rxe may work in a VRF now: %v", r)
	}

	target.IP("link set " + b.Name + " master vrf" + a.Name)
	target.AwaitForwarding(b)
	wantFluxAt(prober.Probe(addrA, addrB), addrA, addrB)
}

// A balance-alb bond gives different peers different members, and each is right.
func TestBalanceALBIsNotFlux(t *testing.T) {
	l := newLab(t)
	target := l.Host()
	_, first, second := addBond(target, "balance-alb", addrA)

	answered := map[string]bool{}
	for i := range 3 {
		prober := l.Host(fmt.Sprint("192.0.2.", 90+i))
		r := prober.Probe(addrA)
		r.WantFaults()
		for mac, cm := range r.Cells("eth0", addrA) {
			answered[mac] = cm == "answered"
		}
		wantReach(prober, addrA)
	}
	if len(answered) != 2 || !answered[first.MAC] || !answered[second.MAC] {
		t.Errorf("answers came from %v, want both %s and %s", answered, first.MAC, second.MAC)
	}
}

func TestBondAfterFailover(t *testing.T) {
	l := newLab(t)
	target := l.Host()
	prober := l.Host(addrProber)
	bond, first, second := addBond(target, "active-backup", addrA)
	wantReach(prober, addrA)

	l.Switch().IP("link set " + first.Uplink + " down")
	testlab.Await(t, "the failover", func() bool {
		return strings.Contains(target.IP("link show "+bond.Name), "active_slave "+second.Name)
	})
	r := prober.Probe(addrA)
	r.WantFaults()
	r.WantCells("eth0", addrA, lab.Cells{bond.MAC: "answered"})
}

// A macvlan beside its parent, in one namespace, is flux on a single cable.
func TestMacvlanBesideItsParent(t *testing.T) {
	l := newLab(t)
	target := l.Host(addrA)
	prober := l.Host(addrProber)
	a := target.Ports[0]
	b := lab.Port{Name: "mac0", MAC: target.NewMAC()}
	target.IP("link add link eth0 name mac0 address " + b.MAC + " type macvlan mode bridge")
	target.Up(b, addrB)
	target.RXE(b)
	wantFlux(prober.Probe(addrA, addrB), "eth0", a, b)
}

// A pod on ipvlan shares its host's hardware address. Having no RDMA does not make it a wrong port.
func TestIPvlanPodWithoutRDMA(t *testing.T) {
	l := newLab(t)
	target := l.Host(addrA)
	pod := l.Host()
	prober := l.Host(addrProber)
	target.IP("link add link eth0 name net1 netns " + pod.Name + " type ipvlan mode l2")
	pod.Up(lab.Port{Name: "net1"}, addrB)

	r := prober.Probe(addrA, addrB)
	r.WantFaults()
	r.WantCells("eth0", addrA, lab.Cells{target.Ports[0].MAC: "answered"})
	r.WantCells("eth0", addrB, lab.Cells{target.Ports[0].MAC: "untested"})
}

func TestTwoAddressesOnOnePort(t *testing.T) {
	l := newLab(t)
	target := l.Host()
	prober := l.Host(addrProber)
	p := target.RXE(target.Plug(lab.LAN, addrA, addrB))
	wantFixed(prober.Probe(addrA, addrB), "eth0", p, p)
}

// A socket on a trunk hears its VLANs' frames too, untagged and with the same destination.
func TestTrunkKeepsVLANsApart(t *testing.T) {
	l := newLab(t)
	native := l.Host(addrA)
	tagged := l.Host()
	prober := l.Host(addrProber)
	other := tagged.RXE(tagged.Plug(lab.LAN))
	for h, addr := range map[*lab.Host]string{tagged: addrA, prober: "192.0.2.91"} {
		h.IP("link add link eth0 name eth0.7 type vlan id 7")
		h.Up(lab.Port{Name: "eth0.7"}, addr)
	}
	cure(tagged)

	r := prober.Probe(addrA)
	r.WantCells("eth0", addrA, lab.Cells{native.Ports[0].MAC: "answered"})
	r.WantCells("eth0.7", addrA, lab.Cells{other.MAC: "answered"})
	r.WantFaults()
}

// The VLANs of a port share its hardware address, so a reply from any of them looks the same.
func TestVLANsOfOnePort(t *testing.T) {
	const (
		farTarget = "198.51.100.10"
		farProber = "198.51.100.90"
	)
	l := newLab(t)
	target := l.Host(addrA)
	prober := l.Host(addrProber)
	for h, addr := range map[*lab.Host]string{target: farTarget, prober: farProber} {
		h.IP("link add link eth0 name eth0.7 type vlan id 7")
		h.Up(lab.Port{Name: "eth0.7"}, addr)
	}

	r := prober.Probe(addrA, farTarget)
	r.WantFaults()
	r.WantCells("eth0", addrA, lab.Cells{target.Ports[0].MAC: "answered"})
	r.WantCells("eth0.7", farTarget, lab.Cells{target.Ports[0].MAC: "answered"})
	wantReach(prober, farTarget)
}
