package stream

import (
	"bytes"
	"regexp"
	"strconv"
	"strings"

	"github.com/arpflux/arpflux/internal/words/nodeset"
)

// This file finds the signs that a stream has lost nodes which it does not name.

var (
	// stoppedRun is what clush, pdsh and srun say when they give up on the nodes that are left.
	stoppedRun = regexp.MustCompile(`^(?:Keyboard interrupt|Warning: Caught keyboard interrupt|` +
		`pdsh@\S+: interrupt|` +
		`srun: (?:Job step aborted|forcing job termination|Force Terminated|sending Ctrl-C|error: Timed out waiting)|` +
		`slurmstepd\S*: error: +\*\*\* (?:STEP|JOB) .* CANCELLED)`)

	// lostNode is a message that stands for a whole node, in a shell's loop that prints no names.
	lostNode = regexp.MustCompile(`arpflux\W*(?:command )?not found|command not found: arpflux|` +
		`arpflux\W*No such file|^sudo: a (?:password|terminal) is required|^Permission denied \(|` +
		`^Host key verification failed|^kex_exchange_identification: |^Connection (?:closed by|reset by|timed out)`)

	meter = regexp.MustCompile(`^clush: \d+/\d+`)

	// unfinishedNodes is where clush names the nodes that it was waiting for.
	unfinishedNodes = regexp.MustCompile(`^Keyboard interrupt \((\S+) did not complete\)`)
)

// noteStop looks at a line that arpflux did not print.
func (d *demux) noteStop(line []byte) {
	if d.stopped == "" && stoppedRun.Match(line) {
		d.stopped = quote(line)
	}
	match := unfinishedNodes.FindSubmatch(line)
	if match == nil {
		return
	}
	nodes, _ := nodeset.Expand(string(match[1]))
	for _, node := range nodes {
		d.channel(node).fail([]byte("clush was interrupted"))
	}
}

// stopsInName reports whether a last line without a newline is the start of a prefix, a heading or a
// runner's message.
func (d *demux) stopsInName(line []byte) bool {
	start := string(bytes.TrimSpace(line))
	if start == "" {
		return false
	}
	// A runner ends each line but that of clush's progress meter.
	first, _, _ := strings.Cut(start, ":")
	if isRunner(first) && !meter.MatchString(start) && !runnerFailure.MatchString(start) {
		return true
	}
	stem := strings.TrimRight(start, "0123456789")
	for _, c := range d.order {
		startsPrefix := (stem != "" && strings.HasPrefix(c.name, stem)) || Pattern(c.name) == Pattern(start)
		startsRule := c.certain && strings.Trim(start, "-") == ""
		if c.hasResult() && (startsPrefix || startsRule) {
			return true
		}
	}
	return false
}

// silentTasks gives the tasks of srun that printed nothing, though a later one did. Where only every
// Nth task has a result, as when one task on each node runs arpflux, those between do not count.
func (d *demux) silentTasks() []string {
	step := 0
	last := 0
	seen := map[int]bool{}
	for _, c := range d.order {
		task, err := strconv.Atoi(c.name)
		if err != nil {
			continue
		}
		seen[task] = true
		if c.hasResult() && task < nodeset.MaxNodes {
			step = greatestDivisor(step, task)
			last = max(last, task)
		}
	}
	// Two results are too few to show a rhythm.
	if last < 2*step {
		step = 1
	}

	var silent []string
	for task := 0; task < last; task += step {
		_, isNamed := d.failedTasks[strconv.Itoa(task)]
		if !seen[task] && !isNamed {
			silent = append(silent, strconv.Itoa(task))
		}
	}
	return silent
}

func greatestDivisor(a, b int) int {
	if b == 0 {
		return a
	}
	return greatestDivisor(b, a%b)
}
