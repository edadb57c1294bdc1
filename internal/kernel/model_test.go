package kernel_test

import (
	"fmt"
	"net/netip"
	"testing"

	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/kernel"
)

// partialCases each change rails(2), and then ask one port for the address of eth1.
var partialCases = map[string]struct {
	change func(*evidence.Host)
	port   string
	want   kernel.Outcome
	why    string
}{
	"no filter needs no routes": {
		change: func(*evidence.Host) {},
		port:   "eth0", want: kernel.Answers, why: "eth0 has arp_ignore=0",
	},
	"no sysctls": {
		change: func(h *evidence.Host) {
			h.All = nil
			h.Ports[0].Settings = nil
		},
		port: "eth0", want: kernel.Unknown, why: "arp_ignore of eth0 was not read",
	},
	"arp_ignore alone": {
		change: func(h *evidence.Host) {
			h.Read.Ports = false
			h.All = evidence.Settings{evidence.ARPIgnore: 0}
			h.Ports[0].Settings = evidence.Settings{evidence.ARPIgnore: 1}
		},
		port: "eth0", want: kernel.Ignores, why: "eth0 has arp_ignore=1, and it does not hold 10.0.0.2",
	},
	"all overrides": {
		change: func(h *evidence.Host) {
			h.All[evidence.ARPIgnore] = 3
			h.Ports[0].Settings[evidence.ARPIgnore] = 1
		},
		port: "eth0", want: kernel.Answers, why: "eth0 has arp_ignore=1, but all=3 overrides it",
	},
	"all decides an OR": {
		change: func(h *evidence.Host) {
			h.All[evidence.ARPFilter] = 1
			h.Ports[1].Settings = nil
			addMainTable(h)
			addStockRules(h)
		},
		port: "eth1", want: kernel.Ignores,
		why: `eth1 has arp_filter=1 through all, and from 10.0.0.2 to 10.0.255.1 ` +
			`the host uses route "10.0.0.0/16 dev eth0"`,
	},
	"an unread filter that would pass": {
		change: func(h *evidence.Host) {
			delete(h.All, evidence.ARPFilter)
			delete(h.All, evidence.RPFilter)
			addMainTable(h)
			addStockRules(h)
		},
		port: "eth0", want: kernel.Answers, why: "eth0 has arp_ignore=0",
	},
	"loose and on-link": {
		change: func(h *evidence.Host) { h.All[evidence.RPFilter] = 2 },
		port:   "eth1", want: kernel.Answers, why: "eth1 has arp_ignore=0",
	},
	"loose, but no route": {
		change: func(h *evidence.Host) {
			h.Ports[1].Settings[evidence.RPFilter] = 2
			h.Read.Routes = true
			addStockRules(h)
		},
		port: "eth1", want: kernel.Ignores,
		why: "eth1 has rp_filter=2, and from 10.0.0.2 to 10.0.255.1 the host uses no route",
	},
	"strict without rules": {
		change: func(h *evidence.Host) {
			h.Ports[1].Settings[evidence.RPFilter] = 1
			addMainTable(h)
		},
		port: "eth1", want: kernel.Unknown, why: "eth1 has rp_filter=1, and the routing rules were not read",
	},
	"strict without the rule's table": {
		change: func(h *evidence.Host) {
			h.Ports[1].Settings[evidence.RPFilter] = 1
			addMainTable(h)
			addSourceRules(h)
		},
		port: "eth1", want: kernel.Unknown, why: "eth1 has rp_filter=1, and routing table 1001 was not read",
	},
	"source rules": {
		change: func(h *evidence.Host) { *h = *routedRails(2) },
		port:   "eth0", want: kernel.Ignores,
		why: `eth0 has rp_filter=0, but all=1 overrides it, and from 10.0.0.2 to 10.0.255.1 ` +
			`the host uses rule "101: from 10.0.0.2 lookup 1001" and route "10.0.0.0/16 dev eth1 table 1001"`,
	},
	"strict, with the sender on two ports": {
		change: func(h *evidence.Host) {
			h.Ports[1].Settings[evidence.RPFilter] = 1
			h.All[evidence.AcceptLocal] = 1
			sender := evidence.Address{Prefix: netip.PrefixFrom(outsider, 32)}
			for i := range h.Ports {
				h.Ports[i].Addresses = append(h.Ports[i].Addresses, sender)
			}
		},
		port: "eth1", want: kernel.Unknown,
		why: "eth1 has rp_filter=1, several ports hold 10.0.255.1, and the local table was not read",
	},
	"a master of unknown kind": {
		change: func(h *evidence.Host) { h.Ports[0].Master = "x" },
		port:   "eth0", want: kernel.Unknown, why: "the kind of x, the master of eth0, was not read",
	},
	"a bridge's member": {
		change: func(h *evidence.Host) {
			h.Ports[0].Master = "eth1"
			h.Ports[1].Kind = "bridge"
		},
		port: "eth0", want: kernel.Ignores, why: "eth0 hands its frames to eth1",
	},
	"another VRF": {
		change: func(h *evidence.Host) {
			h.Ports = append(h.Ports, evidence.Port{Name: "red", Kind: "vrf", Table: 7})
			h.Ports[1].Master = "red"
			h.Read.Routes = true
			addStockRules(h)
		},
		port: "eth0", want: kernel.Ignores, why: "eth0 is in the default VRF, and 10.0.0.2 in VRF red",
	},
}

// TestModelEqualsKernel shows that the answers are right. This test shows that they are given.
func TestPartialKnowledge(t *testing.T) {
	for name, c := range partialCases {
		h := rails(2)
		c.change(h)
		m := kernel.New(h)
		got := m.Reply(c.port, outsider, railAddress(1))
		why := m.WhyReply(c.port, outsider, railAddress(1))
		if got != c.want || why != c.why {
			t.Errorf("%s: got %s, as %s\nwant %s, as %s", name, got, why, c.want, c.why)
		}
	}
}

func TestFurtherSelectors(t *testing.T) {
	const unknown = ""
	for selectors, want := range map[string]string{
		"uidrange 0-99":          "eth1",
		"uidrange 1-99":          "eth0",
		"ipproto udp dport 4791": "eth0",
		"dscp 26":                "eth0",
		"l3mdev":                 "eth0",
		"selector 99":            unknown,
		"suppress_ifgroup 1":     unknown,
		"selector 99 sport 1":    "eth0",
	} {
		h := routedRails(2)
		h.Rules[2].Other = selectors // that of eth1's address
		path := kernel.New(h).Egress(railAddress(1), outsider)
		if path.Port != want || path.Known != (want != unknown) {
			t.Errorf("%s: got port %q by %s, want %q", selectors, path.Port, path.Words(), want)
		}
	}
}

func TestReplyDoesNotAllocate(t *testing.T) {
	for _, h := range []*evidence.Host{rails(50), routedRails(50)} {
		m := kernel.New(h)
		i := 0
		allocations := testing.AllocsPerRun(40, func() {
			i++
			m.Reply(h.Ports[i].Name, outsider, railAddress(i))
			m.Effective(h.Ports[i].Name, evidence.ARPIgnore)
		})
		if allocations != 0 {
			t.Errorf("%v allocations", allocations)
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
