package sim

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"

	"github.com/arpflux/arpflux/internal/words/suggest"
)

const (
	maxFileSize = 4 << 20
	maxDepth    = 32      // the YAML parser's memory grows with the square of it
	maxValues   = 1 << 20 // aliases can multiply a small file
)

// decoder walks a YAML tree, so that every error has a line. It keeps the first error; after
// that, its methods return zero values.
type decoder struct {
	name    string
	anchors map[string][]*ast.AnchorNode
	values  int
	err     error
}

// value is a place in the file. Its node is nil if the key is absent or has nothing after it.
type value struct {
	node ast.Node
	key  string
	line int
}

func (v value) given() bool { return v.node != nil }

func (d *decoder) failf(line int, format string, args ...any) {
	if d.err == nil {
		d.err = fmt.Errorf("%s, line %d: %s", printable(d.name), line, printable(fmt.Sprintf(format, args...)))
	}
}

func printable(s string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) {
			return r
		}
		return ' '
	}, s)
}

// document parses data, which must be one YAML document.
func (d *decoder) document(data []byte) (root value) {
	root = value{key: "a scenario", line: 1}
	defer func() {
		if recover() != nil { // the parser indexes past the end of some broken input
			d.failf(1, "not valid YAML")
		}
	}()
	if len(data) > maxFileSize {
		d.failf(1, "a scenario may have at most %d MiB", maxFileSize>>20)
		return root
	}
	tokens := lexer.Tokenize(string(bytes.TrimPrefix(data, []byte("\ufeff"))))
	if d.checkDepth(tokens); d.err != nil {
		return root
	}
	file, err := parser.Parse(tokens, 0)
	if err != nil {
		line, message := 1, err.Error()
		if syntax := yaml.Error(nil); errors.As(err, &syntax) && syntax.GetToken() != nil {
			line, message = syntax.GetToken().Position.Line, syntax.GetMessage()
		}
		d.failf(line, "not valid YAML: %s", message)
		return root
	}
	d.anchors = map[string][]*ast.AnchorNode{}
	for _, doc := range file.Docs {
		if doc.Body == nil || doc.Body.Type() == ast.DirectiveType {
			continue
		}
		if root.given() {
			d.failf(lineOf(doc.Body), "a second YAML document: give each scenario its own file")
			break
		}
		for _, n := range ast.Filter(ast.AnchorType, doc.Body) {
			if a, ok := n.(*ast.AnchorNode); ok {
				name := a.Name.GetToken().Value
				d.anchors[name] = append(d.anchors[name], a)
			}
		}
		root = d.at(doc.Body, root.key, 1)
	}
	return root
}

func (d *decoder) checkDepth(tokens token.Tokens) {
	brackets, dashes := 0, 0
	for _, t := range tokens {
		if t.Type == token.SequenceStartType || t.Type == token.MappingStartType {
			brackets++
		}
		if t.Type == token.SequenceEndType || t.Type == token.MappingEndType {
			brackets--
		}
		if dashes++; t.Type != token.SequenceEntryType {
			dashes = 0
		}
		if brackets+dashes > maxDepth {
			d.failf(t.Position.Line, "nested more than %d deep", maxDepth)
			return
		}
	}
}

func lineOf(n ast.Node) int { return n.GetToken().Position.Line }

// at looks through anchors and aliases.
func (d *decoder) at(n ast.Node, key string, line int) value {
	for d.err == nil {
		if d.values++; d.values > maxValues {
			d.failf(line, "aliases expand to more than %d values", maxValues)
		}
		switch t := n.(type) {
		case *ast.AnchorNode:
			n = t.Value
		case *ast.AliasNode:
			n = d.anchorOf(t)
		case *ast.NullNode:
			n = nil
		default:
			return value{node: n, key: key, line: line}
		}
	}
	return value{key: key, line: line}
}

// anchorOf finds the latest anchor of that name before the alias.
func (d *decoder) anchorOf(alias *ast.AliasNode) ast.Node {
	name := alias.Value.GetToken().Value
	for _, a := range slices.Backward(d.anchors[name]) {
		if a.GetToken().Position.Offset < alias.GetToken().Position.Offset {
			return a.Value
		}
	}
	d.failf(lineOf(alias), "no anchor %q comes before this alias", name)
	return nil
}

// fields reads a mapping that may have only these keys. The result has every one of them.
func (d *decoder) fields(v value, keys ...string) map[string]value {
	fields := make(map[string]value, len(keys))
	for _, k := range keys {
		fields[k] = value{key: k, line: v.line}
	}
	m, ok := v.node.(*ast.MappingNode)
	if !ok {
		if v.given() {
			d.failf(v.line, "%s must be a mapping, with keys such as %q", v.key, keys[0])
		}
		return fields
	}
	for _, pair := range m.Values {
		key, line := pair.Key.GetToken().Value, lineOf(pair.Key)
		if !slices.Contains(keys, key) {
			d.failf(line, "unknown key %q in %s: %s", key, v.key, suggest.Hint(key, keys))
			break
		}
		fields[key] = d.at(pair.Value, key, line)
	}
	return fields
}

func (d *decoder) list(v value) []value {
	s, ok := v.node.(*ast.SequenceNode)
	if !ok {
		if v.given() {
			d.failf(v.line, "%s must be a list, such as [a, b]", v.key)
		}
		return nil
	}
	var items []value
	for _, n := range s.Values {
		item := d.at(n, "an entry of "+v.key, lineOf(n))
		if !item.given() {
			d.failf(item.line, "%s is empty", item.key)
			return nil
		}
		items = append(items, item)
	}
	return items
}

// text gives a scalar as it was written, and fails if there is none.
func (d *decoder) text(v value) string {
	switch n := v.node.(type) {
	case nil:
		d.failf(v.line, "%q is missing", v.key)
	case *ast.LiteralNode:
		return n.Value.Value
	case *ast.StringNode, *ast.IntegerNode, *ast.FloatNode, *ast.BoolNode:
		return n.GetToken().Value
	default:
		d.failf(v.line, "%s must be a single plain value", v.key)
	}
	return ""
}

func (d *decoder) number(v value, lo, hi, otherwise int) int {
	if !v.given() {
		return otherwise
	}
	s := d.text(v)
	n, err := strconv.Atoi(s)
	if err != nil || n < lo || n > hi {
		d.failf(v.line, "%s must be a whole number from %d to %d, not %q", v.key, lo, hi, s)
	}
	return n
}

func (d *decoder) flag(v value, otherwise bool) bool {
	if !v.given() {
		return otherwise
	}
	return d.choice(v, []string{"false", "true"}) == 1
}

// choice gives the index of v in valid, or 0 on failure.
func (d *decoder) choice(v value, valid []string) int {
	return d.among(v.line, v.key, d.text(v), valid)
}

func (d *decoder) among(line int, kind, s string, valid []string) int {
	i := slices.Index(valid, s)
	if i < 0 {
		d.failf(line, "unknown %s %q: %s", kind, s, suggest.Hint(s, valid))
	}
	return max(i, 0)
}
