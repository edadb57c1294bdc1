package test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/arpflux/arpflux/internal/testlab"
	"github.com/arpflux/arpflux/internal/testlab/lab"
)

const addrSpare = "192.0.2.200"

func TestAHostTestsItself(t *testing.T) {
	bothFlux := []string{lab.About("arp-flux", addrA), lab.About("arp-flux", addrB)}
	labTests(t, map[string]func(*lab.Lab, *lab.Host){
		"all overrides a port": func(l *lab.Lab, _ *lab.Host) {
			h := l.Host(addrA, addrB)
			h.Conf("eth0", healed)
			h.Conf("eth1", healed)
			h.Conf("all", lab.Sysctls{"arp_ignore": 3})
			r := h.Check()
			r.Want("fault", bothFlux...)
			wantWords(l.T, r.Evidence(), "eth1 has arp_ignore=1, but all=3 overrides it")
		},
		"an unnumbered port, which only the wire shows": func(l *lab.Lab, _ *lab.Host) {
			h := l.Host(addrA, addrB)
			h.IP("address flush dev eth1")
			h.Check().WantOK()
			r := h.Probe()
			r.Want("fault", lab.About("arp-flux", addrA))
			r.OneOf("basis", r.Findings[0].Basis, "observed")
		},
		"addresses with no subnet": func(l *lab.Lab, _ *lab.Host) {
			h := l.Host()
			h.Plug("elsewhere", "10.0.0.5/24")
			for i, addr := range []string{addrA, addrB} {
				h.IP(fmt.Sprintf("route add %s dev %s metric %d", subnet, h.Plug("lan", addr+"/32").Name, i))
			}
			asPeer := h.Probe("--from", addrSpare)
			asPeer.Want("fault", bothFlux...)
			asPeer.WantResponders("eth1", addrA, h.Ports[1].MAC, h.Ports[2].MAC)
			r := h.Probe()
			r.Want("fault", bothFlux...)
			for _, step := range r.Advice {
				follow(h, step.Commands)
			}
			h.Probe().WantOK()
		},
		"ports with one hardware address": func(l *lab.Lab, _ *lab.Host) {
			h := l.Host(addrA, addrB)
			h.IP("link set eth1 address " + h.Ports[0].MAC)
			h.Probe().Want("fault")
			h.Probe("--from", addrSpare).Want("fault")
		},
		"a port without carrier": func(l *lab.Lab, _ *lab.Host) {
			h := l.Host(addrA, addrB)
			l.Switch().IP("link set " + h.Ports[1].Uplink + " down")
			testlab.Await(l.T, "the carrier to go", func() bool {
				return strings.Contains(h.IP("link show eth1"), "NO-CARRIER")
			})
			r := h.Check()
			r.Want("warning", lab.About("wrong-port", addrB))
			wantWords(l.T, fmt.Sprint(r.Advice), "eth1 is without carrier")
		},
		"a macvlan in another subnet": func(l *lab.Lab, _ *lab.Host) {
			h := l.Host(addrA)
			h.IP("link add name mv link eth0 up type macvlan mode bridge", "address add 10.7.0.1/24 dev mv")
			h.Probe().Want("fault", lab.About("arp-flux", addrA), lab.About("arp-flux", "10.7.0.1"))
		},
		"a firewall, which only the wire shows": func(l *lab.Lab, _ *lab.Host) {
			h := l.Host(addrA, addrB)
			h.Conf("all", healed)
			h.Run("nft", "add table arp t; add chain arp t c { type filter hook input priority 0; }; "+
				"add rule arp t c iifname eth1 drop")
			h.Check().WantOK()
			h.Probe().Want("fault", lab.About("silent-port", addrB))
		},
		"a stranger has the address": func(l *lab.Lab, _ *lab.Host) {
			h := l.Host(addrA, addrB)
			h.Conf("all", healed)
			l.Host(addrB)
			h.Probe().Want("fault", lab.About("duplicate-ip", addrB))
		},
		"one port cannot ask itself": func(_ *lab.Lab, prober *lab.Host) {
			r := prober.Probe()
			r.OneOf("verdict", r.Verdict, "inconclusive")
		},
		"a spare address in use is never sent from": func(l *lab.Lab, prober *lab.Host) {
			h := l.Host(addrA, addrB)
			cable := newTap(l, prober.Ports[0])
			for spare, want := range map[string]string{
				addrProber: "in use", addrB: "own address", "10.0.0.1": "subnet", "192.0.2.255": "subnet",
			} {
				if r := h.StartProbe("--from", spare).Wait(); r.Code != 2 || !strings.Contains(r.Stderr, want) {
					l.T.Errorf("--from %s: %v", spare, r)
				}
			}
			if table := prober.IP("neigh show"); strings.TrimSpace(table) != "" || len(cable.frames(sent)) == 0 {
				l.T.Errorf("the address's holder sent nothing, or learned %q", table)
			}
		},
		"a spare address leaves no entry": func(l *lab.Lab, _ *lab.Host) {
			h := l.Host(addrA, addrB, "192.0.2.12")
			h.Probe("--from", addrSpare).Want("fault", append(slices.Clone(bothFlux), lab.About("arp-flux", "192.0.2.12"))...)
			if table := h.IP("neigh show"); strings.Contains(table, "lladdr") {
				l.T.Errorf("left behind: %s", table)
			}
		},
		"a container host gets no noise": func(l *lab.Lab, _ *lab.Host) {
			h := l.Host()
			h.Plug("lan", "10.0.0.5/8")
			script := []string{"link add name cni0 up type bridge", "address add 10.244.0.1/24 dev cni0"}
			for i := range 200 {
				script = append(script, fmt.Sprintf("link add name v%d type veth peer name w%[1]d", i))
				script = append(script, fmt.Sprintf("link set w%d up", i))
				script = append(script, fmt.Sprintf("link set v%d up", i))
				if i%2 == 0 {
					script = append(script, fmt.Sprintf("link set v%d master cni0", i))
				}
			}
			h.IP(script...)
			if r := h.Check(); r.Verdict != "ok" || len(r.Findings) > 0 {
				l.T.Errorf("got %s with %v", r.Verdict, r.Findings)
			}
		},
		"a stranger is not named after the host whose address it took": func(l *lab.Lab, prober *lab.Host) {
			h := l.Host(addrA)
			inventory := h.Snapshot("gpu07")
			h.IP("address flush dev eth0")
			l.Host(addrA)
			r := prober.Probe("--inventory", inventory, addrA)
			if r.Answers[0].Owner != "" || strings.Contains(r.Run.Stdout, `"host": "gpu07"`) {
				l.T.Error("the answer is credited to gpu07")
			}
			wantWords(l.T, r.Run.Stdout, "snapshot is out of date")
		},
		"both ends": func(l *lab.Lab, prober *lab.Host) {
			h := l.Host(addrA, addrB)
			h.Conf("all", healed)
			prober.IP("neigh add "+addrB+" dev eth0 nud stale lladdr "+h.Ports[0].MAC,
				"neigh add "+addrA+" dev eth0 nud stale lladdr "+h.Ports[0].MAC,
				"link set eth0 mtu 1400")
			r := prober.Arpflux("analyze", "--json", prober.Snapshot("client"), h.Snapshot("server")).Verdict()
			r.Want("fault", lab.About("wrong-neighbor", addrB))
			r.Want("warning", lab.About("mtu-mismatch", addrProber), lab.About("wrong-egress", addrB))
		},
		"an inventory proves the wrong port without RDMA, and blames no unasked host": func(l *lab.Lab, prober *lab.Host) {
			h := l.Host(addrA, addrB)
			other := l.Host("192.0.2.20", "192.0.2.21")
			h.Conf("all", lab.Sysctls{"arp_filter": 1})
			r := prober.Probe("--inventory", h.Snapshot("gpu07"), "--inventory", other.Snapshot("gpu08"), addrA, addrB)
			r.Want("fault", lab.About("wrong-port", addrB))
			wantWords(l.T, r.Evidence(), "gpu07", "arp_filter")
		},
	})
}
