package test

import (
	"maps"
	"net"
	"strings"
	"testing"

	"github.com/arpflux/arpflux/internal/testlab"
)

// bystanderOf adds a host with a right, and no longer locked, entry for each of target's ports.
func bystanderOf(target *host) (*host, map[string]neighbour) {
	h := target.host("192.0.2.70")
	right := map[string]neighbour{}
	for _, p := range target.ports {
		h.ip("neigh add " + p.addr + " dev eth0 nud stale lladdr " + p.mac)
		right[p.addr] = neighbour{MAC: p.mac}
	}
	outliveLocktime()
	return h, right
}

func TestBystanders(t *testing.T) {
	untouched := func(settings sysctls) func(*lab, *host) {
		return func(l *lab, prober *host) {
			target := l.host(addrA, addrB)
			target.conf("all", settings)
			bystander, right := bystanderOf(target)
			prober.probe(addrB, addrA) // the worse order: b's replies leave by a
			if got := bystander.neighbours(addrA, addrB); !maps.Equal(got, right) {
				l.t.Errorf("the bystander's entries are %v, want %v", got, right)
			}
		}
	}
	labTests(t, map[string]func(*lab, *host){
		"of a fluxing target":    untouched(nil),
		"of a half-fixed target": untouched(sysctls{"arp_ignore": 1}),
		"of a provoked target":   provokeAndRepair,
		"of a target that is kept from announcing": func(l *lab, prober *host) {
			target := l.host(addrA, addrB)
			target.conf("all", healed)
			bystander, right := bystanderOf(target)
			prober.probe(addrB).wantOK()
			if got := bystander.neighbours(addrA, addrB); !maps.Equal(got, right) {
				l.t.Errorf("the bystander's entries are %v, want %v", got, right)
			}
		},
	})
}

// Port a has never heard of the prober, so it broadcasts for it, in b's name, to send b's reply.
func provokeAndRepair(l *lab, prober *host) {
	target := l.host(addrA, addrB)
	target.conf("all", sysctls{"arp_ignore": 1, "arp_announce": 0})
	bystander, right := bystanderOf(target)

	r := prober.probe(addrB)
	r.want("fault", about("wrong-announce", addrB))
	if got := bystander.neighbours(addrB)[addrB].MAC; got != target.ports[0].mac {
		l.t.Fatalf("the bystander holds %s: the target was not provoked", got)
	}

	for _, advice := range r.Advice {
		where := target
		if strings.Contains(advice.Where, "peer") {
			where = bystander
		}
		where.follow(advice.Commands)
	}

	// Traffic makes the bystander resolve the address again, if the advice dropped its entry.
	bystander.inside(func() error {
		conn, err := net.Dial("udp", addrB+":9")
		if err != nil {
			return err
		}
		defer conn.Close()
		_, err = conn.Write([]byte("hello"))
		return err
	})
	testlab.Await(l.t, "the bystander to resolve "+addrB, func() bool { return bystander.neighbours(addrB)[addrB].MAC != "" })
	if got := bystander.neighbours(addrB)[addrB]; got != right[addrB] {
		l.t.Errorf("after the advised repair the bystander holds %v, want %v", got, right[addrB])
	}

	// A prober that the target has never heard of would provoke it again, had the fix not worked.
	outliveLocktime()
	l.host("192.0.2.91").probe(addrB).wantOK()
	if got := bystander.neighbours(addrB)[addrB]; got != right[addrB] {
		l.t.Errorf("after the fix and another probe the bystander holds %v, want %v", got, right[addrB])
	}
}
