package sim

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"time"

	"github.com/arpflux/arpflux/internal/scenario"
)

const (
	keptOutput   = 16 << 10 // The bytes of output that an Outcome has of each command.
	quotedOutput = 300      // The bytes that a failure quotes.
	// drainTimeout is how long to wait for the end of the output once a command has ended. The
	// output never ends if the command has left a daemon.
	drainTimeout = 200 * time.Millisecond
)

// process is a step's command, running in one host.
type process struct {
	command *scenario.Command
	host    string
	step    string // The step's name.
	output  *processOutput
	kill    context.CancelFunc

	ended    chan struct{} // It is closed once status is set.
	status   int
	reported bool // The caller has been told how it ended.
}

// processList holds every process of a lab. A nil one has none.
type processList struct {
	mu        sync.Mutex
	processes []*process
}

func (l *processList) add(p *process) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.processes = append(l.processes, p)
}

func (l *processList) list() []*process {
	if l == nil {
		return nil
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.processes
}

// startProcess returns once the step's command is running in the host.
func (l *Lab) startProcess(host string, step Step) (*process, error) {
	ctx, kill := context.WithCancel(context.Background()) // A process may outlast its step.
	p := &process{command: step.command, host: host, step: step.Name, kill: kill, ended: make(chan struct{})}
	cmd := exec.CommandContext(ctx, "/bin/sh", "-ec", step.command.Script)
	if err := l.launch(p, cmd); err != nil {
		kill()
		return nil, err
	}
	l.processes.add(p)
	return p, nil
}

func (l *Lab) launch(p *process, cmd *exec.Cmd) error {
	namespace, err := l.prepareCommand(p.host, cmd)
	if err != nil {
		return err
	}
	// The pipe is our own, because package exec would close its own under a daemon that still writes.
	read, write, err := os.Pipe()
	if err != nil {
		return err
	}
	defer write.Close()
	p.output = collectOutput(read, p.command.Output)
	cmd.Stdout = write
	cmd.Stderr = write

	// The first message says whether the command started, and nobody reads a second.
	started := make(chan error, 2)
	go func() {
		defer close(p.ended)
		status, err := namespace.Await(cmd, func() { started <- nil })
		p.status = status
		started <- err
	}()
	if err := <-started; err != nil {
		return fmt.Errorf("cannot run the command in %s: %w", p.host, err)
	}
	return nil
}

// stop kills the command, and returns when it has ended.
func (p *process) stop() {
	p.kill()
	<-p.ended
}

// await waits until the command has ended or, in the background, has printed what the step wants.
// It says what went wrong, or "" if nothing did.
func (p *process) await(ctx context.Context) string {
	var ready <-chan struct{} // A command in the foreground is never ready before it ends.
	if p.command.Background {
		if p.command.Output == "" {
			return ""
		}
		ready = p.output.matched
	}
	select {
	case <-ready:
	case <-p.ended:
	case <-ctx.Done():
	}
	if isClosed(ready) {
		return ""
	}
	p.reported = true
	if isClosed(p.ended) {
		return p.checkResult(ctx)
	}
	p.stop()
	if p.command.Background {
		return fmt.Sprintf("did not print %q within its timeout of %v", p.command.Output, p.command.Timeout)
	}
	return fmt.Sprintf("was killed at its timeout of %v", p.command.Timeout)
}

// checkResult holds the status and output of an ended command against what the step wants.
func (p *process) checkResult(ctx context.Context) string {
	select {
	case <-p.output.drained:
	case <-time.After(drainTimeout):
	}
	want := p.command.Status
	switch {
	case want == scenario.AnyFailure && p.status == 0:
		return "exited 0, and should have failed"
	case want != scenario.AnyFailure && p.status != want:
		return fmt.Sprintf("exited %d, not %d", p.status, want)
	case p.command.Output == "":
		return ""
	}
	// A daemon that the command has left may still print the text.
	select {
	case <-p.output.matched:
	case <-p.output.drained:
	case <-ctx.Done():
	}
	if !isClosed(p.output.matched) {
		return fmt.Sprintf("did not print %q", p.command.Output)
	}
	return ""
}

// describe makes a sentence of a failure such as "exited 1, not 0".
func (p *process) describe(failure string) string {
	text := fmt.Sprintf("in %s, the command %s", p.host, failure)
	if last := strings.TrimSpace(p.output.tail(quotedOutput)); last != "" {
		text += fmt.Sprintf("; its output ends %q", last)
	}
	return text
}

// processOutput keeps the end of what a command prints, and watches for the text that its step wants.
type processOutput struct {
	wanted  []byte
	matched chan struct{} // It is closed once the wanted text has come.
	drained chan struct{} // It is closed at the end of the output.

	mu   sync.Mutex
	text []byte
}

// collectOutput reads a pipe to its end in the background, and then closes it.
func collectOutput(pipe io.ReadCloser, wanted string) *processOutput {
	o := &processOutput{wanted: []byte(wanted), matched: make(chan struct{}), drained: make(chan struct{})}
	go func() {
		defer close(o.drained)
		defer pipe.Close()
		_, _ = io.Copy(o, pipe)
	}()
	return o
}

func (o *processOutput) Write(b []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.text = append(o.text, b...)
	if !isClosed(o.matched) && bytes.Contains(o.text, o.wanted) {
		close(o.matched)
	}
	// The wanted text may be long, and split between two writes.
	o.text = lastBytes(o.text, keptOutput+len(o.wanted))
	return len(b), nil
}

func (o *processOutput) tail(size int) string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return string(lastBytes(o.text, size))
}

func lastBytes(b []byte, size int) []byte {
	return b[max(0, len(b)-size):]
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}
