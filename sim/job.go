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
)

const (
	keptOutput   = 16 << 10
	quotedOutput = 300
	// lastWords is how long the output may stay open after a command, as when it leaves a daemon.
	lastWords = 200 * time.Millisecond
)

// job is a step's command in one host.
type job struct {
	*command
	host, step string
	kill       context.CancelFunc
	judged     bool

	done    chan struct{} // closed once status is set
	status  int
	drained chan struct{} // closed at the end of the output
	printed chan struct{} // closed once the wanted output has come

	mu   sync.Mutex
	text []byte
	seen bool
}

// jobs is every job of a lab. A nil one has none.
type jobs struct {
	mu  sync.Mutex
	all []*job
}

func (js *jobs) add(j *job) {
	js.mu.Lock()
	defer js.mu.Unlock()
	js.all = append(js.all, j)
}

func (js *jobs) list() []*job {
	if js == nil {
		return nil
	}
	js.mu.Lock()
	defer js.mu.Unlock()
	return js.all
}

// wait kills the jobs, and returns when they have ended.
func (js *jobs) wait() {
	for _, j := range js.list() {
		j.kill()
		<-j.done
	}
}

func (l *Lab) start(host string, step Step) (*job, error) {
	n, err := l.net(host)
	if err != nil {
		return nil, err
	}
	roster, err := l.roster()
	if err != nil {
		return nil, err
	}
	// A pipe of our own, which package exec would close under a daemon that still writes.
	read, write, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer write.Close()
	ctx, kill := context.WithCancel(context.Background())
	j := &job{
		command: step.command, host: host, step: step.Name, kill: kill,
		done: make(chan struct{}), drained: make(chan struct{}), printed: make(chan struct{}),
	}
	go func() {
		defer close(j.drained)
		defer read.Close()
		_, _ = io.Copy(j, read)
	}()
	cmd := exec.CommandContext(ctx, "/bin/sh", "-ec", j.script)
	cmd.Env, cmd.Stdout, cmd.Stderr = append(cmd.Environ(), roster.Env), write, write
	started := make(chan error, 2)
	go func() {
		defer close(j.done)
		var err error
		j.status, err = n.Await(cmd, func() { started <- nil })
		started <- err
	}()
	if err := <-started; err != nil {
		kill()
		return nil, fmt.Errorf("cannot run the command in %s: %w", host, err)
	}
	l.background.add(j)
	return j, nil
}

// Write keeps the end of the output, and watches for the wanted text.
func (j *job) Write(b []byte) (int, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.text = append(j.text, b...)
	if !j.seen && bytes.Contains(j.text, []byte(j.output)) {
		j.seen = true
		close(j.printed)
	}
	j.text = j.text[max(0, len(j.text)-keptOutput-len(j.output)):]
	return len(b), nil
}

func (j *job) tail(size int) string {
	j.mu.Lock()
	defer j.mu.Unlock()
	return string(j.text[max(0, len(j.text)-size):])
}

func closed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

func (j *job) ended() bool { return closed(j.done) }

// settle waits until the command has ended or, in the background, is ready. It says what is wrong.
func (j *job) settle(ctx context.Context) (failure string) {
	var ready <-chan struct{}
	if j.background {
		if j.output == "" {
			return ""
		}
		ready = j.printed
	}
	select {
	case <-ready:
	case <-j.done:
	case <-ctx.Done():
	}
	if closed(ready) {
		return ""
	}
	j.judged = true
	if !j.ended() {
		j.kill()
		<-j.done
		if j.background {
			return fmt.Sprintf("did not print %q within its timeout of %v", j.output, j.timeout)
		}
		return fmt.Sprintf("was killed at its timeout of %v", j.timeout)
	}
	select {
	case <-j.drained:
	case <-time.After(lastWords):
	}
	switch want := j.command.status; {
	case want == anyFailure && j.status == 0:
		return "exited 0, and should have failed"
	case want != anyFailure && j.status != want:
		return fmt.Sprintf("exited %d, not %d", j.status, want)
	case j.output == "":
		return ""
	}
	select {
	case <-j.printed:
	case <-j.drained:
	case <-ctx.Done():
	}
	if !closed(j.printed) {
		return fmt.Sprintf("did not print %q", j.output)
	}
	return ""
}

func (j *job) describe(failure string) string {
	text := fmt.Sprintf("in %s, the command %s", j.host, failure)
	if last := strings.TrimSpace(j.tail(quotedOutput)); last != "" {
		text += fmt.Sprintf("; its output ends %q", last)
	}
	return text
}
