package input_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/arpflux/arpflux/diagnose"
)

func TestALostNodeLeavesTheVerdictOpen(t *testing.T) {
	one, two, three := threeNodes(t)
	_, bottom := halves(three)
	undecodable := strings.Replace(three, `"mtu": 9000`, `"mtu": "9000"`, 1)
	byName := prefixed("gpu01: ", one) + prefixed("gpu02: ", two)
	byTask := prefixed("0: ", one) + prefixed("1: ", two)
	const open = "inconclusive of gpu[01-02]"
	const okLine = "OK no fault predicted from settings\n"

	checkCases(t, []fleetCase{
		{
			name:  "undecodable",
			stdin: byTask + prefixed("2: ", undecodable),
			want:  "inconclusive missing[task2] of gpu[01-02]",
		},
		{name: "clush times out", stdin: byName + "clush: gpu03: command timeout\n", want: thirdIsMissing},
		{name: "pdsh times out", stdin: byName + "pdsh@head: gpu03: command timeout\n", want: thirdIsMissing},
		{name: "after a result", stdin: byName + "clush: gpu02: command timeout\n", want: open, note: "gpu02 did not"},
		{
			name:  "exit 1 beside OK",
			stdin: "n1: " + okLine + "clush: n1: exited with exit code 1\n",
			want:  "inconclusive of n1",
		},
		{name: "interrupted", stdin: byName + "Keyboard interrupt (gpu03 did not complete).\n", want: thirdIsMissing},
		{name: "aborted", stdin: byTask + "srun: Job step aborted: Waiting up to 32 seconds\n", want: open},
		{
			name:  "a silent task",
			stdin: prefixed("0: ", one) + prefixed("2: ", two),
			want:  "inconclusive missing[task1] of gpu[01-02]",
		},
		{
			name:  "one task a node",
			stdin: "0: " + okLine + "8: " + okLine + "16: " + okLine,
			want:  "ok of task[0,8,16]",
		},
		{name: "cut in a prefix", stdin: byName + "gpu0", want: open},
		{
			name:  "cut in a heading",
			stdin: heading("gpu01") + one + heading("gpu02") + two + heading("gpu03")[:22],
			want:  open,
		},
		{name: "cut before a schema", stdin: one + two + three[:8], want: open},
		{name: "a lost start", stdin: bottom + one + two, want: open},
		{name: "a loop without names", stdin: one + "bash: arpflux: command not found\n" + two, want: open},
		{name: "a prompt is no cut", stdin: byName + "root@gpu01:~# ", want: "ok of gpu[01-02]"},
		{
			name:  "a file of a few bytes",
			files: files{"a.json": one, "b.json": two, "c.json": three[:8]},
			want:  "inconclusive missing[c] of gpu[01-02]",
		},
	})
}

func TestANodeThatFailedBesidePlainListings(t *testing.T) {
	listed := prefixed("gpu01: ", healthyListings(t))
	asTask := prefixed("0: ", healthyListings(t))
	const healthy = "ok wrong-egress:gpu01"
	const missing = "inconclusive wrong-egress:gpu01 missing[gpu03] of gpu01"

	checkCases(t, []fleetCase{
		{name: "none", stdin: listed, want: healthy},
		{name: "clush", stdin: "clush: gpu03: exited with exit code 255\n" + listed, want: missing},
		{name: "pdsh", stdin: listed + "pdsh@head: gpu03: command timeout\n", want: missing},
		{name: "ssh", stdin: listed + "gpu03: ssh: connect to host gpu03 port 22: No route to host\n", want: missing},
		{name: "parallel-ssh", stdin: listed + "[2] 10:11:12 [FAILURE] gpu03 Timed out\n", want: missing},
		{name: "grep found nothing", stdin: listed + "clush: gpu01: exited with exit code 1\n", want: healthy},
		{name: "some other job", stdin: listed + "srun: error: gpu03: task 1: Killed\n", want: healthy},
		{
			name:  "a timeout after the listings",
			stdin: listed + "clush: gpu01: command timeout\n",
			want:  "inconclusive wrong-egress:gpu01",
		}, {
			name:  "srun",
			stdin: asTask + "srun: error: gpu03: task 1: Killed\n",
			want:  "inconclusive wrong-egress:task 0 missing[gpu03] of task 0",
		},
	})
}

func TestALostLineIsNoFault(t *testing.T) {
	one, two, _ := threeNodes(t)
	without := func(line string) string { return one + strings.Replace(two, line, "", 1) }
	checkCases(t, []fleetCase{
		{name: "a port's device", stdin: without(`"rdma": "mlx5_0/1",`), want: "ok of gpu[01-02]"},
		{name: "a GID's version", stdin: without(`"rocev2": true,`), want: "inconclusive of gpu01", note: "rocev2"},
	})
}

func TestASplicedReportIsRefused(t *testing.T) {
	report := savedProbe(t, 1, "gpu01", responders{2: 1})
	spliced := strings.Replace(report, `"node":`, `"node": "gpu02", "node":`, 1)
	_, err := analyze(t, spliced, []string{"-"}, nil)
	if err == nil || !strings.Contains(err.Error(), "line 4: duplicate") {
		t.Error(err)
	}
}

func TestTwoFilesOfWhichOneHasAnError(t *testing.T) {
	one, _, _ := threeNodes(t)
	dir := folder(t, files{"left": one, "right": "Host key verification failed.\n"})
	r, err := analyze(t, "", []string{filepath.Join(dir, "left"), filepath.Join(dir, "right")}, nil)
	if err != nil || r.Verdict != diagnose.VerdictInconclusive {
		t.Error(r.Verdict, err)
	}
}

func TestASavedOKMustFollowFromItsReport(t *testing.T) {
	for name, spoil := range map[string]func(*diagnose.Report){
		"a fault": func(r *diagnose.Report) {
			r.Findings = []diagnose.Finding{{ID: "arp-flux", Severity: diagnose.SeverityFault}}
		},
		"an open finding": func(r *diagnose.Report) {
			r.Findings = []diagnose.Finding{{ID: "shared-subnet", Severity: diagnose.SeverityWarning}}
		},
		"a lost finding": func(r *diagnose.Report) {
			r.Groups = []diagnose.Group{{ID: "arp-flux", Severity: diagnose.SeverityFault}}
		},
		"a missing node":  func(r *diagnose.Report) { r.Nodes.Missing = []string{"gpu09"} },
		"an unknown word": func(r *diagnose.Report) { r.Answers[0].Responders[0].CM = "refused" },
		"inconclusive":    func(r *diagnose.Report) { r.Verdict = diagnose.VerdictInconclusive },
	} {
		r := probeBy(1, responders{2: 1})
		if r.Verdict != diagnose.VerdictOK {
			t.Fatal(r.Verdict)
		}
		spoil(&r)
		spoiled := jsonOf(t, r)

		alone, err := analyze(t, spoiled, []string{"-"}, nil)
		if err == nil && alone.Verdict == diagnose.VerdictOK {
			t.Errorf("%s: ok alone", name)
		}
		others := savedProbe(t, 2, "gpu02", responders{1: 1}) + snapshotOf(t, healthyNode(1))
		together := fleetCase{stdin: spoiled + others}.report(t)
		again := fleetCase{stdin: jsonOf(t, together) + savedProbe(t, 1, "gpu01", responders{2: 1})}.report(t)
		if together.Verdict != diagnose.VerdictInconclusive || again.Verdict != diagnose.VerdictInconclusive {
			t.Errorf("%s: %s beside others, and %s when that is judged again", name, together.Verdict, again.Verdict)
		}
	}
}
