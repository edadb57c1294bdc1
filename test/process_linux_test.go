package test

import (
	"context"
	"fmt"
	"os/exec"
	"strings"
	"testing"
	"time"
)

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

func start(t testing.TB, stdin string, argv ...string) *process {
	t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), stretch(2*time.Minute))
	p := &process{t: t, cmd: exec.CommandContext(ctx, argv[0], argv[1:]...)}
	p.cmd.Stdin, p.cmd.Stdout, p.cmd.Stderr = strings.NewReader(stdin), &p.stdout, &p.stderr
	p.cmd.WaitDelay = stretch(10 * time.Second)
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
