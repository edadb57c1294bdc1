package probe

import (
	"errors"
	"net/netip"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/arpflux/arpflux/diagnose"
	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/host/rdma"
	"github.com/arpflux/arpflux/internal/wire"
)

// fixedTable is a neighbour table of the first port that nothing changes.
type fixedTable map[netip.Addr]evidence.HWAddr

func (f fixedTable) list() (map[neighborKey]neighbor, error) {
	entries := map[neighborKey]neighbor{}
	for a, hw := range f {
		entries[neighborKey{1, a}] = neighbor{hw: hw}
	}
	return entries, nil
}
func (fixedTable) set(neighborKey, neighbor) error  { return nil }
func (fixedTable) lock(neighborKey, neighbor) error { return nil }
func (fixedTable) remove(neighborKey) error         { return nil }

func judgeFake(t *testing.T, p *localPort, sys *system) diagnose.Report {
	t.Helper()
	cfg, _ := Config{Targets: []netip.Addr{addrA, addrB}}.withDefaults()
	schedule, err := plan([]*localPort{p}, cfg)
	if err != nil {
		t.Fatal(err)
	}
	ev, err := run(t.Context(), cfg, schedule, sys)
	if err != nil {
		t.Fatal(err)
	}
	return diagnose.Judge(ev)
}

func summary(r diagnose.Report) string {
	words := []string{string(r.Verdict)}
	for _, f := range r.Findings {
		words = append(words, string(f.ID))
	}
	return strings.Join(words, " ")
}

func cmStates(r diagnose.Report) string {
	var words []string
	for _, a := range r.Answers {
		for _, p := range a.Responders {
			words = append(words, string(p.CM))
		}
	}
	return strings.Join(words, " ")
}

// roceNIC takes CM replies before a packet socket sees them, and counts them.
type roceNIC struct {
	replies atomic.Uint64
	start   time.Time
	noise   time.Duration // between other programs' replies
}

func (n *roceNIC) Read() (uint64, uint64, error) {
	if n.noise > 0 {
		return n.replies.Load() + uint64(time.Since(n.start)/n.noise), 0, nil
	}
	return n.replies.Load(), 0, nil
}

// link leads to a host with addrA on portA and addrB on portB.
func (n *roceNIC) link(flux bool, delay time.Duration) link {
	owners := map[netip.Addr]evidence.HWAddr{addrA: portA, addrB: portB}
	return newFakeLink(func(frame []byte) (replies [][]byte, err error) {
		if a, ok := wire.ParseARP(frame[wire.EthernetLen:]); ok {
			for _, hw := range []evidence.HWAddr{portA, portB} {
				if reply := (wire.ARP{Reply: true, SenderHW: hw, Sender: a.Target, TargetHW: a.SenderHW, Target: a.Sender}); flux || hw == owners[a.Target] {
					replies = append(replies, wire.Ethernet(a.SenderHW, hw, wire.TypeARP, reply.Marshal()))
				}
			}
		} else if ip, _, ok := cmOf(frame); ok && evidence.HWAddrFrom(frame[:6]) == owners[ip.Dst] {
			time.AfterFunc(delay, func() { n.replies.Add(1) })
		}
		return replies, nil
	})
}

func TestBehindARoCENIC(t *testing.T) {
	const crossed, ms = "answered silent silent answered", time.Millisecond
	for _, c := range []struct {
		name          string
		method        evidence.Method
		counter, flux bool
		delay, noise  time.Duration
		verdict, cm   string
	}{
		{"raw is blind", evidence.MethodRaw, false, false, ms, 0, "ok", "untested untested"},
		{"raw falls back", evidence.MethodRaw, true, false, ms, 0, "ok", "answered answered"},
		{"healthy", evidence.MethodCounter, true, false, ms, 0, "ok", "answered answered"},
		{"flux", evidence.MethodCounter, true, true, ms, 0, "fault arp-flux arp-flux", crossed},
		{"replies land in the next turn", evidence.MethodCounter, true, true, 40 * ms, 0, "fault arp-flux arp-flux", crossed},
		{"very slow replies", evidence.MethodCounter, true, true, 600 * ms, 0, "fault arp-flux arp-flux", crossed},
	} {
		t.Run(c.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				nic, w := &roceNIC{}, way{method: c.method}
				if c.counter {
					w.counter = nic
				}
				r := judgeFake(t, fakePort("eth0", 0, "192.0.2.1/24"), &system{
					links: []link{nic.link(c.flux, c.delay)}, ways: []way{w}, neighbors: fixedTable{},
				})
				if summary(r) != c.verdict || cmStates(r) != c.cm {
					t.Errorf("got %s with CM %s; want %s with %s", summary(r), cmStates(r), c.verdict, c.cm)
				}
			})
		})
	}
}

func TestOtherSIDRTrafficIsNeverAnAnswer(t *testing.T) {
	for noise := time.Millisecond; noise < 5*time.Second; noise += noise / 8 {
		synctest.Test(t, func(t *testing.T) {
			nic := &roceNIC{start: time.Now(), noise: noise}
			r := judgeFake(t, fakePort("eth0", 0, "192.0.2.1/24"), &system{
				links: []link{nic.link(true, time.Millisecond)}, ways: []way{{method: evidence.MethodCounter, counter: nic}}, neighbors: fixedTable{},
			})
			if got := cmStates(r); got != "answered silent silent answered" && got != "untested untested untested untested" {
				t.Errorf("with a stray reply every %v: %s", noise, got)
			}
		})
	}
}

func TestWithoutPrivilege(t *testing.T) {
	for _, c := range []struct {
		cachedB evidence.HWAddr
		outcome rdma.Outcome
		want    string
	}{
		{portB, rdma.Answered, "ok"},
		{portA, rdma.Silent, "fault wrong-neighbor"},
		{portB, rdma.Silent, "inconclusive"},
		{evidence.HWAddr{}, rdma.NoNeighbor, "fault no-answer"},
		{portB, rdma.Failed, "inconclusive"},
	} {
		synctest.Test(t, func(t *testing.T) {
			r := judgeFake(t, fakePort("eth0", 0, "192.0.2.1/24"), &system{
				ways: []way{{method: evidence.MethodKernel}}, neighbors: fixedTable{addrA: portA, addrB: c.cachedB},
				cm: fakeCM{addrA: rdma.Answered, addrB: c.outcome},
			})
			if got := summary(r); got != c.want || !strings.Contains(strings.Join(r.Coverage.Untested, "\n"), "CAP_NET_RAW") {
				t.Errorf("%v through %s: got %s, want %s; untested: %q", c.outcome, c.cachedB, got, c.want, r.Coverage.Untested)
			}
		})
	}
}

func TestChoiceOfWay(t *testing.T) {
	eth, nic := fakePort("eth0", 0), rdma.Port{Device: "mlx5_0", Number: 1}
	ports := []portMeans{
		{eth, rdma.Port{}, nil},
		{eth, rdma.Port{Device: "rxe0", Number: 1, Software: true}, &roceNIC{}},
		{eth, nic, &roceNIC{}},
		{eth, nic, nil}, // in a pod
		{ibPort(), nic, &roceNIC{}},
	}
	absent := errors.New("no rdma_cm")
	for _, c := range []struct {
		mode CMMode
		m    means
		want string
	}{
		{CMAuto, means{ports: ports}, "raw,raw,counter,kernel,kernel"},
		{CMAuto, means{ports: ports, kernelErr: absent}, "raw,raw,counter,raw,"},
		{CMAuto, means{ports: ports, rawErr: os.ErrPermission}, ",kernel,kernel,kernel,kernel"},
		{CMAuto, means{ports: ports[:1], rawErr: os.ErrPermission}, "permission denied"},
		{CMRaw, means{ports: ports}, "raw,raw,raw,raw,"},
		{CMCounter, means{ports: ports}, ",counter,counter,,"},
		{CMCounter, means{ports: ports[:1]}, "--cm counter cannot work: eth0 has no RDMA device; use --cm auto"},
		{CMKernel, means{ports: ports, kernelErr: absent}, "--cm kernel cannot work: no rdma_cm"},
		{CMOff, means{ports: ports}, ",,,,"},
	} {
		ways, err := c.m.choose(c.mode)
		var words []string
		for _, w := range ways {
			words = append(words, string(w.method))
		}
		if err != nil {
			words = []string{err.Error()}
		}
		if got := strings.Join(words, ","); got != c.want {
			t.Errorf("%s: got %s, want %s", c.mode, got, c.want)
		}
	}
}
