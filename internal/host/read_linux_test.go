package host

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/testlab"
	"github.com/arpflux/arpflux/internal/testlab/lab"
)

// oddities sets up one of each kind of link, address, route, rule and neighbour that Read must get right.
const oddities = `link add eth0 mtu 9000 type veth peer name bond0.354
link add cut type veth peer name off
link add br0 type bridge
link add é*[x] type veth peer name tiny
link set é*[x] master br0 arp off
link set eth0 up
link set bond0.354 up
link set cut up
addr add 192.0.2.10/24 dev eth0
addr add 192.0.2.9/24 dev eth0 label eth0:1
addr add 10.0.0.1 peer 10.0.1.0/24 dev eth0
addr add 169.254.1.1/16 dev eth0 scope link
addr add 192.0.2.11/24 dev bond0.354 metric 50
addr add 198.51.100.1/24 dev cut valid_lft 9000 preferred_lft 9000
addr add 203.0.113.1/32 dev off scope host
addr add 2001:db8::1/64 dev eth0 nodad
addr add 2001:db8:1::1/64 dev off
route add default via 192.0.2.1 dev eth0 src 192.0.2.9 metric 4000000000
route add 192.0.2.0/24 dev bond0.354 table 70000
route append 192.0.2.0/24 dev eth0 table 70000
route add 10.1.0.0/16 nexthop via 192.0.2.1 dev eth0 nexthop via 198.51.100.2 dev cut
route add 10.2.0.0/16 via inet6 2001:db8::2 dev eth0
route add 10.3.0.0/16 tos 0x04 dev eth0
route add blackhole 10.4.0.0/16
route add throw 10.5.0.0/16 table 7
route add local 10.6.0.0/16 dev lo
route add unreachable 2001:db8:2::/48
route add 2001:db8:3::/48 nexthop via 2001:db8::2 nexthop via 2001:db8::3
rule add pref 10 from 192.0.2.11 lookup 70000
rule add pref 11 not to 10.0.0.0/8 iif gone oif eth0 fwmark 0x10/0xf0 tos 0x04 goto 14
rule add pref 12 lookup main suppress_prefixlength 0
rule add pref 13 fwmark 7 prohibit
rule add pref 14 nop
neigh add 192.0.2.50 dev eth0 lladdr 02:00:00:00:00:50
neigh add 192.0.2.51 dev bond0.354 lladdr 02:00:00:00:00:51 nud stale
neigh add 2001:db8::50 dev eth0 lladdr 02:00:00:00:00:50
neigh add proxy 192.0.2.60 dev eth0
neigh add proxy 2001:db8::60 dev eth0`

// awaitLinkDown waits for the kernel, which marks routes up to a second after a carrier changes.
func awaitLinkDown(h *lab.Host, port string) {
	testlab.Await(h.T, "the routes of "+port+" to be marked", func() bool {
		return strings.Contains(h.IP("route show dev "+port), "linkdown")
	})
	// Asking about a port makes the kernel do what is pending for it.
	h.IP("link show eth0", "link show bond0.354")
}

func TestReadAgreesWithIP(t *testing.T) {
	h := newHost(t)
	h.IP(oddities)
	h.Run("ip", "-6", "rule", "add", "from", "2001:db8::/64", "lookup", "9")
	awaitLinkDown(h, "cut")
	// Every setting gets a value of its own, so that two cannot be swapped unseen.
	for i, name := range evidence.Sysctls() {
		h.Conf("bond0.354", lab.Sysctls{string(name): 11 + i})
	}
	h.Conf("all", lab.Sysctls{"arp_ignore": 3})
	h.Conf("default", lab.Sysctls{"rp_filter": 2})
	h.Conf("cut", lab.Sysctls{"medium_id": -1})
	wantAgreement(h, readHost(h))
}

func TestGlobalAddresses(t *testing.T) {
	h := newHost(t)
	h.IP(oddities, "addr add 192.0.2.10/32 dev cut")
	var got string
	h.Do(func() error {
		got = fmt.Sprint(GlobalAddresses())
		return nil
	})
	const want = "[10.0.0.1 192.0.2.9 192.0.2.10 192.0.2.11 198.51.100.1 203.0.113.1 2001:db8::1 2001:db8:1::1]"
	if got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestOtherSelectorsAreWordedAsIPTakesThem(t *testing.T) {
	h := newHost(t)
	want := []string{
		"ipproto udp dport 4791", "sport 1000-2000", "uidrange 0-0", "tun_id 7", "suppress_ifgroup 3", "ipproto 253", "",
	}
	for i, words := range want {
		h.IP(fmt.Sprintf("rule add pref %d %s lookup 5 protocol 9 realms 3", i+1, words))
	}
	for i, rule := range readHost(h).Rules[1 : 1+len(want)] {
		if !lab.SameSet(strings.Fields(rule.Other), strings.Fields(want[i])) {
			t.Errorf("got %q, want %q", rule.Other, want[i])
		}
	}
}

func TestNexthopObjectsAreExpanded(t *testing.T) {
	h := newHost(t)
	addRails(h, 2)
	h.IP(`nexthop add id 1 via 10.0.0.2 dev p0
nexthop add id 2 via 10.0.1.2 dev p1
nexthop add id 3 group 2/1
nexthop add id 4 blackhole
route add 172.16.1.0/24 nhid 1 table 5
route add 172.16.2.0/24 nhid 3 table 5
route add 172.16.3.0/24 nhid 4 table 5`)
	table := func() []evidence.Route {
		return slices.DeleteFunc(readHost(h).Routes, func(r evidence.Route) bool { return r.Table != 5 })
	}
	want := table() // as the kernel expands them
	if len(want) != 3 || len(want[1].Hops) != 2 {
		t.Fatalf("got %+v", want)
	}
	h.Sysctl("ipv4/nexthop_compat_mode", 0)
	want[2].Hops = nil // a blackhole's "lo" means nothing
	if diff := cmp.Diff(want, table(), alike); diff != "" {
		t.Error(diff)
	}
}

func TestHugeTableIsCutAndSaysSo(t *testing.T) {
	h := newHost(t)
	addRails(h, 2)
	var b strings.Builder
	for i := range 3000 {
		fmt.Fprintf(&b, "route add 9.%d.%d.0/24 via 10.0.0.2\n", i/256, i%256)
	}
	h.IP(b.String() + "rule add lookup 7\nrule add lookup 8\nroute add default dev p1 table 7")
	got := readHostWith(h, Options{}, 100)
	saysSo := strings.Contains(fmt.Sprint(got.Unknown), "routes: ")
	if got.Read.Routes || !slices.Equal(got.Read.Tables, []uint32{255, 7, 8, 253}) || !saysSo {
		t.Errorf("got %+v, %q", got.Read, got.Unknown)
	}
	in := map[uint32]int{}
	for _, r := range got.Routes {
		if r.To.Addr().Is4() {
			in[r.Table]++
		}
	}
	if in[7] != 1 || in[evidence.TableMain] != 2 || !got.Read.Neighbors {
		t.Errorf("routes by table: %v; %+v", in, got.Read)
	}
}

func TestPortsThatComeAndGo(t *testing.T) {
	h := newHost(t)
	addRails(h, 100)
	done := make(chan struct{})
	go func() {
		defer close(done)
		const comeAndGo = "link add x type veth peer name y\naddr add 172.16.0.1/24 dev x\nlink set x up\nlink del x\n"
		h.IP(strings.Repeat(comeAndGo, 15))
	}()
	for running := true; running; {
		select {
		case <-done:
			running = false
		default:
		}
		got := readHost(h)
		if got.Read.Ports && len(portNamed(t, got, "p99").Addresses) != 1 {
			t.Errorf("whole, but p99 is %+v", portNamed(t, got, "p99"))
		}
	}
}
