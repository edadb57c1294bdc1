package kernel_test

import (
	"fmt"
	"net/netip"
	"testing"

	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/kernel"
)

var outsider = netip.MustParseAddr("10.0.255.1")

func railAddress(i int) netip.Addr {
	return netip.AddrFrom4([4]byte{10, 0, byte((i + 1) >> 8), byte(i + 1)})
}

// rails is a host as pasted text might give it: n ports in one subnet, four sysctls at 0, no routing.
func rails(n int) *evidence.Host {
	stock := func() evidence.Settings {
		return evidence.Settings{evidence.ARPIgnore: 0, evidence.ARPFilter: 0, evidence.ARPAnnounce: 0, evidence.RPFilter: 0}
	}
	h := &evidence.Host{Read: evidence.Extent{Ports: true}, All: stock()}
	for i := range n {
		h.Ports = append(h.Ports, evidence.Port{
			Name: fmt.Sprint("eth", i), Settings: stock(), Addresses: []evidence.Address{{Prefix: netip.PrefixFrom(railAddress(i), 16)}},
		})
	}
	return h
}

func onLinkRoute(p evidence.Port, table uint32) evidence.Route {
	return evidence.Route{Table: table, Type: evidence.RouteUnicast, To: p.Addresses[0].Prefix.Masked(), Hops: []evidence.Hop{{Port: p.Name}}}
}

func withMain(h *evidence.Host) {
	h.Read.Tables = append(h.Read.Tables, evidence.TableMain)
	for _, p := range h.Ports {
		h.Routes = append(h.Routes, onLinkRoute(p, evidence.TableMain))
	}
}

func withRules(h *evidence.Host, bySource bool) {
	lookup := func(priority, table uint32, from netip.Prefix) {
		h.Rules = append(h.Rules, evidence.Rule{Priority: priority, From: from, Action: evidence.ActionLookup, Table: table})
	}
	h.Read.Rules = true
	lookup(0, evidence.TableLocal, netip.Prefix{})
	for i := 0; bySource && i < len(h.Ports); i++ {
		lookup(uint32(100+i), uint32(1000+i), netip.PrefixFrom(railAddress(i), 32))
	}
	lookup(32766, evidence.TableMain, netip.Prefix{})
	lookup(32767, evidence.TableDefault, netip.Prefix{})
}

func routedRails(n int) *evidence.Host {
	h := rails(n)
	withMain(h)
	withRules(h, true)
	for i, p := range h.Ports {
		h.Routes = append(h.Routes, onLinkRoute(p, uint32(1000+i)))
	}
	h.Read.Routes, h.All[evidence.ARPFilter], h.All[evidence.RPFilter] = true, 1, 1
	return h
}

// The differential test shows that answers are right. This one shows that they are given.
func TestPartialKnowledge(t *testing.T) {
	type host = *evidence.Host
	for name, c := range map[string]struct {
		change func(host)
		port   string // asked for the address of eth1
		want   kernel.Outcome
		why    string
	}{
		"no filter needs no routes": {func(host) {}, "eth0", kernel.Answers, "eth0 has arp_ignore=0"},
		"no sysctls":                {func(h host) { h.All, h.Ports[0].Settings = nil, nil }, "eth0", kernel.Unknown, "arp_ignore of eth0 was not read"},
		"arp_ignore alone": {func(h host) {
			h.Read.Ports, h.All, h.Ports[0].Settings = false, evidence.Settings{evidence.ARPIgnore: 0}, evidence.Settings{evidence.ARPIgnore: 1}
		}, "eth0", kernel.Ignores, "eth0 has arp_ignore=1, and it does not hold 10.0.0.2"},
		"all overrides": {func(h host) {
			h.All[evidence.ARPIgnore], h.Ports[0].Settings[evidence.ARPIgnore] = 3, 1
		}, "eth0", kernel.Answers, "eth0 has arp_ignore=1, but all=3 overrides it"},
		"all decides an OR": {func(h host) {
			h.All[evidence.ARPFilter], h.Ports[1].Settings = 1, nil
			withMain(h)
			withRules(h, false)
		}, "eth1", kernel.Ignores, `eth1 has arp_filter=1 through all, and from 10.0.0.2 to 10.0.255.1 the host uses route "10.0.0.0/16 dev eth0"`},
		"an unread filter that would pass": {func(h host) {
			delete(h.All, evidence.ARPFilter)
			delete(h.All, evidence.RPFilter)
			withMain(h)
			withRules(h, false)
		}, "eth0", kernel.Answers, "eth0 has arp_ignore=0"},
		"loose and on-link": {func(h host) { h.All[evidence.RPFilter] = 2 }, "eth1", kernel.Answers, "eth1 has arp_ignore=0"},
		"loose, but no route": {func(h host) {
			h.Ports[1].Settings[evidence.RPFilter], h.Read.Routes = 2, true
			withRules(h, false)
		}, "eth1", kernel.Ignores, "eth1 has rp_filter=2, and from 10.0.0.2 to 10.0.255.1 the host uses no route"},
		"strict without rules": {func(h host) {
			h.Ports[1].Settings[evidence.RPFilter] = 1
			withMain(h)
		}, "eth1", kernel.Unknown, "eth1 has rp_filter=1, and the routing rules were not read"},
		"strict without the rule's table": {func(h host) {
			h.Ports[1].Settings[evidence.RPFilter] = 1
			withMain(h)
			withRules(h, true)
		}, "eth1", kernel.Unknown, "eth1 has rp_filter=1, and routing table 1001 was not read"},
		"source rules": {func(h host) { *h = *routedRails(2) }, "eth0", kernel.Ignores, `eth0 has rp_filter=0, but all=1 overrides it, and from 10.0.0.2 ` +
			`to 10.0.255.1 the host uses rule "101: from 10.0.0.2 lookup 1001" and route "10.0.0.0/16 dev eth1 table 1001"`},
		"strict, with the sender on two ports": {func(h host) {
			h.Ports[1].Settings[evidence.RPFilter], h.All[evidence.AcceptLocal] = 1, 1
			for i := range h.Ports {
				h.Ports[i].Addresses = append(h.Ports[i].Addresses, evidence.Address{Prefix: netip.PrefixFrom(outsider, 32)})
			}
		}, "eth1", kernel.Unknown, "eth1 has rp_filter=1, several ports hold 10.0.255.1, and the local table was not read"},
		"a master of unknown kind": {func(h host) { h.Ports[0].Master = "x" }, "eth0", kernel.Unknown, "the kind of x, the master of eth0, was not read"},
		"a bridge's member": {func(h host) {
			h.Ports[0].Master, h.Ports[1].Kind = "eth1", "bridge"
		}, "eth0", kernel.Ignores, "eth0 hands its frames to eth1"},
		"another VRF": {func(h host) {
			h.Ports = append(h.Ports, evidence.Port{Name: "red", Kind: "vrf", Table: 7})
			h.Ports[1].Master, h.Read.Routes = "red", true
			withRules(h, false)
		}, "eth0", kernel.Ignores, "eth0 is in the default VRF, and 10.0.0.2 in VRF red"},
	} {
		h := rails(2)
		c.change(h)
		m := kernel.New(h)
		if got, why := m.Reply(c.port, outsider, railAddress(1)), m.WhyReply(c.port, outsider, railAddress(1)); got != c.want || why != c.why {
			t.Errorf("%s: got %s, as %s\nwant %s, as %s", name, got, why, c.want, c.why)
		}
	}
}

func TestFurtherSelectors(t *testing.T) {
	for other, want := range map[string]string{
		"uidrange 0-99": "eth1", "uidrange 1-99": "eth0", "ipproto udp dport 4791": "eth0", "dscp 26": "eth0", "l3mdev": "eth0",
		"selector 99": "", "suppress_ifgroup 1": "", "selector 99 sport 1": "eth0",
	} {
		h := routedRails(2)
		h.Rules[2].Other = other
		if path := kernel.New(h).Egress(railAddress(1), outsider); path.Port != want || path.Known != (want != "") {
			t.Errorf("%s: got port %q by %s, want %q", other, path.Port, path.Words(), want)
		}
	}
}

func TestReplyDoesNotAllocate(t *testing.T) {
	for _, h := range []*evidence.Host{rails(50), routedRails(50)} {
		m, i := kernel.New(h), 0
		if n := testing.AllocsPerRun(40, func() {
			i++
			m.Reply(h.Ports[i].Name, outsider, railAddress(i))
			m.Effective(h.Ports[i].Name, evidence.ARPIgnore)
		}); n != 0 {
			t.Errorf("%v allocations", n)
		}
	}
}

func BenchmarkModel(b *testing.B) {
	for _, n := range []int{16, 2000} {
		h := routedRails(n)
		b.Run(fmt.Sprint("New/", n), func(b *testing.B) {
			for b.Loop() {
				kernel.New(h)
			}
		})
		b.Run(fmt.Sprint("Reply/", n), func(b *testing.B) {
			m := kernel.New(h)
			for b.Loop() {
				m.Reply(h.Ports[n-1].Name, outsider, railAddress(n-1))
			}
		})
	}
}
