package stream

import (
	"bytes"
	"encoding/json"
)

// Documents finds our documents in one node's output, which has other text too. It finds none if one
// is cut short.
func Documents(output []byte, schemas Schemas) [][]byte {
	s := splitter{schemas: schemas}
	var all [][]byte
	for line := range bytes.Lines(output) {
		documents, _ := s.take(line)
		all = append(all, documents...)
	}
	s.finish()
	if s.cut {
		return nil
	}
	return all
}

// splitter picks our JSON documents out of one node's lines, among which may be banners and errors.
type splitter struct {
	schemas  Schemas
	document []byte // the unfinished one; empty between documents
	depth    int    // its objects that are open
	ours     bool   // it has shown our schema
	cut      bool   // some document of ours never ended
}

// take gives the documents that a line completes, and reports whether the line is part of any.
func (s *splitter) take(line []byte) ([][]byte, bool) {
	line = bytes.TrimSpace(line)
	if s.schemas.declaredIn(line) {
		line = s.startAtSchema(line)
	}
	if len(line) == 0 || (s.depth == 0 && line[0] != '{') {
		s.cut = s.cut || (bytes.HasPrefix(line, []byte(`"`)) && hasOurField(line))
		return nil, false
	}

	var documents [][]byte
	for {
		n, depth, ok := scanTokens(line, s.depth)
		if !ok {
			s.takeOther(line)
			return documents, false
		}
		s.document = append(s.document, line[:n]...)
		s.depth = depth
		if depth > 0 {
			return documents, true
		}

		if bytes.Contains(s.document, []byte(schemaStart)) {
			documents = append(documents, s.document)
		} else if hasOurField(s.document) {
			s.cut = true
		}
		s.document = nil
		s.ours = false

		// Another document may start on the same line.
		brace := bytes.IndexByte(line[n:], '{')
		if brace < 0 {
			return documents, true
		}
		line = line[n+brace:]
		s.ours = bytes.Contains(line, []byte(schemaStart))
	}
}

// startAtSchema starts a document at a line that names our schema, even where other text has
// swallowed the brace before it. It gives the part of the line that belongs to the document.
func (s *splitter) startAtSchema(line []byte) []byte {
	// Where a tool has sorted the keys, other fields come before the schema.
	if !s.ours && bytes.HasSuffix(s.document, []byte(",")) {
		s.ours = true
		return line
	}
	s.abandon()
	s.ours = true
	brace := bytes.IndexByte(line, '{')
	if brace >= 0 && line[0] != '"' {
		return line[brace:]
	}
	s.document = []byte("{")
	s.depth = 1
	return line
}

// takeOther deals with a line that is not JSON. Inside a document it is passed over as noise, unless
// it starts like a field: a damaged field must spoil its document, not drop out of it.
func (s *splitter) takeOther(line []byte) {
	switch {
	case s.depth == 0:
		s.ours = s.ours || bytes.HasPrefix(line, []byte(`{"sch`))
		s.abandon()
	case line[0] == '"':
		s.document = append(s.document, line...)
	}
}

// continuesWith reports whether line could be the next one of an unfinished document.
func (s *splitter) continuesWith(line []byte) bool {
	if s.depth == 0 {
		return false
	}
	_, _, ok := scanTokens(line, s.depth)
	return ok
}

// hasOurField reports whether JSON has one of the last fields of a snapshot or a report. Without the
// schema, it is what is left of a document that has lost its start.
func hasOurField(text []byte) bool {
	return bytes.Contains(text, []byte(`"boot": [`)) || bytes.Contains(text, []byte(`"untested": [`))
}

// finish is abandon at the end of a node's lines, where a document may stop before its schema.
func (s *splitter) finish() {
	const start = `{"schema"`
	shared := min(len(s.document), len(start))
	s.ours = s.ours || (shared > 0 && string(s.document[:shared]) == start[:shared]) || hasOurField(s.document)
	s.abandon()
}

// abandon drops the unfinished document.
func (s *splitter) abandon() {
	*s = splitter{schemas: s.schemas, cut: s.cut || s.ours}
}

// scanTokens reads JSON tokens, starting inside depth objects, until the line ends or the outermost
// object closes. It gives the bytes that it read and the depth after them. It does not check the
// order of the tokens, and fails only at something that is no token.
func scanTokens(line []byte, depth int) (n, depthAfter int, ok bool) {
	for n < len(line) {
		length := 1
		switch line[n] {
		case ' ', '\t', '[', ']', ',', ':':
		case '{':
			depth++
		case '}':
			depth--
			if depth == 0 {
				return n + 1, 0, true
			}
		case '"':
			length = stringLength(line[n:])
		default:
			length = literalLength(line[n:])
		}
		if length == 0 {
			return 0, 0, false
		}
		n += length
	}
	return n, depth, true
}

// stringLength measures the string that text starts with, quotes included. It is 0 if there is no
// closing quote.
func stringLength(text []byte) int {
	for i := 1; i < len(text); i++ {
		switch text[i] {
		case '\\':
			i++
		case '"':
			return i + 1
		}
	}
	return 0
}

// literalLength measures the number, true, false or null that text starts with. It is 0 if text
// starts with anything else.
func literalLength(text []byte) int {
	end := 0
	for end < len(text) && text[end] != ',' && text[end] != ']' && text[end] != '}' {
		end++
	}
	if !json.Valid(text[:end]) {
		return 0
	}
	return end
}
