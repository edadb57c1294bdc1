package paste

import (
	"slices"
	"strings"

	"github.com/arpflux/arpflux/evidence"
)

// listing is the output of one run of one tool.
type listing struct {
	kind        kind
	form        string // the tool, where several list one kind
	first, last int    // lines
	origin
	command *command // nil if it is not shown
	cut     bool     // something shows that lines are missing
	closed  bool     // a prompt follows it
	seen    map[string]bool

	ports     []*port
	routes    []evidence.Route
	rules     []evidence.Rule
	neighbors []evidence.Neighbor
	settings  []setting
	rdma      []evidence.RDMAPort
	endpoints []evidence.Endpoint
}

// origin is what the text around a listing says of whose it is.
type origin struct {
	hosts   []string // from a prompt, prefix or header
	sure    bool     // and it is the output that they stand for
	label   string   // from a heading, such as "server"
	named   bool     // the label is a host's name
	drifted bool     // prose came after the heading
	post    postID
	author  string // empty if unknown, as in a quote
	depth   int
	quoted  bool // with marks or without
	prose   bool // lies between it and the listing before
	foreign bool // which speaks of another host
	advised bool // the last of which proposes something
}

func (l *listing) complete() bool { return !l.cut && (l.command == nil || !l.command.filtered) }

func (l *listing) addressed() bool {
	return slices.ContainsFunc(l.ports, func(p *port) bool { return len(p.Addresses) > 0 })
}

// shape is one sort of line that a tool prints.
type shape struct {
	kind kind
	form string
	// starts reports whether the words begin such a line.
	starts func(w []string) bool
	// goesOn reports whether next is the rest of a wrapped line. It is nil if none wraps.
	goesOn func(w, next []string) bool
	// read reports whether it understood the whole line.
	read func(s *session, w []string) bool
}

var shapes []*shape

func init() { // the readers refer to shapeOf
	shapes = slices.Concat(portShapes(), routeShapes(), neighborShapes(), rdmaShapes(), []*shape{ruleShape(), settingShape()})
}

func shapeOf(w []string) *shape {
	if len(w) == 0 {
		return nil
	}
	for _, s := range shapes {
		if s.starts(w) {
			return s
		}
	}
	return nil
}

// grammar says of each keyword of ip(8) whether a value follows it.
type grammar map[string]bool

func newGrammar(valued, flags string) grammar {
	g := grammar(set(valued))
	for w := range strings.FieldsSeq(flags) {
		g[w] = false
	}
	return g
}

// walk calls f for each keyword. It reports whether all are known, and whether the last lacks its value.
func (g grammar) walk(w []string, f func(key, value string)) (known, open bool) {
	for i := 0; i < len(w); i++ {
		key, value := w[i], ""
		valued, ok := g[key]
		if !ok {
			return false, false
		}
		if valued {
			if i++; i < len(w) && (w[i] == "lock" || w[i] == "inet6") {
				i++
			}
			if i >= len(w) {
				return true, true
			}
			value = w[i]
		}
		if f != nil {
			f(key, value)
		}
	}
	return true, false
}

func (g grammar) goesOn(w, next []string) bool {
	known, _ := g.walk(slices.Concat(w, next), nil)
	return known
}

// columns is goesOn for a row of n words.
func columns(n int) func(w, next []string) bool {
	return func(w, next []string) bool { return len(w)+len(next) <= n && shapeOf(next) == nil }
}

func begins(w []string, words ...string) bool {
	return len(w) >= len(words) && slices.Equal(w[:len(words)], words)
}

// after gives the word that follows key.
func after(w []string, key string) string {
	if i := slices.Index(w, key); i >= 0 && i+1 < len(w) {
		return w[i+1]
	}
	return ""
}

// isIndex reports whether s is a number and a colon.
func isIndex(s string) bool { return strings.HasSuffix(s, ":") && isNumber(s[:len(s)-1]) }
