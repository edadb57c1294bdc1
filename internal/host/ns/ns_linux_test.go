package ns

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/arpflux/arpflux/internal/testlab"
)

var denied error

const helperScript = "NS_TEST_SCRIPT"

// TestMain doubles as a program that runs a script in a new namespace.
func TestMain(m *testing.M) {
	denied = Elevate()
	script := os.Getenv(helperScript)
	if script == "" {
		m.Run()
		return
	}
	n, err := New()
	if err != nil {
		panic(denied)
	}
	cmd := exec.Command("sh", "-c", script)
	cmd.Stdout = os.Stdout
	status, err := n.Run(cmd)
	if err != nil {
		panic(err)
	}
	os.Exit(status)
}

func TestDoLeavesTheCallerOutside(t *testing.T) {
	testlab.Need(t, denied == nil, "%v", denied)
	where := func() string {
		thread, _ := os.Readlink("/proc/thread-self/ns/net")
		process, _ := os.Readlink("/proc/self/ns/net")
		return thread + process
	}
	outside := where()
	n, err := New()
	if err != nil {
		t.Fatal(err)
	}
	defer n.Close()
	for range 200 {
		var inside string
		if err := n.Do(func() error { inside = where(); return nil }); err != nil {
			t.Fatal(err)
		}
		if inside == outside || where() != outside {
			t.Fatalf("before %s, inside %s, after %s", outside, inside, where())
		}
	}
}

// Each case ends only when no process holds the pipe, so a survivor shows as its last words.
func TestRunWithoutPrivilege(t *testing.T) {
	testlab.Need(t, denied == nil, "%v", denied)
	setpriv := testlab.Tool(t, "setpriv")
	for name, c := range map[string]struct {
		script string
		signal os.Signal
		status int
	}{
		"status":    {"echo ready; test -z $" + marker + " && exit 7", nil, 7},
		"straggler": {"(sleep 20; echo survived) & echo ready", nil, 0},
		"forwarded": {"trap 'exit 9' TERM; echo ready; sleep 20 & wait", unix.SIGTERM, 9},
		"signalled": {"echo ready; exec sleep 20", unix.SIGTERM, 143},
		"killed":    {"echo ready; sleep 3 >/dev/null; echo survived", unix.SIGKILL, -1},
	} {
		t.Run(name, func(t *testing.T) {
			cmd := exec.Command(setpriv, "--bounding-set=-sys_admin", "--inh-caps=-all", os.Args[0])
			cmd.Env, cmd.Stderr = append(os.Environ(), helperScript+"="+c.script), os.Stderr
			pipe, _ := cmd.StdoutPipe()
			if err := cmd.Start(); err != nil {
				t.Fatal(err)
			}
			out := bufio.NewReader(pipe)
			first, _ := out.ReadString('\n')
			if c.signal != nil {
				_ = cmd.Process.Signal(c.signal)
			}
			rest, _ := io.ReadAll(out)
			_ = cmd.Wait()
			if got := first + string(rest); got != "ready\n" || cmd.ProcessState.ExitCode() != c.status {
				t.Errorf("got %q and %v, want status %d", got, cmd.ProcessState, c.status)
			}
		})
	}
}

func TestUserRemedy(t *testing.T) {
	for _, c := range [][3]string{
		{"sys/user/max_user_namespaces", "0", "user.max_user_namespaces="},
		{"sys/kernel/unprivileged_userns_clone", "0", "unprivileged_userns_clone=1"},
		{"sys/kernel/apparmor_restrict_unprivileged_userns", "1", "apparmor_restrict_unprivileged_userns=0"},
		{"self/status", "NoNewPrivs:\t0\nSeccomp:\t2", "seccomp"},
		{"self/status", "Seccomp:\t0", "chroot"},
	} {
		got := userRemedy(func(path string) string { return map[string]string{c[0]: c[1]}[path] })
		if !strings.Contains(got, c[2]) {
			t.Errorf("%s: got %q, want %q", c[0], got, c[2])
		}
	}
}
