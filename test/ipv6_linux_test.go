package test

import (
	"testing"

	"github.com/google/go-cmp/cmp"
)

// plug6 adds a port with an IPv6 address beside its IPv4 one.
func (h *host) plug6(addr4, addr6 string) port {
	p := h.plug("lan", addr4+"/24")
	h.sysctl("ipv6/conf/"+p.name+"/accept_dad", 0)
	h.sysctl("ipv6/conf/"+p.name+"/disable_ipv6", 0)
	h.ip("address add " + addr6 + "/64 nodad dev " + p.name)
	return p
}

func TestIPv6(t *testing.T) {
	const a6, b6 = "fd00::10", "fd00::11"
	labTests(t, map[string]func(*lab, *host){
		"each port answers for its own, and zones pick the port": func(l *lab, prober *host) {
			prober.plug6("192.0.2.91", "fd00::90")
			target := l.host()
			a, b := target.plug6(addrA, a6), target.plug6(addrB, b6)
			target.ip("address add fe80::77/64 nodad dev " + b.name)
			r := prober.probe(a6, b6, "fe80::77%eth1")
			r.wantResponders("eth1", a6, a.mac)
			r.wantResponders("eth1", b6, b.mac)
			r.wantResponders("eth1", "fe80::77", b.mac)
			r.wantOK()
		},
		"a duplicate, with entries restored by CAP_NET_RAW alone": func(l *lab, _ *host) {
			prober := l.host()
			prober.plug6("192.0.2.91", "fd00::90")
			var macs []string
			for _, addr := range []string{addrA, addrB} {
				h := l.host()
				macs = append(macs, h.plug6(addr, a6).mac)
				h.ip("address add " + b6 + "/64 nodad dev eth0")
			}
			prober.ip("neigh add "+a6+" dev eth0 nud stale lladdr "+macs[0], "neigh add "+b6+" dev eth0 nud stale lladdr "+macs[1])
			before := prober.neighbours(a6, b6)
			r := prober.start(l.withCaps(l.probeArgv("--json", a6, b6), "net_raw")...).probeReport()
			r.want("fault", about("duplicate-ip", a6), about("duplicate-ip", b6))
			if diff := cmp.Diff(before, prober.neighbours(a6, b6)); diff != "" || len(before) != 2 {
				l.t.Errorf("%d neighbour entries, changed (-before +after):\n%s", len(before), diff)
			}
		},
		"nothing answers": func(_ *lab, prober *host) {
			prober.plug6("192.0.2.91", "fd00::90")
			prober.probe(a6).want("fault", about("no-answer", a6))
		},
	})
}
