package input

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"regexp"
	"strings"

	"github.com/arpflux/arpflux/internal/nodeset"
	"github.com/arpflux/arpflux/internal/snapshot"
)

// maxPending bounds the unfinished documents of a stream, taken together.
const maxPending = 1 << 30

var (
	// What clush, pdsh and srun say of a node that failed.
	failure   = regexp.MustCompile(`^(?:clush|pdsh@\S+|srun: error): (\S+?)(?: \(\d+\))?: (.+)`)
	colour    = regexp.MustCompile("\x1b\\[[0-9;]*m")
	ownStart  = regexp.MustCompile(`^\{?\s*"schema": ?"arpflux\.(?:snapshot|report)/`)
	heading   = regexp.MustCompile(`^(\S+?)(?: \(\d+\))?$`)
	briefLine = regexp.MustCompile(`(?m)^(?:clush: .*\r)?(?: *[\w.,\[\]-]+: +)?(FAULT [a-z]+-[a-z-]+|OK (?:nothing wrong in|no address proven|some addresses proven|every address proven|no fault predicted)|INCONCLUSIVE too little was seen)`)
)

// isStream reports whether head has our own output, with or without the names of nodes before it.
func isStream(head []byte) bool {
	return everyNodeFailed(head) || bytes.Contains(head, []byte(`"arpflux.snapshot/`)) || bytes.Contains(head, []byte(`"arpflux.report/`)) ||
		len(briefLine.FindAllIndex(head, 2)) == 2 || briefLine.Match(head) && bytes.Count(head, []byte("\n")) < 8
}

// channel is the output of one node, or of a set whose output clush has folded.
type channel struct {
	nodes    []string // none if it has no name
	document []byte
	depth    int
	said     string // its first line that was not ours
}

// demux parts the lines of many nodes, and hands on each document as soon as it is whole.
type demux struct {
	*session
	source   string
	channels map[string]*channel
	order    []*channel
	current  *channel // for lines without a prefix
	rule     bool     // the line before was dashes
	pending  int
	found    int
}

func (s *session) readStream(ctx context.Context, source string, r io.Reader) error {
	d := &demux{session: s, source: source, channels: map[string]*channel{}}
	d.current = d.channel("")
	lines := bufio.NewScanner(r)
	lines.Buffer(make([]byte, 1<<16), snapshot.MaxSize)
	for ctx.Err() == nil && d.pending < maxPending && len(d.order) < nodeset.MaxNodes && lines.Scan() {
		d.line(lines.Bytes())
	}
	if lines.Scan() || lines.Err() != nil {
		s.later(func() { s.gap(fmt.Errorf("the rest of %s: it was interrupted, unreadable or beyond a limit", source)) })
	}
	cut := false
	for _, c := range d.order {
		if cut = cut || c.depth > 0; c.depth > 0 {
			d.cutShort(c)
		}
		if c.depth == 0 && c.document != nil {
			c.said = "" // only a banner
		}
		s.later(func() {
			for _, node := range c.nodes {
				if !isRank(node) || c.said != "" {
					s.fleet.Expect(rankName(node), strings.ReplaceAll(c.said, node, "NODE"))
				}
			}
		})
	}
	if d.found == 0 && len(d.order) == 1 && !cut {
		return fmt.Errorf("%q mentions a snapshot or report, but holds no whole one; save it again", source)
	}
	return nil
}

// cutShort drops an unfinished document.
func (d *demux) cutShort(c *channel) {
	d.pending -= len(c.document)
	c.said, c.document, c.depth = "its output was cut short", nil, 0
	d.later(func() { d.gap(fmt.Errorf("part of %s: the output of %s is cut short", d.source, c.name())) })
}

func (c *channel) name() string {
	if len(c.nodes) == 0 {
		return "a node"
	}
	return nodeset.Fold(c.nodes)
}

// isRank reports whether a prefix is srun's task number, which names no host.
func isRank(node string) bool { return strings.Trim(node, "0123456789") == "" }

func rankName(node string) string {
	if isRank(node) {
		return "task" + node
	}
	return node
}

func (d *demux) channel(set string) *channel {
	c := d.channels[set]
	if c == nil {
		c = &channel{}
		c.nodes, _ = nodeset.Expand(set)
		d.channels[set], d.order = c, append(d.order, c)
	}
	return c
}

func (d *demux) line(text []byte) {
	text = bytes.TrimRight(bytes.TrimPrefix(text, []byte("\xef\xbb\xbf")), "\r")
	if bytes.IndexByte(text, 0x1b) >= 0 {
		text = colour.ReplaceAll(text, nil)
	}
	if bytes.HasPrefix(text, []byte("clush: ")) { // its progress meter, which ends no line
		text = text[bytes.LastIndexByte(text, '\r')+1:]
	}
	afterRule := d.rule
	if d.rule = len(text) >= 8 && text[0] == '-' && len(bytes.Trim(text, "-")) == 0; d.rule {
		return
	}
	name, rest, prefixed := cutPrefix(text)
	if afterRule && !prefixed && !bytes.HasPrefix(text, []byte("{")) {
		if m := heading.FindSubmatch(text); m != nil {
			d.current = d.channel(string(m[1]))
			return
		}
	}
	c := d.current
	if prefixed && bytes.ContainsAny(name, "[,") {
		if d.spread(string(name), rest) {
			return
		}
		prefixed = false // as in "sshd[412]: "
	}
	if prefixed {
		if c = d.channels[string(name)]; c == nil {
			if m := failure.FindSubmatch(text); m != nil {
				failed := d.channel(string(m[1]))
				if failed.said == "" {
					failed.said = string(m[2])
				}
				return
			}
			if tool := string(name); tool == "clush" || tool == "srun" || tool == "slurmstepd" || strings.HasPrefix(tool, "pdsh@") {
				return
			} else if tool == "arpflux" || tool == "ssh" || tool == "bash" || tool == "sh" || tool == "sudo" || tool == "Warning" {
				c, rest = d.current, text // a message with no node before it
			} else {
				c = d.channel(tool)
			}
		}
		text = rest
	}
	d.take(c, text)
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

// cutPrefix splits "gpu07: text". srun pads its task numbers.
func cutPrefix(text []byte) (name, rest []byte, ok bool) {
	trimmed := bytes.TrimLeft(text, " ")
	for i, b := range trimmed {
		switch {
		case b == ':' && i > 0 && (i+1 == len(trimmed) || trimmed[i+1] == ' '):
			return trimmed[:i], trimmed[i+1:], true
		case b >= 'a' && b <= 'z', b >= 'A' && b <= 'Z', b >= '0' && b <= '9', b == '.', b == '-', b == '_', b == '@':
		case i > 0 && (b == '[' || b == ']' || b == ','):
		default:
			return nil, nil, false
		}
	}
	return nil, nil, false
}

func (d *demux) take(c *channel, text []byte) {
	text = bytes.TrimSpace(text)
	// The start of a document inside another means that the other will never end.
	if c.depth > 0 && bytes.Contains(text[:min(len(text), 16)], []byte(`"schema"`)) && ownStart.Match(text) && ownStart.Match(c.document) {
		if d.cutShort(c); text[0] != '{' {
			d.take(c, []byte("{"))
		}
	}
	switch {
	case len(text) == 0:
	case text[0] == '{' || c.depth > 0 && bytes.IndexByte([]byte(`"}]-0123456789[`), text[0]) >= 0:
		c.document, c.depth, d.pending = append(c.document, text...), c.depth+nesting(text), d.pending+len(text)
		if c.depth <= 0 {
			d.found++
			d.document(d.source, c.nodes, bytes.TrimSuffix(c.document, []byte(","))) // as in a JSON list
			d.pending -= len(c.document)
			c.document, c.depth = []byte{}, 0
		}
	case briefLine.Match(text):
		d.found++
		c.document = append([]byte{}, c.document...)
		d.brief(d.source, c.nodes, string(text))
	case c.said == "": // a banner, or the standard error that came between
		c.said = string(text[:min(len(text), 200)])
	}
}

// nesting is how many more objects a line of JSON opens than it closes.
func nesting(text []byte) (depth int) {
	quoted := false
	for i := 0; i < len(text); i++ {
		switch b := text[i]; {
		case b == '"':
			quoted = !quoted
		case b == '\\':
			i++
		case b == '{' && !quoted:
			depth++
		case b == '}' && !quoted:
			depth--
		}
	}
	return depth
}
