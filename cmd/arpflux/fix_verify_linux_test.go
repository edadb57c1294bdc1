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

// The real binary is needed, because it runs itself again. Root runs it as nobody.
func TestTwinCommandsWithoutRoot(t *testing.T) {
	testlab.Tool(t, "sysctl")
	testlab.Tool(t, "ip")
	dir, err := os.MkdirTemp("", "twin") // unlike t.TempDir, it has no private parent
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	if err := os.Chmod(dir, 0o777); err != nil {
		t.Fatal(err)
	}
	if out, err := exec.Command("go", "build", "-buildvcs=false", "-o", filepath.Join(dir, "arpflux"), ".").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	run := func(line string) (status int, stdout, stderr string) {
		var out, errs strings.Builder
		cmd := exec.Command("sh", "-ec", line)
		cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = dir, []string{"PATH=" + dir + ":/usr/bin:/bin"}, &out, &errs
		if os.Geteuid() == 0 {
			cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 65534, Gid: 65534}}
		}
		if err := cmd.Run(); cmd.ProcessState == nil {
			errs.WriteString(err.Error())
		}
		return cmd.ProcessState.ExitCode(), out.String(), errs.String()
	}
	status, _, why := run(`mkdir all
		arpflux sim exec flux --host server -- arpflux snapshot --name a >all/a.json
		arpflux sim exec fixed --host server -- arpflux snapshot --name b >all/b.json
		PATH=$PATH:/usr/sbin:/sbin arpflux sim exec flux --host server -- ip address | sed 's/@if[0-9]*//' >paste.txt`)
	testlab.Need(t, status == 0, "%s", why)

	_, script, _ := run("arpflux fix all/a.json")
	if status, stdout, stderr := run("cat all/a.json | arpflux fix - --verify"); status != 0 || stdout != script ||
		!strings.Contains(script, "arp_ignore=1") || !strings.Contains(stderr, "<- arp-flux") || !strings.Contains(stderr, "\nHEALED") {
		t.Errorf("status %d:\n%s%s", status, stdout, stderr)
	}
	var proof twin.Proof
	if _, stdout, stderr := run("arpflux fix all/a.json --verify --json"); json.Unmarshal([]byte(stdout), &proof) != nil ||
		proof.Outcome != twin.Healed || proof.Script != script || proof.Before.Report.Verdict != "fault" || proof.After.Report.Verdict != "ok" {
		t.Errorf("%s%s", stdout, stderr)
	}
	for _, c := range []struct {
		line           string
		status         int
		stdout, stderr string
	}{
		// With no snapshot it reads the host that it runs on, and leaves that as it was.
		{"arpflux sim exec flux --host server -- sh -ec 'arpflux fix --verify --egress --brief; arpflux check --brief'", 1, "healed: settings 2, tables 1\nFAULT", ""},
		{"arpflux fix all/b.json --verify --brief", 0, "no-fault", ""},
		{"arpflux fix paste.txt --verify", 3, "", "UNPROVEN"},
		{"arpflux sim new | arpflux sim run /dev/stdin --brief", 0, "arp-flux", ""},
		{"arpflux sim new --from - <paste.txt | arpflux sim run /dev/stdin --brief", 0, "arp-flux", "sysctls not read"},
		{"arpflux sim new --from all/a.json all/b.json", 0, `"The twin of a, b"`, ""},
		{"arpflux sim new --from all --from all/b.json", 0, `"The twin of a, b"`, ""},
		{"arpflux sim new --from all missing.json", 2, "", "missing.json"},
		{"arpflux sim new --from all --hosts 3", 2, "", "leave out --hosts"},
		{"arpflux sim new all", 2, "", "put --from before it"},
		{"arpflux sim new --hosts 1", 2, "", "at least 2"},
	} {
		status, stdout, stderr := run(c.line)
		if status != c.status || !strings.Contains(stdout, c.stdout) || c.stdout == "" && stdout != "" || !strings.Contains(stderr, c.stderr) {
			t.Errorf("%+v: got status %d\n%s%s", c, status, stdout, stderr)
		}
	}
}
