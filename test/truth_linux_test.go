package test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/arpflux/arpflux/internal/testlab/lab"
)

func TestTruthTable(t *testing.T) {
	t.Parallel()
	rules := sourceRules
	for _, row := range []struct {
		name       string
		all        lab.Sysctls
		setup      func(*lab.Host)
		askA, askB string // the ports that answer
	}{
		{"defaults", nil, nil, "ab", "ab"},
		{"arp_ignore=3", lab.Sysctls{"arp_ignore": 3}, nil, "ab", "ab"},
		{"rp_filter=2", lab.Sysctls{"rp_filter": 2}, nil, "ab", "ab"},
		{"rules", nil, rules, "ab", "ab"},
		{"arp_ignore=1", lab.Sysctls{"arp_ignore": 1}, nil, "a", "b"},
		{"arp_ignore=2", lab.Sysctls{"arp_ignore": 2}, nil, "a", "b"},
		{"arp_ignore=2 sender off the subnet", lab.Sysctls{"arp_ignore": 2}, func(h *lab.Host) {
			for _, p := range h.Ports {
				h.IP("address flush dev "+p.Name, "address add "+p.Addr+"/28 dev "+p.Name)
			}
			h.IP("route add default dev eth0")
		}, "", ""},
		{"arp_ignore=8", lab.Sysctls{"arp_ignore": 8}, nil, "", ""},
		{"arp_ignore=8 on a alone", nil, func(h *lab.Host) { h.Conf("eth0", lab.Sysctls{"arp_ignore": 8}) }, "b", "b"},
		{"arp_filter=1", lab.Sysctls{"arp_filter": 1}, nil, "a", "a"},
		{"rp_filter=1", lab.Sysctls{"rp_filter": 1}, nil, "a", "a"},
		{"arp_filter=1 arp_ignore=1", lab.Sysctls{"arp_filter": 1, "arp_ignore": 1}, nil, "a", ""},
		{"rp_filter=1 arp_ignore=1", lab.Sysctls{"rp_filter": 1, "arp_ignore": 1}, nil, "a", ""},
		{"arp_filter=1 rules", lab.Sysctls{"arp_filter": 1}, rules, "a", "b"},
		{"rp_filter=1 rules", lab.Sysctls{"rp_filter": 1}, rules, "a", "b"},
		{"rp_filter=1 arp_ignore=1 rules", lab.Sysctls{"rp_filter": 1, "arp_ignore": 1}, rules, "a", "b"},
		{"sender is the target's own", nil, func(h *lab.Host) { h.IP("address add " + addrProber + "/32 dev lo") }, "", ""},
	} {
		t.Run(row.name, func(t *testing.T) {
			t.Parallel()
			l := newLab(t)
			prober := l.Host(addrProber)
			target := l.Host(addrA, addrB)
			target.Conf("all", row.all)
			if row.setup != nil {
				row.setup(target)
			}
			heard := compareWithArping(prober, target, nil)
			for addr, letters := range map[string]string{addrA: row.askA, addrB: row.askB} {
				var want []string
				for _, letter := range letters {
					want = append(want, target.Ports[letter-'a'].MAC)
				}
				if !lab.SameSet(heard[addr], want) {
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
			prober := l.Host(addrProber)
			target := l.Host([]string{addrA, addrB, "192.0.2.12", "192.0.2.13"}[:2+seed%3]...)

			all := lab.Sysctls{"arp_ignore": pick(0, 0, 0, 1), "arp_announce": pick(0, 0, 2), "rp_filter": pick(0, 0, 0, 1, 2)}
			target.Conf("all", all)
			var each []lab.Sysctls
			for i, p := range target.Ports {
				each = append(each, lab.Sysctls{
					"arp_ignore": pick(0, 0, 0, 1, 2, 3, 8), "arp_announce": pick(0, 1, 2),
					"arp_filter": pick(0, 0, 0, 1), "rp_filter": pick(0, 0, 1, 2),
				})
				target.Conf(p.Name, each[i])
			}
			rules := pick(0, 1) == 1
			if rules {
				sourceRules(target)
			}
			t.Cleanup(func() {
				if t.Failed() {
					t.Logf("all: %v; ports: %v; source rules: %t", all, each, rules)
				}
			})
			compareWithArping(prober, target, newTap(l, prober.Ports[0]))
		})
	}
}

// compareWithArping probes a target without RDMA and checks the report against what arping then
// hears, which it returns. With a tap, wrong-announce is allowed where the cable shows it.
func compareWithArping(prober, target *lab.Host, cable *tap) map[string][]string {
	t := prober.T
	r := prober.Probe(target.Addrs()...)
	heard := arping(prober, target.Addrs()...)

	var want []string
	doubtful := false
	allow := func(name string) {
		if slices.Contains(r.Found("fault"), name) && !slices.Contains(want, name) {
			want = append(want, name)
		}
	}
	for _, p := range target.Ports {
		macs := heard[p.Addr]
		r.WantResponders("eth0", p.Addr, macs...)
		switch {
		case len(macs) == 0:
			want = append(want, lab.About("no-answer", p.Addr))
		case len(macs) > 1:
			want = append(want, lab.About("arp-flux", p.Addr))
		case macs[0] != p.MAC:
			// True, but without CM it looks the same as a secondary address.
			allow(lab.About("wrong-port", p.Addr))
			// The owner's own request then contradicts the reply, and nothing says which is right.
			allow(lab.About("wrong-announce", p.Addr))
			doubtful = true
		}
		for _, f := range r.Findings {
			if f.Address == p.Addr && slices.Equal(f.HWAddrs, []string{p.MAC}) {
				t.Errorf("%s blames only the port that holds %s: %s", f.ID, p.Addr, f.Summary)
			}
		}
		if cable != nil && len(cable.frames(misannounces(p))) > 0 {
			allow(lab.About("wrong-announce", p.Addr))
		}
		for _, a := range r.Answers {
			if a.Address == p.Addr && a.Owner != "" && a.Owner != p.MAC {
				t.Errorf("the owner of %s is given as %s, but is %s", p.Addr, a.Owner, p.MAC)
			}
		}
	}
	r.Want("fault", want...)
	if len(want) == 0 && !doubtful {
		r.WantOK()
	}
	for _, a := range r.Answers {
		for _, responder := range a.Responders {
			r.OneOf("cm of a target without RDMA", responder.CM, "untested")
		}
	}
	return heard
}
