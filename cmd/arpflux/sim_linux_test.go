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

// The real binary is needed, because sim may run itself again.
func TestSimCommands(t *testing.T) {
	dir := t.TempDir()
	binary, pcap := filepath.Join(dir, "arpflux"), filepath.Join(dir, "lab.pcapng")
	if out, err := exec.Command("go", "build", "-buildvcs=false", "-o", binary, ".").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	out, err := exec.Command(binary, "sim", "exec", "flux", "--", "true").CombinedOutput()
	testlab.Need(t, err == nil, "%s", out)

	const healthy = `schema: arpflux.scenario/1
hosts:
  - {name: a, ports: [{name: e, addresses: [192.0.2.1/24]}]}
  - {name: b, ports: [{name: e, addresses: [192.0.2.2/24]}]}
`
	for _, c := range []struct {
		args, stdin    string
		status         int
		stdout, stderr string
	}{
		{"list", "", 0, "\nfixed ", ""},
		{"run flux --json --pcap " + pcap, "", 0, `"arp-flux"`, ""},
		{"run - --json", healthy + "expect: {verdict: fault}", 1, `"ok"`, "the verdict is ok, not fault"},
		{"run /dev/stdin", healthy + "expct: {}", 2, "", `line 5: unknown key "expct"`},
		{"run flx", "", 2, "", `did you mean "flux"?`},
		{"run flux --rdma roce", "", 2, "", "use emulated or rxe"},
		{"exec flux -- unshare --user " + binary + " sim run flux --rdma rxe", "", 2, "", "test/vm/run"},
		{"exec flux -- " + binary + " sim on server -- sh", "cat /sys/class/net/eth1/address; exit 5", 5, "02:00:00:00:01:01", ""},
		{"exec flux -- " + binary + " sim on sever -- true", "", 2, "", "it has client, server"},
		{"exec flux -- " + binary + " sim on server -- no-such-command", "", 127, "", "not found"},
		{"exec flux -- sh", binary + " sim on server -- sh -c 'sleep 600 &'", 0, "", ""}, // a survivor would hold stdout
		{"on server -- true", "", 2, "", "not inside a running lab"},
		{"exec flux true", "", 2, "", "then --"},
		{"exec flux --host sever -- true", "", 2, "", `did you mean "server"?`},
		{"exec flux --host server -- sh", "cat /sys/class/net/eth1/address; exit 5", 5, "02:00:00:00:01:01", ""},
		{"exec flux -- no-such-command", "", 127, "", "not found"},
		{"exec flux -- /dev/null", "", 126, "", "permission denied"},
	} {
		var stdout, stderr strings.Builder
		cmd := exec.Command(binary, strings.Fields("sim "+c.args)...)
		cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(c.stdin), &stdout, &stderr
		_ = cmd.Run()
		if cmd.ProcessState.ExitCode() != c.status || !strings.Contains(stdout.String(), c.stdout) || !strings.Contains(stderr.String(), c.stderr) {
			t.Errorf("%+v: got %v\n%s%s", c, cmd.ProcessState, &stdout, &stderr)
		}
		if slices.Contains(cmd.Args, "--json") && !json.Valid([]byte(stdout.String())) {
			t.Errorf("%s: stdout is not only JSON:\n%s", c.args, &stdout)
		}
	}
	data, err := os.ReadFile(pcap)
	if err != nil || !strings.HasPrefix(string(data), "\n\r\r\n") {
		t.Errorf("the capture is not pcapng: %v", err)
	}
	for _, want := range []string{"CM was emulated", "server"} {
		if !strings.Contains(string(data), want) {
			t.Errorf("the capture lacks the lab's notes and labels: no %q", want)
		}
	}
}
