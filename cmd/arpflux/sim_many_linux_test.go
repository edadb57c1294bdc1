package main

import (
	"bufio"
	"encoding/json"
	"encoding/xml"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/arpflux/arpflux/internal/testlab"
)

func TestSimAsAProduct(t *testing.T) {
	binary := filepath.Join(t.TempDir(), "renamed") // steps must still find it as arpflux
	if out, err := exec.Command("go", "build", "-buildvcs=false", "-o", binary, ".").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	out, err := exec.Command(binary, "sim", "exec", "flux", "--", "true").CombinedOutput()
	testlab.Need(t, err == nil, "%s", out)

	t.Run("many", func(t *testing.T) { testManyScenarios(t, binary) })
	t.Run("frozen fields", func(t *testing.T) { testFrozenFields(t, binary) })
	for name, prefix := range map[string][]string{
		"killed":                   nil,
		"killed without privilege": {testlab.Tool(t, "setpriv"), "--inh-caps=-all", "--bounding-set=-sys_admin"},
	} {
		if prefix == nil || os.Geteuid() == 0 { // anyone else lacks it already
			t.Run(name, func(t *testing.T) { testKilledLab(t, append(prefix, binary)) })
		}
	}
}

func testManyScenarios(t *testing.T, binary string) {
	junit := filepath.Join(t.TempDir(), "labs.xml")
	cmd := exec.Command(binary, "sim", "run", "--json", "--junit", junit, "no<such\x1b", "/dev/stdin", "labs/provision.yaml")
	cmd.Dir = filepath.Join(testlab.Root(t), "examples", "ci")
	cmd.Stdin = strings.NewReader(`schema: arpflux.scenario/1
hosts:
  - {name: a, ports: [{name: e, addresses: [192.0.2.1/24]}]}
  - {name: b, ports: [{name: e, addresses: [192.0.2.2/24]}]}
steps:
  - {run: arpflux sim on b -- arpflux snapshot, output: '"name": "b"'}
  - {run: exit 1}
  - {run: exit 0}`)
	out, _ := cmd.Output()
	var got struct {
		Scenarios []struct {
			Outcome string
			Report  struct{ Verdict string }
		}
	}
	const want = "{[{error {}} {failed {inconclusive}} {passed {ok}}]}"
	if err := json.Unmarshal(out, &got); err != nil || fmt.Sprint(got) != want || cmd.ProcessState.ExitCode() != 2 {
		t.Errorf("got %v, %v and %v; want %s and status 2\n%s", got, err, cmd.ProcessState, want, out)
	}
	text, _ := os.ReadFile(junit)
	var file junitFile
	if err := xml.Unmarshal(text, &file); err != nil || file.junitCounts != (junitCounts{Tests: 6, Failures: 1, Errors: 1}) {
		t.Fatalf("%v\n%s", err, text)
	}
	if cases := file.Suites[1].Cases; cases[0].Failure != nil || cases[1].Failure == nil || cases[2].Skipped == nil {
		t.Errorf("want a step passed, one failed and one skipped:\n%s", text)
	}
}

// Each sleeper is a grandchild in a session of its own: in two hosts, a pod and a nested lab.
const sleepers = `
linger='setsid sh -c "echo \$\$; exec sleep 60" & wait'
sh -c "$linger" &
arpflux sim on server -- sh -c "$linger" &
unshare --net sh -c "$linger" &
arpflux sim exec flux -- sh -c "$linger" &
wait`

func testKilledLab(t *testing.T, argv []string) {
	cmd := exec.Command(argv[0], slices.Concat(argv[1:], []string{"sim", "exec", "flux", "--", "sh", "-c", sleepers})...)
	cmd.SysProcAttr, cmd.Stderr = &syscall.SysProcAttr{Setpgid: true}, os.Stderr
	read, write, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer read.Close()
	cmd.Stdout = write
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	write.Close()
	_ = read.SetReadDeadline(time.Now().Add(40 * time.Second))
	lines := bufio.NewReader(read)
	var nets []string
	for range 4 {
		pid, _ := lines.ReadString('\n')
		net, err := os.Readlink("/proc/" + strings.TrimSpace(pid) + "/ns/net")
		if nets = append(nets, net); err != nil {
			t.Error(err)
		}
	}
	_ = cmd.Process.Kill()
	_ = cmd.Wait()
	if _, err := io.ReadAll(lines); err != nil { // every survivor holds the pipe
		t.Fatalf("a process outlived the lab: %v", err)
	}
	// A namespace and its links go once no process is in it or has it open.
	for deadline := time.Now().Add(20 * time.Second); ; time.Sleep(20 * time.Millisecond) {
		inside, _ := filepath.Glob("/proc/[0-9]*/ns/net")
		open, _ := filepath.Glob("/proc/[0-9]*/fd/*")
		i := slices.IndexFunc(append(inside, open...), func(path string) bool {
			target, err := os.Readlink(path)
			return err == nil && slices.Contains(nets, target)
		})
		if i < 0 {
			return
		} else if time.Now().After(deadline) {
			t.Fatalf("%s still holds a namespace of the lab", append(inside, open...)[i])
		}
	}
}
