//go:build vm && linux

package vm

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"
)

// binary is the arpflux under test.
var binary = os.Getenv("ARPFLUX_BIN")

// patience only ends a hang; it is not a test of speed.
const patience = 3 * time.Minute

// TestMain refuses to run outside the VM, since the tests send from the initial namespace.
func TestMain(m *testing.M) {
	if _, err := os.Stat("/run/vm/kernel"); err != nil || binary == "" {
		fmt.Fprintln(os.Stderr, "these tests run only inside test/vm/run, with ARPFLUX_BIN set: use make test-vm")
		os.Exit(1)
	}
	os.Exit(m.Run())
}

// process is a command that a test started. It never outlives the test.
type process struct {
	t              testing.TB
	cmd            *exec.Cmd
	stdout, stderr strings.Builder
}

// result is how a process ended.
type result struct {
	argv           []string
	code           int
	stdout, stderr string
}

func (r result) String() string {
	return fmt.Sprintf("%s: exit %d\n%s%s", strings.Join(r.argv, " "), r.code, r.stdout, r.stderr)
}

// start runs a command in the initial namespace.
func start(t testing.TB, stdin string, argv ...string) *process {
	t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	p := &process{t: t, cmd: exec.CommandContext(ctx, argv[0], argv[1:]...)}
	p.cmd.Stdin, p.cmd.Stdout, p.cmd.Stderr = strings.NewReader(stdin), &p.stdout, &p.stderr
	p.cmd.WaitDelay = 10 * time.Second
	t.Cleanup(func() {
		cancel()
		_ = p.cmd.Wait()
	})
	if err := p.cmd.Start(); err != nil {
		t.Fatal(err)
	}
	return p
}

func (p *process) wait() result {
	p.t.Helper()
	err := p.cmd.Wait()
	r := result{p.cmd.Args, p.cmd.ProcessState.ExitCode(), p.stdout.String(), p.stderr.String()}
	if r.code < 0 {
		p.t.Fatalf("%v\n%v", err, r)
	}
	return r
}

// output waits for a process that must succeed.
func (p *process) output() string {
	p.t.Helper()
	r := p.wait()
	if r.code != 0 {
		p.t.Fatal(r)
	}
	return r.stdout
}

// await polls until done.
func await(t testing.TB, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience / 3); !done(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}
