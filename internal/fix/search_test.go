package fix_test

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/fix"
)

// twoRails has ports a and b in one subnet, and m in another. Settings are words like a.arp_ignore=1.
func twoRails(settings string) *evidence.Host {
	by := map[string]evidence.Settings{}
	for _, port := range []string{"all", "default", "a", "b", "m"} {
		by[port] = evidence.Settings{}
		for _, name := range evidence.Sysctls() {
			by[port][name] = 0
		}
	}
	for word := range strings.FieldsSeq(settings) {
		port, rest, _ := strings.Cut(word, ".")
		name, value, _ := strings.Cut(rest, "=")
		if by[port][evidence.Sysctl(name)] = int(value[0] - '0'); value == "?" {
			delete(by[port], evidence.Sysctl(name))
		}
	}
	h := &evidence.Host{
		All: by["all"], Default: by["default"], Read: evidence.Extent{Ports: true, Routes: true, Rules: true},
		Rules: []evidence.Rule{{Action: evidence.ActionLookup, Table: evidence.TableLocal}, {Priority: 32766, Action: evidence.ActionLookup, Table: evidence.TableMain}},
	}
	for i, cidr := range []string{"10.0.0.10/24", "10.0.0.11/24", "10.9.0.1/24"} {
		name, prefix := "abm"[i:i+1], netip.MustParsePrefix(cidr)
		h.Ports = append(h.Ports, evidence.Port{Name: name, Link: evidence.LinkEthernet, Settings: by[name], Addresses: []evidence.Address{{Prefix: prefix}}})
		hops := []evidence.Hop{{Port: name}}
		h.Routes = append(h.Routes,
			evidence.Route{Table: evidence.TableMain, Type: evidence.RouteUnicast, To: prefix.Masked(), Scope: evidence.ScopeLink, Source: prefix.Addr(), Hops: hops},
			evidence.Route{Table: evidence.TableLocal, Type: evidence.RouteLocal, To: netip.PrefixFrom(prefix.Addr(), 32), Scope: evidence.ScopeHost, Source: prefix.Addr(), Hops: hops})
	}
	return h
}

func TestALoopbackAddressGetsACaution(t *testing.T) {
	h, vip := twoRails(""), netip.MustParsePrefix("10.0.0.50/32")
	h.Ports = append(h.Ports, evidence.Port{Name: "lo", Link: evidence.LinkLoopback, Settings: h.All, Addresses: []evidence.Address{{Prefix: vip}}})
	h.Routes = append(h.Routes, evidence.Route{Table: evidence.TableLocal, Type: evidence.RouteLocal, To: vip, Scope: evidence.ScopeHost, Hops: []evidence.Hop{{Port: "lo"}}})
	if got := fix.Search(h, fix.Options{}).Cautions; len(got) != 1 || !strings.Contains(got[0], "10.0.0.50") {
		t.Errorf("got %q", got)
	}
}

func TestSearch(t *testing.T) {
	for _, c := range []struct {
		settings string
		egress   bool
		want     string
	}{
		{"", false, "a.arp_announce=2 a.arp_ignore=1 b.arp_ignore=1"},
		{"all.arp_ignore=2 all.arp_announce=2", false, ""},
		{"all.arp_ignore=1 all.arp_announce=2 all.rp_filter=1", false, "b.rp_filter=2"},
		{"all.arp_ignore=1 all.arp_announce=2 a.arp_filter=1 b.arp_filter=1", false, "b.arp_filter=0"},
		{"all.arp_ignore=1 all.arp_announce=2 all.arp_filter=1", false, "default.arp_filter=1 m.arp_filter=1 all.arp_filter=0"},
		{"all.arp_ignore=3 all.arp_announce=2 b.arp_ignore=8", false, "default.arp_ignore=3 m.arp_ignore=3 b.arp_ignore=1 all.arp_ignore=1"},
		{"all.arp_ignore=2 all.arp_announce=2 b.arp_ignore=8", false, "b.arp_ignore=2"},
		{"all.arp_ignore=3 all.arp_announce=2 all.arp_filter=1", false,
			"default.arp_filter=1 m.arp_filter=1 all.arp_filter=0 default.arp_ignore=3 m.arp_ignore=3 all.arp_ignore=1"},
		{"", true, "b:4791 a.arp_ignore=1 b.arp_ignore=1"},
		{"all.arp_filter=1", true, "b:4791"},
		{"b.arp_ignore=?", false, "unsure"},
	} {
		plan := fix.Search(twoRails(c.settings), fix.Options{Egress: c.egress})
		var words []string
		for _, table := range plan.Tables {
			words = append(words, fmt.Sprint(table.Port, ":", table.Number))
		}
		for _, s := range plan.Settings {
			words = append(words, fmt.Sprintf("%s.%s=%d", s.Port, s.Name, s.To))
		}
		if plan.Unsure {
			words = append(words, "unsure")
		}
		if got := strings.Join(append(words, plan.Manual...), " "); got != c.want {
			t.Errorf("%q, egress %t:\n got: %s\nwant: %s", c.settings, c.egress, got, c.want)
		}
	}
}

// inVRF moves a and b into a VRF, as the kernel would list it.
func inVRF(h *evidence.Host) *evidence.Host {
	const table = 10
	h.Ports[0].Master, h.Ports[1].Master = "blue", "blue"
	h.Ports = append(h.Ports, evidence.Port{Name: "blue", Kind: "vrf", Table: table, NoARP: true, Settings: h.All})
	h.Rules = slices.Insert(h.Rules, 1, evidence.Rule{Priority: 1000, Action: evidence.ActionVRF})
	for i := range h.Routes[:4] {
		h.Routes[i].Table = table
	}
	return h
}

// The kernel refuses these routes with a source, and without the exceptions the VRF's own addresses
// would be looked for on the wire.
func TestEgressInAVRF(t *testing.T) {
	h := inVRF(twoRails("all.arp_ignore=1"))
	plan := fix.Search(h, fix.Options{Egress: true})
	want := []string{
		"ip route replace 10.0.0.0/24 dev b table 4791",
		"ip route replace throw 10.0.0.10/32 table 4791",
		"ip route replace throw 10.0.0.11/32 table 4791",
		"ip rule | grep -q '^999:.* 10.0.0.11 ' || ip rule add from 10.0.0.11 table 4791 priority 999",
	}
	if got := plan.Commands(); !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
	for _, format := range fix.Formats() {
		if out, err := plan.Render(format, false); err != nil || strings.Contains(out.Text, "invalid IP") {
			t.Errorf("%s: %v\n%s", format, err, out.Text)
		}
	}
	h.Ports[2].Addresses = append(h.Ports[2].Addresses, h.Ports[1].Addresses...)
	if plan := fix.Search(h, fix.Options{Egress: true}); len(plan.Tables) > 0 || plan.Status() != fix.ByHand {
		t.Errorf("an address of two VRFs got\n%s", plan.Script())
	}
}

func TestEgressWithNoRouteIsNotHealthy(t *testing.T) {
	h := twoRails("all.arp_ignore=1")
	h.Routes = slices.DeleteFunc(h.Routes, func(r evidence.Route) bool { return r.Table == evidence.TableMain })
	if plan := fix.Search(h, fix.Options{Egress: true}); plan.Status() != fix.ByHand {
		t.Error(plan.Script())
	}
}

func TestAReasonNamesTheValueThatCounted(t *testing.T) {
	if script := fix.Search(twoRails("all.rp_filter=1"), fix.Options{}).Script(); !strings.Contains(script, "'all' made") {
		t.Error(script)
	}
}

// A port with no address borrows one for its requests, whatever arp_announce says.
func TestAnAnnouncementThatRemainsIsSaid(t *testing.T) {
	h := twoRails("")
	h.Ports[0].Addresses = nil
	h.Routes = slices.Delete(h.Routes, 1, 2)
	h.Routes[0].Source = netip.Addr{}
	if plan := fix.Search(h, fix.Options{}); plan.Status() != fix.ByHand || !strings.Contains(plan.Manual[0], "announcing 10.0.0.11") {
		t.Error(plan.Script())
	}
}

func TestASecondFixKeepsTheFirstOnesLines(t *testing.T) {
	const line = "\nnet/ipv4/conf/m/arp_ignore = 1\n"
	for _, c := range []struct {
		settings string
		format   fix.Format
		undo     bool
	}{{"", fix.Sysctl, false}, {"", fix.NMCLI, false}, {"", fix.NMCLI, true}, {"all.arp_ignore=1 all.arp_announce=2", fix.Sysctl, false}} {
		h := twoRails(c.settings)
		h.Boot = []evidence.BootSetting{
			{Port: "m", Name: evidence.ARPIgnore, Value: 1, File: "/etc/sysctl.d/99-zz-arpflux.conf"},
			{Port: "m", Name: evidence.RPFilter, Value: 2, File: "/usr/lib/sysctl.d/50-default.conf"},
		}
		out, err := fix.Search(h, fix.Options{}).Render(c.format, c.undo)
		if err != nil || !strings.Contains(out.Text, line) || strings.Contains(out.Text, "m/rp_filter") {
			t.Errorf("%+v: %v\n%s", c, err, out.Text)
		}
	}
}

func TestAnAddressOfADeadPortGetsACaution(t *testing.T) {
	h := twoRails("")
	h.Ports[2].State, h.Ports[2].Addresses[0].Prefix = evidence.StateNoCarrier, netip.MustParsePrefix("10.0.0.12/24")
	h.Routes[5].To = netip.MustParsePrefix("10.0.0.12/32")
	if got := fix.Search(h, fix.Options{}).Cautions; len(got) != 2 || !strings.Contains(got[0], "10.0.0.12") || !strings.Contains(got[1], "once m is up") {
		t.Errorf("got %q", got)
	}
}

func TestAFloatingAddressLeavesByItsOwnPort(t *testing.T) {
	h, vip := twoRails(""), netip.MustParsePrefix("10.0.0.50/32")
	h.Ports[1].Addresses = append(h.Ports[1].Addresses, evidence.Address{Prefix: vip})
	h.Routes = append(h.Routes, evidence.Route{Table: evidence.TableLocal, Type: evidence.RouteLocal, To: vip, Scope: evidence.ScopeHost, Hops: []evidence.Hop{{Port: "b"}}})
	if plan := fix.Search(h, fix.Options{Egress: true}); !slices.Contains(plan.Flush, vip.Addr()) || !strings.Contains(plan.Script(), "add from 10.0.0.50 ") {
		t.Error(plan.Script())
	}
}

// A rule keeps a's own address from being local, which is no reason to let a answer for b's.
func TestAPortThatCannotBeHealedStopsHarmingOthers(t *testing.T) {
	h := twoRails("")
	h.Rules[0].Priority = 10
	h.Rules = slices.Insert(h.Rules, 0, evidence.Rule{Priority: 5, To: netip.MustParsePrefix("10.0.0.10/32"), Action: evidence.ActionProhibit})
	plan := fix.Search(h, fix.Options{})
	if !slices.Equal(plan.Remains, []netip.Addr{netip.MustParseAddr("10.0.0.10")}) || !strings.Contains(plan.Script(), "a/arp_ignore=1") {
		t.Error(plan.Script())
	}
}

func TestANewRuleYieldsToTheHostsOwn(t *testing.T) {
	for theirs, want := range map[uint32]uint32{100: 32000, 32500: 32765, 32765: 32000} {
		h := twoRails("")
		h.Rules = slices.Insert(h.Rules, 1, evidence.Rule{Priority: theirs, Mark: 1, Mask: 1, Action: evidence.ActionLookup, Table: 7})
		plan := fix.Search(h, fix.Options{Egress: true})
		if got := plan.Tables[0].Rules[0].Priority; got != want || len(plan.Cautions) > 0 != (got < theirs) {
			t.Errorf("beside a rule at %d:\n%s", theirs, plan.Script())
		}
	}
}

func TestATableNeverHidesThePodsOfItsSubnet(t *testing.T) {
	h := twoRails("")
	for i := range 100 {
		h.Routes = append(h.Routes, evidence.Route{Table: evidence.TableMain, Type: evidence.RouteUnicast, Hops: []evidence.Hop{{Port: "m"}},
			To: netip.PrefixFrom(netip.AddrFrom4([4]byte{10, 0, 0, byte(100 + i)}), 32)})
	}
	if plan := fix.Search(h, fix.Options{Egress: true}); len(plan.Tables) > 0 || plan.Status() != fix.ByHand {
		t.Error(plan.Script())
	}
}

func TestAFilterOverSeveralHopsIsLifted(t *testing.T) {
	h := twoRails("all.arp_announce=2 a.arp_filter=1 b.arp_filter=1")
	h.Routes[0].Hops = []evidence.Hop{{Port: "a"}, {Port: "b"}}
	if plan := fix.Search(h, fix.Options{}); plan.Status() != fix.Fixable || len(plan.Settings) != 4 {
		t.Error(plan.Script())
	}
}

func TestEgressThroughATunnelIsSaidAndLeftAlone(t *testing.T) {
	h := twoRails("all.arp_ignore=1 all.arp_announce=2")
	h.Ports[2].NoARP, h.Routes[0].Hops = true, []evidence.Hop{{Port: "m"}}
	if plan := fix.Search(h, fix.Options{Egress: true}); !plan.Empty() || len(plan.Manual) != 2 || !strings.Contains(plan.Manual[0], "tunnel") {
		t.Error(plan.Script())
	}
}

func TestAGatewayOnAnotherNetworkKeepsItsTraffic(t *testing.T) {
	h := twoRails("")
	h.Ports[1].Link = evidence.LinkInfiniBand
	h.Routes = append(h.Routes, evidence.Route{Table: evidence.TableMain, Type: evidence.RouteUnicast, To: netip.MustParsePrefix("0.0.0.0/0"),
		Hops: []evidence.Hop{{Port: "a", Via: netip.MustParseAddr("10.0.0.254")}}})
	if plan := fix.Search(h, fix.Options{Egress: true}); len(plan.Tables) != 1 || len(plan.Tables[0].Routes) != 1 {
		t.Error(plan.Script())
	}
}

func TestEgressNeedsOnlyTheTablesThatRulesLeadTo(t *testing.T) {
	h := twoRails("")
	h.Read.Routes, h.Read.Tables = false, []uint32{evidence.TableMain}
	if plan := fix.Search(h, fix.Options{Egress: true}); len(plan.Tables) != 1 {
		t.Error(plan.Script())
	}
	h.Rules = slices.Insert(h.Rules, 1, evidence.Rule{Priority: 5, Mark: 1, Mask: 1, Action: evidence.ActionLookup, Table: 7})
	if plan := fix.Search(h, fix.Options{Egress: true}); plan.Status() != fix.Unknown {
		t.Error(plan.Script())
	}
}

func TestAPortWithoutCarrierDoesNotStandInForTheOwner(t *testing.T) {
	h := twoRails("all.arp_ignore=1")
	h.Ports[0].State, h.Ports[0].Addresses = evidence.StateNoCarrier, h.Ports[1].Addresses
	if plan := fix.Search(h, fix.Options{Egress: true}); len(plan.Tables) != 1 || plan.Tables[0].Port != "b" {
		t.Error(plan.Script())
	}
}

func TestAHostThatWasNotJudgedIsToldSo(t *testing.T) {
	h := twoRails("")
	h.Routes = nil
	for _, p := range h.Ports {
		p.Addresses[0].Prefix = netip.PrefixFrom(p.Addresses[0].Prefix.Addr(), 32)
	}
	if got := fix.Search(h, fix.Options{}).Cautions; len(got) != 1 || !strings.Contains(got[0], "No address was judged") {
		t.Errorf("got %q", got)
	}
}
