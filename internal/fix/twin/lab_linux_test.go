package twin

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/arpflux/arpflux/diagnose"
	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/fix"
	"github.com/arpflux/arpflux/internal/kernel"
	"github.com/arpflux/arpflux/internal/list"
	"github.com/arpflux/arpflux/internal/testlab"
	"github.com/arpflux/arpflux/sim"
	"github.com/arpflux/arpflux/sim/simtest"
)

var denied error

func TestMain(m *testing.M) {
	denied = simtest.Enter()
	m.Run()
}

func must[T any](v T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return v
	}
}

// together runs subtests side by side, whatever the number of cores: a probe mostly waits.
func together(t *testing.T, names []string, f func(t *testing.T, i int)) {
	testlab.Need(t, denied == nil, "%v", denied)
	var all sync.WaitGroup
	room := make(chan struct{}, 8)
	for i, name := range names {
		room <- struct{}{}
		all.Go(func() {
			defer func() { <-room }()
			t.Run(name, func(t *testing.T) { f(t, i) })
		})
	}
	all.Wait()
}

// read builds a scenario, and gives the snapshots of all its hosts but the prober.
func read(t *testing.T, s *sim.Scenario) (hosts []evidence.Host) {
	t.Helper()
	lab := must(sim.Build(t.Context(), s, sim.Options{}))(t)
	defer lab.Close()
	for _, name := range s.Hosts()[1:] {
		hosts = append(hosts, must(lab.Snapshot(name))(t))
	}
	return hosts
}

func parse(t *testing.T, yaml string) *sim.Scenario {
	t.Helper()
	return must(sim.Parse(t.Name(), []byte(yaml)))(t)
}

func holds(t *testing.T, s *sim.Scenario) diagnose.Report {
	t.Helper()
	result := must(simtest.Run(t.Context(), s, simtest.Options{}))(t)
	if len(result.Differences) > 0 {
		t.Errorf("the expectation does not hold: %v; found %v", result.Differences, findings(result.Report, false))
	}
	return result.Report
}

func findings(r diagnose.Report, onlyFaults bool) (names []string) {
	for _, f := range r.Findings {
		if !onlyFaults || f.Severity == diagnose.SeverityFault {
			names = append(names, fmt.Sprintf("%s@%s", f.ID, f.Address))
		}
	}
	return names
}

func judge(hosts []evidence.Host) diagnose.Report {
	return diagnose.Judge(evidence.Evidence{Hosts: hosts})
}

func TestTwinsOfTheBuiltinsHaveTheSameFindings(t *testing.T) {
	names := sim.Builtins()
	together(t, names, func(t *testing.T, i int) {
		hosts := read(t, must(sim.Load(names[i]))(t))
		twin := must(New(hosts, nil))(t)
		defer logOnFailure(t, twin)
		if strings.Contains(twin.YAML, "share a hardware address") { // so the twin says that it differs
			holds(t, twin.Scenario)
			return
		}
		want := judge(hosts)
		if got := judge(read(t, twin.Scenario)); !slices.Equal(findings(got, false), findings(want, false)) {
			t.Errorf("the twin's settings give %v, and the hosts' %v", findings(got, false), findings(want, false))
		}
		wire := holds(t, twin.Scenario)
		if len(hosts) > 1 { // settings tell nothing of what hosts do to each other
			want, wire = judge(hosts[:1]), holds(t, must(New(hosts[:1], nil))(t).Scenario)
		}
		if !slices.Equal(findings(wire, true), findings(want, true)) {
			t.Errorf("a probe of the twin finds %v, and the hosts' settings predict %v", findings(wire, true), findings(want, true))
		}
	})
}

func logOnFailure(t *testing.T, twin *Twin) {
	if t.Failed() {
		t.Log(twin.YAML)
	}
}

func predictions(h *evidence.Host) (all []string) {
	name := func(p *evidence.Port) string { return p.Name }
	for _, p := range kernel.New(h).Survey(nil).Predict() {
		all = append(all, fmt.Sprintln(p.Address, p.Port.Name, p.Own, list.Map(p.Rivals, name), list.Map(p.Unsure, name), p.Egress.Port, p.Egress.Others, p.Misannounced))
	}
	return all
}

func TestRandomHostsSurviveTheTrip(t *testing.T) {
	cases, err := strconv.Atoi(os.Getenv("ARPFLUX_TWIN_CASES"))
	if err != nil {
		cases = 32
	}
	seeds := make([]string, cases)
	for i := range seeds {
		seeds[i] = strconv.Itoa(i)
	}
	together(t, seeds, func(t *testing.T, seed int) {
		hosts := read(t, parse(t, randomScenario(uint64(seed))))
		twin := must(New(hosts, nil))(t)
		defer logOnFailure(t, twin)
		if got, want := predictions(&read(t, twin.Scenario)[0]), predictions(&hosts[0]); !slices.Equal(got, want) {
			t.Errorf("predicted of the twin:\n%v\nand of the host:\n%v", got, want)
		}
		holds(t, twin.Scenario)
	})
}

func TestStartersHold(t *testing.T) {
	sizes := [][2]int{{2, 2}, {3, 1}, {4, 3}}
	together(t, list.Map(sizes, func(s [2]int) string { return fmt.Sprint(s) }), func(t *testing.T, i int) {
		report := holds(t, parse(t, must(Starter(sizes[i][0], sizes[i][1]))(t)))
		if want := (sizes[i][0] - 1) * sizes[i][1]; len(report.Answers) != want {
			t.Errorf("%d addresses were probed, not %d", len(report.Answers), want)
		}
	})
}

func TestAKubernetesNodeHasAWorkingTwin(t *testing.T) {
	testlab.Need(t, denied == nil, "%v", denied)
	twin := must(New([]evidence.Host{node("a", 10), node("b", 20)}, nil))(t)
	defer logOnFailure(t, twin)
	if got, want := findings(holds(t, twin.Scenario), true), []string{
		"wrong-port@10.1.0.10", "wrong-port@10.1.0.20",
	}; !slices.Equal(got, want) {
		t.Errorf("found %v, not %v", got, want)
	}
}

// server gives the snapshot of a host with two ports in one subnet.
func server(t *testing.T, first, second, all, own string) *evidence.Host {
	return &read(t, parse(t, fmt.Sprintf(`schema: arpflux.scenario/1
hosts:
  - {name: client, ports: [{name: eth0, addresses: [192.0.2.1/24]}]}
  - name: server
    sysctls: {%s}
    ports:
      - {name: %s, addresses: [192.0.2.10/24], sysctls: {%s}}
      - {name: %s, addresses: [192.0.2.11/24], sysctls: {%[3]s}}
`, all, scalar(first), own, scalar(second))))[0]
}

func TestVerify(t *testing.T) {
	testlab.Tool(t, "sysctl")
	testlab.Tool(t, "ip")
	const fixed = "arp_ignore: 1, arp_announce: 2"
	type scenario struct {
		name, first, second, all, own string
		egress                        bool
		script                        string // in place of the plan's
		outcome                       Outcome
		before, after                 diagnose.ID // among the faults of the second address
	}
	cases := []scenario{
		{name: "flux", outcome: Healed, before: diagnose.ARPFlux},
		{name: "arp_filter", own: "arp_filter: 1", outcome: Healed, before: diagnose.WrongPort},
		{name: "rp_filter", own: "rp_filter: 1, arp_ignore: 1", outcome: Healed, before: diagnose.SilentPort},
		{name: "all overrides", all: "arp_ignore: 3, arp_filter: 1", own: fixed, outcome: Healed, before: diagnose.WrongPort},
		{name: "announcements alone", own: "arp_ignore: 1", outcome: Healed, before: diagnose.WrongAnnounce},
		{name: "egress alone", own: fixed, egress: true, outcome: Healed, before: diagnose.WrongEgress},
		{name: "healthy", own: fixed, outcome: NoFault},
		{name: "shell in names", first: "$(exit);`x`'\"", second: "-a.b=*#\\", egress: true, outcome: Healed, before: diagnose.ARPFlux},
		{name: "controls in names", first: "\x1b[2J\u202eé", second: "null", outcome: Healed, before: diagnose.ARPFlux},

		{name: "idle script", script: "true", outcome: NotHealed, before: diagnose.ARPFlux, after: diagnose.ARPFlux},
		{name: "half a script", script: "sysctl -w net/ipv4/conf/all/arp_ignore=1", outcome: NotHealed, before: diagnose.ARPFlux, after: diagnose.WrongAnnounce},
		{name: "silencing script", script: "sysctl -w net/ipv4/conf/all/arp_ignore=8", outcome: NotHealed, before: diagnose.ARPFlux, after: diagnose.SilentPort},
		{name: "no routing", own: fixed, egress: true, script: "true", outcome: NotHealed, before: diagnose.WrongEgress, after: diagnose.WrongEgress},
		{name: "failing script", script: "sysctl -w net/ipv4/conf/all/arp_ignore=1 net/ipv4/conf/all/arp_announce=2; exit 7", outcome: NotHealed, before: diagnose.ARPFlux},
	}
	together(t, list.Map(cases, func(c scenario) string { return c.name }), func(t *testing.T, i int) {
		c := cases[i]
		if c.first == "" {
			c.first, c.second = "eth0", "eth1"
		}
		options := fix.Options{Egress: c.egress}
		plan := fix.Search(server(t, c.first, c.second, c.all, c.own), options)
		if c.script == "" {
			c.script = plan.Script()
		}
		proof := must(Verify(t.Context(), Trial{plan, options, c.script}))(t)
		shows := func(s *State, id diagnose.ID) bool {
			if id == "" {
				return s == nil || len(s.faulty()) == 0
			}
			return s != nil && slices.Contains(s.Rows[1].Faults, id)
		}
		if proof.Outcome != c.outcome || !shows(proof.Before, c.before) || !shows(proof.After, c.after) || proof.Outcome == Healed && proof.After == nil {
			t.Errorf("want %+v, got:\n%s", c, proof.Text())
		}
	})
}

func TestVerifyWritesToPortsThatTheTwinLeftOut(t *testing.T) {
	testlab.Need(t, denied == nil, "%v", denied)
	testlab.Tool(t, "sysctl")
	h := node("a", 10)
	plan := fix.Search(&h, fix.Options{})
	proof := must(Verify(t.Context(), Trial{Plan: plan, Script: plan.Script()}))(t)
	if len(plan.Settings) < pods || proof.Outcome != Healed {
		t.Errorf("%d settings:\n%s", len(plan.Settings), proof.Text())
	}
}

func TestASubnetWithinAnotherIsNoFault(t *testing.T) {
	testlab.Need(t, denied == nil, "%v", denied)
	hosts := read(t, parse(t, `schema: arpflux.scenario/1
hosts:
  - {name: client, ports: [{name: eth0}]}
  - {name: server, ports: [{name: eth0, addresses: [10.0.0.10/16]}, {name: br0, addresses: [10.0.7.1/24]}]}
`))
	plan := fix.Search(&hosts[0], fix.Options{})
	if proof := must(Verify(t.Context(), Trial{Plan: plan, Script: plan.Script()}))(t); proof.Outcome != NoFault {
		t.Error(proof.Text())
	}
}

func TestVerifyClaimsNothingOfAHostThatItCannotCopy(t *testing.T) {
	testlab.Need(t, denied == nil, "%v", denied)
	for name, change := range map[string]func(*evidence.Host){
		"unread settings": func(h *evidence.Host) { h.All = nil },
		"one MAC":         func(h *evidence.Host) { h.Ports[2].HWAddr = h.Ports[1].HWAddr },
	} {
		h := server(t, "eth0", "eth1", "", "")
		change(h)
		plan := fix.Search(h, fix.Options{})
		if proof := must(Verify(t.Context(), Trial{Plan: plan, Script: plan.Script()}))(t); proof.Outcome != Unproven {
			t.Errorf("%s:\n%s", name, proof.Text())
		}
	}
}

// ARPFLUX_VERIFY_CASES sets the number of hosts.
func TestVerifyAcceptsTheFixOfRandomHosts(t *testing.T) {
	testlab.Tool(t, "sysctl")
	testlab.Tool(t, "ip")
	seeds := []int{20, 84, 155, 169} // a gateway for replies, one that needs onlink, and a dead port in two subnets
	cases, _ := strconv.Atoi(os.Getenv("ARPFLUX_VERIFY_CASES"))
	for seed := range max(cases, 4) {
		seeds = append(seeds, 1000+seed)
	}
	together(t, list.Map(seeds, strconv.Itoa), func(t *testing.T, i int) {
		h := &read(t, parse(t, randomScenario(uint64(seeds[i]))))[0]
		options := fix.Options{Egress: seeds[i]%2 == 0}
		plan := fix.Search(h, options)
		proof := must(Verify(t.Context(), Trial{plan, options, plan.Script()}))(t)
		if !proof.Safe() && plan.Status() != fix.ByHand || proof.Before != nil && proof.After == nil && !plan.Empty() {
			t.Errorf("%s\n%s\n%s", randomScenario(uint64(seeds[i])), plan.Script(), proof.Text())
		}
	})
}

func TestVerifyAgreesWithTheFixBeyondOneSubnet(t *testing.T) {
	testlab.Tool(t, "sysctl")
	testlab.Tool(t, "ip")
	const two = "ports: [{name: a, addresses: [10.0.0.10/24]}, {name: b, addresses: [10.0.0.11/24]}]"
	// Source rules that lack the gateway: only traffic that leaves the subnet takes the wrong port.
	const gateway = "sysctls: {arp_ignore: 1}, " + two + ", rules: [{from: 10.0.0.11, table: 9}], " +
		"routes: [{to: 10.0.0.0/24, port: b, table: 9}, {to: default, via: 10.0.0.254, port: a}]"
	type scenario struct {
		name, host string
		egress     bool
		without    string // the script's lines that have this are dropped
		outcome    Outcome
	}
	cases := []scenario{
		{name: "two masks", outcome: Healed,
			host: "sysctls: {rp_filter: 1}, ports: [{name: a, addresses: [10.0.0.10/16]}, {name: b, addresses: [10.0.0.11/24]}]"},
		{name: "two masks, egress", outcome: Healed, egress: true,
			host: "ports: [{name: a, addresses: [10.0.0.10/16]}, {name: b, addresses: [10.0.0.11/24]}]"},
		{name: "a port in two subnets", outcome: Healed, host: "ports: [{name: a, addresses: [10.0.0.10/24, 10.0.1.10/24], sysctls: {arp_ignore: 1}}, " +
			"{name: b, addresses: [10.0.1.11/24]}, {name: c, addresses: [10.0.0.12/24]}]"},
		{name: "announced to a gateway", host: gateway, outcome: Healed},
		{name: "routed to a gateway", host: gateway, egress: true, outcome: Healed},
		{name: "replies through a gateway", outcome: Healed,
			host: two + ", rules: [{from: 10.0.0.11, table: 9}], routes: [{to: default, via: 10.0.0.254, port: b, table: 9}]"},
		{name: "a wider peer alone hears flux", outcome: Healed, host: "sysctls: {arp_announce: 2}, ports: [{name: a, addresses: [10.0.0.10/16], sysctls: {arp_filter: 1}}, " +
			"{name: b, addresses: [10.0.0.11/24], sysctls: {arp_ignore: 1}}], rules: [{from: 10.0.0.10, table: 9}], routes: [{to: 10.0.0.0/16, port: a, table: 9}]"},
		{name: "a script that silences a wider peer", outcome: NotHealed, without: "b/arp_filter", host: "ports: [{name: a, addresses: [10.0.0.10/16]}, " +
			"{name: b, addresses: [10.0.0.11/24], sysctls: {arp_filter: 1}}]"},
		{name: "each hop has its own gateway", outcome: Healed, host: "sysctls: {arp_ignore: 1, arp_announce: 1}, ports: [{name: a, addresses: [10.0.0.10/24]}, " +
			"{name: b, addresses: [10.0.0.11/24]}, {name: c, addresses: [10.0.0.12/24]}], " +
			"routes: [{to: default, hops: [{port: b, via: 10.0.0.253}, {port: c, via: 10.0.0.254}]}]"},
		{name: "a dead port joins no subnets", outcome: Healed, host: "ports: [{name: a, addresses: [10.0.0.10/24]}, {name: b, addresses: [10.0.0.11/24]}, " +
			"{name: c, addresses: [10.0.1.12/24]}, {name: d, state: down, addresses: [10.0.0.13/24, 10.0.1.13/24]}]"},
		{name: "a gateway that only a source rule reaches", outcome: Healed, egress: true,
			host: "ports: [{name: a, addresses: [10.0.0.10/24]}, {name: b, subnet_routes: false, addresses: [10.0.0.11/24]}], " +
				"rules: [{from: 10.0.0.11, table: 9, priority: 100}], routes: [{to: 10.0.0.0/24, port: b, table: 9}, {to: default, via: 10.0.0.254, port: a}]"},
		{name: "no room after the local rule", outcome: Healed, egress: true, host: "local_priority: 32765, " + two},
		{name: "a floating address", outcome: Healed, egress: true, host: strings.Replace(two, "10.0.0.11/24", "10.0.0.11/24, 10.0.0.99/32", 1)},
		{name: "subnets that only routes tell", outcome: Healed, egress: true,
			host: strings.ReplaceAll(two, "/24", "/32") + ", routes: [{to: 10.0.0.0/24, port: a}, {to: 10.0.0.0/24, port: b, metric: 5}]"},
		{name: "an address on two ports", outcome: Partly, host: "ports: [{name: a, addresses: [10.0.0.10/24]}, {name: b, addresses: [10.0.0.11/24]}, " +
			"{name: c, addresses: [10.0.0.11/24]}]"},
		{name: "a script that forgets the gateway", host: strings.Replace(gateway, ", rules: [{from: 10.0.0.11, table: 9}]", "", 1),
			egress: true, without: " via ", outcome: NotHealed},
	}
	together(t, list.Map(cases, func(c scenario) string { return c.name }), func(t *testing.T, i int) {
		c, options := cases[i], fix.Options{Egress: cases[i].egress}
		hosts := read(t, parse(t, "schema: arpflux.scenario/1\nhosts: [{name: peer, ports: [{name: eth0}]}, {name: server, "+c.host+"}]\n"))
		plan := fix.Search(&hosts[0], options)
		script := strings.Join(slices.DeleteFunc(plan.Commands(), func(line string) bool { return c.without != "" && strings.Contains(line, c.without) }), "\n")
		proof := must(Verify(t.Context(), Trial{plan, options, script}))(t)
		if proof.Outcome != c.outcome {
			t.Fatalf("want %s of\n%s\n%s", c.outcome, script, proof.Text())
		}
		for _, row := range proof.Before.Rows {
			if slices.Contains(row.Faults, diagnose.ARPFlux) && !slices.Contains(plan.Flush, row.Address) {
				t.Errorf("peers are not told to forget %s", row.Address)
			}
		}
	})
}
