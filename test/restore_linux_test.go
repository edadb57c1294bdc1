package test

import (
	"strings"
	"testing"
	"time"

	"github.com/arpflux/arpflux/internal/testlab"
	"github.com/arpflux/arpflux/internal/testlab/lab"
)

func TestAwkwardEntriesAreRestored(t *testing.T) {
	labTests(t, map[string]func(*lab.Lab, *lab.Host){
		"on a port that did not ask": func(l *lab.Lab, prober *lab.Host) {
			prober.Plug("lan", "192.0.2.91/24")
			target := l.Host(addrA, addrB)
			target.Conf("all", lab.Sysctls{"arp_ignore": 1})
			right := target.Ports[1].MAC
			prober.IP("neigh add " + addrB + " dev eth0 nud stale lladdr " + right)
			outliveLocktime()
			prober.Probe("-I", "eth1", addrB).Want("fault", lab.About("wrong-announce", addrB))
			if got := prober.IP("neigh show to " + addrB + " dev eth0"); !strings.Contains(got, right) {
				l.T.Errorf("the entry is now %q", got)
			}
		},
		"but not after a failover during the probe": func(l *lab.Lab, prober *lab.Host) {
			old := l.Host(addrA)
			next := l.Host("192.0.2.20")
			prober.IP("neigh add " + addrA + " dev eth0 nud stale lladdr " + old.Ports[0].MAC)
			outliveLocktime()
			cable := newTap(l, prober.Ports[0])
			running := prober.StartProbe("-c", "1", "--window", testlab.Stretch(4*time.Second).String(), addrA)
			cable.await("a reply", heardReply)
			old.IP("address flush dev eth0")
			next.IP("address add " + addrA + "/24 dev eth0")
			next.Start(testlab.Tool(l.T, "arping"), "-U", "-c", "1", "-I", "eth0", addrA).Wait()
			running.Verdict()
			if got := prober.IP("neigh show to " + addrA); !strings.Contains(got, next.Ports[0].MAC) {
				l.T.Errorf("the entry is now %q", got)
			}
		},
		"and a wrong one is reported": func(l *lab.Lab, prober *lab.Host) {
			target := l.Host(addrA, addrB)
			target.Conf("all", healed)
			prober.IP("neigh add " + addrB + " dev eth0 nud stale lladdr " + target.Ports[0].MAC)
			prober.Probe("--inventory", target.Snapshot("gpu07"), addrA, addrB).Want("fault", lab.About("wrong-neighbor", addrB))
		},
		"and never seen wrong meanwhile": func(l *lab.Lab, prober *lab.Host) {
			target := l.Host(addrA, addrB)
			wrong := map[string]string{addrA: target.Ports[1].MAC, addrB: target.Ports[0].MAC}
			prober.IP("neigh add "+addrA+" dev eth0 nud stale lladdr "+wrong[addrB],
				"neigh add "+addrB+" dev eth0 nud stale lladdr "+wrong[addrA])
			prober.Sysctl("ipv4/neigh/eth0/locktime", 300) // long enough for a slow machine
			time.Sleep(3200 * time.Millisecond)
			log := prober.Start("sh", "-c", `"$0" monitor neigh & sleep 1; "$@" >/dev/null; kill $!`,
				testlab.Tool(l.T, "ip"), lab.Binary(l.T), "probe", addrA, addrB).Output()
			for addr, mac := range wrong {
				if !strings.Contains(log, addr) || strings.Contains(log, addr+" dev eth0 lladdr "+mac) {
					l.T.Errorf("the entry for %s was not watched, or went wrong:\n%s", addr, log)
				}
			}
		},
		"when a proxy replies after the window": func(l *lab.Lab, prober *lab.Host) {
			proxy := l.Host("192.0.2.1")
			right := l.Host(addrA).Ports[0].MAC
			proxy.Conf("all", lab.Sysctls{"forwarding": 1, "proxy_arp_pvlan": 1})
			prober.IP("neigh add " + addrA + " dev eth0 nud stale lladdr " + right)
			for _, locktime := range []int{100, 0} {
				prober.Sysctl("ipv4/neigh/eth0/locktime", locktime)
				outliveLocktime()
				prober.StartProbe("--window", "1ms", "--cm", "off", addrA).Report()
				outliveLocktime()
				if got := prober.IP("neigh show to " + addrA); !strings.Contains(got, right) {
					l.T.Errorf("with locktime %d, the entry is now %q", locktime, got)
				}
			}
		},
		"of a muted owner, with only CAP_NET_RAW": func(l *lab.Lab, prober *lab.Host) {
			target := l.Host(addrA, addrB)
			target.Conf("all", lab.Sysctls{"arp_filter": 1})
			right := target.Ports[1].MAC
			prober.IP("neigh add " + addrB + " dev eth0 nud stale lladdr " + right)
			outliveLocktime()
			r := prober.Start(lab.WithCaps(l.T, l.ProbeArgv("--json", addrA, addrB), "net_raw")...).Verdict()
			r.OneOf("verdict", r.Verdict, "inconclusive")
			if got := prober.IP("neigh show to " + addrB); !strings.Contains(got, right) {
				l.T.Errorf("the entry is now %q", got)
			}
		},
	})
}

func TestNetnsFlag(t *testing.T) {
	labTests(t, map[string]func(*lab.Lab, *lab.Host){
		"by name and path, and never this one by mistake": func(l *lab.Lab, prober *lab.Host) {
			l.Host(addrA, addrB)
			for _, name := range []string{prober.Name, lab.NetnsDir + "/" + prober.Name} {
				l.Switch().Probe("--netns", name, addrA).Want("fault", lab.About("arp-flux", addrA))
				prober.Probe("--netns", name, addrA).Want("fault", lab.About("arp-flux", addrA))
			}
			refusals := map[string]string{"": "empty", "absent": "ip netns list", "/dev/null": "not a network namespace"}
			for name, want := range refusals {
				r := prober.Start(l.ProbeArgv("--netns", name, addrA)...).Wait()
				if r.Code != 2 || !strings.Contains(r.Stderr, want) {
					l.T.Errorf("--netns %q: %v", name, r)
				}
			}
		},
	})
}
