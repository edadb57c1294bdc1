package input_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// realAnsible has the output of real runs. Its README lists them.
const realAnsible = "../../testdata/ansible/"

func readFile(t testing.TB, path string) string {
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func realAnsibleFiles(t testing.TB) []string {
	paths, err := filepath.Glob(realAnsible + "*.txt")
	if err != nil || len(paths) == 0 {
		t.Fatal(paths, err)
	}
	return paths
}

func TestRealAnsible(t *testing.T) {
	const (
		accounted = " missing[gpu05] of gpu[01,03]"
		blamed    = "fault arp-flux:gpu03 wrong-announce:gpu03 wrong-egress:gpu[01,03]" + accounted
		unblamed  = "fault arp-flux: wrong-announce: wrong-egress:" + accounted
		note      = "gpu05: Ansible calls it UNREACHABLE"
	)
	tree := files{}
	for _, node := range []string{"gpu01", "gpu03", "gpu05"} {
		tree[node] = readFile(t, realAnsible+"tree/"+node)
	}
	cases := []fleetCase{{name: "tree", files: tree, want: blamed, note: note}}

	for _, path := range realAnsibleFiles(t) {
		name := filepath.Base(path)
		want := blamed
		switch {
		case strings.Contains(name, "not-installed"):
			want = "inconclusive missing[gpu01 gpu03 gpu05]"
		case strings.Contains(name, "brief"), name == "log-path.txt":
			want = unblamed
		}
		text := readFile(t, path)
		cases = append(cases,
			fleetCase{name: name, stdin: text, want: want, note: note},
			fleetCase{name: name + " in a log", stdin: prefixed("[10:11:12] ", text), want: want},
			fleetCase{name: name + " in a mail", stdin: "Ann wrote:\n" + prefixed("> ", text), want: want},
			fleetCase{name: name + " indented", stdin: prefixed("    ", text), want: want})
	}
	checkCases(t, cases)
}

// healthyListings is what ip and sysctl printed on a healthy host, whose only finding is wrong-egress.
func healthyListings(t testing.TB) string {
	_, text, _ := strings.Cut(readFile(t, realAnsible+"adhoc-text.txt"), "gpu01 | CHANGED | rc=0 >>\n")
	text, _, _ = strings.Cut(text, "gpu03 |")
	return text
}

// The functions below print as the real runs do.

func adHoc(host string, exit int, output string) string {
	if exit == 0 {
		return host + " | CHANGED | rc=0 >>\n" + output
	}
	return fmt.Sprintf("%s | FAILED | rc=%d >>\n%snon-zero return code\n", host, exit, strings.TrimSpace(output))
}

func adHocUnreachable(host string) string {
	return host + " | UNREACHABLE! => {\n    \"changed\": false,\n    \"unreachable\": true\n}\n"
}

// commandResult is what the command module returns.
func commandResult(t testing.TB, command string, exit int, stdout string) string {
	data, err := json.Marshal(map[string]any{"changed": true, "cmd": command, "rc": exit, "stdout": stdout})
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

// taskResult is a command's line in a playbook under -v.
func taskResult(t testing.TB, host, command string, exit int, stdout string) string {
	result := commandResult(t, command, exit, stdout)
	if exit == 0 {
		return fmt.Sprintf("changed: [%s] => %s\n", host, result)
	}
	return fmt.Sprintf("fatal: [%s]: FAILED! => %s\n", host, result)
}

const (
	taskTitle  = "TASK [collect] ****\n"
	recapTitle = "\nPLAY RECAP ****\n"
)

func recap(host string, unreachable, failed int) string {
	return fmt.Sprintf("%-26s : ok=1    changed=1    unreachable=%d    failed=%d\n", host, unreachable, failed)
}

func TestAnInterruptedRunIsNotWhole(t *testing.T) {
	text := adHoc("n1", 0, healthyListings(t)) + "^C [ERROR]: User interrupted execution\n"
	checkCases(t, []fleetCase{{name: "interrupted", stdin: text, want: "inconclusive wrong-egress:n1"}})
}

func TestAnsibleAccountsForEveryHost(t *testing.T) {
	one, two, three := threeNodes(t)
	const snapshot = "arpflux snapshot"
	const okLine = "OK no fault predicted from settings"
	play := taskTitle + taskResult(t, "gpu01", snapshot, 0, one) + taskResult(t, "gpu02", snapshot, 0, two)
	recaps := recapTitle + recap("gpu01", 0, 0) + recap("gpu02", 0, 0)
	adHocs := adHoc("gpu01", 0, one) + adHoc("gpu02", 0, two)
	const noise = "the peer client server\nnet.ipv4.conf.all.arp_a"
	healthyText := healthyListings(t)
	unfixed := strings.ReplaceAll(healthyText, "arp_ignore = 1", "arp_ignore = 0")

	checkCases(t, []fleetCase{
		{name: "a whole playbook", stdin: play + recaps, want: "ok of gpu[01-02]"},
		{name: "whole ad-hoc results", stdin: adHocs + "root@head:~# ", want: "ok of gpu[01-02]"},
		{name: "whole text", stdin: adHoc("gpu01", 0, healthyText), want: "ok wrong-egress:gpu01"},
		{name: "the control host", stdin: play + "ok: [localhost]\n" + recaps, want: "ok of gpu[01-02]"},
		{name: "no recap", stdin: play, want: "inconclusive of gpu[01-02]", note: "--nodes"},
		{name: "no recap, but a list", stdin: play, nodes: []string{"gpu01", "gpu02"}, want: "ok of gpu[01-02]"},
		{name: "only in the recap", stdin: play + recaps + recap("gpu03", 0, 0), want: thirdIsMissing},
		{name: "skipped", stdin: play + "skipping: [gpu03]\n" + recaps, want: thirdIsMissing, note: "skipped"},
		{name: "not shown", stdin: play + "changed: [gpu03]\n" + recaps, want: thirdIsMissing, note: "-v"},
		{name: "not installed", stdin: adHocs + adHoc("gpu03", 127, "sh: arpflux: not found"), want: thirdIsMissing},
		{name: "no output", stdin: adHocs + adHoc("gpu03", 0, "\n"), want: thirdIsMissing},
		{name: "a cut document", stdin: adHocs + adHoc("gpu03", 0, three[:900]), want: thirdIsMissing},
		{name: "a cut header", stdin: adHocs + "gpu03 | UNREA", want: "inconclusive of gpu[01-02]"},
		{
			name:  "a cut result",
			stdin: play + taskResult(t, "gpu03", snapshot, 0, three)[:900] + "\n" + recaps,
			want:  thirdIsMissing,
		}, {
			name:  "text beside a host that is down",
			stdin: adHoc("gpu01", 0, healthyText) + adHocUnreachable("gpu03"),
			want:  "inconclusive wrong-egress:gpu01 missing[gpu03] of gpu01",
		}, {
			name:  "exit 3 with a report",
			stdin: adHoc("gpu01", 0, okLine+"\n") + adHoc("gpu02", 3, "INCONCLUSIVE too little was seen to judge"),
			want:  "inconclusive of gpu[01-02]",
			note:  "gpu02, whose reports",
		}, {
			name:  "exit 1 beside OK",
			stdin: adHoc("gpu01", 1, okLine),
			want:  "inconclusive of gpu01",
			note:  "gpu01 did not finish",
		}, {
			name:  "lost in a later task",
			stdin: play + recapTitle + recap("gpu01", 0, 0) + recap("gpu02", 1, 0),
			want:  "inconclusive of gpu[01-02]",
			note:  "gpu02 did not finish: Ansible calls it UNREACHABLE",
		}, {
			name:  "another command's failure is ignored",
			stdin: play + taskResult(t, "gpu02", "ibstat", 2, "") + "...ignoring\n" + recaps,
			want:  "ok of gpu[01-02]",
		}, {
			name:  "a probe's failure is not",
			stdin: play + taskResult(t, "gpu02", "arpflux probe", 2, "") + "...ignoring\n" + recaps,
			want:  "inconclusive of gpu[01-02]",
			note:  "gpu02 did not finish",
		}, {
			name:  "not in the inventory",
			stdin: "[WARNING]: Could not match supplied host pattern, ignoring: gpu03\n" + adHocs,
			want:  thirdIsMissing,
		}, {
			name:  "a setting that changes back",
			stdin: adHoc("gpu01", 0, unfixed) + adHoc("gpu01", 0, healthyText) + adHoc("gpu01", 0, unfixed),
			want:  "fault arp-flux:gpu01 wrong-egress:gpu01",
		}, {
			name:  "text of hosts that go by a domain or an address",
			stdin: adHoc("gpu01.example.org", 0, healthyText) + adHocUnreachable("192.0.2.30"),
			want:  "inconclusive wrong-egress:gpu01 missing[192.0.2.30] of gpu01",
		}, {
			name:  "other output among the listings",
			stdin: adHoc("gpu01", 0, strings.ReplaceAll(healthyText, "net.ipv4.conf.all.arp_a", noise)),
			want:  "ok wrong-egress:gpu01",
		}, {
			name:  "a second try",
			stdin: adHocUnreachable("gpu01") + adHoc("gpu01", 0, okLine+"\n"),
			want:  "ok of gpu01",
		}, {
			name:  "clush in the same session",
			stdin: "gpu01 | SUCCESS => {\"ping\": \"pong\"}\n" + prefixed("gpu01: ", one) + prefixed("gpu03: ", three),
			want:  thirdIsBlamed,
		}, {
			name: "the json callback",
			stdin: fmt.Sprintf(`{"plays": [{"tasks": [{"hosts": {"gpu01": %s, "gpu02": %s}}]}], `+
				`"stats": {"gpu03": {"failures": 0, "unreachable": 1}}}`,
				commandResult(t, snapshot, 0, one), commandResult(t, snapshot, 0, two)),
			want: thirdIsMissing,
		},
	})
}
