package input

import (
	"bytes"
	"cmp"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/words/nodeset"
)

var digits = regexp.MustCompile(`\d+`)

// shape is the same for names that differ only in their numbers.
func shape(name string) string { return digits.ReplaceAllString(name, "0") }

// file is one input, for the roll call at the end.
type file struct {
	path   string
	ofNode bool // it came in a folder, or in what looks like a shell's glob
	said   string
	failed bool // it has an error, or a damaged document, in place of a node's output
	gave   bool // evidence or a report
}

// series is the files whose paths differ only in their numbers, as one of them with a node's document shows it.
type series struct {
	before, after string // the node's name in a file's stem
	reports       bool
}

// leftByFailure reports whether a node's file has nothing, or an error, in place of its output.
func leftByFailure(name string, head []byte) bool {
	const short = 512 // a shorter head is the whole file
	if len(head) >= short || bytes.ContainsAny(head, "{\x00") || isStream(head) {
		return false
	}
	only, _ := onlyComplaints(head)
	return only || filepath.Ext(name) == ".json"
}

// saidIn is what a file that starts with head says, should it give nothing else.
func saidIn(head []byte) string {
	if bytes.ContainsAny(head, "{\x00") {
		return "its file is damaged or cut short"
	}
	var r remark
	for line := range bytes.Lines(head) {
		line = bytes.TrimSpace(line)
		r.hear(line, weigh(line))
	}
	return r.text
}

func hasEvidence(ev evidence.Evidence) bool {
	return len(ev.Hosts)+len(ev.Queries)+len(ev.Announcements)+len(ev.Connections)+len(ev.Symptoms)+ev.Coverage.Frames > 0
}

// gave notes that a source held a document of the node with this name of its own.
func (s *session) gave(source string, prefixes []string, name string, report bool) {
	s.files[source].gave = true
	if len(prefixes) > 0 {
		return
	}
	found := series{reports: report}
	for _, name := range []string{name, nodeset.Short(name)} {
		if before, after, ok := strings.Cut(nodeInPath(source), name); ok && !isWord(name) {
			found.before, found.after = before, after
			break
		}
	}
	s.series[shape(source)] = found
}

// callRoll lists as missing the nodes whose files gave nothing. A stray file among them stands for no node.
func (s *session) callRoll() {
	for _, f := range s.inOrder {
		like, inSeries := s.series[shape(f.path)]
		if isNode := inSeries || f.ofNode && f.failed; f.gave || !isNode {
			continue
		}
		node := strings.TrimSuffix(strings.TrimPrefix(nodeInPath(f.path), like.before), like.after)
		said := anonymous(f.said, node)
		if like.reports { // then its snapshot does not make up for it
			said = cmp.Or(said, "its file is empty")
		}
		s.fleet.Expect(cmp.Or(node, nodeInPath(f.path)), said)
	}
}
