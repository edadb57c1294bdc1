package stream

import (
	"bytes"
	"regexp"
	"slices"
)

// schemaStart is how the name of each of our JSON formats starts.
const schemaStart = `"arpflux.`

// schemaField finds the format in a document's schema, such as "report".
var schemaField = regexp.MustCompile(`"schema": ?"arpflux\.(\w+)/`)

// Schemas names the formats of the documents that are wanted: "report" for arpflux.report/1 and every
// other version of it.
type Schemas []string

// MentionedIn reports whether text names any of the formats.
func (s Schemas) MentionedIn(text []byte) bool {
	return slices.ContainsFunc(s, func(format string) bool { return Mentions(text, format) })
}

// Mentions reports whether text names a format, in any version.
func Mentions(text []byte, format string) bool {
	return bytes.Contains(text, []byte(schemaStart+format+"/"))
}

// declaredIn reports whether a line has the schema field of a wanted document.
func (s Schemas) declaredIn(line []byte) bool {
	if !bytes.Contains(line, []byte(`"schema"`)) { // This spares most lines the regular expression.
		return false
	}
	return slices.ContainsFunc(schemaField.FindAllSubmatch(line, -1), func(match [][]byte) bool {
		return slices.Contains(s, string(match[1]))
	})
}
