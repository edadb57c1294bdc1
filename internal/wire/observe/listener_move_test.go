package observe_test

import (
	"fmt"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/arpflux/arpflux/diagnose"
	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/wire"
	"github.com/arpflux/arpflux/internal/wire/observe"
)

// exchange is a peer, whose port has its name in lower case, asking for A and being answered by one port.
func exchange(peer, port string) string {
	return fmt.Sprintf("peer %s; who A; is A %s; peer C", peer, port)
}

// inTurn plays a step for each port, which stands where the step has a question mark, with a wait between.
func inTurn(step, ports, wait string) string {
	var steps []string
	for _, port := range ports {
		steps = append(steps, strings.ReplaceAll(step, "?", string(port)))
	}
	return strings.Join(steps, "; wait "+wait+"; ")
}

func script(steps ...string) string { return strings.Join(steps, "; ") }

// outcome words a report's verdict and findings, and whether a note names a move.
func outcome(r diagnose.Report) string {
	if strings.Contains(strings.Join(r.Notes, "\n"), " moved from ") {
		return summary(r) + ", moved"
	}
	return summary(r)
}

func TestFlappingAtAnyPeriod(t *testing.T) {
	steps := map[string]string{
		"replies":               "who A; is A ?",
		"replies alone":         "is A ?",
		"announcements":         "tell A ? A",
		"requests":              "tell A ? D",
		"three peers":           script(exchange("D", "?"), exchange("E", "?"), exchange("F", "?")),
		"announced, then asked": "tell A ? A; tell A ? A; who A; is A ?",
		"on two interfaces":     "on e0; who A; on e1; who A; is A ?; on e0; is A ?",
		"on the server":         "on a; in; who A; on b; who A; on d; who A; on ?; out; is A ?",
	}
	for how, step := range steps {
		for _, period := range []string{"1s", "3s", "7s", "30s", "1m", "10m", "6h"} {
			for _, ports := range []string{"abab", "abdabda", strings.Repeat("ab", 40)} {
				text := fmt.Sprint(play(t, inTurn(step, ports, period)).Findings)
				want := fmt.Sprintf("10.0.0.65 moved %d times between", len(ports)-1)
				if strings.Count(text, want) != 1 {
					t.Errorf("%s, %.7s every %s: no %q in %s", how, ports, period, want, text)
				}
			}
		}
	}
}

func TestMovesAndTheirLookAlikes(t *testing.T) {
	shared := script(exchange("D", "a"), exchange("E", "b"), "wait 1m")
	swapped := script(exchange("D", "b"), exchange("E", "a"), "wait 1m")
	outage := inTurn("who A", "1234", "1s")
	steady := inTurn("who A; is A ?", "aaaaaa", "1m")
	failedOver := inTurn("who A; is A ?", "aba", "1m")
	for _, c := range []struct{ name, script, want string }{
		{"no move", inTurn("who A; is A ?", "aaaa", "1m"), "ok"},
		{"a failover", inTurn("who A; is A ?", "aabb", "1m"), "ok, moved"},
		{"a failover and back", failedOver, "ok, moved"},
		{"an outage at a failover", script("who A; is A a; wait 5m", outage, "is A b"), "ok, moved"},
		{"an outage without a failover", script("who A; is A a; wait 5m", outage, "is A a"), "inconclusive"},
		{
			"an outage long before a failover",
			script("who A; is A a; wait 5m", outage, "is A a; wait 5m; who A; is A b"),
			"inconclusive, moved",
		},
		{"one reply of many is lost", script(steady, "wait 1m; who A; wait 1m", steady), "ok"},
		{"an outage among many replies", script(steady, "wait 1m", outage, "is A a", steady), "inconclusive"},
		{"an address that is handed on", inTurn("tell A ? A; who A; is A ?", "abdefg", "1h"), "ok, moved"},
		{"slow flapping is not two at once", inTurn("tell A ? A", "ababab", "1m"), "fault address-flapping@A"},
		{
			"a burst around a failover",
			script("who A; is A a; wait 1m", inTurn("tell A ? A", "bababbb", "300ms")),
			"ok, moved",
		},
		{
			"a burst at the start, and another on the way back",
			script(inTurn("tell A ? A", "ababab", "1s"), "wait 5m", inTurn("tell A ? A", "ababa", "1s"), "who A; is A a"),
			"ok, moved",
		},
		{"a bond's peers", strings.Repeat(shared+"; ", 5) + shared, "ok"},
		{"a bond that rebalances", script(shared, shared, swapped, swapped, shared, shared, swapped), "ok"},
		{"a bond that rebalances each time", script(shared, swapped, shared, swapped, shared), "ok"},
		{"a bond's updates", script("who A; is A a; wait 1m", inTurn("is A ?", "babab", "1m")), "ok"},
		{"a bond's own requests", inTurn("who A; is A b; wait 40s; tell A a D; wait 2s; is A b", "1234", "1m"), "ok"},
		{"both answer", inTurn("who A; is A ?; is A a; is A b", "ababab", "1m"), "fault multiple-responders@A"},
		{
			"a duplicate that was defended",
			script("free A b; defend A a b", inTurn("tell A ? D", "babab", "1m")),
			"fault multiple-responders@A",
		},
		{
			"the owner speaks after a wrong port",
			"who A; is A a; who B; is B a; req A a 1; rep A a 1; rtu A a 1; req B a 2; wait 9s; tell B b C",
			"fault wrong-port@B cm-misdirected@B established unanswered",
		},
		{"two VLANs", inTurn("vlan ?; tell A ? A; who A; is A ?", "ababab", "1m"), "ok"},
		{"two segments", inTurn("on ?; tell A ? A; who A; is A ?", "ababab", "1m"), "ok"},
		{"a capture joined to its copy", script(failedOver, "wait -120008ms", failedOver), "ok, moved"},
		{
			"frames out of order",
			"tell A a A; wait 1m; tell A b A; wait -5ms; tell A a A; wait 1m; tell A b A; wait 1m; tell A a A",
			"inconclusive, moved",
		},
		{
			"the clock steps back",
			script(inTurn("tell A ? A", "ab", "1m"), "wait -1h", inTurn("tell A ? A", "baba", "1m")),
			"fault address-flapping@A",
		},
	} {
		if got := outcome(play(t, c.script)); got != c.want {
			t.Errorf("%s: got %s, want %s\n%s", c.name, got, c.want, c.script)
		}
	}
}

func TestMovesAreSpeltOut(t *testing.T) {
	for ports, want := range map[string][]string{
		"ab": {"10.0.0.65 moved from 02:00:00:00:00:61 to 02:00:00:00:00:62 at 2001-09-09 01:56:40 UTC (frame 2)"},
		"abababab": {
			"moved 7 times between 2 ports, about every 10 min",
			"from 02:00:00:00:00:61 to 02:00:00:00:00:62 at 2001-09-09 02:56:40 UTC (frame 8)",
			"frame.number in {1, 2, 5, 6, 7, 8}",
		},
	} {
		text := fmt.Sprint(play(t, inTurn("tell A ? A", ports, "10m")))
		for _, words := range want {
			if !strings.Contains(text, words) {
				t.Errorf("%q is missing from %s", words, text)
			}
		}
	}
}

// claimsInTurn overhears an announcement each minute, from two ports in turn.
func claimsInTurn(
	n int, typ wire.EtherType, announce func(evidence.HWAddr) []byte, ports ...evidence.HWAddr,
) evidence.Evidence {
	l := observe.NewListener("x.pcap")
	for i := range n {
		p := decoded(typ, announce(ports[i%len(ports)]))
		p.Frame = i + 1
		p.Time = start.Add(time.Duration(i) * time.Minute)
		p.Broadcast = true
		l.Add(&p)
	}
	return l.Evidence()
}

func gratuitous(port evidence.HWAddr) []byte {
	return wire.ARP{SenderHW: port, Sender: ip("A"), Target: ip("A")}.Marshal()
}

func TestAdvertisementsFlapUnlessAnycast(t *testing.T) {
	address := netip.MustParseAddr("fd00::1")
	for deferring, want := range map[bool]int{false: 1, true: 0} {
		advertise := func(port evidence.HWAddr) []byte {
			a := wire.ARP{Reply: true, SenderHW: port, Sender: address, Target: address, Deferring: deferring}
			return a.MarshalND()
		}
		r := diagnose.Judge(claimsInTurn(6, wire.TypeIPv6, advertise, hw("a"), hw("b")))
		if len(r.Findings) != want {
			t.Errorf("deferring %t: %v", deferring, r.Findings)
		}
	}
}

func TestVirtualRouterDoesNotFlap(t *testing.T) {
	virtual := evidence.HWAddrFrom([]byte{0, 0, 0x5e, 0, 1, 7})
	r := diagnose.Judge(claimsInTurn(6, wire.TypeARP, gratuitous, virtual, hw("b")))
	if got := outcome(r); got != "inconclusive" {
		t.Error(got)
	}
}

func TestAWeekOfMovesIsCountedAndNotKept(t *testing.T) {
	const minutes = 7 * 24 * 60
	h := claimsInTurn(minutes+1, wire.TypeARP, gratuitous, hw("a"), hw("b")).MoveHistories[0]
	if h.Count != minutes || len(h.Moves) > 16 {
		t.Errorf("%d moves counted, and %d kept", h.Count, len(h.Moves))
	}
}
