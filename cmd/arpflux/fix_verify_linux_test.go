package main

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/arpflux/arpflux/internal/fix/twin"
	"github.com/arpflux/arpflux/internal/testlab"
)

// unprivilegedShell gives a function that runs a script in a new folder, with a built arpflux on
// its PATH. Root runs it as nobody.
func unprivilegedShell(t *testing.T) func(script string) testlab.Result {
	const nobody = 65534
	dir, err := os.MkdirTemp("", "twin") // Unlike t.TempDir, it has no private parent.
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	if err := os.Chmod(dir, 0o777); err != nil {
		t.Fatal(err)
	}
	path := "PATH=" + filepath.Dir(testlab.Binary(t)) + ":/usr/bin:/bin"
	return func(script string) testlab.Result {
		cmd := exec.Command("sh", "-ec", script)
		cmd.Dir = dir
		cmd.Env = []string{path}
		if os.Geteuid() == 0 {
			cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
		}
		return runToEndOfOutput(cmd)
	}
}

// twinCommands use the files that TestTwinCommandsWithoutRoot makes.
var twinCommands = []struct {
	script         string
	status         int
	stdout, stderr string // Each is a part of what must be printed. An empty stdout must be empty.
}{
	{ // With no snapshot it reads the host that it runs on, and leaves that as it was.
		script: "arpflux sim exec flux --host server -- " +
			"sh -ec 'arpflux fix --verify --egress --brief; arpflux check --brief'",
		status: 1, stdout: "healed: settings 2, tables 1\nFAULT",
	},
	{script: "arpflux fix all/b.json --verify --brief", stdout: "no-fault"},
	{script: "arpflux fix paste.txt --verify", status: 3, stderr: "UNPROVEN"},
	{script: "arpflux sim new | arpflux sim run /dev/stdin --brief", stdout: "arp-flux"},
	{
		script: "arpflux sim new --from - <paste.txt | arpflux sim run /dev/stdin --brief",
		stdout: "arp-flux", stderr: "sysctls not read",
	},
	{script: "arpflux sim new --from all/a.json all/b.json", stdout: `"The twin of a, b"`},
	{script: "arpflux sim new --from all --from all/b.json", stdout: `"The twin of a, b"`},
	{script: "arpflux sim new --from all missing.json", status: 2, stderr: "missing.json"},
	{script: "arpflux sim new --from all --hosts 3", status: 2, stderr: "leave out --hosts"},
	{script: "arpflux sim new all", status: 2, stderr: "put --from before it"},
	{script: "arpflux sim new --hosts 1", status: 2, stderr: "at least 2"},
}

func TestTwinCommandsWithoutRoot(t *testing.T) {
	testlab.Tool(t, "sysctl")
	testlab.Tool(t, "ip")
	run := unprivilegedShell(t)
	made := run(`mkdir all
		arpflux sim exec flux --host server -- arpflux snapshot --name a >all/a.json
		arpflux sim exec fixed --host server -- arpflux snapshot --name b >all/b.json
		PATH=$PATH:/usr/sbin:/sbin
		arpflux sim exec flux --host server -- ip address | sed 's/@if[0-9]*//' >paste.txt`)
	testlab.Need(t, made.Code == 0, "%v", made)
	script := run("arpflux fix all/a.json").Stdout
	if !strings.Contains(script, "arp_ignore=1") {
		t.Fatalf("the fix is:\n%s", script)
	}

	t.Run("text", func(t *testing.T) {
		got := run("cat all/a.json | arpflux fix - --verify")
		showsProof := strings.Contains(got.Stderr, "<- arp-flux") && strings.Contains(got.Stderr, "\nHEALED")
		if got.Code != 0 || got.Stdout != script || !showsProof {
			t.Error(got)
		}
	})
	t.Run("JSON", func(t *testing.T) {
		got := run("arpflux fix all/a.json --verify --json")
		var proof twin.Proof
		err := json.Unmarshal([]byte(got.Stdout), &proof)
		if err != nil || proof.Outcome != twin.Healed || proof.Script != script {
			t.Fatal(err, got)
		}
		if proof.Before.Report.Verdict != "fault" || proof.After.Report.Verdict != "ok" {
			t.Error(got)
		}
	})
	for _, c := range twinCommands {
		got := run(c.script)
		hasParts := strings.Contains(got.Stdout, c.stdout) && strings.Contains(got.Stderr, c.stderr)
		strayOutput := c.stdout == "" && got.Stdout != ""
		if got.Code != c.status || !hasParts || strayOutput {
			t.Errorf("want %+v, got %v", c, got)
		}
	}
}
