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
	"github.com/arpflux/arpflux/internal/testlab/lab"
)

// primeNeighbors builds a fluxing target, and gives the prober an old entry for it in every
// combination of state, owning port and cached port. It returns the addresses and the entries.
func primeNeighbors(l *lab.Lab, prober *lab.Host) ([]string, map[string]neighbor) {
	target := l.Host(addrA, addrB)
	table := map[string]neighbor{}
	var addresses, entries []string
	for _, state := range []string{"stale", "reachable", "permanent"} {
		for _, owner := range target.Ports {
			for _, cached := range target.Ports {
				addr := fmt.Sprint("192.0.2.", 20+len(table))
				table[addr] = neighbor{cached.MAC, state == "permanent"}
				addresses = append(addresses, "address add "+addr+"/24 dev "+owner.Name)
				entries = append(entries, "neigh add "+addr+" dev eth0 lladdr "+cached.MAC+" nud "+state)
			}
		}
	}
	target.IP(addresses...)
	prober.IP(entries...)
	outliveLocktime()
	return slices.Sorted(maps.Keys(table)), table
}

func TestProberKeepsItsNeighbours(t *testing.T) {
	const forever = "10m" // longer than a process is allowed to live
	cases := map[string]func(*lab.Lab, *lab.Host){
		"control: arping does change them": func(l *lab.Lab, prober *lab.Host) {
			addrs, before := primeNeighbors(l, prober)
			for _, addr := range addrs { // one request each: a second might change an entry back
				prober.Start(testlab.Tool(l.T, "arping"), "-b", "-f", "-c", "1", "-I", "eth0", addr).Wait()
			}
			if maps.Equal(neighbors(prober, addrs...), before) {
				l.T.Error("plain ARP requests changed no entry, so the other cases prove nothing")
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
			cases[name] = func(l *lab.Lab, prober *lab.Host) {
				addrs, before := primeNeighbors(l, prober)
				cable := newTap(l, prober.Ports[0])
				argv := l.ProbeArgv(slices.Concat([]string{"--json"}, flags, addrs)...)
				if rawOnly {
					argv = lab.WithCaps(l.T, argv, "net_raw")
				}
				running := prober.Start(argv...)
				testlab.Await(l.T, "replies", func() bool { return len(cable.frames(heardReply)) >= 2*len(addrs) })
				if ending == "interrupted" {
					if err := running.Cmd.Process.Signal(os.Interrupt); err != nil {
						l.T.Fatal(err)
					}
				}
				r := running.Verdict()
				r.OneOf("verdict", r.Verdict, "fault", "inconclusive")
				if diff := cmp.Diff(before, neighbors(prober, addrs...)); diff != "" {
					l.T.Errorf("neighbour entries changed (-before +after):\n%s", diff)
				}
			}
		}
	}
	labTests(t, cases)
}

func TestOnlyHarmlessFramesAreSent(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	prober := l.Host(addrProber)
	l.Host(addrA, addrB)
	cable := newTap(l, prober.Ports[0])
	prober.Probe(addrA, addrB)

	const (
		attributeOffset = 36
		sidrRequest     = 0x17
	)
	questions := 0
	for _, f := range cable.frames(sent) {
		var from, to net.IP
		if arp, ok := f.Layer(layers.LayerTypeARP).(*layers.ARP); ok {
			from = arp.SourceProtAddress
			to = arp.DstProtAddress
		} else if ip, ok := f.Layer(layers.LayerTypeIPv4).(*layers.IPv4); ok {
			from = ip.SrcIP
			to = ip.DstIP
		}
		if f.source() != prober.Ports[0].MAC || (from.String() != addrProber && !from.IsUnspecified()) {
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
	prober := l.Host(addrProber)
	target := l.Host(addrA, addrB, "192.0.2.12")
	cable := newTap(l, prober.Ports[0])
	const (
		rate = 25
		run  = 8
	)
	prober.Probe(append([]string{"--rate", fmt.Sprint(rate)}, target.Addrs()...)...)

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
	prober := l.Host(addrProber)
	l.Host(addrA, addrB)
	cable := newTap(l, prober.Ports[0])
	wantWords(t, prober.Start(l.ProbeArgv("--dry-run", addrA, addrB)...).Output(), "eth0", addrA)
	if frames := cable.frames(sent); len(frames) > 0 {
		t.Errorf("--dry-run sent %v", frames[0])
	}
}
