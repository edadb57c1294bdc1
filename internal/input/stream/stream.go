// Package stream parts the output of many nodes, as clush, pdsh, dshbak and srun print it.
//
// Each line passes through the layouts (layout.go), which find out whose it is: that of the node in
// its prefix, or else of the node in the heading above it. Each node's lines give JSON documents
// (splitter.go), lines of --brief, or a reason why there is neither (remark.go). Banners and errors
// may come anywhere between them.
package stream

import (
	"cmp"
	"context"
	"io"
	"slices"
	"strings"

	"github.com/arpflux/arpflux/internal/input/snapshot"
	"github.com/arpflux/arpflux/internal/input/text"
	"github.com/arpflux/arpflux/internal/words/nodeset"
)

// maxPending bounds the unfinished documents and the brief lines of a stream, taken together.
const maxPending = 1 << 30

// Summary is what a stream held besides its documents.
type Summary struct {
	// Outputs are in the order in which their nodes first appear.
	Outputs []Output
	// Cut names the nodes whose last document never ended.
	Cut []string
	// Incomplete means that the end of the stream was not read.
	Incomplete bool
	// Stopped says why nodes may be lost that the stream does not name. It is empty if nothing shows that.
	Stopped string
	// Empty means that the stream told nothing about any node.
	Empty bool
}

// Output is what one node printed besides its documents, or several nodes that printed the same.
type Output struct {
	// Nodes is empty for lines that had neither a prefix nor a heading.
	Nodes []string
	// Task is srun's task number if nothing tells on which node the task ran, and otherwise empty.
	Task string
	// Briefs are the lines of --brief.
	Briefs []string
	// HasResult means that there is a document or a brief line.
	HasResult bool
	Verdict   Verdict
	// Failure is what went wrong although there is a result. It is empty if nothing did.
	Failure string
	// Reason says why there is no result. It is empty if there is one, or if nothing says why.
	Reason string
}

// Verdict is the most that matters here of a node's reports. They are in order of precedence.
type Verdict uint8

// The verdicts.
const (
	NoVerdict Verdict = iota // it printed no report
	OK
	NotOK // a fault, or inconclusive, for which arpflux exits with 1 or 3
)

// IsPlain reports whether the stream held nothing but whole documents.
func (s Summary) IsPlain() bool {
	hasMore := func(out Output) bool { return len(out.Briefs) > 0 || out.Task+out.Reason+out.Failure != "" }
	return !s.Incomplete && s.Stopped == "" && len(s.Cut) == 0 && !slices.ContainsFunc(s.Outputs, hasMore)
}

// Split reads r to its end. It calls found with each of our JSON documents as soon as that is
// whole, and with the nodes that printed it. Lines that name no node are those of speaker, or of no
// node if that is empty.
func Split(
	ctx context.Context, r io.Reader, schemas Schemas, speaker string, found func(nodes []string, document []byte),
) Summary {
	d := newDemux(schemas, speaker, found)
	lines := text.NewLines(r, snapshot.MaxSize)
	for ctx.Err() == nil && d.pending < maxPending && len(d.order) < nodeset.MaxNodes && lines.Scan() {
		if lines.Unended() && d.stopsInName(lines.Bytes()) {
			d.stopped = stopsMidway
		}
		d.line(lines.Bytes())
	}
	linesLeft := lines.Scan()

	summary := d.summary()
	summary.Incomplete = linesLeft || lines.Err() != nil
	return summary
}

const stopsMidway = "it stops where the name of a node should be"

// summary accounts for every channel, once the stream has ended.
func (d *demux) summary() Summary {
	s := Summary{Empty: true, Stopped: d.stopped}
	if d.inHeading {
		s.Stopped = cmp.Or(s.Stopped, stopsMidway)
	}
	for _, c := range d.order {
		c.splitter.finish()
		if c.name == "" && c.hasResult() {
			s.Stopped = cmp.Or(s.Stopped, c.lost)
		}
		if d.isBanner(c) {
			continue
		}
		if c.hasResult() || c.splitter.cut || len(c.nodes) > 0 {
			s.Empty = false
		}
		if c.splitter.cut {
			s.Cut = append(s.Cut, cmp.Or(d.failedTasks[c.name].node, c.name, "a node"))
		}
		if out, ok := d.output(c); ok {
			s.Outputs = append(s.Outputs, out)
		}
	}
	for _, task := range d.silentTasks() {
		s.Outputs = append(s.Outputs, Output{Task: task, Reason: "it printed nothing"})
	}
	return s
}

// output is false for a failed task that srun has already accounted for under its node's name.
func (d *demux) output(c *channel) (Output, bool) {
	task, failed := d.failedTasks[c.name]
	out := Output{Nodes: c.nodes, Briefs: c.briefs, HasResult: c.hasResult(), Verdict: c.verdict}
	switch {
	case c.splitter.cut:
		out.Reason = "its output was cut short"
	case !c.hasResult() && IsTask(c.name) && c.name != "":
		out.Reason = cmp.Or(c.remark.text, "it printed nothing")
	case !c.hasResult():
		out.Reason = c.remark.text
	case c.verdict != NotOK: // That explains an exit status, and any other remark is only a banner.
		out.Failure = cmp.Or(c.failure, task.reason)
	}

	switch {
	case len(c.nodes) == 0:
	case task.node != "":
		out.Nodes = []string{task.node}
	case failed && !c.hasResult():
		return Output{}, false
	case IsTask(c.name):
		out.Task = c.name
	}
	return out, true
}

// isBanner reports whether a channel's name was only the first word of a banner's line, as in
// "NOTICE: " or "eth0: ".
func (d *demux) isBanner(c *channel) bool {
	if c == d.speaker {
		return !c.hasResult() && !c.splitter.cut && len(d.order) > 1
	}
	isNode := c.certain || c.hasResult() || c.splitter.cut || c.remark.speaker > banner
	if isNode || d.patterns[Pattern(c.name)] {
		return false
	}
	if d.sawPrefixed {
		return IsWord(c.name) && c.name != strings.ToLower(c.name)
	}
	return d.sawBare || IsWord(c.name)
}
