package stream

import (
	"bytes"
	"cmp"
	"strings"

	"github.com/arpflux/arpflux/internal/words/nodeset"
)

// channel collects the lines of one node, or of a set of nodes whose output clush has folded.
type channel struct {
	name    string   // empty for the lines that no node is known for
	nodes   []string // those that name stands for
	certain bool     // a heading or the runner gave the name, so it is no word of a banner

	splitter    splitter
	hasDocument bool
	briefs      []string
	verdict     Verdict
	remark      remark
	failure     string // what the runner says went wrong; empty if it says nothing
	lost        string // the first message that stands for a node without a result; empty if there is none
}

// fail takes the runner's word that the command failed on this node.
func (c *channel) fail(reason []byte) {
	c.certain = true
	c.remark.consider(reason, runner)
	c.failure = cmp.Or(c.failure, quote(reason))
}

// failedTask is what srun says of a task.
type failedTask struct {
	node   string // empty if srun named several at once
	reason string
}

func (c *channel) hasResult() bool { return c.hasDocument || len(c.briefs) > 0 }

// demux gives each line of a stream to its channel.
type demux struct {
	schemas  Schemas
	found    func(nodes []string, document []byte)
	steps    []step              // one for each of layouts
	channels map[string]*channel // by name
	order    []*channel          // as they first appeared
	pending  int                 // bytes that the channels hold

	current *channel // takes the lines that name no node
	speaker *channel // the first of those; nil if it has no name

	failedTasks map[string]failedTask // by their numbers
	stopped     string                // as in Summary
	inHeading   bool                  // a heading has opened, and not yet closed

	// The documents show how nodes are named in this stream, which tells a node from a banner.
	patterns    map[string]bool // of the names that gave documents
	sawPrefixed bool            // some document came with a prefix on each line
	sawBare     bool            // some document came without
}

func newDemux(schemas Schemas, speaker string, found func(nodes []string, document []byte)) *demux {
	d := &demux{
		schemas:     schemas,
		found:       found,
		channels:    map[string]*channel{},
		failedTasks: map[string]failedTask{},
		patterns:    map[string]bool{},
	}
	d.current = d.channel(speaker)
	if speaker != "" {
		d.speaker = d.current
	}
	for _, l := range layouts {
		d.steps = append(d.steps, l.newStep(d))
	}
	return d
}

// line takes the next line of the stream. If no step takes it, it belongs to the current channel.
func (d *demux) line(line []byte) {
	for _, step := range d.steps {
		var taken bool
		line, taken = step(line)
		if taken {
			return
		}
	}
	d.give(d.current, line)
}

// channel finds or makes the channel of a node or a set, which may have "user@" before it.
func (d *demux) channel(name string) *channel {
	if _, host, hasUser := strings.Cut(name, "@"); hasUser {
		name = host
	}
	c := d.channels[name]
	if c == nil {
		nodes, _ := nodeset.Expand(name) // A name that is no set stands for no node.
		c = &channel{name: name, nodes: nodes, splitter: splitter{schemas: d.schemas}}
		d.channels[name] = c
		d.order = append(d.order, c)
	}
	return c
}

// startBlock makes the lines that name no node those of a node or a set.
func (d *demux) startBlock(name string) {
	d.current = d.channel(name)
	d.current.certain = true
}

// give hands a channel one line without its prefix, and reports whether arpflux printed it.
func (d *demux) give(c *channel, line []byte) bool {
	held := len(c.splitter.document)
	documents, isJSON := c.splitter.take(line)
	d.pending += len(c.splitter.document) - held
	for _, document := range documents {
		d.deliver(c, document)
	}
	if isJSON {
		return true
	}

	line = bytes.TrimSpace(line)
	if briefLine.Match(line) {
		c.briefs = append(c.briefs, string(line))
		c.verdict = max(c.verdict, verdictOfBrief(line))
		d.pending += len(line)
		return true
	}
	c.remark.consider(line, speakerOf(line))
	d.noteStop(line)
	if c.name == "" && c.lost == "" && lostNode.Match(line) {
		c.lost = quote(line)
	}
	return false
}

func (d *demux) deliver(c *channel, document []byte) {
	c.hasDocument = true
	c.verdict = max(c.verdict, verdictOfDocument(document))
	if c == d.current {
		d.sawBare = true
	} else {
		d.sawPrefixed = true
	}
	d.patterns[Pattern(c.name)] = true
	d.found(c.nodes, document)
}
