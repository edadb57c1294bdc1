package test

import (
	"encoding/binary"
	"fmt"
	"maps"
	"net"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/gopacket/gopacket/layers"

	"github.com/arpflux/arpflux/internal/testlab"
)

// primeNeighbours builds a fluxing target, and gives the prober an old entry for it in every
// combination of state, owning port and cached port. It returns the addresses and the entries.
func primeNeighbours(l *lab, prober *host) ([]string, map[string]neighbour) {
	target := l.host(addrA, addrB)
	table := map[string]neighbour{}
	var addresses, entries []string
	for _, state := range []string{"stale", "reachable", "permanent"} {
		for _, owner := range target.ports {
			for _, cached := range target.ports {
				addr := fmt.Sprint("192.0.2.", 20+len(table))
				table[addr] = neighbour{cached.mac, state == "permanent"}
				addresses = append(addresses, "address add "+addr+"/24 dev "+owner.name)
				entries = append(entries, "neigh add "+addr+" dev eth0 lladdr "+cached.mac+" nud "+state)
			}
		}
	}
	target.ip(addresses...)
	prober.ip(entries...)
	outliveLocktime()
	return slices.Sorted(maps.Keys(table)), table
}

func TestProberKeepsItsNeighbours(t *testing.T) {
	const forever = "10m" // longer than a process is allowed to live
	cases := map[string]func(*lab, *host){
		"control: arping does change them": func(l *lab, prober *host) {
			addrs, before := primeNeighbours(l, prober)
			for _, addr := range addrs { // one request each: a second might change an entry back
				prober.start(testlab.Tool(l.t, "arping"), "-b", "-f", "-c", "1", "-I", "eth0", addr).Wait()
			}
			if maps.Equal(prober.neighbours(addrs...), before) {
				l.t.Error("plain ARP requests changed no entry, so the other cases prove nothing")
			}
		},
	}
	for ending, flags := range map[string][]string{
		"to the end":   nil,
		"of one round": {"-c", "1"},
		"interrupted":  {"--window", forever},
		"out of time":  {"--window", forever, "-w", testlab.Stretch(2 * time.Second).String()},
	} {
		for _, rawOnly := range []bool{false, true} {
			name := "a probe " + ending
			if rawOnly {
				name += " with only CAP_NET_RAW"
			}
			cases[name] = func(l *lab, prober *host) {
				addrs, before := primeNeighbours(l, prober)
				cable := l.tap(prober.ports[0])
				argv := l.probeArgv(slices.Concat([]string{"--json"}, flags, addrs)...)
				if rawOnly {
					argv = l.withCaps(argv, "net_raw")
				}
				running := prober.start(argv...)
				testlab.Await(l.t, "replies", func() bool { return len(cable.frames(heardReply)) >= 2*len(addrs) })
				if ending == "interrupted" {
					if err := running.Cmd.Process.Signal(os.Interrupt); err != nil {
						l.t.Fatal(err)
					}
				}
				r := running.probeReport()
				r.oneOf("verdict", r.Verdict, "fault", "inconclusive")
				if diff := cmp.Diff(before, prober.neighbours(addrs...)); diff != "" {
					l.t.Errorf("neighbour entries changed (-before +after):\n%s", diff)
				}
			}
		}
	}
	labTests(t, cases)
}

func TestOnlyHarmlessFramesAreSent(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	prober := l.host(addrProber)
	l.host(addrA, addrB)
	cable := l.tap(prober.ports[0])
	prober.probe(addrA, addrB)

	const attributeOffset, sidrRequest = 36, 0x17
	questions := 0
	for _, f := range cable.frames(sent) {
		var from, to net.IP
		if arp, ok := f.Layer(layers.LayerTypeARP).(*layers.ARP); ok {
			from, to = arp.SourceProtAddress, arp.DstProtAddress
		} else if ip, ok := f.Layer(layers.LayerTypeIPv4).(*layers.IPv4); ok {
			from, to = ip.SrcIP, ip.DstIP
		}
		if f.source() != prober.ports[0].mac || (from.String() != addrProber && !from.IsUnspecified()) {
			t.Errorf("a spoofed frame: %v", f)
		}
		if to.String() != addrA && to.String() != addrB {
			t.Errorf("a frame for something that is not a target: %v", f)
		}
		if udp, ok := f.Layer(layers.LayerTypeUDP).(*layers.UDP); ok {
			questions++
			if udp.DstPort != 4791 || binary.BigEndian.Uint16(udp.Payload[attributeOffset:]) != sidrRequest {
				t.Errorf("a datagram that is not a SIDR_REQ: %v", f)
			}
		}
	}
	if questions < 4 {
		t.Errorf("%d CM questions, want at least one for each of 2 addresses at each of 2 ports", questions)
	}
}

// Load can only slow a sender down, so lower bounds on time are safe to test.
func TestPacing(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	prober := l.host(addrProber)
	target := l.host(addrA, addrB, "192.0.2.12")
	cable := l.tap(prober.ports[0])
	const rate, run = 25, 8
	prober.probe(append([]string{"--rate", fmt.Sprint(rate)}, target.addrs()...)...)

	frames := cable.frames(asked)
	if len(frames) < 2*run {
		t.Fatalf("only %d frames were sent", len(frames))
	}
	// A frame that was held up leaves close to the next ones, so two intervals are forgiven.
	const least = (run - 2) * time.Second / rate
	for i := run; i < len(frames); i++ {
		if took := frames[i].at.Sub(frames[i-run].at); took < least {
			t.Fatalf("frames %d to %d left within %v, want at least %v at %d a second", i-run, i, took, least, rate)
		}
	}
}

func TestDryRunSendsNothing(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	prober := l.host(addrProber)
	l.host(addrA, addrB)
	cable := l.tap(prober.ports[0])
	wantWords(t, prober.start(l.probeArgv("--dry-run", addrA, addrB)...).Output(), "eth0", addrA)
	if frames := cable.frames(sent); len(frames) > 0 {
		t.Errorf("--dry-run sent %v", frames[0])
	}
}
