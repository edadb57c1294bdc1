package test

import (
	"strings"
	"testing"
	"time"

	"github.com/arpflux/arpflux/internal/testlab"
)

func TestAwkwardEntriesAreRestored(t *testing.T) {
	labTests(t, map[string]func(*lab, *host){
		"on a port that did not ask": func(l *lab, prober *host) {
			prober.plug("lan", "192.0.2.91/24")
			target := l.host(addrA, addrB)
			target.conf("all", sysctls{"arp_ignore": 1})
			right := target.ports[1].mac
			prober.ip("neigh add " + addrB + " dev eth0 nud stale lladdr " + right)
			outliveLocktime()
			prober.probe("-I", "eth1", addrB).want("fault", about("wrong-announce", addrB))
			if got := prober.ip("neigh show to " + addrB + " dev eth0"); !strings.Contains(got, right) {
				l.t.Errorf("the entry is now %q", got)
			}
		},
		"but not after a failover during the probe": func(l *lab, prober *host) {
			old, next := l.host(addrA), l.host("192.0.2.20")
			prober.ip("neigh add " + addrA + " dev eth0 nud stale lladdr " + old.ports[0].mac)
			outliveLocktime()
			cable := l.tap(prober.ports[0])
			running := prober.startProbe("-c", "1", "--window", testlab.Stretch(4*time.Second).String(), addrA)
			cable.await("a reply", heardReply)
			old.ip("address flush dev eth0")
			next.ip("address add " + addrA + "/24 dev eth0")
			next.start(testlab.Tool(l.t, "arping"), "-U", "-c", "1", "-I", "eth0", addrA).Wait()
			running.probeReport()
			if got := prober.ip("neigh show to " + addrA); !strings.Contains(got, next.ports[0].mac) {
				l.t.Errorf("the entry is now %q", got)
			}
		},
		"and a wrong one is reported": func(l *lab, prober *host) {
			target := l.host(addrA, addrB)
			target.conf("all", healed)
			prober.ip("neigh add " + addrB + " dev eth0 nud stale lladdr " + target.ports[0].mac)
			prober.probe("--inventory", target.snapshot("gpu07"), addrA, addrB).want("fault", about("wrong-neighbor", addrB))
		},
		"and never seen wrong meanwhile": func(l *lab, prober *host) {
			target := l.host(addrA, addrB)
			wrong := map[string]string{addrA: target.ports[1].mac, addrB: target.ports[0].mac}
			prober.ip("neigh add "+addrA+" dev eth0 nud stale lladdr "+wrong[addrB], "neigh add "+addrB+" dev eth0 nud stale lladdr "+wrong[addrA])
			prober.sysctl("ipv4/neigh/eth0/locktime", 300) // room for a slow machine
			time.Sleep(3200 * time.Millisecond)
			log := prober.start("sh", "-c", `"$0" monitor neigh & sleep 1; "$@" >/dev/null; kill $!`, l.ipTool, l.binary, "probe", addrA, addrB).Output()
			for addr, mac := range wrong {
				if !strings.Contains(log, addr) || strings.Contains(log, addr+" dev eth0 lladdr "+mac) {
					l.t.Errorf("the entry for %s was not watched, or went wrong:\n%s", addr, log)
				}
			}
		},
		"when a proxy replies after the window": func(l *lab, prober *host) {
			proxy, right := l.host("192.0.2.1"), l.host(addrA).ports[0].mac
			proxy.conf("all", sysctls{"forwarding": 1, "proxy_arp_pvlan": 1})
			prober.ip("neigh add " + addrA + " dev eth0 nud stale lladdr " + right)
			for _, locktime := range []int{100, 0} {
				prober.sysctl("ipv4/neigh/eth0/locktime", locktime)
				outliveLocktime()
				prober.startProbe("--window", "1ms", "--cm", "off", addrA).report()
				outliveLocktime()
				if got := prober.ip("neigh show to " + addrA); !strings.Contains(got, right) {
					l.t.Errorf("with locktime %d, the entry is now %q", locktime, got)
				}
			}
		},
		"of a muted owner, with only CAP_NET_RAW": func(l *lab, prober *host) {
			target := l.host(addrA, addrB)
			target.conf("all", sysctls{"arp_filter": 1})
			right := target.ports[1].mac
			prober.ip("neigh add " + addrB + " dev eth0 nud stale lladdr " + right)
			outliveLocktime()
			r := prober.start(l.withCaps(l.probeArgv("--json", addrA, addrB), "net_raw")...).probeReport()
			r.oneOf("verdict", r.Verdict, "inconclusive")
			if got := prober.ip("neigh show to " + addrB); !strings.Contains(got, right) {
				l.t.Errorf("the entry is now %q", got)
			}
		},
	})
}

func TestNetnsFlag(t *testing.T) {
	labTests(t, map[string]func(*lab, *host){
		"by name and path, and never this one by mistake": func(l *lab, prober *host) {
			l.host(addrA, addrB)
			for _, name := range []string{prober.ns, netnsDir + "/" + prober.ns} {
				l.fabric.probe("--netns", name, addrA).want("fault", about("arp-flux", addrA))
				prober.probe("--netns", name, addrA).want("fault", about("arp-flux", addrA))
			}
			for name, want := range map[string]string{"": "empty", "absent": "ip netns list", "/dev/null": "not a network namespace"} {
				if r := prober.start(l.probeArgv("--netns", name, addrA)...).Wait(); r.Code != 2 || !strings.Contains(r.Stderr, want) {
					l.t.Errorf("--netns %q: %v", name, r)
				}
			}
		},
	})
}
