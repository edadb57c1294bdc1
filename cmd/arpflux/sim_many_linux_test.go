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
	program, err := os.ReadFile(simBinary(t))
	if err != nil {
		t.Fatal(err)
	}
	binary := filepath.Join(t.TempDir(), "renamed") // Steps must still find it as arpflux.
	if err := os.WriteFile(binary, program, 0o700); err != nil {
		t.Fatal(err)
	}
	t.Run("many", func(t *testing.T) { testManyScenarios(t, binary) })
	t.Run("frozen fields", func(t *testing.T) { testFrozenFields(t, binary) })
	t.Run("killed", func(t *testing.T) { testKilledLab(t, binary) })
	if os.Geteuid() == 0 { // Anyone else lacks the privilege already.
		t.Run("killed without privilege", func(t *testing.T) {
			testKilledLab(t, testlab.Tool(t, "setpriv"), "--inh-caps=-all", "--bounding-set=-sys_admin", binary)
		})
	}
}

func testManyScenarios(t *testing.T, binary string) {
	junit := filepath.Join(t.TempDir(), "labs.xml")
	scenarios := []string{"no<such\x1b", "/dev/stdin", "labs/provision.yaml"}
	cmd := exec.Command(binary, append([]string{"sim", "run", "--json", "--junit", junit}, scenarios...)...)
	cmd.Dir = filepath.Join(testlab.Root(t), "examples", "ci")
	cmd.Stdin = strings.NewReader(healthyScenario + `steps:
  - {run: arpflux sim on b -- arpflux snapshot, output: '"name": "b"'}
  - {run: exit 1}
  - {run: exit 0}`)
	result := runToEndOfOutput(cmd)
	var got struct {
		Scenarios []struct {
			Outcome string
			Report  struct{ Verdict string }
		}
	}
	const want = "{[{error {}} {failed {inconclusive}} {passed {ok}}]}"
	err := json.Unmarshal([]byte(result.Stdout), &got)
	if err != nil || fmt.Sprint(got) != want || result.Code != 2 {
		t.Errorf("got %v and %v; want %s and status 2\n%v", got, err, want, result)
	}
	checkJUnit(t, junit)
}

// checkJUnit restates the format, so that a rename in the product fails the test.
func checkJUnit(t *testing.T, path string) {
	var file struct {
		Tests    int `xml:"tests,attr"`
		Failures int `xml:"failures,attr"`
		Errors   int `xml:"errors,attr"`
		Suites   []struct {
			Cases []struct {
				Failure *string `xml:"failure"`
				Skipped *string `xml:"skipped"`
			} `xml:"testcase"`
		} `xml:"testsuite"`
	}
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	if err := xml.Unmarshal(text, &file); err != nil || file.Tests != 6 || file.Failures != 1 || file.Errors != 1 {
		t.Fatalf("%v; want 6 cases, 1 failure and 1 error in:\n%s", err, text)
	}
	cases := file.Suites[1].Cases
	if cases[0].Failure != nil || cases[1].Failure == nil || cases[2].Skipped == nil {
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

// testKilledLab kills arpflux while its lab is full of processes, and checks that nothing is left.
func testKilledLab(t *testing.T, arpflux ...string) {
	argv := slices.Concat(arpflux, []string{"sim", "exec", "flux", "--", "sh", "-c", sleepers})
	read, write, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer read.Close()
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Stdout = write
	cmd.Stderr = os.Stderr
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	write.Close()

	_ = read.SetReadDeadline(time.Now().Add(40 * time.Second))
	lines := bufio.NewReader(read)
	var namespaces []string
	for range 4 {
		pid, _ := lines.ReadString('\n')
		namespace, err := os.Readlink("/proc/" + strings.TrimSpace(pid) + "/ns/net")
		if err != nil {
			t.Error(err)
		}
		namespaces = append(namespaces, namespace)
	}
	_ = cmd.Process.Kill()
	_ = cmd.Wait()
	if _, err := io.ReadAll(lines); err != nil { // Every survivor holds the pipe.
		t.Fatalf("a process outlived the lab: %v", err)
	}
	testlab.Await(t, "the lab's namespaces to go", func() bool { return !anyIsHeld(namespaces) })
}

// anyIsHeld reports whether a process is in one of the namespaces or has one open, which keeps it alive.
func anyIsHeld(namespaces []string) bool {
	inside, _ := filepath.Glob("/proc/[0-9]*/ns/net")
	open, _ := filepath.Glob("/proc/[0-9]*/fd/*")
	return slices.ContainsFunc(slices.Concat(inside, open), func(path string) bool {
		target, err := os.Readlink(path)
		return err == nil && slices.Contains(namespaces, target)
	})
}
