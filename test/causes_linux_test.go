package test

import (
	"testing"
	"time"

	"github.com/arpflux/arpflux/internal/testlab"
)

// labTests runs each case in parallel, in a lab of its own that starts with a one-port prober.
func labTests(t *testing.T, cases map[string]func(l *lab, prober *host)) {
	t.Parallel()
	for name, run := range cases {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			l := newLab(t)
			run(l, l.host(addrProber))
		})
	}
}

func TestSeveralResponders(t *testing.T) {
	labTests(t, map[string]func(*lab, *host){
		"flux on a single address": func(l *lab, prober *host) {
			l.host(addrA, addrB)
			prober.probe(addrB).want("fault", about("arp-flux", addrB))
		},
		"flux with CM off": func(l *lab, prober *host) {
			l.host(addrA, addrB)
			r := prober.probe("--cm", "off", addrB)
			r.want("fault", about("arp-flux", addrB))
			if r.Coverage.CM != 0 {
				l.t.Errorf("%d CM messages with --cm off", r.Coverage.CM)
			}
		},
		"a duplicate": func(l *lab, prober *host) {
			one, two := l.host(addrA), l.host(addrA)
			r := prober.probe(addrA)
			r.wantResponders("eth0", addrA, one.ports[0].mac, two.ports[0].mac)
			r.want("fault", about("duplicate-ip", addrA))
		},
		"two hosts share two addresses": func(l *lab, prober *host) {
			l.host(addrA).ip("address add " + addrB + "/24 dev eth0")
			l.host(addrB).ip("address add " + addrA + "/24 dev eth0")
			prober.probe(addrA, addrB).want("fault", about("duplicate-ip", addrA), about("duplicate-ip", addrB))
		},
		"a duplicate whose hosts ignore ping": func(l *lab, prober *host) {
			for range 2 {
				l.host(addrA).sysctl("ipv4/icmp_echo_ignore_all", 1)
			}
			prober.probe(addrA).want("fault", about("duplicate-ip", addrA))
		},
		"one subnet on two rails, with no RDMA to name the owner": func(l *lab, prober *host) {
			l.host(addrA).plug("rail1", addrB+"/24")
			prober.plug("rail1", "192.0.2.91/24")
			for _, way := range []string{"auto", "off"} {
				r := prober.probe("--cm", way, addrA, addrB)
				r.oneOf("verdict", r.Verdict, "inconclusive")
				r.want("warning", about("shared-subnet", addrA), about("shared-subnet", addrB))
			}
		},
		"two subnets on one segment, kept apart by rp_filter": func(l *lab, prober *host) {
			target := l.host(addrA)
			target.plug("lan", "198.51.100.10/24")
			target.conf("all", sysctls{"rp_filter": 1})
			prober.plug("lan", "198.51.100.90/24")
			prober.probe(addrA, "198.51.100.10").wantOK()
		},
		"flux with ICMP blocked": func(l *lab, prober *host) {
			l.host(addrA, addrB).ip("rule add ipproto icmp blackhole")
			prober.probe(addrB).want("fault", about("multiple-responders", addrB))
		},
		"a duplicate with ICMP blocked on one host": func(l *lab, prober *host) {
			l.host(addrA)
			l.host(addrA).ip("rule add ipproto icmp blackhole")
			prober.probe(addrA).want("fault", about("multiple-responders", addrA))
		},
		"flux with echo ignored and CM off": func(l *lab, prober *host) {
			l.host(addrA, addrB).sysctl("ipv4/icmp_echo_ignore_all", 1)
			prober.probe("--cm", "off", addrB).want("fault", about("multiple-responders", addrB))
		},
	})
}

func TestProxyARP(t *testing.T) {
	// Proxies answer up to 0.8 s late, which leaves the default window too little slack under load.
	window := testlab.Stretch(2 * time.Second).String()
	router := func(l *lab) *host {
		h := l.host("192.0.2.1")
		h.plug("far", "198.51.100.1/24")
		h.ip("route add " + addrA + "/32 dev eth1")
		h.conf("all", sysctls{"forwarding": 1, "proxy_arp": 1})
		return h
	}
	labTests(t, map[string]func(*lab, *host){
		"alone": func(l *lab, prober *host) {
			proxy := router(l)
			l.host().plug("far", addrA+"/24")
			r := prober.probe("--window", window, addrA)
			r.wantResponders("eth0", addrA, proxy.ports[0].mac)
			r.want("warning", about("proxy-arp", addrA))
			r.wantOK()
		},
		"beside the owner": func(l *lab, prober *host) {
			proxy, owner := router(l), l.host(addrA)
			r := prober.probe("--window", window, addrA)
			r.wantResponders("eth0", addrA, proxy.ports[0].mac, owner.ports[0].mac)
			r.want("fault", about("proxy-arp", addrA))
		},
		"known by its snapshot, though it sends no ICMP": func(l *lab, prober *host) {
			proxy := router(l)
			proxy.ip("rule add ipproto icmp blackhole")
			l.host(addrA)
			prober.probe("--window", window, "--inventory", proxy.snapshot("gateway"), addrA).want("fault", about("proxy-arp", addrA))
		},
		"predicted for a host with two ports in the subnet": func(l *lab, prober *host) {
			h := l.host(addrA, addrB)
			h.conf("all", sysctls{"arp_ignore": 1, "arp_announce": 2, "forwarding": 1, "proxy_arp": 1})
			h.check().want("warning", about("proxy-arp", ""), about("wrong-egress", addrB))
			l.host("192.0.2.30")
			prober.probe("--window", window, "192.0.2.30").want("fault", about("proxy-arp", "192.0.2.30"))
			router(l).check().want("warning")
		},
		// An echo that this proxy passed on would come back from the owner, as under flux.
		"able to forward to the owner": func(l *lab, prober *host) {
			l.host("192.0.2.1").conf("all", sysctls{"forwarding": 1, "proxy_arp_pvlan": 1})
			l.host(addrA)
			prober.probe("--window", window, addrA).want("fault", about("proxy-arp", addrA))
		},
	})
}

func TestLookAlikes(t *testing.T) {
	labTests(t, map[string]func(*lab, *host){
		"a virtual address on a macvlan": func(l *lab, prober *host) {
			const virtualMAC = "00:00:5e:00:01:07"
			target := l.host(addrA)
			target.conf("all", healed)
			target.needLink("macvlan", "link eth0 name vip address "+virtualMAC+" type macvlan mode bridge")
			target.ip("address add "+addrB+"/24 dev vip", "link set dev vip up")
			r := prober.probe(addrA, addrB)
			r.wantResponders("eth0", addrA, target.ports[0].mac)
			r.wantResponders("eth0", addrB, virtualMAC)
			r.wantOK()
		},
		"secondary addresses": func(l *lab, prober *host) {
			target := l.host(addrA)
			target.ip("address add " + addrB + "/24 dev eth0")
			r := prober.probe(addrA, addrB)
			r.wantResponders("eth0", addrB, target.ports[0].mac)
			r.want("warning")
			r.wantOK()
		},
		"isolated rails": func(l *lab, prober *host) {
			target := l.host(addrA)
			target.plug("rail1", addrB+"/24")
			prober.plug("rail1", "192.0.2.91/24")
			for _, h := range []*host{prober, target} {
				h.conf("all", healed)
				h.sourceRules()
			}
			r := prober.probe(addrA, addrB)
			r.wantResponders("eth0", addrA, target.ports[0].mac)
			r.wantResponders("eth1", addrB, target.ports[1].mac)
			r.want("info", about("no-answer", addrA), about("no-answer", addrB))
			r.want("warning")
			r.wantOK()
		},
		"failover between probes": func(l *lab, prober *host) {
			const virtual = "192.0.2.50"
			for _, h := range []*host{l.host(addrA), l.host(addrB)} {
				h.ip("address add " + virtual + "/24 dev eth0")
				r := prober.probe(virtual)
				r.wantResponders("eth0", virtual, h.ports[0].mac)
				r.wantOK()
				h.ip("address delete " + virtual + "/24 dev eth0")
				prober.ip("neigh replace " + virtual + " dev eth0 nud stale lladdr " + h.ports[0].mac)
			}
		},
		"replies to a third party": func(l *lab, prober *host) {
			owner, asker, rival := l.host(addrA), l.host("192.0.2.5"), l.host()
			// The rival answers only its own small subnet, and the bridge floods like a hub.
			rivalMAC := rival.plug("lan", addrA+"/28").mac
			rival.conf("all", sysctls{"arp_ignore": 2})
			l.fabric.ip("link set dev lan type bridge ageing_time 0")
			cable := l.tap(prober.ports[0])

			running := prober.startProbe("--cm", "off", "--window", testlab.Stretch(3*time.Second).String(), addrA)
			cable.await("the probe to start", sent)
			asker.arping(addrA)
			r := running.probeReport()
			if len(cable.frames(func(f frame) bool { return heardReply(f) && f.source() == rivalMAC })) == 0 {
				l.t.Error("the rival's replies never reached the prober")
			}
			r.wantResponders("eth0", addrA, owner.ports[0].mac)
			r.wantOK()
		},
	})
}

func TestMultiPortProber(t *testing.T) {
	labTests(t, map[string]func(*lab, *host){
		"flux is heard on every port and listed once": func(l *lab, prober *host) {
			prober.plug("lan", "192.0.2.91/24")
			target := l.host(addrA, addrB)
			r := prober.probe(addrA, addrB)
			for _, via := range prober.ports {
				r.wantResponders(via.name, addrA, target.ports[0].mac, target.ports[1].mac)
			}
			r.want("fault", about("arp-flux", addrA), about("arp-flux", addrB))
		},
		"its own frames are not held against a healthy target": func(l *lab, prober *host) {
			prober.plug("lan", "192.0.2.91/24")
			target := l.host(addrA, addrB)
			target.conf("all", healed)
			r := prober.probe(addrA, addrB)
			for _, via := range prober.ports {
				r.wantResponders(via.name, addrB, target.ports[1].mac)
			}
			r.wantOK()
		},
		"a route picks the address to ask from": func(l *lab, prober *host) {
			l.host().plug("lan", "198.51.100.10/24")
			l.host().plug("lan", "203.0.113.1/24")
			prober.ip("address add 198.51.100.90/32 dev eth0", "route add 198.51.100.0/24 dev eth0 src 198.51.100.90",
				"address add 203.0.113.90/32 dev eth0", "route add 10.0.0.0/8 via 203.0.113.1 dev eth0 onlink src 203.0.113.90")
			prober.probe("198.51.100.10", "203.0.113.1").wantOK()
		},
		"a cable pulled at this end is not the target's fault": func(l *lab, prober *host) {
			cable := l.tap(prober.ports[0])
			running := prober.startProbe("--window", testlab.Stretch(4*time.Second).String(), addrA)
			cable.await("the probe to start", sent)
			l.fabric.ip("link set " + prober.ports[0].uplink + " down")
			r := running.probeReport()
			r.oneOf("verdict", r.Verdict, "inconclusive")
		},
		"-I keeps the other ports quiet": func(l *lab, prober *host) {
			prober.plug("lan", "192.0.2.91/24")
			target := l.host(addrA)
			cable := l.tap(prober.ports[0])
			r := prober.probe("-I", "eth1", addrA)
			r.wantResponders("eth1", addrA, target.ports[0].mac)
			r.wantResponders("eth0", addrA)
			if frames := cable.frames(asked); len(frames) > 0 {
				l.t.Errorf("eth0 sent %v", frames[0])
			}
		},
	})
}
