package simtest

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/arpflux/arpflux/internal/host/rtnl"
	"github.com/arpflux/arpflux/internal/testlab"
	"github.com/arpflux/arpflux/sim"
)

const fluxHosts = `schema: arpflux.scenario/1
hosts:
  - {name: client, ports: [{name: eth0, addresses: [192.0.2.1/24]}]}
  - {name: server, ports: [{name: eth0, addresses: [192.0.2.10/24]}, {name: eth1, addresses: [192.0.2.11/24]}]}
`

func runText(t *testing.T, text string) Result {
	t.Helper()
	testlab.Need(t, denied == nil, "%v", denied)
	s, err := sim.Parse("f", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	r, err := Run(t.Context(), s, Options{})
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func TestFrozenSteps(t *testing.T) {
	t.Parallel()
	testlab.Need(t, denied == nil, "%v", denied)
	if r := Test(t, "../../testdata/scenarios/v1-steps.yaml"); len(r.Stages) != 8 {
		t.Errorf("got %d stages, want the first probe and 7 steps", len(r.Stages))
	}
}

func TestStepsThatFail(t *testing.T) {
	for steps, want := range map[string]string{
		`{run: "echo why >&2; exit 4"}, {run: "true"}`:    `step 1: in client, the command exited 4, not 0; its output ends "why"`,
		`{hosts: all, run: "test $(uname -n) = client"}`:  "step 1: in server, the command exited 1, not 0",
		`{run: "true", status: nonzero}`:                  "exited 0, and should have failed",
		`{run: "printf '\\33[2J'", output: x}`:            `did not print "x"; its output ends "\x1b[2J"`,
		`{run: "sleep 600 & wait", timeout: 1}`:           "was killed at its timeout of 1s",
		`{run: "true", background: true, output: up}`:     `did not print "up"`,
		`{run: exit 9, background: true}, {run: sleep 2}`: "of step 1 exited 9 in the background",
		`{name: nothing, run: "sleep 600 &"}`:             `step 1 (nothing): the verdict is fault, not ok (the scenario has no "expect", and the default is ok)`,
	} {
		t.Run("", func(t *testing.T) {
			t.Parallel()
			r := runText(t, fluxHosts+"steps: ["+steps+"]")
			if len(r.Differences) != 1 || !strings.Contains(r.Differences[0], want) || r.Report.Verdict == "ok" {
				t.Errorf("%s: got %q and the verdict %s, want %s", steps, r.Differences, r.Report.Verdict, want)
			}
		})
	}
}

// The oracle is the entry that the client's kernel makes for itself.
func TestTheChosenPortWinsTheRace(t *testing.T) {
	ping := testlab.Tool(t, "ping")
	for port, mac := range map[string]string{"eth0": "02:00:00:00:01:00", "eth1": "02:00:00:00:01:01"} {
		t.Run(port, func(t *testing.T) {
			t.Parallel()
			before, after, _ := strings.Cut(fluxHosts, "name: server")
			r := runText(t, before+"name: server"+strings.Replace(after, port+",", port+", wins_arp: true,", 1)+`steps:
  - run: `+ping+` -c1 192.0.2.11; grep 192.0.2.11 /proc/net/arp
    output: "`+mac+`"
    expect: {verdict: fault}`)
			if len(r.Differences) > 0 {
				t.Error(r.Differences)
			}
		})
	}
}

// ARPFLUX_LAB_RUNS=1000 is the full test.
func TestLabsSideBySideFindTheSame(t *testing.T) {
	testlab.Need(t, denied == nil, "%v", denied)
	runs, err := strconv.Atoi(cmp.Or(os.Getenv("ARPFLUX_LAB_RUNS"), "16"))
	if err != nil {
		t.Fatal(err)
	}
	s, seen := load(t, "flux"), make([]string, runs)
	var g errgroup.Group
	g.SetLimit(8)
	for i := range runs {
		g.Go(func() error {
			r, err := Run(context.Background(), s, Options{})
			seen[i] = fmt.Sprint(r.Report.Verdict, r.Differences)
			for _, f := range r.Report.Findings {
				seen[i] += fmt.Sprintln(f.ID, f.Severity, f.Address, f.Host, f.HWAddrs, f.Summary)
			}
			return err
		})
	}
	if err := g.Wait(); err != nil {
		t.Fatal(err)
	}
	counts := map[string]int{}
	for _, text := range seen {
		counts[text]++
	}
	if len(counts) != 1 || !strings.HasPrefix(seen[0], "fault[]") {
		t.Errorf("the runs differ, or miss the expectation: %v", counts)
	}
}

func TestBatchesFitTheTable(t *testing.T) {
	a := netip.MustParseAddr("192.0.2.1")
	r := neighborTable{NeighborTable: rtnl.NeighborTable{Limit: 1024, Entries: 224}, target: a}
	hosts := slices.Repeat([]targetGroup{{[]netip.Addr{a}, 250}}, 5)
	if batches, err := r.divide(hosts, true); err != nil || len(batches) != 3 || len(batches[0]) != 2 {
		t.Errorf("got %v, %v; want batches of 2, 2 and 1", batches, err)
	}
	_, captured := r.divide(hosts, false)
	_, huge := r.divide([]targetGroup{{entries: 601}}, true)
	for _, err := range []error{captured, huge} {
		if err == nil || !strings.Contains(err.Error(), "net.ipv4.neigh.default.gc_thresh3=") {
			t.Errorf("got %v, want the sysctl", err)
		}
	}
}
