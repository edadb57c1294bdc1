package stream

import (
	"bytes"
	"regexp"
	"strings"

	"github.com/arpflux/arpflux/internal/words/nodeset"
)

var (
	// runnerFailure is what clush, pdsh and srun say of nodes that failed: the nodes, then why.
	runnerFailure = regexp.MustCompile(`^(?:clush|pdsh@\S+|srun: error): (\S+?)(?: \(\d+\))?: (.+)`)

	// taskFailure is how srun goes on from there: the tasks, then why.
	taskFailure = regexp.MustCompile(`^tasks? ([\d,-]+): (.+)`)

	// errorMessage is what ssh, a shell, sudo or arpflux prints in place of a result. The group is
	// the node's prefix, if there is one.
	errorMessage = regexp.MustCompile(`^(\S+: +)?(?:` +
		`(?:ssh|-?(?:ba|z|da)?sh|sudo|arpflux|slurmstepd|kex_exchange_identification): |` +
		`Permission denied \(|Host key verification failed|` +
		`Connection (?:to \S+ closed|closed by|reset by|timed out))`)

	// unreachable is ssh's message about a host, which it names.
	unreachable = regexp.MustCompile(`^ssh: (?:connect to host|Could not resolve hostname) ([\w.-]+)`)
)

// isRunner reports whether a prefix is that of the tool which ran the command on the nodes.
func isRunner(name string) bool {
	switch name {
	case "clush", "srun", "salloc":
		return true
	}
	return strings.HasPrefix(name, "slurmstepd") || strings.HasPrefix(name, "pdsh@")
}

// isProgram reports whether a prefix starts a program's message, which has no node before it.
func isProgram(name string) bool {
	switch strings.ToLower(name) {
	case "arpflux", "bash", "-bash", "sh", "zsh", "sudo",
		"ssh", "kex_exchange_identification", "debug1", "debug2", "debug3",
		"error", "warning", "note", "info", "usage":
		return true
	}
	return false
}

// runnerMessage notes what clush, pdsh or srun says of nodes that failed.
func (d *demux) runnerMessage(line []byte) {
	d.noteStop(line)
	match := runnerFailure.FindSubmatch(line)
	if match == nil {
		return
	}
	nodes, _ := nodeset.Expand(string(match[1]))
	reason := match[2]

	if match := taskFailure.FindSubmatch(reason); match != nil {
		tasks, _ := nodeset.Expand("[" + string(match[1]) + "]")
		reason = match[2]
		node := ""
		if len(nodes) == 1 {
			node = nodes[0]
		}
		for _, task := range tasks {
			d.failedTasks[task] = failedTask{node: node, reason: quote(reason)}
		}
	}

	for _, node := range nodes {
		d.channel(node).fail(reason)
	}
}

// programMessage takes a line such as "bash: ...", which has no node before it. Where no heading
// names the node either, ssh's own message may.
func (d *demux) programMessage(line []byte) {
	c := d.current
	if match := unreachable.FindSubmatch(line); match != nil && c.name == "" {
		c = d.channel(string(match[1]))
	}
	d.give(c, line)
}

// OnlyErrors reports whether text has nothing but the errors of ssh, shells and runners.
func OnlyErrors(text []byte) bool {
	for line := range bytes.Lines(text) {
		line = bytes.TrimSpace(line)
		if len(line) > 0 && !errorMessage.Match(line) && !runnerFailure.Match(line) {
			return false
		}
	}
	return true
}

// everyNodeFailed reports whether head has only errors, of which one at least names a node.
func everyNodeFailed(head []byte) bool {
	if !OnlyErrors(head) {
		return false
	}
	for line := range bytes.Lines(head) {
		line = bytes.TrimSpace(line)
		if len(line) == 0 {
			continue
		}
		match := errorMessage.FindSubmatch(line)
		if match == nil { // It is the runner's, which always names a node.
			return true
		}
		prefix := strings.TrimRight(string(match[1]), ": ")
		if !IsWord(prefix) {
			return true
		}
	}
	return false
}
