package stream

import (
	"bytes"
	"regexp"
	"strings"
	"unicode"

	"github.com/arpflux/arpflux/internal/words/nodeset"
)

var colour = regexp.MustCompile("\x1b\\[[0-9;]*m")

// channel collects the lines of one node, or of a set of nodes whose output clush has folded.
type channel struct {
	name    string   // empty for the lines that no node is known for
	nodes   []string // those that name stands for
	certain bool     // a heading or the runner gave the name, so it is no word of a banner

	splitter    splitter
	hasDocument bool
	briefs      []string
	remark      remark
}

func (c *channel) hasResult() bool { return c.hasDocument || len(c.briefs) > 0 }

// demux gives each line of a stream to its channel.
type demux struct {
	found    func(nodes []string, document []byte)
	channels map[string]*channel // by name
	order    []*channel          // as they first appeared
	pending  int                 // bytes that the channels hold

	headings headings
	current  *channel // takes the lines without a prefix
	runner   string   // set under a heading for which dshbak has taken the runner for a node

	// failedTasks has the node of each task that srun says failed. The node is empty if srun named
	// several at once.
	failedTasks map[string]string

	// The documents show how nodes are named in this stream, which tells a node from a banner.
	patterns    map[string]bool // of the names that gave documents
	sawPrefixed bool            // some document came with a prefix on each line
	sawBare     bool            // some document came without
}

func newDemux(found func(nodes []string, document []byte)) *demux {
	d := &demux{
		found:       found,
		channels:    map[string]*channel{},
		failedTasks: map[string]string{},
		patterns:    map[string]bool{},
	}
	d.current = d.channel("")
	return d
}

// channel finds or makes the channel of a node or a set, which may have "user@" before it.
func (d *demux) channel(name string) *channel {
	if _, host, hasUser := strings.Cut(name, "@"); hasUser {
		name = host
	}
	c := d.channels[name]
	if c == nil {
		nodes, _ := nodeset.Expand(name) // A name that is no set stands for no node.
		c = &channel{name: name, nodes: nodes}
		d.channels[name] = c
		d.order = append(d.order, c)
	}
	return c
}

// line takes the next line of the stream.
func (d *demux) line(line []byte) {
	line = visible(line)
	title, isRule := d.headings.next(line)
	if title != "" {
		d.startBlock(title)
	}
	if isRule {
		return
	}
	if d.runner != "" {
		line = append([]byte(d.runner+": "), line...)
	}

	name, rest, hasPrefix := cutPrefix(line)
	switch {
	case !hasPrefix:
		d.give(d.current, line)
	case bytes.ContainsAny(name, "[,"):
		d.giveToSet(string(name), rest, line)
	case d.channels[string(name)] != nil:
		d.giveToNode(d.channels[string(name)], rest)
	case isRunner(string(name)):
		d.runnerMessage(line)
	case isProgram(string(name)):
		d.programMessage(line)
	default:
		d.giveToNode(d.channel(string(name)), rest)
	}
}

// visible gives a line as a terminal shows it.
func visible(line []byte) []byte {
	line = bytes.TrimLeftFunc(line, isInvisible)
	line = bytes.TrimRight(line, "\r")
	if bytes.IndexByte(line, 0x1b) >= 0 {
		line = colour.ReplaceAll(line, nil)
	}
	if bytes.HasPrefix(line, []byte("clush: ")) { // Its progress meter overwrites itself, and ends no line.
		line = line[bytes.LastIndexByte(line, '\r')+1:]
	}
	return line
}

// isInvisible reports whether r has no width. Such characters start a line that was copied from a
// web page, or at which two files were joined.
func isInvisible(r rune) bool { return r > unicode.MaxASCII && unicode.Is(unicode.Cf, r) }

// startBlock makes the lines that follow a heading those of its nodes.
func (d *demux) startBlock(title string) {
	d.runner = ""
	if isRunner(title) {
		d.runner = title
		title = ""
	}
	d.current = d.channel(title)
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
		d.pending += len(line)
		return true
	}
	c.remark.consider(line, speakerOf(line))
	return false
}

func (d *demux) deliver(c *channel, document []byte) {
	c.hasDocument = true
	if c == d.current {
		d.sawBare = true
	} else {
		d.sawPrefixed = true
	}
	d.patterns[Pattern(c.name)] = true
	d.found(c.nodes, document)
}

// giveToNode is give for a line that had one node's name before it.
func (d *demux) giveToNode(c *channel, line []byte) {
	ours := d.give(c, line)
	if !ours && !IsTask(c.name) {
		d.recoverJoinedLine(line)
	}
}

// giveToSet hands the rest of a line to each node of the set in its prefix. clush -bL folds line by
// line, so the lines of one document come under many sets.
func (d *demux) giveToSet(set string, rest, line []byte) {
	nodes, _ := nodeset.Expand(set)
	if len(nodes) < 2 { // The prefix only looks like a set, as in "sshd[412]: ".
		d.give(d.current, line)
		return
	}
	for _, node := range nodes {
		if d.pending < maxPending {
			d.give(d.channel(node), rest)
		}
	}
}

// recoverJoinedLine finds another node's line at the end of this one. pdsh does not end the last
// line of a node that was cut off.
func (d *demux) recoverJoinedLine(line []byte) {
	const maxTries = 8
	end := len(line)
	for range maxTries {
		colon := bytes.LastIndex(line[:end], []byte(": "))
		if colon <= 0 {
			return
		}
		rest := line[colon+1:]
		if c := d.continuedBy(line[:colon], rest); c != nil {
			d.give(c, rest)
			return
		}
		end = colon
	}
}

// continuedBy finds the channel whose name ends before, and whose unfinished document can go on with
// rest. It gives nil if there is none.
func (d *demux) continuedBy(before, rest []byte) *channel {
	const maxName = 64
	before = before[max(0, len(before)-maxName):]
	start := len(before)
	for start > 0 && isNameByte(before[start-1]) {
		start--
	}
	for name := before[start:]; len(name) > 0; name = name[1:] {
		c := d.channels[string(name)]
		if c != nil && c.splitter.continuesWith(rest) {
			return c
		}
	}
	return nil
}

// runnerMessage notes what clush, pdsh or srun says of nodes that failed.
func (d *demux) runnerMessage(line []byte) {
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
			d.failedTasks[task] = node
		}
	}

	for _, node := range nodes {
		c := d.channel(node)
		c.certain = true
		c.remark.consider(reason, runner)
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
