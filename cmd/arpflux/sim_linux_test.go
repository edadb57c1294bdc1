package main

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/arpflux/arpflux/internal/testlab"
)

const healthyScenario = `schema: arpflux.scenario/1
hosts:
  - {name: a, ports: [{name: e, addresses: [192.0.2.1/24]}]}
  - {name: b, ports: [{name: e, addresses: [192.0.2.2/24]}]}
`

// simBinary gives a built arpflux that can make labs here. A real binary is needed, because sim may
// run itself again.
func simBinary(t *testing.T) string {
	t.Helper()
	binary := testlab.Binary(t)
	out, err := exec.Command(binary, "sim", "exec", "flux", "--", "true").CombinedOutput()
	testlab.Need(t, err == nil, "%s", out)
	return binary
}

// runToEndOfOutput waits for whatever the command has left running too, unlike testlab.Process.
func runToEndOfOutput(cmd *exec.Cmd) testlab.Result {
	var stdout, stderr strings.Builder
	cmd.Stdout = &stdout
	cmd.Stderr = &stderr
	if err := cmd.Run(); cmd.ProcessState == nil {
		stderr.WriteString(err.Error())
	}
	status := cmd.ProcessState.ExitCode()
	return testlab.Result{Argv: cmd.Args, Code: status, Stdout: stdout.String(), Stderr: stderr.String()}
}

func TestSimCommands(t *testing.T) {
	binary := simBinary(t)
	pcap := filepath.Join(t.TempDir(), "lab.pcapng")
	simOn := "exec flux -- " + binary + " sim on "
	const showMAC = "cat /sys/class/net/eth1/address; exit 5"
	cases := []struct {
		args, stdin    string
		status         int
		stdout, stderr string // Each is a part of what must be printed.
	}{
		{args: "list", stdout: "\nfixed "},
		{args: "run flux --json --pcap " + pcap, stdout: `"arp-flux"`},
		{
			args: "run - --json", stdin: healthyScenario + "expect: {verdict: fault}",
			status: 1, stdout: `"ok"`, stderr: "the verdict is ok, not fault",
		},
		{args: "run /dev/stdin", stdin: healthyScenario + "expct: {}", status: 2, stderr: `line 5: unknown key "expct"`},
		{args: "run flx", status: 2, stderr: `did you mean "flux"?`},
		{args: "run flux --rdma roce", status: 2, stderr: "use emulated or rxe"},
		{args: "run flux --junit lab.yaml", status: 2, stderr: "would overwrite the scenario"},
		{args: "run fixed --junit /dev/full", status: 2, stdout: "went as it expects", stderr: "cannot write"},
		{args: "exec flux -- unshare --user " + binary + " sim run flux --rdma rxe", status: 2, stderr: "test/vm/run"},
		{args: simOn + "server -- sh", stdin: showMAC, status: 5, stdout: "02:00:00:00:01:01"},
		{args: simOn + "sever -- true", status: 2, stderr: "it has client, server"},
		{args: simOn + "server -- no-such-command", status: 127, stderr: "not found"},
		// A process that survived the lab would hold standard output open.
		{args: "exec flux -- sh", stdin: binary + " sim on server -- sh -c 'sleep 600 &'"},
		{args: "on server -- true", status: 2, stderr: "not inside a running lab"},
		{args: "exec flux true", status: 2, stderr: "then --"},
		{args: "exec flux --host sever -- true", status: 2, stderr: `did you mean "server"?`},
		{args: "exec flux --host server -- sh", stdin: showMAC, status: 5, stdout: "02:00:00:00:01:01"},
		{args: "exec flux -- no-such-command", status: 127, stderr: "not found"},
		{args: "exec flux -- /dev/null", status: 126, stderr: "permission denied"},
	}
	for _, c := range cases {
		argv := append([]string{binary, "sim"}, strings.Fields(c.args)...)
		cmd := exec.Command(argv[0], argv[1:]...)
		cmd.Stdin = strings.NewReader(c.stdin)
		got := runToEndOfOutput(cmd)
		if got.Code != c.status || !strings.Contains(got.Stdout, c.stdout) || !strings.Contains(got.Stderr, c.stderr) {
			t.Errorf("want %+v, got %v", c, got)
		}
		if slices.Contains(argv, "--json") && !json.Valid([]byte(got.Stdout)) {
			t.Errorf("standard output is not only JSON: %v", got)
		}
	}

	capture, err := os.ReadFile(pcap)
	if err != nil || !strings.HasPrefix(string(capture), "\n\r\r\n") {
		t.Errorf("the capture is not pcapng: %v", err)
	}
	for _, want := range []string{"CM was emulated", "server"} {
		if !strings.Contains(string(capture), want) {
			t.Errorf("the capture lacks the lab's notes and labels: no %q", want)
		}
	}
}
