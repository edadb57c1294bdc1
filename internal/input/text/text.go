// Package text turns bytes into text. Every reader of text in arpflux goes through it, and no
// other package looks at encodings.
package text

import (
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// NewReader gives what r holds as UTF-8. A byte order mark selects UTF-8 or UTF-16, and is
// dropped. Without one, the bytes pass as they are.
func NewReader(r io.Reader) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(transform.Nop))
}
