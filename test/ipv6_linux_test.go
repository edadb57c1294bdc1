package test

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/arpflux/arpflux/internal/testlab/lab"
)

func TestIPv6(t *testing.T) {
	const (
		a6 = "fd00::10"
		b6 = "fd00::11"
	)
	labTests(t, map[string]func(*lab.Lab, *lab.Host){
		"each port answers for its own, and zones pick the port": func(l *lab.Lab, prober *lab.Host) {
			prober.Plug("lan", "192.0.2.91", "fd00::90")
			target := l.Host()
			a := target.Plug("lan", addrA, a6)
			b := target.Plug("lan", addrB, b6)
			target.IP("address add fe80::77/64 nodad dev " + b.Name)
			r := prober.Probe(a6, b6, "fe80::77%eth1")
			r.WantResponders("eth1", a6, a.MAC)
			r.WantResponders("eth1", b6, b.MAC)
			r.WantResponders("eth1", "fe80::77", b.MAC)
			r.WantOK()
		},
		"a duplicate, with entries restored by CAP_NET_RAW alone": func(l *lab.Lab, _ *lab.Host) {
			prober := l.Host()
			prober.Plug("lan", "192.0.2.91", "fd00::90")
			var macs []string
			for _, addr := range []string{addrA, addrB} {
				h := l.Host()
				macs = append(macs, h.Plug("lan", addr, a6).MAC)
				h.IP("address add " + b6 + "/64 nodad dev eth0")
			}
			prober.IP("neigh add "+a6+" dev eth0 nud stale lladdr "+macs[0],
				"neigh add "+b6+" dev eth0 nud stale lladdr "+macs[1])
			before := neighbors(prober, a6, b6)
			r := prober.Start(lab.WithCaps(l.T, l.ProbeArgv("--json", a6, b6), "net_raw")...).Verdict()
			r.Want("fault", lab.About("duplicate-ip", a6), lab.About("duplicate-ip", b6))
			if diff := cmp.Diff(before, neighbors(prober, a6, b6)); diff != "" || len(before) != 2 {
				l.T.Errorf("%d neighbour entries, changed (-before +after):\n%s", len(before), diff)
			}
		},
		"nothing answers": func(_ *lab.Lab, prober *lab.Host) {
			prober.Plug("lan", "192.0.2.91", "fd00::90")
			prober.Probe(a6).Want("fault", lab.About("no-answer", a6))
		},
	})
}
