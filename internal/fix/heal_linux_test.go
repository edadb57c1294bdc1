package fix_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"net/netip"
	"os"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/fix"
	"github.com/arpflux/arpflux/internal/kernel"
)

// quiet keeps a starved test from seeing a request twice.
const quiet = "retrans_time_ms: 3600000"

// brokenHost draws ports on the segment "lan", in one subnet or two, and a port m elsewhere.
func brokenHost(seed uint64) (yaml string, rails []rail, wiring kernel.Wiring) {
	r := rand.New(rand.NewPCG(seed, 7))
	sysctls := func(rarity int, lan bool, set ...string) string {
		ignore := []int{1, 1, 2, 3}
		if lan { // elsewhere it would silence m, which would then be no bystander
			ignore = append(ignore, 8)
		}
		for _, c := range []struct {
			name   string
			values []int
		}{{"arp_ignore", ignore}, {"arp_filter", []int{1}}, {"arp_announce", []int{1, 2}}, {"rp_filter", []int{1, 1, 2}}} {
			if r.IntN(rarity) == 0 {
				set = append(set, fmt.Sprintf("%s: %d", c.name, c.values[r.IntN(len(c.values))]))
			}
		}
		return strings.Join(set, ", ")
	}
	var ports, routes, rules []string
	subnets, ruled := 1+r.IntN(4)/3, r.IntN(3) == 0
	wiring = kernel.Wiring{}
	for i := range 2 + r.IntN(3) {
		name, subnet := []string{"eth0", "bond0.354", "eth2", "ib-3"}[i], r.IntN(subnets)
		var addresses []string
		for j := range 1 + r.IntN(5)/4 {
			a := netip.AddrFrom4([4]byte{10, 0, byte(subnet), byte(10 + 10*i + j)})
			rails, addresses = append(rails, rail{name, a}), append(addresses, a.String()+"/24")
			if ruled && r.IntN(4) > 0 { // now and then to another port's table
				rules = append(rules, fmt.Sprintf("{from: %s, table: %d, priority: %d}", a, 4791+max(0, i-r.IntN(4)/3), 100+10*len(rails)))
			}
		}
		if ruled {
			routes = append(routes, fmt.Sprintf("{to: 10.0.%d.0/24, port: %s, table: %d}", subnet, name, 4791+i))
		}
		wiring[name] = 0
		ports = append(ports, fmt.Sprintf("{name: %s, segment: lan, addresses: [%s], sysctls: {%s}}", name, strings.Join(addresses, ", "), sysctls(4, true, quiet)))
	}
	ports = append(ports, fmt.Sprintf("{name: m, segment: other, addresses: [10.9.0.1/24], sysctls: {%s}}", sysctls(6, false, quiet)))
	switch gate := rails[r.IntN(len(rails))]; r.IntN(4) {
	case 0:
		routes = append(routes, "{to: default, via: 10.9.0.254, port: m}")
	case 1, 2:
		routes = append(routes, fmt.Sprintf("{to: %s, via: %s, port: %s}", []string{"default", "198.51.100.0/24"}[r.IntN(2)], gate.at(254), gate.port))
	}
	if subnets == 1 && r.IntN(2) == 0 {
		wiring = nil
	}
	return fmt.Sprintf("    sysctls: {%s}\n    ports: [%s]\n    routes: [%s]\n    rules: [%s]\n",
		sysctls(4, false), strings.Join(ports, ",\n      "), strings.Join(routes, ", "), strings.Join(rules, ", ")), rails, wiring
}

// bystanders gives the effective values of the ports that the fix has no business with.
func bystanders(h *evidence.Host) map[string]int {
	values := map[string]int{}
	for _, p := range append(slices.Clone(h.Ports), evidence.Port{Name: "default", Settings: h.Default}) {
		if p.Name == "m" || p.Name == "lo" || p.Name == "default" {
			for name, own := range p.Settings {
				values[p.Name+" "+string(name)] = max(own, h.All[name])
			}
		}
	}
	return values
}

// wayOf gives the port and next hop of a datagram, or nothing if it had no route.
func wayOf(frames []frame) frame {
	if len(frames) == 0 {
		return frame{}
	}
	return frame{port: frames[0].port, target: frames[0].target}
}

// strays words the datagrams that miss their own port where it leads to the next hop, and those
// whose way has changed otherwise.
func strays(rails []rail, before, seen map[question][]frame, h *evidence.Host, egress bool) []string {
	var out []string
	for _, q := range questionsFor(rails) {
		if q.arp {
			continue
		}
		r := rails[slices.IndexFunc(rails, func(r rail) bool { return r.address == q.from })]
		routed := q.to == faraway && slices.ContainsFunc(h.Routes, func(route evidence.Route) bool { return len(route.Hops) > 0 && route.Hops[0].Via == r.at(254) })
		want := wayOf(before[q])
		if egress && (routed || q.to == r.at(100)) {
			want.port = r.port
		}
		if got := wayOf(seen[q]); got != want {
			out = append(out, fmt.Sprintf("%s to %s leaves by %s for %s, not by %s for %s", q.from, q.to, got.port, got.target, want.port, want.target))
		}
	}
	return out
}

// The real kernel is the judge. ARPFLUX_FIX_CASES sets the number of hosts.
func TestTheScriptHealsTheKernel(t *testing.T) {
	cases, err := strconv.ParseUint(os.Getenv("ARPFLUX_FIX_CASES"), 10, 32)
	if err != nil {
		cases = 12
	}
	for seed := range cases {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			yaml, rails, wiring := brokenHost(seed)
			l := newLab(t, yaml)
			defer func() {
				if t.Failed() {
					t.Logf("wiring %v\n%s%s", wiring, labHead, yaml)
				}
			}()
			for _, egress := range []bool{false, true} {
				checkHealing(l, rails, fix.Options{Egress: egress, Wiring: wiring})
			}
		})
	}
}

func checkHealing(l lab, rails []rail, o fix.Options) {
	t, questions := l.t, questionsFor(rails)
	h, before := l.read(), l.watch(questions)
	faults := func() []string {
		seen := l.watch(questions)
		all := append(wrongs(rails, seen), strays(rails, before, seen, h, o.Egress)...)
		if now := bystanders(l.read()); !maps.Equal(now, bystanders(h)) {
			all = append(all, "other ports changed: "+cmp.Diff(bystanders(h), now))
		}
		return all
	}
	plan := fix.Search(h, o)
	if status := plan.Status(); status != fix.Fixable && status != fix.Healthy {
		t.Fatalf("egress %t: no fix:\n%s", o.Egress, plan.Script())
	}

	l.run(plan.Script())
	once := l.read()
	if left := faults(); len(left) > 0 {
		t.Fatalf("egress %t: still wrong: %q after\n%s", o.Egress, left, plan.Script())
	}
	if again := fix.Search(once, o); again.Status() != fix.Healthy {
		t.Errorf("egress %t: a healed host gets another fix:\n%s", o.Egress, again.Script())
	}
	l.run(plan.Script())
	sameState(t, "a second run", once, l.read())

	steps := plan.Commands()
	for i, step := range steps {
		l.run(strings.Join(plan.UndoCommands(), "\n"))
		if _, ok := l.try(strings.Join(slices.Delete(slices.Clone(steps), i, i+1), "\n")); ok && len(faults()) == 0 {
			t.Errorf("egress %t: %q can be dropped from\n%s", o.Egress, step, strings.Join(steps, "\n"))
		}
	}

	l.run(plan.Script())
	for range 2 {
		l.run(plan.UndoScript())
		sameState(t, "the undo", h, l.read())
	}
	if after := l.watch(questions); !reflect.DeepEqual(before, after) {
		t.Errorf("egress %t: after the undo the host behaves as\n%v\nand not as\n%v", o.Egress, after, before)
	}
}

func sameState(t *testing.T, after string, want, got *evidence.Host) {
	t.Helper()
	state := func(h *evidence.Host) []string {
		lines := []string{fmt.Sprint(h.All), fmt.Sprint(h.Default), fmt.Sprint(h.Rules)}
		for _, p := range h.Ports {
			lines = append(lines, fmt.Sprint(p.Name, p.Settings))
		}
		for _, r := range h.Routes {
			if r.To.Addr().Is4() {
				lines = append(lines, fmt.Sprint(r))
			}
		}
		return lines
	}
	if diff := cmp.Diff(state(want), state(got)); diff != "" {
		t.Errorf("after %s (-want +got):\n%s", after, diff)
	}
}

// twoPorts is a subject with ports a and b in one subnet.
func twoPorts(all, each, a, b string) (string, []rail) {
	return fmt.Sprintf(`    sysctls: {%s}
    ports:
      - {name: %[3]q, segment: lan, addresses: [10.0.0.10/24], sysctls: {%[5]s, %[2]s}}
      - {name: %[4]q, segment: lan, addresses: [10.0.0.11/24], sysctls: {%[5]s, %[2]s}}
      - {name: m, segment: other, addresses: [10.9.0.1/24], sysctls: {%[5]s}}
`, all, each, a, b, quiet), []rail{{a, netip.MustParseAddr("10.0.0.10")}, {b, netip.MustParseAddr("10.0.0.11")}}
}

func TestTheRemedyHealsTheKernel(t *testing.T) {
	for _, c := range []struct{ all, each string }{
		{"", ""}, {"arp_filter: 1", ""}, {"", "arp_filter: 1"}, {"rp_filter: 1", ""}, {"arp_filter: 1, rp_filter: 1, arp_ignore: 1", "arp_filter: 1"},
	} {
		for _, named := range []bool{false, true} {
			t.Run(fmt.Sprintf("all %s, ports %s, named %t", c.all, c.each, named), func(t *testing.T) {
				t.Parallel()
				yaml, rails := twoPorts(c.all, c.each, "eth0@m", "bond0.354")
				l := newLab(t, yaml)
				h, remedy := l.read(), fix.Remedy{Unmute: c.all+c.each != ""}
				for _, r := range rails {
					if remedy.Addresses = append(remedy.Addresses, r.address); named {
						remedy.Ports = append(remedy.Ports, fix.Port{Name: r.port, Address: r.address})
					}
				}
				if len(wrongs(rails, l.watch(questionsFor(rails)))) == 0 {
					t.Fatal("the lab is not broken")
				}
				for range 2 {
					l.run(strings.Join(remedy.Commands(), "\n"))
					if left := wrongs(rails, l.watch(questionsFor(rails))); len(left) > 0 {
						t.Errorf("still wrong: %q", left)
					}
				}
				if diff := cmp.Diff(bystanders(h), bystanders(l.read())); diff != "" {
					t.Errorf("other ports changed:\n%s", diff)
				}
			})
		}
	}
}

func TestTheRemedyFindsAPortByItsHardwareAddress(t *testing.T) {
	yaml, rails := twoPorts("", "", "m*", "m@b")
	l := newLab(t, yaml)
	h, remedy := l.read(), fix.Remedy{Addresses: []netip.Addr{rails[1].address}}
	remedy.Ports = []fix.Port{{HWAddr: h.Ports[slices.IndexFunc(h.Ports, func(p evidence.Port) bool { return p.Name == "m*" })].HWAddr}}
	l.run(">m; " + strings.Join(remedy.Commands(), "\n"))
	l.wantHealed(rails, false)
	if diff := cmp.Diff(bystanders(h), bystanders(l.read())); diff != "" {
		t.Errorf("other ports changed:\n%s", diff)
	}
}

func TestTheRemedyFailsExactlyWhenAllOverridesIt(t *testing.T) {
	yaml, rails := twoPorts("", "", "a", "b")
	l := newLab(t, yaml)
	remedy := strings.Join(fix.Remedy{Addresses: []netip.Addr{rails[0].address, rails[1].address}}.Commands(), "\n")
	for value := range 9 {
		out, ok := l.try(fmt.Sprintf("sysctl -w net/ipv4/conf/all/arp_ignore=%d\n%s", value, remedy))
		if healed := len(wrongs(rails, l.watch(questionsFor(rails)))) == 0; ok != healed || strings.Contains(out, "NOT FIXED") == healed {
			t.Errorf("all=%d: healed %t, succeeded %t, and said %q", value, healed, ok, out)
		}
	}
}

// routedOnly has /32 addresses, whose subnet only routes tell.
func routedOnly(all, where string) (string, []rail) {
	yaml, rails := twoPorts(all, "", "a", "b")
	return strings.NewReplacer("10/24", "10/32", "11/24", "11/32").Replace(yaml) + "    routes: [{to: 10.0.0.0/24, port: a}, " +
		"{to: 10.0.0.0/24, port: b, " + where + "}, {to: default, via: 10.0.0.254, port: a}]\n", rails
}

func TestAddressesWithOnlyARouteAreHealed(t *testing.T) {
	for _, all := range []string{"", "arp_ignore: 2", "rp_filter: 1", "arp_filter: 1"} {
		for _, where := range []string{"metric: 5", "table: 9"} {
			t.Run(all+", "+where, func(t *testing.T) {
				t.Parallel()
				yaml, rails := routedOnly(all, where)
				l := newLab(t, yaml)
				for _, egress := range []bool{false, true} {
					checkHealing(l, rails, fix.Options{Egress: egress})
				}
			})
		}
	}
}

func TestARuleAheadOfTheLocalOneKeepsOwnAddressesLocal(t *testing.T) {
	yaml, rails := twoPorts("", "", "a", "b")
	l := newLab(t, yaml+"    local_priority: 32765\n    routes: [{to: default, via: 10.0.0.254, port: a}]\n")
	l.run(fix.Search(l.read(), fix.Options{Egress: true}).Script())
	l.wantHealed(rails, true)
	for _, own := range []string{"10.0.0.10", "10.0.0.11", "10.9.0.1", "127.0.0.1"} {
		wantAll(t, l.run("ip route get "+own+" from 10.0.0.11"), "local "+own)
	}
}

func TestHostileNamesStayData(t *testing.T) {
	for _, name := range []string{"$(>x)", "`>x`;'\"", "-x", "e*", "a=b#\\", "\x1b[2J", "é\u202e"} {
		t.Run(strconv.Quote(name), func(t *testing.T) {
			t.Parallel()
			yaml, rails := twoPorts("", "", "eth0", "eth1")
			l := newLab(t, yaml)
			l.run(`ip link set eth1 down; ip link set eth1 name "$NAME"; ip link set dev "$NAME" up
				until ip link show dev "$NAME" | grep -q 'state UP'; do sleep 0.05; done`, "NAME="+name)
			rails[1].port = name
			h := l.read()
			h.Name = "a\n>x #\\"
			plan := fix.Search(h, fix.Options{Egress: true})
			if strings.ContainsAny(plan.Script(), "\x1b\u202e") {
				t.Errorf("the script would upset a terminal: %q", plan.Script())
			}
			l.run(plan.Script() + "test ! -e x")
			if again := fix.Search(l.read(), fix.Options{Egress: true}); plan.Empty() || !again.Empty() {
				t.Errorf("not healed by\n%s", plan.Script())
			}
			l.run(plan.UndoScript() + "test ! -e x")
			sameState(t, "the undo", h, l.read())
		})
	}
}

func TestTheScriptChangesNothingOnAnotherHost(t *testing.T) {
	yaml, _ := twoPorts("", "", "a", "b")
	for change, want := range map[string]string{"ip link del dev b": "cannot change b", "ip address flush dev b": "is this the right host?"} {
		l := newLab(t, yaml)
		script := fix.Search(l.read(), fix.Options{Egress: true}).Script()
		l.run(change)
		h := l.read()
		if out, ok := l.try(script); ok || !strings.Contains(out, want) {
			t.Errorf("after %q: succeeded %t, and said %q", change, ok, out)
		}
		sameState(t, "a refusal", h, l.read())
	}
}
