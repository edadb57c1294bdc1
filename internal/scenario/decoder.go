package scenario

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"

	"github.com/arpflux/arpflux/internal/input/text"
)

// MaxFileSize is the size of the largest file that Parse takes.
const MaxFileSize = 4 << 20

const (
	maxDepth  = 32      // The YAML parser's memory grows with the square of the depth.
	maxValues = 1 << 20 // Aliases can multiply a small file.
)

// decoder walks a YAML tree, so that every error has a line. It keeps the first error. After that
// its methods return harmless values, so that callers need not check each one.
type decoder struct {
	name    string                       // The file's name, for errors.
	anchors map[string][]*ast.AnchorNode // By name, in the file's order.
	values  int                          // How many have been visited, counting each use of an alias.
	err     error
}

// value is a place in the file. Its node is nil if the key is absent or has nothing after it.
type value struct {
	node ast.Node
	key  string // What errors call it.
	line int
}

func (v value) given() bool {
	return v.node != nil
}

func (d *decoder) failf(line int, format string, args ...any) {
	if d.err == nil {
		message := fmt.Sprintf(format, args...)
		d.err = fmt.Errorf("%s, line %d: %s", Printable(d.name), line, Printable(message))
	}
}

// Printable puts a space in place of each character that could move or restyle a terminal's cursor.
func Printable(s string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) {
			return r
		}
		return ' '
	}, s)
}

// document gives the root of data, which must be one YAML document.
func (d *decoder) document(data []byte) value {
	root := value{key: "a scenario", line: 1}
	for _, doc := range d.parseYAML(data) {
		if doc.Body == nil || doc.Body.Type() == ast.DirectiveType {
			continue
		}
		if root.given() {
			d.failf(lineOf(doc.Body), "a second YAML document: give each scenario its own file")
			break
		}
		d.collectAnchors(doc.Body)
		root = d.resolve(doc.Body, root.key, 1)
	}
	return root
}

// parseYAML gives the documents in data, or none if it fails.
func (d *decoder) parseYAML(data []byte) []*ast.DocumentNode {
	defer d.recoverFromLibrary()
	if len(data) > MaxFileSize {
		d.failf(1, "a scenario may have at most %d MiB", MaxFileSize>>20)
		return nil
	}
	source, err := io.ReadAll(text.NewReader(bytes.NewReader(data)))
	if err != nil {
		d.failf(1, "%v", err)
		return nil
	}
	tokens := lexer.Tokenize(string(source))
	d.checkDepth(tokens)
	if d.err != nil {
		return nil
	}
	file, err := parser.Parse(tokens, 0)
	if err == nil {
		return file.Docs
	}
	if syntax, ok := errors.AsType[yaml.Error](err); ok && syntax.GetToken() != nil {
		d.failf(syntax.GetToken().Position.Line, "not valid YAML: %s", syntax.GetMessage())
	} else {
		d.failf(1, "not valid YAML: %s", err)
	}
	return nil
}

// recoverFromLibrary is deferred around the YAML library, which indexes past the end of some
// broken input.
func (d *decoder) recoverFromLibrary() {
	if recover() != nil {
		d.failf(1, "not valid YAML")
	}
}

// checkDepth counts open brackets, and dashes in a row, before the parser sees them.
func (d *decoder) checkDepth(tokens token.Tokens) {
	var brackets, dashes int
	for _, t := range tokens {
		switch t.Type {
		case token.SequenceStartType, token.MappingStartType:
			brackets++
		case token.SequenceEndType, token.MappingEndType:
			brackets--
		default:
		}
		if t.Type == token.SequenceEntryType {
			dashes++
		} else {
			dashes = 0
		}
		if brackets+dashes > maxDepth {
			d.failf(t.Position.Line, "nested more than %d deep", maxDepth)
			return
		}
	}
}

func (d *decoder) collectAnchors(body ast.Node) {
	defer d.recoverFromLibrary()
	for _, n := range ast.Filter(ast.AnchorType, body) {
		if anchor, ok := n.(*ast.AnchorNode); ok {
			name := anchor.Name.GetToken().Value
			d.anchors[name] = append(d.anchors[name], anchor)
		}
	}
}

func lineOf(n ast.Node) int {
	return n.GetToken().Position.Line
}

// resolve looks through anchors and aliases to the value that n stands for.
func (d *decoder) resolve(n ast.Node, key string, line int) value {
	for d.err == nil {
		d.values++
		if d.values > maxValues {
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
	for _, anchor := range slices.Backward(d.anchors[name]) {
		if anchor.GetToken().Position.Offset < alias.GetToken().Position.Offset {
			return anchor.Value
		}
	}
	d.failf(lineOf(alias), "no anchor %q comes before this alias", name)
	return nil
}
