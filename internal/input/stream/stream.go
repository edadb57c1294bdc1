// Package stream parts the output of many nodes, as clush, pdsh, dshbak and srun print it.
//
// Each line passes through the layouts (layout.go), which find out whose it is: that of the node in
// its prefix, or else of the node in the heading above it. Each node's lines give JSON documents
// (splitter.go), lines of --brief, or a reason why there is neither (remark.go). Banners and errors
// may come anywhere between them.
package stream

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"io"
	"strings"

	"github.com/arpflux/arpflux/internal/input/snapshot"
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
	// Reason says why there is no result. It is empty if there is one, or if nothing says why.
	Reason string
}

// Split reads r to its end. It calls found with each of our JSON documents as soon as that is
// whole, and with the nodes that printed it, which are none if they are unknown.
func Split(ctx context.Context, r io.Reader, schemas Schemas, found func(nodes []string, document []byte)) Summary {
	d := newDemux(schemas, found)
	lines := bufio.NewScanner(r)
	lines.Buffer(make([]byte, 64<<10), snapshot.MaxSize)
	lines.Split(new(lineFinder).split)
	for ctx.Err() == nil && d.pending < maxPending && len(d.order) < nodeset.MaxNodes && lines.Scan() {
		d.line(lines.Bytes())
	}
	linesLeft := lines.Scan()

	summary := d.summary()
	summary.Incomplete = linesLeft || lines.Err() != nil
	return summary
}

// lineFinder is bufio.ScanLines in linear time: a compact document is one long line, and ScanLines
// would search it from its start after each read.
type lineFinder struct {
	searched int // bytes of the present line that hold no newline
}

func (f *lineFinder) split(data []byte, atEOF bool) (int, []byte, error) {
	if !atEOF && bytes.IndexByte(data[f.searched:], '\n') < 0 {
		f.searched = len(data)
		return 0, nil, nil
	}
	f.searched = 0
	return bufio.ScanLines(data, atEOF)
}

// summary accounts for every channel, once the stream has ended.
func (d *demux) summary() Summary {
	s := Summary{Empty: true}
	for _, c := range d.order {
		c.splitter.abandon()
		if d.isBanner(c) {
			continue
		}
		if c.hasResult() || c.splitter.cut || len(c.nodes) > 0 {
			s.Empty = false
		}
		if c.splitter.cut {
			s.Cut = append(s.Cut, cmp.Or(d.failedTasks[c.name], c.name, "a node"))
		}
		if out, ok := d.output(c); ok {
			s.Outputs = append(s.Outputs, out)
		}
	}
	return s
}

// output is false for a failed task that srun has already accounted for under its node's name.
func (d *demux) output(c *channel) (Output, bool) {
	out := Output{Nodes: c.nodes, Briefs: c.briefs}
	switch {
	case c.splitter.cut:
		out.Reason = "its output was cut short"
	case !c.hasResult(): // Beside a result, a remark is only a banner or the exit status of a fault.
		out.Reason = c.remark.text
	}

	node, failed := d.failedTasks[c.name]
	switch {
	case len(c.nodes) == 0:
	case node != "":
		out.Nodes = []string{node}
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
	isNode := c.certain || c.hasResult() || c.splitter.cut || c.remark.speaker > banner
	if isNode || d.patterns[Pattern(c.name)] {
		return false
	}
	if d.sawPrefixed {
		return IsWord(c.name) && c.name != strings.ToLower(c.name)
	}
	return d.sawBare || IsWord(c.name)
}
