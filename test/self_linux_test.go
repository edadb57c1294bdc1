package test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/arpflux/arpflux/internal/testlab"
)

const addrSpare = "192.0.2.200"

func (h *host) run(args ...string) *process {
	return h.start(append([]string{h.binary}, args...)...)
}

func (h *host) check() report { return h.run("check", "--json").probeReport() }

func (h *host) snapshot(name string) string {
	path := filepath.Join(h.t.TempDir(), name+".json")
	if err := os.WriteFile(path, []byte(h.run("snapshot", "--name", name).Output()), 0o600); err != nil {
		h.t.Fatal(err)
	}
	return path
}

func (r report) evidence() string {
	var lines []string
	for _, f := range r.Findings {
		lines = append(lines, f.Evidence...)
	}
	return strings.Join(lines, "\n")
}

func TestAHostTestsItself(t *testing.T) {
	bothFlux := []string{about("arp-flux", addrA), about("arp-flux", addrB)}
	labTests(t, map[string]func(*lab, *host){
		"all overrides a port": func(l *lab, _ *host) {
			h := l.host(addrA, addrB)
			h.conf("eth0", healed)
			h.conf("eth1", healed)
			h.conf("all", sysctls{"arp_ignore": 3})
			r := h.check()
			r.want("fault", bothFlux...)
			wantWords(l.t, r.evidence(), "eth1 has arp_ignore=1, but all=3 overrides it")
		},
		"an unnumbered port, which only the wire shows": func(l *lab, _ *host) {
			h := l.host(addrA, addrB)
			h.ip("address flush dev eth1")
			h.check().wantOK()
			r := h.probe()
			r.want("fault", about("arp-flux", addrA))
			r.oneOf("basis", r.Findings[0].Basis, "observed")
		},
		"addresses with no subnet": func(l *lab, _ *host) {
			h := l.host()
			h.plug("elsewhere", "10.0.0.5/24")
			for i, addr := range []string{addrA, addrB} {
				h.ip(fmt.Sprintf("route add %s dev %s metric %d", subnet, h.plug("lan", addr+"/32").name, i))
			}
			asPeer := h.probe("--from", addrSpare)
			asPeer.want("fault", bothFlux...)
			asPeer.wantResponders("eth1", addrA, h.ports[1].mac, h.ports[2].mac)
			r := h.probe()
			r.want("fault", bothFlux...)
			for _, step := range r.Advice {
				h.follow(step.Commands)
			}
			h.probe().wantOK()
		},
		"ports with one hardware address": func(l *lab, _ *host) {
			h := l.host(addrA, addrB)
			h.ip("link set eth1 address " + h.ports[0].mac)
			h.probe().want("fault")
			h.probe("--from", addrSpare).want("fault")
		},
		"a port without carrier": func(l *lab, _ *host) {
			h := l.host(addrA, addrB)
			l.fabric.ip("link set " + h.ports[1].uplink + " down")
			testlab.Await(l.t, "the carrier to go", func() bool { return strings.Contains(h.ip("link show eth1"), "NO-CARRIER") })
			r := h.check()
			r.want("warning", about("wrong-port", addrB))
			wantWords(l.t, fmt.Sprint(r.Advice), "eth1 is without carrier")
		},
		"a macvlan in another subnet": func(l *lab, _ *host) {
			h := l.host(addrA)
			h.ip("link add name mv link eth0 up type macvlan mode bridge", "address add 10.7.0.1/24 dev mv")
			h.probe().want("fault", about("arp-flux", addrA), about("arp-flux", "10.7.0.1"))
		},
		"a firewall, which only the wire shows": func(l *lab, _ *host) {
			h := l.host(addrA, addrB)
			h.conf("all", healed)
			h.start(testlab.Tool(l.t, "nft"), "add table arp t; add chain arp t c { type filter hook input priority 0; }; add rule arp t c iifname eth1 drop").Output()
			h.check().wantOK()
			h.probe().want("fault", about("silent-port", addrB))
		},
		"a stranger has the address": func(l *lab, _ *host) {
			h := l.host(addrA, addrB)
			h.conf("all", healed)
			l.host(addrB)
			h.probe().want("fault", about("duplicate-ip", addrB))
		},
		"one port cannot ask itself": func(_ *lab, prober *host) {
			r := prober.probe()
			r.oneOf("verdict", r.Verdict, "inconclusive")
		},
		"a spare address in use is never sent from": func(l *lab, prober *host) {
			h := l.host(addrA, addrB)
			cable := l.tap(prober.ports[0])
			for spare, want := range map[string]string{addrProber: "in use", addrB: "own address", "10.0.0.1": "subnet", "192.0.2.255": "subnet"} {
				if r := h.startProbe("--from", spare).Wait(); r.Code != 2 || !strings.Contains(r.Stderr, want) {
					l.t.Errorf("--from %s: %v", spare, r)
				}
			}
			if table := prober.ip("neigh show"); strings.TrimSpace(table) != "" || len(cable.frames(sent)) == 0 {
				l.t.Errorf("the address's holder sent nothing, or learned %q", table)
			}
		},
		"a spare address leaves no entry": func(l *lab, _ *host) {
			h := l.host(addrA, addrB, "192.0.2.12")
			h.probe("--from", addrSpare).want("fault", append(slices.Clone(bothFlux), about("arp-flux", "192.0.2.12"))...)
			if table := h.ip("neigh show"); strings.Contains(table, "lladdr") {
				l.t.Errorf("left behind: %s", table)
			}
		},
		"a container host gets no noise": func(l *lab, _ *host) {
			h := l.host()
			h.plug("lan", "10.0.0.5/8")
			script := []string{"link add name cni0 up type bridge", "address add 10.244.0.1/24 dev cni0"}
			for i := range 200 {
				script = append(script, fmt.Sprintf("link add name v%d type veth peer name w%[1]d", i), fmt.Sprintf("link set w%d up", i))
				script = append(script, fmt.Sprintf([]string{"link set v%d master cni0 up", "link set v%d up"}[i%2], i))
			}
			h.ip(script...)
			if r := h.check(); r.Verdict != "ok" || len(r.Findings) > 0 {
				l.t.Errorf("got %s with %v", r.Verdict, r.Findings)
			}
		},
		"a stranger is not named after the host whose address it took": func(l *lab, prober *host) {
			h := l.host(addrA)
			inventory := h.snapshot("gpu07")
			h.ip("address flush dev eth0")
			l.host(addrA)
			r := prober.probe("--inventory", inventory, addrA)
			if r.Answers[0].Owner != "" || strings.Contains(r.run.Stdout, `"host": "gpu07"`) {
				l.t.Error("the answer is credited to gpu07")
			}
			wantWords(l.t, r.run.Stdout, "snapshot is out of date")
		},
		"both ends": func(l *lab, prober *host) {
			h := l.host(addrA, addrB)
			h.conf("all", healed)
			prober.ip("neigh add "+addrB+" dev eth0 nud stale lladdr "+h.ports[0].mac, "neigh add "+addrA+" dev eth0 nud stale lladdr "+h.ports[0].mac, "link set eth0 mtu 1400")
			r := prober.run("analyze", "--json", prober.snapshot("client"), h.snapshot("server")).probeReport()
			r.want("fault", about("wrong-neighbor", addrB))
			r.want("warning", about("mtu-mismatch", addrProber), about("wrong-egress", addrB))
		},
		"an inventory proves the wrong port without RDMA, and blames no host that was not asked": func(l *lab, prober *host) {
			h, other := l.host(addrA, addrB), l.host("192.0.2.20", "192.0.2.21")
			h.conf("all", sysctls{"arp_filter": 1})
			r := prober.probe("--inventory", h.snapshot("gpu07"), "--inventory", other.snapshot("gpu08"), addrA, addrB)
			r.want("fault", about("wrong-port", addrB))
			wantWords(l.t, r.evidence(), "gpu07", "arp_filter")
		},
	})
}
