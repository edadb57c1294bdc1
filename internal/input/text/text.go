// Package text turns bytes into text. Every reader of text in arpflux goes through it, and no
// other package looks at encodings.
package text

import (
	"errors"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// HeadSize is how much of a source Check looks at.
const HeadSize = 4096

// ErrBinary refuses what is not text. UTF-16 without its mark looks the same, as every other byte is 0.
var ErrBinary = errors.New("it is binary data, or UTF-16 without a byte order mark; give a capture, a snapshot " +
	"or terminal output, and convert UTF-16 with 'iconv -f UTF-16LE -t UTF-8'")

// NewReader gives what r holds as UTF-8. A byte order mark selects UTF-8 or UTF-16, and is
// dropped. Without one, the bytes pass as they are.
func NewReader(r io.Reader) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(transform.Nop))
}

// Check gives ErrBinary unless the start of what NewReader gave is text. It counts the control
// characters that no terminal session has, of which random bytes have 8%.
func Check(start []byte) error {
	const escape = 0x1b
	start = start[:min(len(start), HeadSize)]
	odd := 0
	for _, b := range start {
		isTerminals := (b >= '\a' && b <= 0x0f) || b == escape
		if b < ' ' && !isTerminals {
			odd++
		}
	}
	if odd > 1 && odd*40 > len(start) {
		return ErrBinary
	}
	return nil
}
