package input

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"regexp"
	"strings"
	"unicode"

	"github.com/arpflux/arpflux/internal/input/snapshot"
	"github.com/arpflux/arpflux/internal/words/nodeset"
)

// maxPending bounds the unfinished documents of a stream, taken together.
const maxPending = 1 << 30

var (
	colour    = regexp.MustCompile("\x1b\\[[0-9;]*m")
	heading   = regexp.MustCompile(`^(\w[\w.,:@\[\]-]*)(?: \(\d+\))?$`)
	briefLine = regexp.MustCompile(`(?m)^(?:clush: .*\r)?(?: *[\w.,\[\]-]+: +)?(FAULT [a-z]+-[a-z-]+|OK (?:nothing wrong in|no address proven|some addresses proven|every address proven|no fault predicted)|INCONCLUSIVE too little was seen)`)
)

// isStream reports whether head has our own output, with or without the names of nodes before it.
func isStream(head []byte) bool {
	return everyNodeFailed(head) || bytes.Contains(head, []byte(`"arpflux.snapshot/`)) || bytes.Contains(head, []byte(`"arpflux.report/`)) ||
		len(briefLine.FindAllIndex(head, 2)) == 2 || briefLine.Match(head) && bytes.Count(head, []byte("\n")) < 8 || hasTextReports(head)
}

// channel is the output of one node, or of a set whose output clush has folded.
type channel struct {
	splitter
	name    string   // empty for lines that no node is known for
	nodes   []string // that name stands for
	certain bool     // a heading or the runner named it, so it is no word of a banner
	found   bool     // a document
	briefs  []string
	said    remark
}

// demux parts the lines of many nodes, and hands on each document as soon as it is whole.
type demux struct {
	*session
	source   string
	channels map[string]*channel
	order    []*channel
	tasks    map[string]string // the nodes of srun's failed tasks; empty where it does not say which
	shapes   map[string]bool   // of the names that gave documents
	pending  int
	prefixed bool // some document came with a prefix on each line
	bare     bool // some came without

	current *channel // for lines without a prefix
	dashes  int      // in the line before, if it was a rule that may open a heading
	title   string   // the line after that rule
	runner  string   // whose block this is, where dshbak has taken the runner for a node
	width   int      // of the rules around the headings so far
}

func (s *session) readStream(ctx context.Context, source string, r io.Reader) error {
	d := &demux{session: s, source: source, channels: map[string]*channel{}, tasks: map[string]string{}, shapes: map[string]bool{}}
	d.current = d.channel("")
	lines := bufio.NewScanner(r)
	lines.Buffer(make([]byte, 1<<16), snapshot.MaxSize)
	for ctx.Err() == nil && d.pending < maxPending && len(d.order) < nodeset.MaxNodes && lines.Scan() {
		d.line(lines.Bytes())
	}
	if s.drain(0); lines.Scan() || lines.Err() != nil {
		s.gap(fmt.Errorf("the rest of %s: it was interrupted, unreadable or beyond a limit", source))
	}
	some := false
	var cut []string
	for _, c := range d.order {
		if some = d.finish(c) || some; c.cut {
			cut = append(cut, cmp.Or(d.tasks[c.name], c.name, "a node"))
		}
	}
	if len(cut) > 0 {
		s.gap(fmt.Errorf("part of %s: the output of %s is cut short", source, nodeset.Fold(cut)))
	}
	if !some {
		return fmt.Errorf("%q mentions a snapshot or report, but holds no whole one; save it again", source)
	}
	return nil
}

// finish accounts for a channel's nodes, and reports whether it had anything to tell.
func (d *demux) finish(c *channel) bool {
	if c.abandon(); d.isBanner(c) {
		return false
	}
	if c.found || len(c.briefs) > 0 {
		c.said = remark{} // only a banner, or the exit status of a fault
	}
	if c.cut {
		c.said = remark{"its output was cut short", byNode}
	}
	nodes := c.nodes
	switch node, failed := d.tasks[c.name]; {
	case len(nodes) == 0:
	case node != "":
		nodes = []string{node}
	case failed && !c.found && len(c.briefs) == 0: // srun has named it among others
		return true
	case isRank(c.name):
		if c.said.text != "" && len(d.expected) == 0 {
			d.fleet.Expect(rankName(c.name), c.said.text)
		} else if c.said.text != "" { // it is one of those expected, and would count twice
			d.gap(fmt.Errorf("task %s of %s: %s", c.name, d.source, c.said.text))
		}
	}
	for _, line := range c.briefs {
		d.brief(d.source, nodes, line)
	}
	for _, node := range nodes {
		if !isRank(node) {
			d.fleet.Expect(node, anonymous(c.said.text, node))
		}
	}
	return c.found || c.cut || len(nodes)+len(c.briefs) > 0
}

// isBanner reports whether a prefix was only the start of a banner's line, as in "NOTICE: " or "eth0: ".
func (d *demux) isBanner(c *channel) bool {
	if c.certain || c.found || c.cut || len(c.briefs) > 0 || c.said.weight > byBanner || d.shapes[shape(c.name)] {
		return false
	}
	return d.bare && !d.prefixed || isWord(c.name) && (!d.prefixed || c.name != strings.ToLower(c.name))
}

func (d *demux) channel(set string) *channel {
	if _, host, withUser := strings.Cut(set, "@"); withUser {
		set = host
	}
	c := d.channels[set]
	if c == nil {
		c = &channel{name: set}
		c.nodes, _ = nodeset.Expand(set)
		c.whole = func(document []byte) {
			c.found, d.prefixed, d.bare = true, d.prefixed || c != d.current, d.bare || c == d.current
			d.shapes[shape(c.name)] = true
			d.document(d.source, c.nodes, document)
		}
		d.channels[set], d.order = c, append(d.order, c)
	}
	return c
}

func (d *demux) line(text []byte) {
	text = bytes.TrimRight(bytes.TrimLeftFunc(text, isInvisible), "\r")
	if bytes.IndexByte(text, 0x1b) >= 0 {
		text = colour.ReplaceAll(text, nil)
	}
	if bytes.HasPrefix(text, []byte("clush: ")) { // its progress meter, which ends no line
		text = text[bytes.LastIndexByte(text, '\r')+1:]
	}
	if d.heading(text) {
		return
	}
	if d.runner != "" {
		text = append([]byte(d.runner+": "), text...)
	}
	name, rest, prefixed := cutPrefix(text)
	c := d.channels[string(name)]
	switch {
	case !prefixed:
		d.take(d.current, text)
		return
	case bytes.ContainsAny(name, "[,"):
		if !d.spread(string(name), rest) { // as in "sshd[412]: "
			d.take(d.current, text)
		}
		return
	case c != nil:
	case isRunner(string(name)):
		d.failure(text)
		return
	case isProgram(string(name)):
		if m := unreachable.FindSubmatch(text); m != nil && d.current.name == "" {
			d.take(d.channel(string(m[1])), text)
		} else {
			d.take(d.current, text)
		}
		return
	default:
		c = d.channel(string(name))
	}
	if !d.take(c, rest) && !isRank(c.name) {
		d.unglue(rest)
	}
}

// heading follows the name between two rules that clush -b and dshbak put above each output, and
// reports whether the line is a rule. A banner's rules seldom have the same width.
func (d *demux) heading(text []byte) bool {
	const shortest, ofClush, ofDshbak = 8, 15, 16
	if len(text) < shortest || text[0] != '-' || len(bytes.Trim(text, "-")) > 0 {
		if d.dashes > 0 && d.title == "" {
			if m := heading.FindSubmatch(text); m != nil {
				d.title = string(m[1])
				return false
			}
		}
		d.dashes, d.title = 0, ""
		return false
	}
	title, width := d.title, len(text)
	usual := func(width int) bool { return width == ofClush || width == ofDshbak }
	if title == "" || width != d.dashes || !usual(width) && width != d.width && (usual(d.width) || isWord(title)) {
		d.dashes, d.title = width, ""
		return true
	}
	if d.dashes, d.title, d.width, d.runner = 0, "", width, ""; isRunner(title) {
		title, d.runner = "", title
	}
	d.current = d.channel(title)
	d.current.certain = true
	return true
}

// failure notes what the runner says of nodes that failed.
func (d *demux) failure(text []byte) {
	m := failure.FindSubmatch(text)
	if m == nil {
		return
	}
	nodes, _ := nodeset.Expand(string(m[1]))
	why := m[2]
	if t := failedTasks.FindSubmatch(why); t != nil {
		ranks, _ := nodeset.Expand("[" + string(t[1]) + "]")
		for _, rank := range ranks {
			if d.tasks[rank] = ""; len(nodes) == 1 {
				d.tasks[rank] = nodes[0]
			}
		}
		why = t[2]
	}
	for _, node := range nodes {
		c := d.channel(node)
		c.certain = true
		c.said.hear(why, byRunner)
	}
}

// spread gives a line to each node of a set. clush -bL folds line by line, so the lines of one
// document come under many sets.
func (d *demux) spread(set string, text []byte) (isSet bool) {
	nodes, _ := nodeset.Expand(set)
	if len(nodes) < 2 {
		return false
	}
	for _, node := range nodes {
		if d.pending < maxPending {
			d.take(d.channel(node), text)
		}
	}
	return true
}

// unglue recovers another node's line from the end of this one. pdsh does not end the last line of
// a node that was cut off.
func (d *demux) unglue(text []byte) {
	const maxName = 64
	colon := bytes.LastIndex(text, []byte(`: `))
	for tries := 0; colon > 0 && tries < 8; tries++ {
		start := colon
		for start > max(0, colon-maxName) && inName(text[start-1]) {
			start--
		}
		for ; start < colon; start++ {
			if c := d.channels[string(text[start:colon])]; c != nil && c.depth > 0 {
				if _, _, ok := scan(text[colon+1:], c.depth); ok {
					d.take(c, text[colon+1:])
					return
				}
			}
		}
		colon = bytes.LastIndex(text[:colon], []byte(`: `))
	}
}

// take reports whether the line was ours.
func (d *demux) take(c *channel, text []byte) bool {
	before := len(c.document)
	ours := c.take(text)
	if d.pending += len(c.document) - before; ours {
		return true
	}
	if text = bytes.TrimSpace(text); briefLine.Match(text) {
		c.briefs, d.pending = append(c.briefs, string(text)), d.pending+len(text)
		return true
	}
	c.said.hear(text, weigh(text))
	return false
}

func isInvisible(r rune) bool { return r > unicode.MaxASCII && unicode.Is(unicode.Cf, r) }
