//go:build vm && linux

package vm

import (
	"fmt"
	"maps"
	"net"
	"net/netip"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/testlab"
	"github.com/arpflux/arpflux/internal/wire"
)

// pin sets the neighbour entries of addrA and addrB on eth0, which decide where the kernel asks.
func (h *host) pin(a, b port) {
	h.t.Helper()
	h.ip("neighbour replace "+addrA+" dev eth0 nud permanent lladdr "+a.mac,
		"neighbour replace "+addrB+" dev eth0 nud permanent lladdr "+b.mac)
}

// probeAsNobody is probe with no privilege at all.
func (h *host) probeAsNobody(args ...string) report {
	h.t.Helper()
	nobody := []string{"setpriv", "--reuid=65534", "--regid=65534", "--clear-groups", binary, "probe", "--json"}
	return h.start(append(nobody, args...)...).report()
}

// waysOnFlux checks every way of asking CM, from a prober in the initial namespace.
func waysOnFlux(prober *host, a, b port) {
	for mode, way := range map[string]string{"raw": "raw", "counter": "counter", "auto": "raw"} {
		r := prober.probe("--cm", mode, addrA, addrB)
		r.wantFlux("eth0", a, b)
		r.wantSaid("went by " + way)
	}

	prober.pin(a, a)
	r := prober.probe("--cm", "kernel", addrA, addrB)
	r.wantFluxAt(addrA, addrB)
	r.wantCells("eth0", addrA, cells{a.mac: "answered", b.mac: "untested"})
	r.wantCells("eth0", addrB, cells{a.mac: "silent", b.mac: "untested"})

	r = prober.probeAsNobody(addrA, addrB)
	r.wantFaults("wrong-neighbor " + addrB)
	r.wantSaid("CAP_NET_RAW")
	prober.ip("neighbour flush dev eth0 nud all")
}

func waysOnFixed(prober *host, a, b port) {
	for mode, way := range map[string]string{"raw": "raw", "counter": "counter", "kernel": "kernel", "auto": "raw"} {
		r := prober.probe("--cm", mode, addrA, addrB)
		r.wantFixed("eth0", a, b)
		r.wantSaid("went by " + way)
	}
	r := prober.probeAsNobody(addrA, addrB)
	r.wantFaults()
	r.wantSaid("CAP_NET_RAW")
}

func TestWaysOfAskingCM(t *testing.T) {
	l := newLab(t)
	target, prober := l.host(addrA, addrB), l.initial(addrProber)
	a, b := target.ports[0], target.ports[1]
	waysOnFlux(prober, a, b)
	target.fix()
	waysOnFixed(prober, a, b)
	prober.probeAsNobody(addrA, "192.0.2.77").wantFaults("no-answer 192.0.2.77")
}

// A pod's sysfs has no CM counters, and the kernel can still ask.
func TestWaysInAPod(t *testing.T) {
	l := newLab(t)
	target, pod := l.host(addrA, addrB), l.host(addrProber)
	target.fix()
	if r := pod.start(binary, "probe", "--cm", "counter", addrA).Wait(); r.Code != 2 || !strings.Contains(r.Stderr, "counters") {
		t.Errorf("want exit 2 and the reason: %v", r)
	}
	pod.probe("--cm", "kernel", addrA, addrB).wantFixed("eth0", target.ports[0], target.ports[1])
}

// blind hides CM replies on eth0 from the probe's packet socket, as a RoCE NIC does. The switch
// readdresses them to nobody, and the host takes them back once packet sockets have had their look.
func (h *host) blind() {
	h.t.Helper()
	const table = "table netdev blind { chain c { type filter hook %s device %s priority 0; udp dport 4791 %s; }; }"
	h.fabric.start("nft", fmt.Sprintf(table, "egress", h.ports[0].uplink, "ether daddr set 02:ff:ff:ff:ff:ff")).Output()
	h.start("nft", fmt.Sprintf(table, "ingress", "eth0", "meta pkttype set host")).Output()
	h.t.Cleanup(func() { h.start("nft", "delete table netdev blind").Output() })
}

func TestWaysWithRawBlinded(t *testing.T) {
	l := newLab(t)
	target, prober := l.host(addrA, addrB), l.initial(addrProber)
	a, b := target.ports[0], target.ports[1]
	prober.blind()
	prober.probe("--cm", "counter", addrA, addrB).wantFlux("eth0", a, b)

	target.fix()
	r := prober.probe("--cm", "raw", addrA, addrB)
	r.wantFaults()
	r.wantCells("eth0", addrA, cells{a.mac: "untested"})
	r = prober.probe(addrA, addrB)
	r.wantFixed("eth0", a, b)
	r.wantSaid("went by counter")
}

// Replies that nothing here asked the stack for are the hard case: only the count betrays them.
func TestCounterAmidOtherSIDRTraffic(t *testing.T) {
	l := newLab(t)
	target, prober := l.host(addrA, addrB), l.initial(addrProber)
	a, b := target.ports[0], target.ports[1]
	prober.blind()
	truth := map[string]cells{addrA: {a.mac: "answered", b.mac: "silent"}, addrB: {a.mac: "silent", b.mac: "answered"}}

	for _, period := range []time.Duration{20 * time.Millisecond, 300 * time.Millisecond, 1700 * time.Millisecond} {
		stop := strayReplies(t, prober.ports[0], a, period)
		r := prober.probe("--cm", "counter", addrA, addrB)
		stop()
		r.wantFluxAt(addrA, addrB)
		untested := cells{a.mac: "untested", b.mac: "untested"}
		for addr, want := range truth {
			if got := r.cells("eth0", addr); !maps.Equal(got, want) || period < time.Second/10 {
				r.wantCells("eth0", addr, untested)
				r.wantSaid("the device's counter")
			}
		}
	}
}

// strayReplies draws a SIDR reply from the holder of addrA every period, and returns once they
// are being counted.
func strayReplies(t *testing.T, from, to port, period time.Duration) (stop func()) {
	t.Helper()
	link, err := net.InterfaceByName(from.name)
	if err != nil {
		t.Fatal(err)
	}
	fd, err := unix.Socket(unix.AF_PACKET, unix.SOCK_RAW|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		t.Fatal(err)
	}
	count := func() string {
		b, err := os.ReadFile(fmt.Sprintf("/sys/class/infiniband/%s/ports/1/cm_rx_msgs/sidr_rep", from.rdma))
		if err != nil {
			t.Fatal(err)
		}
		return string(b)
	}
	before := count()
	mac, _ := net.ParseMAC(to.mac)
	done := make(chan struct{})
	var sender sync.WaitGroup
	sender.Go(func() {
		defer unix.Close(fd)
		for id := range uint64(patience / period) {
			frame := wire.Ethernet(evidence.HWAddrFrom(mac), evidence.HWAddrFrom(link.HardwareAddr), wire.TypeIPv4,
				wire.SIDRRequest(netip.MustParseAddr(addrProber), netip.MustParseAddr(addrA), id+1))
			if err := unix.Sendto(fd, frame, 0, &unix.SockaddrLinklayer{Ifindex: link.Index}); err != nil {
				t.Error(err)
			}
			select {
			case <-done:
				return
			case <-time.After(period):
			}
		}
	})
	stop = sync.OnceFunc(func() {
		close(done)
		sender.Wait()
	})
	t.Cleanup(stop)
	testlab.Await(t, "a stray reply", func() bool { return count() != before })
	return stop
}

// The management port's route comes first, so applications get ADDR_ERROR -19.
func TestRouteByAPortWithoutRDMA(t *testing.T) {
	l := newLab(t)
	target, prober := l.host(addrA), l.host()
	prober.fix()
	prober.plug("192.0.2.89")
	prober.rxe(prober.plug(addrProber))
	if r := prober.start("rping", "-c", "-a", addrA).Wait(); !strings.Contains(r.Stderr, "ADDR_ERROR, error -19") {
		t.Fatalf("rping did not fail as expected: %v", r)
	}
	for _, mode := range []string{"auto", "kernel"} {
		prober.probe("--cm", mode, addrA).wantFaults("non-rdma-route " + addrA)
	}

	prober.ip("route add " + addrA + " dev eth1 src " + addrProber)
	prober.wantReach(addrA)
	r := prober.probe(addrA)
	r.wantFaults()
	r.wantCells("eth1", addrA, cells{target.ports[0].mac: "answered"})
}
