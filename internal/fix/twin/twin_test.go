package twin

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/netip"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/fix"
	"github.com/arpflux/arpflux/internal/list"
	"github.com/arpflux/arpflux/internal/words/safe"
	"github.com/arpflux/arpflux/sim"
)

const pods = 300

func zeros() evidence.Settings {
	s := evidence.Settings{}
	for _, name := range evidence.Sysctls() {
		s[name] = 0
	}
	return s
}

func plainPort(name string, addresses ...string) evidence.Port {
	return evidence.Port{
		Name: name, Link: evidence.LinkEthernet, State: evidence.StateUp, Settings: zeros(),
		Addresses: list.Map(addresses, func(a string) evidence.Address { return evidence.Address{Prefix: netip.MustParsePrefix(a)} }),
	}
}

// node is a host with a bond, a VLAN, a container bridge and pods, on which arp_filter mutes the bond.
func node(name string, last int) evidence.Host {
	h := evidence.Host{Name: name, All: zeros(), Default: zeros(), Rules: withStockRules(nil)}
	h.Read = evidence.Extent{Ports: true, Rules: true, Tables: []uint32{evidence.TableMain}}
	h.All[evidence.ARPFilter] = 1
	add := func(p evidence.Port, kind, master string) {
		p.Kind, p.Master, p.HWAddr = kind, master, evidence.HWAddrFrom([]byte{4, 0, 0, byte(last), byte(len(h.Ports) >> 8), byte(len(h.Ports))})
		h.Ports = append(h.Ports, p)
	}
	route := func(to, port string, metric uint32, via netip.Addr) {
		h.Routes = append(h.Routes, evidence.Route{
			Table: evidence.TableMain, Type: evidence.RouteUnicast, To: netip.MustParsePrefix(to), Metric: metric, Hops: []evidence.Hop{{Port: port, Via: via}},
		})
	}
	add(plainPort("lo", "127.0.0.1/8", fmt.Sprintf("10.9.9.%d/32", last)), "", "")
	h.Ports[0].Link = evidence.LinkLoopback
	add(plainPort("ens1"), "", "bond0")
	add(plainPort("bond0", fmt.Sprintf("10.1.0.%d/24", last)), "bond", "")
	add(plainPort("ens2.7", fmt.Sprintf("10.1.0.%d/24", last+1)), "vlan", "")
	add(plainPort("docker0", "172.17.0.1/16"), "bridge", "")
	route("0.0.0.0/0", "bond0", 0, netip.MustParseAddr("10.1.0.1"))
	route("10.1.0.0/24", "ens2.7", 100, netip.Addr{})
	route("10.1.0.0/24", "bond0", 300, netip.Addr{})
	route("172.17.0.0/16", "docker0", 0, netip.Addr{})
	for i := range pods {
		add(plainPort(fmt.Sprint("cali", i), "fe80::1/64"), "veth", "")
		route(fmt.Sprintf("10.244.%d.%d/32", i/256, i%256), fmt.Sprint("cali", i), 0, netip.Addr{})
	}
	h.Neighbors = []evidence.Neighbor{{Address: netip.MustParseAddr("10.1.0.10"), Port: "bond0", HWAddr: evidence.HWAddrFrom([]byte{4, 0, 0, 10, 0, 3})}}
	return h
}

func contains(t *testing.T, text string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(text, want) {
			t.Errorf("no %q in:\n%s", want, text)
		}
	}
}

func TestWhatIsLeftOutIsListed(t *testing.T) {
	twin, err := New([]evidence.Host{node("a", 10), node("b", 20)}, nil)
	if err != nil {
		t.Fatal(err)
	}
	contains(t, twin.YAML,
		"a, b: left out, as virtual ports with no address: cali0, cali1, cali2, cali3, cali4, cali5 and 294 more",
		"stands for them: ens1", "bond0 (bond), ens2.7 (vlan), docker0 (bridge)", "lead to no other host: docker0",
		"addresses: [10.1.0.2/24]", // not the gateway's
		"targets: [10.1.0.10, 10.1.0.11, 10.1.0.20, 10.1.0.21]", `hwaddr: "a/ens2.7"`, "addresses: [10.9.9.10/32]")
	contains(t, twin.YAML, twin.Notes...)
	if lines := strings.Count(twin.YAML, "\n"); lines > 60 {
		t.Errorf("%d lines", lines)
	}
}

func TestUnreadSettingsAreNamed(t *testing.T) {
	h := evidence.Host{Ports: []evidence.Port{plainPort("eth0", "10.0.0.5/24"), plainPort("ib0", "10.0.0.6/24")}, All: zeros()}
	h.Ports[1].Link = evidence.LinkInfiniBand
	delete(h.Ports[0].Settings, evidence.ARPIgnore)
	twin, err := New([]evidence.Host{h}, nil)
	if err != nil {
		t.Fatal(err)
	}
	contains(t, twin.YAML, "not read for eth0, so the kernel's default stands in: arp_ignore\n", "the main table", "the rules", "segments: [lan0, ib1]")
}

func TestStarterSizes(t *testing.T) {
	for _, size := range [][2]int{{2, 1}, {2, 245}, {2, 246}, {2, 256}, {32, 8}, {200, 8}, {32, 256}, {1023, 8}} {
		text, err := Starter(size[0], size[1])
		if err != nil {
			t.Fatal(size, err)
		}
		s, err := sim.Parse("starter", []byte(text))
		if err != nil {
			t.Fatal(size, err)
		}
		if len(s.Hosts()) != size[0] || len(s.Targets) != (size[0]-1)*size[1] || slices.Contains(s.Targets, netip.MustParseAddr("192.0.2.255")) {
			t.Errorf("%v: %d hosts and %d targets", size, len(s.Hosts()), len(s.Targets))
		}
	}
	for _, size := range [][2]int{{1, 2}, {-1, 2}, {2, 0}, {2, 257}, {1024, 1}, {1000, 9}} {
		if _, err := Starter(size[0], size[1]); err == nil {
			t.Errorf("%v is accepted", size)
		}
	}
}

func TestAMissingToolIsNamed(t *testing.T) {
	for tool, plan := range map[string]fix.Plan{"procps": {Settings: make([]fix.Setting, 1)}, "iproute2": {Tables: make([]fix.Table, 1)}} {
		if _, err := findTools([]string{t.TempDir()}, plan); err == nil || !strings.Contains(err.Error(), "install "+tool) {
			t.Errorf("%s: %v", tool, err)
		}
	}
}

func FuzzNamesStayData(f *testing.F) {
	for _, name := range []string{"null", "~", "1e3", "a\nhosts: []", "x},{name", "*a", "&a", "!!x", "#", `"`, "'", `\`, "\x1b[2J\x7f", "\u2028\u0085", "\xff", "😀", "prober", "-", "\a\b"} {
		f.Add(name)
	}
	f.Fuzz(func(t *testing.T, name string) {
		if name == "first" || name == loopback {
			return
		}
		h := evidence.Host{Name: name, Unknown: []string{name}, Ports: []evidence.Port{plainPort("first", "10.0.0.5/24"), plainPort(name, "10.0.0.6/24")}}
		twin, err := New([]evidence.Host{h}, nil)
		if err != nil {
			t.Fatal(err)
		}
		for line := range strings.SplitSeq(twin.YAML, "\n") {
			if safe.Text(line) != line {
				t.Errorf("not printable: %q", line)
			}
		}
		kept := slices.ContainsFunc(twin.Scenario.Labels(), func(l evidence.Label) bool { return l.Port == name && l.Address == netip.MustParseAddr("10.0.0.6") })
		if len(twin.Scenario.Hosts()) != 2 || kept != nameable(name) {
			t.Errorf("%q became:\n%s", name, twin.YAML)
		}
	})
}

func TestRDMAFlagsAndVRFsAreKept(t *testing.T) {
	h := evidence.Host{Ports: []evidence.Port{plainPort("eth0", "10.0.0.5/24"), plainPort("roce0", "10.0.0.6/24"), plainPort("red")}}
	h.Ports[1].RDMA, h.Ports[1].Master, h.Ports[2].Kind, h.Ports[2].Table = "mlx5_0/1", "red", "vrf", 7
	twin, err := New([]evidence.Host{h}, nil)
	if err != nil {
		t.Fatal(err)
	}
	contains(t, twin.YAML, "{name: red, table: 7}", "segment: lan0, addresses: [10.0.0.5/24], rdma: false}", "segment: lan1, addresses: [10.0.0.6/24], vrf: red}")
}

func TestTheFrozenProofKeepsEveryField(t *testing.T) {
	frozen, err := os.ReadFile("../../../testdata/frozen/verify-1.json")
	if err != nil {
		t.Fatal(err)
	}
	decoder := json.NewDecoder(bytes.NewReader(frozen))
	decoder.DisallowUnknownFields()
	var proof Proof
	if err := decoder.Decode(&proof); err != nil || proof.Schema != Schema || proof.Outcome != Healed {
		t.Fatalf("%v: %+v", err, proof)
	}
	contains(t, proof.Text(), "<- arp-flux, wrong-announce", "After the script", "HEALED")
}
