package testlab

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"time"
)

// Process is a command that a test started. It never outlives the test.
type Process struct {
	T              testing.TB
	Cmd            *exec.Cmd
	stdout, stderr strings.Builder
}

// Result is how a process ended.
type Result struct {
	Argv           []string
	Code           int
	Stdout, Stderr string
}

func (r Result) String() string {
	return fmt.Sprintf("%s: exit %d\n%s%s", strings.Join(r.Argv, " "), r.Code, r.Stdout, r.Stderr)
}

// Start runs a command, and kills it after limit.
func Start(t testing.TB, limit time.Duration, stdin string, argv ...string) *Process {
	t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), Stretch(limit))
	p := &Process{T: t, Cmd: exec.CommandContext(ctx, argv[0], argv[1:]...)}
	p.Cmd.Stdin = strings.NewReader(stdin)
	p.Cmd.Stdout = &p.stdout
	p.Cmd.Stderr = &p.stderr
	p.Cmd.WaitDelay = Stretch(10 * time.Second)
	t.Cleanup(func() {
		cancel()
		_ = p.Cmd.Wait()
	})
	if err := p.Cmd.Start(); err != nil {
		t.Fatal(err)
	}
	return p
}

// Wait fails the test if a signal ended the process.
func (p *Process) Wait() Result {
	p.T.Helper()
	err := p.Cmd.Wait()
	r := Result{
		Argv:   p.Cmd.Args,
		Code:   p.Cmd.ProcessState.ExitCode(),
		Stdout: p.stdout.String(),
		Stderr: p.stderr.String(),
	}
	if r.Code < 0 {
		p.T.Fatalf("%v\n%v", err, r)
	}
	return r
}

// Output waits for a process that must succeed.
func (p *Process) Output() string {
	p.T.Helper()
	r := p.Wait()
	if r.Code != 0 {
		p.T.Fatal(r)
	}
	return r.Stdout
}

// Stretch lengthens a wait on a machine that is declared slow.
func Stretch(d time.Duration) time.Duration {
	n, _ := strconv.Atoi(os.Getenv("ARPFLUX_TEST_SLOWDOWN"))
	return d * time.Duration(max(n, 1))
}

// Await polls until done. Its deadline only ends a hang; it is not a test of speed.
func Await(t testing.TB, what string, done func() bool) {
	t.Helper()
	deadline := time.Now().Add(Stretch(time.Minute))
	for !done() {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
		time.Sleep(Stretch(20 * time.Millisecond))
	}
}
