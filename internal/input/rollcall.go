package input

import (
	"bytes"
	"cmp"
	"encoding/json"
	"path/filepath"
	"strings"

	"github.com/arpflux/arpflux/internal/input/stream"
	"github.com/arpflux/arpflux/internal/words/nodeset"
)

const (
	// shortFile is the size below which a file may be only an error in place of a node's output.
	shortFile = 512

	damagedFile = "its file is damaged or cut short"
)

// source is one input: a file, a member of an archive, or standard input.
type source struct {
	path       string
	ofNode     bool   // as in listedFile
	gaveResult bool   // it held evidence or a report
	failed     bool   // it held an error, or a damaged document, in place of a node's output
	reason     string // why its node is missing, should it give no result; empty if it says nothing

	undecoded map[string]bool // the prefixes whose documents could not be decoded; nil if there is none
}

func (s *source) noteUndecoded(prefix string) {
	if s.undecoded == nil {
		s.undecoded = map[string]bool{}
	}
	s.undecoded[prefix] = true
}

// series describes files whose paths differ only in their numbers, such as s-gpu01.json and
// s-gpu02.json. If one of them holds a node's document, each of the others should.
type series struct {
	format        string // of their documents
	before, after string // what stands around the node's name in theirs; empty if nothing does
}

// roll remembers every source, to find the nodes whose files gave nothing.
type roll struct {
	sources []*source // in the order of reading
	byPath  map[string]*source
	series  map[string]series // by the pattern of their paths
}

func newRoll() roll {
	return roll{byPath: map[string]*source{}, series: map[string]series{}}
}

// add gives the source at a path. An archive may hold one path twice, which is still one source.
func (r *roll) add(path string, ofNode bool) *source {
	src := r.byPath[path]
	if src == nil {
		src = &source{path: path, ofNode: ofNode}
		r.byPath[path] = src
		r.sources = append(r.sources, src)
	}
	return src
}

// noteDocument records that a source held a document of the node that calls itself ownName. Only a
// file without the prefixes of nodes starts a series.
func (r *roll) noteDocument(src *source, nodes []string, ownName, format string) {
	src.gaveResult = true
	if len(nodes) > 0 {
		return
	}
	s := series{format: format}
	for _, name := range []string{ownName, nodeset.Short(ownName)} {
		before, after, found := strings.Cut(nodeInPath(src.path), name)
		if found && !stream.IsWord(name) {
			s.before = before
			s.after = after
			break
		}
	}
	r.series[stream.Pattern(src.path)] = s
}

// callRoll lists as missing the nodes whose files gave nothing. A stray file among them, such as a
// README, stands for no node.
func (g *gathering) callRoll() {
	for _, src := range g.roll.sources {
		if src.gaveResult {
			continue
		}
		s, inSeries := g.roll.series[stream.Pattern(src.path)]
		isNode := inSeries || (src.ofNode && src.failed)
		if !isNode {
			continue
		}

		label := nodeInPath(src.path)
		node := strings.TrimSuffix(strings.TrimPrefix(label, s.before), s.after)
		reason := withoutNode(src.reason, node)
		if s.format == reportFormat { // With a reason, the node's snapshot does not make up for its report.
			reason = cmp.Or(reason, "its file is empty")
		}
		g.fleet.Expect(cmp.Or(node, label), reason)
	}
}

// isLeftByFailure reports whether a node's file has nothing, or an error, in place of its output.
func isLeftByFailure(path string, head []byte) bool {
	if len(head) >= shortFile || mayBeData(head) || stream.Is(head, schemas) {
		return false
	}
	return filepath.Ext(path) == ".json" || stream.OnlyErrors(head)
}

// isRemnant reports whether a whole text, in which nothing was recognised, was meant to be a node's
// output: it is part of a JSON document, or an error.
func isRemnant(path string, text []byte) bool {
	text = bytes.TrimSpace(text)
	looksLikeJSON := filepath.Ext(path) == ".json" || bytes.HasPrefix(text, []byte("{")) ||
		bytes.HasSuffix(text, []byte("\n}"))
	return (looksLikeJSON && !json.Valid(text)) || (len(text) > 0 && stream.OnlyErrors(text))
}

// reasonIn says why the node of a file that starts with head is missing, should the file give nothing.
func reasonIn(head []byte) string {
	head = head[:min(len(head), shortFile)]
	if mayBeData(head) {
		return damagedFile
	}
	return stream.Reason(head)
}

// mayBeData reports whether head may be JSON or binary, and so is no message to quote.
func mayBeData(head []byte) bool { return bytes.ContainsAny(head, "{\x00") }

// withoutNode takes a node's name out of its reason, so that nodes which failed alike fold together.
func withoutNode(reason, node string) string {
	words := strings.Split(reason, " ")
	for i, word := range words {
		if strings.Trim(word, `:.,'"`) == node || strings.HasSuffix(word, "@"+node+":") {
			words[i] = strings.Replace(word, node, "NODE", 1)
		}
	}
	return strings.Join(words, " ")
}
