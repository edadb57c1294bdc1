package ns

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/arpflux/arpflux/internal/testlab"
	"github.com/arpflux/arpflux/internal/testlab/lab"
)

// scriptVariable turns the test binary into a program that gets privilege, and runs this script in a new namespace.
const scriptVariable = "NS_TEST_SCRIPT"

func TestMain(m *testing.M) {
	script := os.Getenv(scriptVariable)
	if script == "" {
		lab.Main(m)
	}
	status, err := runScript(script)
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(status)
}

func runScript(script string) (int, error) {
	if err := Elevate(); err != nil {
		return 0, err
	}
	n, err := New()
	if err != nil {
		return 0, err
	}
	cmd := exec.Command("sh", "-c", script)
	cmd.Stdout = os.Stdout
	return n.Run(cmd)
}

func newNet(t *testing.T) *Net {
	t.Helper()
	lab.Need(t)
	n, err := New()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { n.Close() })
	return n
}

// startSleeper starts a process in n that lasts until it is killed, or the test ends.
func startSleeper(t *testing.T, n *Net) *exec.Cmd {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "sleep", "600")
	if err := n.Do(cmd.Start); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = cmd.Wait() })
	return cmd
}

func TestDoLeavesTheCallerOutside(t *testing.T) {
	where := func() string {
		thread, _ := os.Readlink("/proc/thread-self/ns/net")
		process, _ := os.Readlink("/proc/self/ns/net")
		return thread + process
	}
	outside := where()
	n := newNet(t)
	for range 200 {
		var inside string
		err := n.Do(func() error {
			inside = where()
			return nil
		})
		if err != nil {
			t.Fatal(err)
		}
		if inside == outside || where() != outside {
			t.Fatalf("before %s, inside %s, after %s", outside, inside, where())
		}
	}
}

func TestOpen(t *testing.T) {
	named := lab.New(t, lab.Options{}).Host()
	byName, err := Open(named.Name)
	if err != nil {
		t.Fatal(err)
	}
	defer byName.Close()
	if identityOf(byName.file) == identityOf(newNet(t).file) {
		t.Error("two namespaces have one identity")
	}
	for _, what := range []string{named.Path(), strconv.Itoa(startSleeper(t, byName).Process.Pid)} {
		n, err := Open(what)
		if err != nil {
			t.Fatal(err)
		}
		if identityOf(n.file) != identityOf(byName.file) {
			t.Errorf("%s is another namespace than %s", what, named.Name)
		}
		n.Close()
	}

	fifo := filepath.Join(t.TempDir(), "fifo")
	if err := unix.Mkfifo(fifo, 0o600); err != nil {
		t.Fatal(err)
	}
	for what, want := range map[string]string{
		"":                  "is empty",
		"absent":            "there is no",
		fifo:                "is not a network namespace",
		"/proc/self/ns/uts": "is not a network namespace",
	} {
		if _, err := Open(what); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", what, err, want)
		}
	}
}

func TestKillAllSparesOtherNamespaces(t *testing.T) {
	n := newNet(t)
	inside := startSleeper(t, n)
	outside := startSleeper(t, newNet(t))
	KillAll(n)
	// Had the process outside been killed too, this signal would come too late to show.
	_ = outside.Process.Signal(unix.SIGTERM)
	for cmd, signal := range map[*exec.Cmd]unix.Signal{inside: unix.SIGKILL, outside: unix.SIGTERM} {
		if status, _ := shellStatus(cmd, cmd.Wait()); status != signalStatus+int(signal) {
			t.Errorf("got status %d, want an end by %s", status, unix.SignalName(signal))
		}
	}
}

// Each case ends only when no process holds the pipe, so a survivor shows by its last words.
func TestRunWithoutPrivilege(t *testing.T) {
	lab.Need(t)
	setpriv := testlab.Tool(t, "setpriv")
	for name, c := range map[string]struct {
		script string
		signal os.Signal
		status int
	}{
		"status":    {"echo ready; test -z $" + reexecutedVariable + " && exit 7", nil, 7},
		"straggler": {"(sleep 20; echo survived) & echo ready", nil, 0},
		"forwarded": {"trap 'exit 9' TERM; echo ready; sleep 20 & wait", unix.SIGTERM, 9},
		"signalled": {"echo ready; exec sleep 20", unix.SIGTERM, 143},
		"killed":    {"echo ready; sleep 3 >/dev/null; echo survived", unix.SIGKILL, -1},
	} {
		t.Run(name, func(t *testing.T) {
			cmd := exec.Command(setpriv, "--bounding-set=-sys_admin", "--inh-caps=-all", os.Args[0])
			cmd.Env = append(os.Environ(), scriptVariable+"="+c.script)
			cmd.Stderr = os.Stderr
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
	for _, c := range []struct{ file, content, want string }{
		{"sys/user/max_user_namespaces", "0", "user.max_user_namespaces="},
		{"sys/kernel/unprivileged_userns_clone", "0", "unprivileged_userns_clone=1"},
		{"sys/kernel/apparmor_restrict_unprivileged_userns", "1", "apparmor_restrict_unprivileged_userns=0"},
		{"self/status", "NoNewPrivs:\t0\nSeccomp:\t2", "seccomp"},
		{"self/status", "Seccomp:\t0", "chroot"},
	} {
		proc := map[string]string{c.file: c.content}
		got := userRemedy(func(path string) string { return proc[path] })
		if !strings.Contains(got, c.want) {
			t.Errorf("%s: got %q, want %q", c.file, got, c.want)
		}
	}
}
