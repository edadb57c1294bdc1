package input

import (
	"bytes"
	"encoding/json"
	"regexp"
)

var ownSchema = regexp.MustCompile(`"schema": ?"arpflux\.(?:snapshot|report)/`)

// splitter picks our JSON documents out of one node's lines, among which may be banners and errors.
type splitter struct {
	whole    func(document []byte)
	document []byte
	depth    int
	ours     bool // the unfinished document has shown its schema
	cut      bool // one of ours never ended
}

// take reports whether the line is JSON, and part of a document.
func (p *splitter) take(line []byte) bool {
	line = bytes.TrimSpace(line)
	// A schema starts a document even where other text has swallowed the brace before it.
	if bytes.Contains(line, []byte(`"schema"`)) && ownSchema.Match(line) {
		if p.ours || !bytes.HasSuffix(p.document, []byte(",")) { // with sorted keys, other fields come first
			p.abandon()
			if brace := bytes.IndexByte(line, '{'); brace >= 0 && line[0] != '"' {
				line = line[brace:]
			} else {
				p.document, p.depth = []byte("{"), 1
			}
		}
		p.ours = true
	}
	if len(line) == 0 || p.depth == 0 && line[0] != '{' {
		return false
	}
	for len(line) > 0 {
		n, depth, ok := scan(line, p.depth)
		if !ok {
			if p.depth > 0 && line[0] == '"' { // a damaged field must spoil its document, not drop out of it
				p.document = append(p.document, line...)
			} else if p.depth == 0 {
				p.abandon()
			}
			return false
		}
		if p.document, p.depth = append(p.document, line[:n]...), depth; depth > 0 {
			break
		}
		if bytes.Contains(p.document, []byte(`"arpflux.`)) {
			p.whole(p.document)
		}
		p.document, p.ours, line = nil, false, line[n:]
		if brace := bytes.IndexByte(line, '{'); brace >= 0 {
			line = line[brace:]
			p.ours = bytes.Contains(line, []byte(`"arpflux.`))
		} else {
			break
		}
	}
	return true
}

// abandon drops what is unfinished.
func (p *splitter) abandon() {
	p.cut = p.cut || p.ours
	p.document, p.depth, p.ours = nil, 0, false
}

// scan reads JSON tokens inside depth objects, until the line ends or the outermost closes.
func scan(line []byte, depth int) (n, after int, ok bool) {
	for i := 0; i < len(line); i++ {
		switch line[i] {
		case ' ', '\t', '[', ']', ',', ':':
		case '{':
			depth++
		case '}':
			if depth--; depth == 0 {
				return i + 1, 0, true
			}
		case '"':
			for i++; i < len(line) && line[i] != '"'; i++ {
				if line[i] == '\\' {
					i++
				}
			}
			if i >= len(line) {
				return 0, 0, false
			}
		default:
			end := i
			for end < len(line) && line[end] != ',' && line[end] != ']' && line[end] != '}' {
				end++
			}
			if !json.Valid(line[i:end]) {
				return 0, 0, false
			}
			i = end - 1
		}
	}
	return len(line), depth, true
}

// salvage finds the documents in a file that has other text too. It finds none if one is cut short.
func salvage(data []byte) (documents [][]byte) {
	p := splitter{whole: func(document []byte) { documents = append(documents, document) }}
	for line := range bytes.Lines(data) {
		p.take(line)
	}
	if p.abandon(); p.cut {
		return nil
	}
	return documents
}
