package input_test

import (
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/arpflux/arpflux/diagnose"
	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/input"
	"github.com/arpflux/arpflux/internal/words/nodeset"
)

// signed is a report of probeOf as the node that is called name saves it.
func signed(report string, n int, name string) string {
	return strings.Replace(report, fmt.Sprintf(`"node": %q,`, nameOf(n)), fmt.Sprintf(`"node": %q, "node_addresses": ["%s"],`, name, addressOf(n, 0)), 1)
}

func TestEveryNodeIsAccountedFor(t *testing.T) {
	named := func(n int, name string) string {
		h := node(n, n != 3)
		h.Name = name
		return snapshotOf(t, h)
	}
	snap := func(n int) string { return named(n, nameOf(n)) }
	sees := func(n int, name string) string { return signed(probeOf(t, n, map[int]int{3: 2}), n, name) }
	calm := func(n int, name string) string { return signed(probeOf(t, n, map[int]int{1: 1}), n, name) }
	// In a ring with a sample of one, each node has a single witness.
	ring := func(replies ...int) (text string) {
		for i, count := range replies {
			n := i + 1
			text += signed(probeOf(t, n, map[int]int{n%len(replies) + 1: count}), n, nameOf(n))
		}
		return text
	}
	beside := func(name, text string) map[string]string {
		return map[string]string{"gpu01.json": snap(1), "gpu02.json": snap(2), name: text}
	}
	namesake := diagnose.Judge(evidence.Evidence{})
	namesake.Verdict, namesake.Node, namesake.NodeAddresses = diagnose.VerdictFault, "vm", []netip.Addr{addressOf(1, 0)}
	namesake.Findings = []diagnose.Finding{{ID: diagnose.ARPFlux, Severity: diagnose.SeverityFault, Basis: diagnose.BasisObserved, Address: addressOf(3, 0), Host: "vm"}}
	rack, err := input.Reader{}.Judge(t.Context(), []string{folder(t, beside("gpu03.json", ""))}, nil)
	if err != nil {
		t.Fatal(err)
	}
	const lost = "inconclusive missing[gpu03] of gpu[01-02]"

	for _, c := range []struct {
		name, stdin string
		files       map[string]string
		nodes       []string
		want        string
	}{
		{name: "an error for a snapshot", files: beside("gpu03.json", "exec format error\n"), want: lost},
		{name: "an error of ssh", files: beside("gpu03", "ssh: connect to host gpu03 port 22: No route to host\n"), want: lost},
		{name: "a blank line", files: beside("gpu03.out", "\n"), want: lost},
		{name: "a cut file", files: beside("gpu03.json", snap(3)[:900]), want: lost},
		{name: "an empty standard error", files: beside("gpu01.err", ""), want: "ok missing[] of gpu[01-02]"},
		{name: "every node fails", stdin: "n1: bash: arpflux: command not found\nclush: n[1-2] (2): exited with exit code 127\n", want: "inconclusive missing[n1 n2] of "},
		{name: "whole after cut", stdin: snap(1)[:900] + "\n" + snap(3) + snap(2), want: "fault arp-flux:gpu03 missing[] of gpu[02-03]"},
		{name: "one whole after cut", stdin: snap(1)[:900] + snap(3), want: "fault arp-flux:gpu03 missing[] of gpu03"},
		{name: "the last words of ssh -t", stdin: snap(3) + "Connection to gpu03 closed.\r\n", want: "fault arp-flux:gpu03 missing[] of gpu03"},
		{name: "a list", stdin: "[\n" + strings.TrimSpace(snap(3)) + ",\n" + snap(2) + "]\n", want: "fault arp-flux:gpu03 missing[] of gpu[02-03]"},
		{name: "colour", stdin: interleave("\x1b[94mn%d: \x1b[0m", map[int]string{3: snap(3)}), want: "fault arp-flux:n3 missing[] of n3"},
		{name: "a newer version's brief fault", stdin: "n1: FAULT new-thing warning:wrong-egress\nn2: OK no address proven by CM\n",
			want: "inconclusive wrong-egress: missing[] of n[1-2]"},
		{name: "domains", stdin: named(1, "gpu01.example.org"), nodes: []string{"gpu01", "gpu02"}, want: "inconclusive missing[gpu02] of gpu01.example.org"},
		{name: "reports alone", stdin: sees(1, "gpu01") + calm(3, "gpu03"), want: "fault arp-flux:gpu03 missing[] of gpu[01,03]"},
		{name: "a node that is cut off", stdin: ring(0, 0, 1, 1), want: "fault no-answer:gpu02 missing[] of gpu[01-04]"},
		{name: "a node that hears and is mute", stdin: ring(0, 1, 1, 1), want: "fault no-answer:gpu02 missing[] of gpu[01-04]"},
		{name: "a long banner", files: beside("gpu03.json", strings.Repeat("Welcome to the cluster\n", 30)+snap(3)), want: "fault arp-flux:gpu03 missing[] of gpu[01-03]"},
		{name: "reports of namesakes", files: map[string]string{"n1.json": sees(1, "vm"), "n3.json": calm(3, "vm")}, want: "fault arp-flux:n3 missing[] of n[1,3]"},
		{name: "one node in two files", files: map[string]string{"a.json": calm(2, "vm"), "b.json": calm(2, "vm")}, want: "ok missing[] of vm"},
		{name: "a report takes its snapshot's name", files: map[string]string{"n1.json": named(1, "vm"), "n3.json": named(3, "vm"), "r.json": sees(1, "vm")},
			want: "fault arp-flux:n3 missing[] of n[1,3]"},
		{name: "a folder for each", files: map[string]string{"n1/snapshot.json": named(1, "vm"), "n3/snapshot.json": named(3, "vm")}, want: "fault arp-flux:n3 missing[] of n[1,3]"},
		{name: "namesakes under srun", stdin: interleave("%d: ", map[int]string{1: named(1, "vm"), 3: named(3, "vm")}), want: "fault arp-flux:task3 missing[] of task[1,3]"},
		{name: "namesakes in one file", stdin: named(1, "vm") + named(3, "vm"), want: "fault arp-flux:vm/10.0.0.3 missing[] of vm/10.0.0.1,vm/10.0.0.3"},
		{name: "a namesake's fault is not the prober's", stdin: interleave("n%d: ", map[int]string{1: jsonOf(t, namesake)}), want: "fault arp-flux:vm missing[] of n1"},
		{name: "a saved verdict on a fleet", stdin: jsonOf(t, rack) + snap(4), want: "inconclusive missing[gpu03] of gpu[01-02,04]"},
	} {
		t.Run(c.name, func(t *testing.T) {
			path := "-"
			if c.files != nil {
				path = t.TempDir()
			}
			for name, text := range c.files {
				name = filepath.Join(path, name)
				if os.MkdirAll(filepath.Dir(name), 0o700) != nil || os.WriteFile(name, []byte(text), 0o600) != nil {
					t.Fatal("cannot write", name)
				}
			}
			r, err := input.Reader{Stdin: strings.NewReader(c.stdin)}.Judge(t.Context(), []string{path}, c.nodes)
			if got := gist(r) + " of " + nodeset.Fold(r.Nodes.Reported); err != nil || got != c.want {
				t.Errorf("%v\n got: %s\nwant: %s\n%q", err, got, c.want, r.Coverage.Untested)
			}
		})
	}
}
