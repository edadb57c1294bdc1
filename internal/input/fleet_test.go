package input_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/arpflux/arpflux/diagnose"
	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/input"
	"github.com/arpflux/arpflux/internal/input/snapshot"
	"github.com/arpflux/arpflux/internal/report"
	"github.com/arpflux/arpflux/internal/testlab"
)

const rails = 8

func nameOf(n int) string { return fmt.Sprintf("gpu%02d", n) }

func addressOf(n, rail int) netip.Addr {
	return netip.AddrFrom4([4]byte{10, byte(rail), byte(n >> 8), byte(n)})
}

func portOf(n, rail int) evidence.HWAddr {
	return evidence.HWAddrFrom([]byte{2, 0, 0, byte(n >> 8), byte(n), byte(rail)})
}

// node has what a real snapshot of such a host has: routes in three tables, GIDs and neighbours.
func node(n int, healed bool) evidence.Host {
	settings := func() evidence.Settings {
		s := evidence.Settings{}
		for _, name := range evidence.Sysctls() {
			s[name] = 0
		}
		return s
	}
	subnet := netip.MustParsePrefix("10.0.0.0/8")
	h := evidence.Host{
		Name: nameOf(n), All: settings(), Default: settings(), Read: evidence.Extent{Ports: true, Routes: true, Rules: true, Neighbors: true, RDMA: true},
		Rules: []evidence.Rule{{Action: evidence.ActionLookup, Table: evidence.TableLocal}},
	}
	for rail := range rails {
		a, name, table := addressOf(n, rail), fmt.Sprint("eth", rail), uint32(100+rail)
		p := evidence.Port{
			Name: name, Link: evidence.LinkEthernet, State: evidence.StateUp, MTU: 9000, HWAddr: portOf(n, rail), Settings: settings(),
			RDMA: fmt.Sprintf("mlx5_%d/1", rail), Addresses: []evidence.Address{{Prefix: netip.PrefixFrom(a, 8)}},
		}
		if healed {
			p.Settings[evidence.ARPIgnore] = 1
		}
		hops := []evidence.Hop{{Port: name}}
		h.Ports = append(h.Ports, p)
		h.Routes = append(h.Routes,
			evidence.Route{Table: evidence.TableMain, Type: evidence.RouteUnicast, To: subnet, Source: a, Scope: evidence.ScopeLink, Hops: hops},
			evidence.Route{Table: table, Type: evidence.RouteUnicast, To: subnet, Source: a, Scope: evidence.ScopeLink, Hops: hops},
			evidence.Route{Table: evidence.TableLocal, Type: evidence.RouteLocal, To: netip.PrefixFrom(a, 32), Source: a, Scope: evidence.ScopeHost, Hops: hops})
		h.Rules = append(h.Rules, evidence.Rule{Priority: table, From: netip.PrefixFrom(a, 32), Action: evidence.ActionLookup, Table: table})
		h.RDMA = append(h.RDMA, evidence.RDMAPort{Device: fmt.Sprint("mlx5_", rail), Number: 1, Link: evidence.LinkEthernet, Netdev: name, GIDsRead: true,
			GIDs: []evidence.GID{{Index: 2, Address: a, Netdev: name}, {Index: 3, Address: a, RoCEv2: true, Netdev: name}}})
		h.Neighbors = append(h.Neighbors, evidence.Neighbor{Address: addressOf(n+1, rail), HWAddr: portOf(n+1, rail), Port: name, State: "stale"})
	}
	h.Rules = append(h.Rules, evidence.Rule{Priority: 32766, Action: evidence.ActionLookup, Table: evidence.TableMain})
	return h
}

func snapshotOf(t testing.TB, h evidence.Host) string {
	var b strings.Builder
	if err := snapshot.Write(&b, h); err != nil {
		t.Fatal(err)
	}
	return b.String()
}

func jsonOf(t testing.TB, r diagnose.Report) string {
	var b strings.Builder
	if err := report.JSON(&b, r); err != nil {
		t.Fatal(err)
	}
	return b.String()
}

// probeOf is node n's report on its first rail to each target, which has the given number of responders.
func probeOf(t testing.TB, n int, responders map[int]int) string {
	var ev evidence.Evidence
	for target, count := range responders {
		q := evidence.Query{View: evidence.View{Port: "eth0"}, Address: addressOf(target, 0), Requests: 3, Complete: true}
		for rail := range count {
			r := evidence.Responder{HWAddr: portOf(target, rail), Count: 3}
			if count > 1 {
				r.Rivals = []evidence.HWAddr{portOf(target, 1-rail)}
				ev.Siblings = append(ev.Siblings, evidence.Siblings{A: r.HWAddr, B: r.Rivals[0]})
			}
			q.Responders = append(q.Responders, r)
		}
		ev.Queries = append(ev.Queries, q)
	}
	r := diagnose.Judge(ev)
	r.Node = nameOf(n)
	return jsonOf(t, r)
}

func folder(t testing.TB, files map[string]string) string {
	dir := t.TempDir()
	for name, text := range files {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

// interleave prints the outputs a line at a time in turn, as clush and pdsh do.
func interleave(format string, outputs map[int]string) string {
	var b strings.Builder
	split := map[int][]string{}
	for n, text := range outputs {
		split[n] = strings.Split(strings.TrimSpace(text), "\n")
	}
	for i := 0; len(split) > 0; i++ {
		for n, lines := range split {
			if fmt.Fprintf(&b, format+"%s\n", n, lines[i]); i+1 == len(lines) {
				delete(split, n)
			}
		}
	}
	return b.String()
}

func gist(r diagnose.Report) string {
	words := []string{string(r.Verdict)}
	for _, g := range r.Groups {
		words = append(words, fmt.Sprintf("%s:%s", g.ID, g.Hosts))
	}
	return fmt.Sprint(strings.Join(words, " "), " missing", r.Nodes.Missing)
}

func TestFleet(t *testing.T) {
	snapshots, files, healthy := map[int]string{}, map[string]string{}, map[string]string{}
	for n := 1; n <= 15; n++ {
		snapshots[n] = snapshotOf(t, node(n, n != 7 && n < 12))
		files[nameOf(n)+".json"], healthy[nameOf(n)+".json"] = snapshots[n], snapshotOf(t, node(n, true))
	}
	leftover := node(2, true)
	leftover.Neighbors[1].HWAddr = portOf(3, 0)
	check := diagnose.Judge(evidence.Evidence{Hosts: []evidence.Host{node(4, false)}})
	check.Node = "gpu04"
	const flux, rule = "fault arp-flux:gpu[07,12-15] missing", "---------------\n"

	for _, c := range []struct {
		name, stdin string
		paths       []string
		nodes       []string
		want        string
	}{
		{name: "a folder", paths: []string{folder(t, files)}, nodes: []string{"gpu15", "gpu16"}, want: flux + "[gpu16]"},
		{name: "clush", stdin: interleave("gpu%02d: ", snapshots) + "gpu16: ssh: connect to host gpu16 port 22: No route to host\n" +
			"clush: gpu[16-17] (2): exited with exit code 255\n", want: flux + "[gpu16 gpu17]"},
		{name: "pdsh", stdin: "pdsh@head: gpu20: ssh exited with exit code 255\ngpu01: Welcome\n" + interleave("gpu%02d: ", snapshots), want: flux + "[gpu20]"},
		{name: "srun", stdin: interleave("%2d: ", snapshots) + "srun: error: gpu16: task 16: Exited with exit code 127\n", want: flux + "[gpu16]"},
		{name: "clush -b", stdin: rule + "gpu07\n" + rule + snapshots[7] + rule + "gpu[08-09] (2)\n" + rule + "bash: arpflux: command not found\n",
			want: "fault arp-flux:gpu07 missing[gpu08 gpu09]"},
		{name: "one after another", stdin: snapshots[1] + snapshots[7], want: "fault arp-flux:gpu07 missing[]"},
		{name: "cut short", stdin: interleave("gpu%02d: ", map[int]string{1: snapshots[1], 7: snapshots[7][:900]}), want: "inconclusive missing[gpu07]"},
		{name: "an empty file", paths: []string{folder(t, map[string]string{"gpu01.json": snapshots[1], "gpu02.json": ""})}, want: "inconclusive missing[gpu02]"},
		{name: "healthy", paths: []string{folder(t, healthy)}, want: "ok missing[]"},
		{name: "the target is blamed, not those that saw it", paths: []string{folder(t, healthy), "-"},
			stdin: interleave("gpu%02d: ", map[int]string{1: probeOf(t, 1, map[int]int{3: 2, 2: 1}), 2: probeOf(t, 2, map[int]int{3: 2, 1: 1})}),
			want:  "fault arp-flux:gpu03 missing[]"},
		{name: "a node that alone hears nothing is blamed itself",
			stdin: probeOf(t, 1, map[int]int{3: 0, 4: 0}) + probeOf(t, 2, map[int]int{3: 1, 4: 1}), want: "fault no-answer:gpu01 missing[]"},
		{name: "an entry left over is its holder's", stdin: snapshotOf(t, leftover) + healthy["gpu03.json"], want: "fault wrong-neighbor:gpu02 missing[]"},
		{name: "a check under the fleet's name for it", stdin: interleave("node%d: ", map[int]string{4: jsonOf(t, check), 5: probeOf(t, 5, map[int]int{4: 2})}),
			want: "fault arp-flux:node4 missing[]"},
		{name: "brief lines blame nobody", stdin: "gpu01: FAULT arp-flux\ngpu02: OK every address proven by CM\n", want: "fault arp-flux: missing[]"},
	} {
		t.Run(c.name, func(t *testing.T) {
			if c.paths == nil {
				c.paths = []string{"-"}
			}
			r, err := input.Reader{Stdin: strings.NewReader(c.stdin)}.Judge(t.Context(), c.paths, c.nodes)
			if got := gist(r); err != nil || got != c.want {
				t.Errorf("%v\n got: %s\nwant: %s\n%q", err, got, c.want, r.Coverage.Untested)
			}
			if text := jsonOf(t, r); strings.Contains(text, ": null") || strings.Contains(text, "invalid IP") {
				t.Errorf("the report has null or an invalid address: %s", text)
			}
		})
	}
}

func TestAFrozenReportOpensWhole(t *testing.T) {
	path := filepath.Join(testlab.Root(t), "testdata", "frozen", "report-1.json")
	r, err := input.Reader{}.Judge(t.Context(), []string{path}, nil)
	saved, readErr := os.ReadFile(path)
	var before, after map[string]json.RawMessage
	if err != nil || readErr != nil || json.Unmarshal(saved, &before) != nil || json.Unmarshal([]byte(jsonOf(t, r)), &after) != nil {
		t.Fatal(err, readErr)
	}
	for key, want := range before {
		if !bytes.Equal(after[key], want) {
			t.Errorf("%s became %s", key, after[key])
		}
	}
}

func FuzzInput(f *testing.F) {
	probe := probeOf(f, 1, map[int]int{3: 2, 4: 0})
	f.Add(probe)
	f.Add(interleave("n%d: ", map[int]string{1: probe, 2: probe}) + "clush: n3: exited with exit code 255\n")
	f.Add("--------\nn[1-2] (2)\n--------\nFAULT wrong-neighbor silent-port warning:wrong-egress\n")
	f.Fuzz(func(t *testing.T, text string) {
		if r, err := (input.Reader{Stdin: strings.NewReader(text)}).Judge(t.Context(), []string{"-"}, nil); err == nil {
			var b strings.Builder
			if err := report.Text(&b, r, report.Options{}); err != nil || strings.Contains(b.String(), "\x1b") {
				t.Errorf("%v: %q", err, &b)
			}
		}
	})
}
