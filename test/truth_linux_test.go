package test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestTruthTable(t *testing.T) {
	t.Parallel()
	rules := (*host).sourceRules
	for _, row := range []struct {
		name       string
		all        sysctls
		setup      func(*host)
		askA, askB string // the ports that answer
	}{
		{"defaults", nil, nil, "ab", "ab"},
		{"arp_ignore=3", sysctls{"arp_ignore": 3}, nil, "ab", "ab"},
		{"rp_filter=2", sysctls{"rp_filter": 2}, nil, "ab", "ab"},
		{"rules", nil, rules, "ab", "ab"},
		{"arp_ignore=1", sysctls{"arp_ignore": 1}, nil, "a", "b"},
		{"arp_ignore=2", sysctls{"arp_ignore": 2}, nil, "a", "b"},
		{"arp_ignore=2 sender off the subnet", sysctls{"arp_ignore": 2}, func(h *host) {
			for _, p := range h.ports {
				h.ip("address flush dev "+p.name, "address add "+p.addr+"/28 dev "+p.name)
			}
			h.ip("route add default dev eth0")
		}, "", ""},
		{"arp_ignore=8", sysctls{"arp_ignore": 8}, nil, "", ""},
		{"arp_ignore=8 on a alone", nil, func(h *host) { h.conf("eth0", sysctls{"arp_ignore": 8}) }, "b", "b"},
		{"arp_filter=1", sysctls{"arp_filter": 1}, nil, "a", "a"},
		{"rp_filter=1", sysctls{"rp_filter": 1}, nil, "a", "a"},
		{"arp_filter=1 arp_ignore=1", sysctls{"arp_filter": 1, "arp_ignore": 1}, nil, "a", ""},
		{"rp_filter=1 arp_ignore=1", sysctls{"rp_filter": 1, "arp_ignore": 1}, nil, "a", ""},
		{"arp_filter=1 rules", sysctls{"arp_filter": 1}, rules, "a", "b"},
		{"rp_filter=1 rules", sysctls{"rp_filter": 1}, rules, "a", "b"},
		{"rp_filter=1 arp_ignore=1 rules", sysctls{"rp_filter": 1, "arp_ignore": 1}, rules, "a", "b"},
		{"sender is the target's own", nil, func(h *host) { h.ip("address add " + addrProber + "/32 dev lo") }, "", ""},
	} {
		t.Run(row.name, func(t *testing.T) {
			t.Parallel()
			l := newLab(t)
			prober, target := l.host(addrProber), l.host(addrA, addrB)
			target.conf("all", row.all)
			if row.setup != nil {
				row.setup(target)
			}
			heard := compareWithArping(prober, target, nil)
			for addr, letters := range map[string]string{addrA: row.askA, addrB: row.askB} {
				var want []string
				for _, letter := range letters {
					want = append(want, target.ports[letter-'a'].mac)
				}
				if !sameSet(heard[addr], want) {
					t.Errorf("the kernel differs from the table: arping heard %v for %s, want %v", heard[addr], addr, want)
				}
			}
		})
	}
}

func TestRandomSysctls(t *testing.T) {
	t.Parallel()
	for seed := range uint64(18) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			random := rand.New(rand.NewPCG(seed, 1))
			pick := func(values ...int) int { return values[random.IntN(len(values))] }
			l := newLab(t)
			prober := l.host(addrProber)
			target := l.host([]string{addrA, addrB, "192.0.2.12", "192.0.2.13"}[:2+seed%3]...)

			all := sysctls{"arp_ignore": pick(0, 0, 0, 1), "arp_announce": pick(0, 0, 2), "rp_filter": pick(0, 0, 0, 1, 2)}
			target.conf("all", all)
			var each []sysctls
			for i, p := range target.ports {
				each = append(each, sysctls{
					"arp_ignore": pick(0, 0, 0, 1, 2, 3, 8), "arp_announce": pick(0, 1, 2),
					"arp_filter": pick(0, 0, 0, 1), "rp_filter": pick(0, 0, 1, 2),
				})
				target.conf(p.name, each[i])
			}
			rules := pick(0, 1) == 1
			if rules {
				target.sourceRules()
			}
			t.Cleanup(func() {
				if t.Failed() {
					t.Logf("all: %v; ports: %v; source rules: %t", all, each, rules)
				}
			})
			compareWithArping(prober, target, l.tap(prober.ports[0]))
		})
	}
}

// compareWithArping probes a target without RDMA and checks the report against what arping then
// hears, which it returns. With a tap, wrong-announce is allowed where the cable shows it.
func compareWithArping(prober, target *host, cable *tap) map[string][]string {
	t := prober.t
	r := prober.probe(target.addrs()...)
	heard := prober.arping(target.addrs()...)

	var want []string
	doubtful := false
	allow := func(name string) {
		if slices.Contains(r.found("fault"), name) && !slices.Contains(want, name) {
			want = append(want, name)
		}
	}
	for _, p := range target.ports {
		macs := heard[p.addr]
		r.wantResponders("eth0", p.addr, macs...)
		switch {
		case len(macs) == 0:
			want = append(want, about("no-answer", p.addr))
		case len(macs) > 1:
			want = append(want, about("arp-flux", p.addr))
		case macs[0] != p.mac:
			// True, but without CM it looks the same as a secondary address.
			allow(about("wrong-port", p.addr))
			// The owner's own request then contradicts the reply, and nothing says which is right.
			allow(about("wrong-announce", p.addr))
			doubtful = true
		}
		for _, f := range r.Findings {
			if f.Address == p.addr && slices.Equal(f.HWAddrs, []string{p.mac}) {
				t.Errorf("%s blames only the port that holds %s: %s", f.ID, p.addr, f.Summary)
			}
		}
		if cable != nil && len(cable.frames(misannounces(p))) > 0 {
			allow(about("wrong-announce", p.addr))
		}
		for _, a := range r.Answers {
			if a.Address == p.addr && a.Owner != "" && a.Owner != p.mac {
				t.Errorf("the owner of %s is given as %s, but is %s", p.addr, a.Owner, p.mac)
			}
		}
	}
	r.want("fault", want...)
	if len(want) == 0 && !doubtful {
		r.wantOK()
	}
	for _, a := range r.Answers {
		for _, responder := range a.Responders {
			r.oneOf("cm of a target without RDMA", responder.CM, "untested")
		}
	}
	return heard
}
