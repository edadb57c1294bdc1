//go:build vm && linux

package vm

import (
	"slices"
	"testing"

	"github.com/arpflux/arpflux/internal/testlab/lab"
)

const (
	addr6A      = "2001:db8::10"
	addr6B      = "2001:db8::11"
	addr6Prober = "2001:db8::90"
)

// Linux answers a solicitation only on the port that holds the address, so defaults are healthy.
func TestIPv6Rails(t *testing.T) {
	l := newLab(t)
	target := l.Host(addr6A, addr6B)
	prober := l.Initial(addr6Prober)
	for _, mode := range []string{"raw", "counter", "kernel"} {
		r := prober.Probe("--cm", mode, addr6A, addr6B)
		r.WantFaults()
		r.WantCells("eth0", addr6A, lab.Cells{target.Ports[0].MAC: "answered"})
		r.WantCells("eth0", addr6B, lab.Cells{target.Ports[1].MAC: "answered"})
	}
	wantReach(prober, addr6B)
}

// A CM question over IPv6 to the wrong rxe port panics the kernel, and so ends these two tests.
func TestIPv6SparesAWrongNeighbour(t *testing.T) {
	l := newLab(t)
	target := l.Host(addr6A, addr6B)
	prober := l.Host(addr6Prober)
	for _, state := range []string{"stale", "permanent"} {
		prober.IP("neighbour replace " + addr6B + " dev eth0 nud " + state + " lladdr " + target.Ports[0].MAC)
		r := prober.Probe("--cm", "kernel", addr6A, addr6B)
		r.WantCells("eth0", addr6A, lab.Cells{target.Ports[0].MAC: "answered"})
		r.WantSaid("can crash")
		if !slices.Contains(r.Found("warning"), "wrong-neighbor "+addr6B) {
			t.Errorf("a %s entry for the wrong port is not reported", state)
		}
	}
	for _, mode := range []string{"auto", "kernel"} {
		r := probeAsNobody(prober, "--cm", mode, addr6B)
		r.WantSaid("can crash")
		if r.Verdict != "inconclusive" {
			t.Errorf("--cm %s without privilege: verdict %s", mode, r.Verdict)
		}
	}
}

// Port a answers by proxy for its sibling's address.
func TestIPv6SparesAProxyingPort(t *testing.T) {
	l := newLab(t)
	target := l.Host(addr6A, addr6B)
	prober := l.Initial(addr6Prober)
	a := target.Ports[0]
	b := target.Ports[1]
	target.Sysctl("ipv6/conf/all/forwarding", 1)
	target.Sysctl("ipv6/conf/all/proxy_ndp", 1)
	target.Sysctl("ipv6/neigh/eth0/proxy_delay", 0)
	target.IP("neighbour add proxy " + addr6B + " dev eth0")
	for mode, owner := range map[string]string{"raw": "answered", "counter": "answered", "kernel": "untested"} {
		r := prober.Probe("--cm", mode, addr6B)
		r.WantCells("eth0", addr6B, lab.Cells{a.MAC: "untested", b.MAC: owner})
		r.WantFaults("multiple-responders " + addr6B) // echoes leave as they came, yet it is no duplicate
		r.WantSaid("can crash")
	}
}

func TestIPv6Duplicate(t *testing.T) {
	l := newLab(t)
	one := l.Host(addr6A)
	other := l.Host(addr6A)
	prober := l.Host(addr6Prober)
	r := prober.Probe(addr6A)
	r.WantFaults("duplicate-ip " + addr6A)
	r.WantCells("eth0", addr6A, lab.Cells{one.Ports[0].MAC: "answered", other.Ports[0].MAC: "answered"})
}

func TestInitialIPv6Target(t *testing.T) {
	l := newLab(t)
	target := l.Initial(addr6A, addr6B)
	prober := l.Host()
	prober.Plug(lab.LAN, addr6Prober)
	r := prober.Probe(addr6A, addr6B)
	r.WantFaults()
	r.WantCells("eth0", addr6A, lab.Cells{target.Ports[0].MAC: "answered"})
	r.WantCells("eth0", addr6B, lab.Cells{target.Ports[1].MAC: "answered"})
}
