//go:build vm && linux

package vm

import (
	"slices"
	"testing"
)

const (
	addr6A      = "2001:db8::10"
	addr6B      = "2001:db8::11"
	addr6Prober = "2001:db8::90"
)

// Linux answers a solicitation only on the port that holds the address, so defaults are healthy.
func TestIPv6Rails(t *testing.T) {
	l := newLab(t)
	target, prober := l.host(addr6A, addr6B), l.initial(addr6Prober)
	for _, mode := range []string{"raw", "counter", "kernel"} {
		r := prober.probe("--cm", mode, addr6A, addr6B)
		r.wantFaults()
		r.wantCells("eth0", addr6A, cells{target.ports[0].mac: "answered"})
		r.wantCells("eth0", addr6B, cells{target.ports[1].mac: "answered"})
	}
	prober.wantReach(addr6B)
}

// A CM question over IPv6 to the wrong rxe port panics the kernel, and so ends these two tests.
func TestIPv6SparesAWrongNeighbour(t *testing.T) {
	l := newLab(t)
	target, prober := l.host(addr6A, addr6B), l.host(addr6Prober)
	for _, state := range []string{"stale", "permanent"} {
		prober.ip("neighbour replace " + addr6B + " dev eth0 nud " + state + " lladdr " + target.ports[0].mac)
		r := prober.probe("--cm", "kernel", addr6A, addr6B)
		r.wantCells("eth0", addr6A, cells{target.ports[0].mac: "answered"})
		r.wantSaid("can crash")
		if !slices.Contains(r.found("warning"), "wrong-neighbor "+addr6B) {
			t.Errorf("a %s entry for the wrong port is not reported", state)
		}
	}
	for _, mode := range []string{"auto", "kernel"} {
		r := prober.probeAsNobody("--cm", mode, addr6B)
		r.wantSaid("can crash")
		if r.Verdict != "inconclusive" {
			t.Errorf("--cm %s without privilege: verdict %s", mode, r.Verdict)
		}
	}
}

// Port a answers by proxy for its sibling's address.
func TestIPv6SparesAProxyingPort(t *testing.T) {
	l := newLab(t)
	target, prober := l.host(addr6A, addr6B), l.initial(addr6Prober)
	a, b := target.ports[0], target.ports[1]
	target.sysctl("ipv6/conf/all/forwarding", 1)
	target.sysctl("ipv6/conf/all/proxy_ndp", 1)
	target.sysctl("ipv6/neigh/eth0/proxy_delay", 0)
	target.ip("neighbour add proxy " + addr6B + " dev eth0")
	for mode, owner := range map[string]string{"raw": "answered", "counter": "answered", "kernel": "untested"} {
		r := prober.probe("--cm", mode, addr6B)
		r.wantCells("eth0", addr6B, cells{a.mac: "untested", b.mac: owner})
		r.wantFaults("multiple-responders " + addr6B) // echoes leave as they came, yet it is no duplicate
		r.wantSaid("can crash")
	}
}

func TestIPv6Duplicate(t *testing.T) {
	l := newLab(t)
	one, other, prober := l.host(addr6A), l.host(addr6A), l.host(addr6Prober)
	r := prober.probe(addr6A)
	r.wantFaults("duplicate-ip " + addr6A)
	r.wantCells("eth0", addr6A, cells{one.ports[0].mac: "answered", other.ports[0].mac: "answered"})
}

func TestInitialIPv6Target(t *testing.T) {
	l := newLab(t)
	target, prober := l.initial(addr6A, addr6B), l.host()
	prober.plug(addr6Prober)
	r := prober.probe(addr6A, addr6B)
	r.wantFaults()
	r.wantCells("eth0", addr6A, cells{target.ports[0].mac: "answered"})
	r.wantCells("eth0", addr6B, cells{target.ports[1].mac: "answered"})
}
