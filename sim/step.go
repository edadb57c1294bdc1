package sim

import (
	"context"
	"fmt"
	"net/netip"
	"strings"
	"time"

	"github.com/arpflux/arpflux/evidence"
)

// Step is something done to a built lab, and what probing should then find.
type Step struct {
	Name    string // as in "step 2 (apply the fix)"
	Line    int
	Expect  Expectation  // zero if no probe follows it
	Targets []netip.Addr // nil for the scenario's

	command *command
	change  *change
}

// anyFailure is the status "nonzero".
const anyFailure = -1

type command struct {
	script     string
	hosts      []string
	status     int
	output     string // must be printed
	timeout    time.Duration
	background bool
}

type change struct {
	host, port string
	state      evidence.State
}

// Outcome is how a Step's commands went.
type Outcome struct {
	Failures []string // in words; empty if they did as the step expects
	Output   string   // the end of what each printed, with its host's name before each line
}

// Take runs a step's commands, in all its hosts at once, or sets its port's state. It does not
// probe. What a command leaves running lasts until the lab is closed.
func (l *Lab) Take(ctx context.Context, step Step) (Outcome, error) {
	if c := step.change; c != nil {
		n, err := l.net(c.host)
		if err == nil {
			err = l.setState(ctx, n, c.port, c.state)
		}
		if err != nil {
			return Outcome{}, fmt.Errorf("cannot set %s of %s to %s: %w", c.port, c.host, c.state, err)
		}
	}
	var o Outcome
	var running []*job
	if c := step.command; c != nil {
		ctx, cancel := context.WithTimeout(ctx, c.timeout)
		defer cancel()
		for _, host := range c.hosts {
			j, err := l.start(host, step)
			if err != nil {
				return o, err
			}
			running = append(running, j)
		}
		for _, j := range running {
			if failure := j.settle(ctx); failure != "" {
				o.Failures = append(o.Failures, j.describe(failure))
			}
			for line := range strings.Lines(j.tail(keptOutput)) {
				o.Output += j.host + ": " + printable(strings.TrimSuffix(line, "\n")) + "\n"
			}
		}
	}
	o.Failures = append(o.Failures, l.Casualties()...)
	return o, ctx.Err()
}

// Casualties describes the background commands that have failed since it or Take last told.
func (l *Lab) Casualties() (failures []string) {
	for _, j := range l.background.list() {
		if j.judged || !j.ended() || j.status == 0 {
			continue
		}
		j.judged = true
		failures = append(failures, j.describe(fmt.Sprintf("of %s exited %d in the background", j.step, j.status)))
	}
	return failures
}
