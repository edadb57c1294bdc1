package input_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/arpflux/arpflux/diagnose"
	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/input"
	"github.com/arpflux/arpflux/internal/report"
	"github.com/arpflux/arpflux/internal/testlab"
)

func TestEachWayOfCollecting(t *testing.T) {
	snapshots := outputs{}
	saved := files{}
	for n := 1; n <= 15; n++ {
		h := healthyNode(n)
		if n == 7 || n >= 12 {
			h = faultyNode(n)
		}
		snapshots[n] = snapshotOf(t, h)
		saved[nameOf(n)+".json"] = snapshots[n]
	}
	const flux = "fault arp-flux:gpu[07,12-15]"

	checkCases(t, []fleetCase{{
		name:  "a folder",
		files: saved,
		nodes: []string{"gpu15", "gpu16"},
		want:  flux + " missing[gpu16] of gpu[01-15]",
	}, {
		name: "clush",
		stdin: interleave("gpu%02d: ", snapshots) +
			"gpu16: ssh: connect to host gpu16 port 22: No route to host\n" +
			"clush: gpu[16-17] (2): exited with exit code 255\n",
		want: flux + " missing[gpu16 gpu17] of gpu[01-15]",
	}, {
		name: "pdsh",
		stdin: "pdsh@head: gpu20: ssh exited with exit code 255\ngpu01: Welcome\n" +
			interleave("gpu%02d: ", snapshots),
		want: flux + " missing[gpu20] of gpu[01-15]",
	}, {
		name:  "srun",
		stdin: interleave("%2d: ", snapshots) + "srun: error: gpu16: task 0: Exited with exit code 127\n",
		want:  flux + " missing[gpu16] of gpu[01-15]",
	}, {
		name:  "clush -b",
		stdin: heading("gpu07") + snapshots[7] + heading("gpu[08-09] (2)") + "bash: arpflux: command not found\n",
		want:  "fault arp-flux:gpu07 missing[gpu08 gpu09] of gpu07",
	}, {
		name:  "one after another",
		stdin: snapshots[1] + snapshots[7],
		want:  "fault arp-flux:gpu07 of gpu[01,07]",
	}, {
		name:  "cut short",
		stdin: interleave("gpu%02d: ", outputs{1: snapshots[1], 7: snapshots[7][:900]}),
		want:  "inconclusive missing[gpu07] of gpu01",
	}, {
		name:  "an empty file",
		files: files{"gpu01.json": snapshots[1], "gpu02.json": ""},
		want:  "inconclusive missing[gpu02] of gpu01",
	}, {
		name:  "brief lines blame nobody",
		stdin: "gpu01: FAULT arp-flux\ngpu02: OK every address proven by CM\n",
		want:  "fault arp-flux: of gpu[01-02]",
	}})
}

// The shapes are those of clush 1.9.1 with 2>&1. Its meter shows only when a command is slow.
func TestClushMeterAndSets(t *testing.T) {
	const (
		meter = "clush: 2/3\r           \rclush: 3/3\r"
		brief = "OK no fault predicted from settings\n"
	)
	checkCases(t, []fleetCase{{
		name:  "in a prefix",
		stdin: meter + "gpu[01-02,04]: " + brief,
		want:  "ok of gpu[01-02,04]",
	}, {
		name:  "in a heading",
		stdin: meter + heading("gpu[01-02,04] (3)") + "sshd[412]: noise\n" + brief,
		want:  "ok of gpu[01-02,04]",
	}})
}

func TestWhoIsBlamed(t *testing.T) {
	healthy := files{}
	for n := 1; n <= 15; n++ {
		healthy[nameOf(n)+".json"] = snapshotOf(t, healthyNode(n))
	}
	probe := func(n int, targets responders) string { return jsonOf(t, probeBy(n, targets)) }

	withStaleEntry := healthyNode(2)
	withStaleEntry.Neighbors[1].HWAddr = hwaddrOf(3, 0)
	check := diagnose.Judge(evidence.Evidence{Hosts: []evidence.Host{faultyNode(4)}})
	check.Node = "gpu04"

	checkCases(t, []fleetCase{{
		name:  "nobody in a healthy fleet",
		files: healthy,
		want:  "ok of gpu[01-15]",
	}, {
		name:  "the target, not those that saw it",
		files: healthy,
		stdin: interleave("gpu%02d: ", outputs{
			1: probe(1, responders{3: 2, 2: 1}),
			2: probe(2, responders{3: 2, 1: 1}),
		}),
		want: "fault arp-flux:gpu03 of gpu[01-15]",
	}, {
		name:  "a node that alone hears nothing",
		stdin: probe(1, responders{3: 0, 4: 0}) + probe(2, responders{3: 1, 4: 1}),
		want:  "fault no-answer:gpu01 of gpu[01-02]",
	}, {
		name:  "the holder of an entry that is left over",
		stdin: snapshotOf(t, withStaleEntry) + healthy["gpu03.json"],
		want:  "fault wrong-neighbor:gpu02 of gpu[02-03]",
	}, {
		name:  "a check under the fleet's name for it",
		stdin: interleave("node%d: ", outputs{4: jsonOf(t, check), 5: probe(5, responders{4: 2})}),
		want:  "fault arp-flux:node4 of node[4-5]",
	}})
}

func TestTheHostsOfAThreadAreNoFleet(t *testing.T) {
	text := ""
	for n := 1; n <= 3; n++ {
		text += fmt.Sprintf("me@n%d:~$ ip -br a\nlo UNKNOWN 127.0.0.1/8\neth0 UP 10.0.0.%[1]d/24\n", n)
	}
	for _, expected := range [][]string{nil, {"n1", "n2", "n3"}} {
		r := fleetCase{stdin: text, nodes: expected}.report(t)
		if len(r.Nodes.Reported) != len(expected) || len(r.Nodes.Missing) > 0 {
			t.Errorf("expecting %v: %+v", expected, r.Nodes)
		}
	}
}

// Hosts share their equal parts, so a change to one would reach the others.
func TestJudgingLeavesTheHostsAsTheyWereRead(t *testing.T) {
	saved := snapshotOf(t, faultyNode(1)) + snapshotOf(t, healthyNode(2)) + snapshotOf(t, faultyNode(3))
	gathered, err := input.Reader{Stdin: strings.NewReader(saved)}.Gather(t.Context(), []string{"-"}, nil)
	if err != nil {
		t.Fatal(err)
	}
	gathered.Fleet.Judge(gathered.Evidence)

	after := ""
	for _, h := range gathered.Evidence.Hosts {
		after += snapshotOf(t, h)
	}
	if diff := cmp.Diff(saved, after); diff != "" {
		t.Error(diff)
	}
}

func TestAFrozenReportOpensWhole(t *testing.T) {
	saved, err := os.ReadFile(filepath.Join(testlab.Root(t), "testdata", "frozen", "report-1.json"))
	if err != nil {
		t.Fatal(err)
	}
	r := fleetCase{stdin: string(saved)}.report(t)

	after := fieldsOf(t, jsonOf(t, r))
	for key, want := range fieldsOf(t, string(saved)) {
		if !bytes.Equal(after[key], want) {
			t.Errorf("%s became %s", key, after[key])
		}
	}
}

func fieldsOf(t *testing.T, object string) map[string]json.RawMessage {
	var fields map[string]json.RawMessage
	if err := json.Unmarshal([]byte(object), &fields); err != nil {
		t.Fatal(err)
	}
	return fields
}

// No input makes the reading panic, or puts an escape sequence on the user's terminal.
func FuzzInput(f *testing.F) {
	probe := jsonOf(f, probeBy(1, responders{3: 2, 4: 0}))
	f.Add(probe)
	f.Add(interleave("n%d: ", outputs{1: probe, 2: probe}) + "clush: n3: exited with exit code 255\n")
	f.Add("--------\nn[1-2] (2)\n--------\nFAULT wrong-neighbor silent-port warning:wrong-egress\n")
	f.Add(readFile(f, realAnsible+"log-path.txt"))
	f.Add(prefixed("10:11:12 ", adHoc("n1", 1, probe)+adHocUnreachable("n2")))
	f.Fuzz(func(t *testing.T, text string) {
		r, err := analyze(t, text, []string{"-"}, nil)
		if err != nil {
			return
		}
		var screen strings.Builder
		err = report.Text(&screen, r, report.Options{})
		if err != nil || strings.Contains(screen.String(), "\x1b") {
			t.Errorf("%v: %q", err, &screen)
		}
	})
}
