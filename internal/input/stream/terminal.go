package stream

import (
	"bytes"
	"regexp"
	"unicode"
)

const escape = 0x1b

var colour = regexp.MustCompile("\x1b\\[[0-9;]*m")

// newTerminalStep passes each line on as a terminal shows it.
func newTerminalStep(*demux) step {
	return func(line []byte) ([]byte, bool) { return visible(line), false }
}

func visible(line []byte) []byte {
	line = bytes.TrimLeftFunc(line, isInvisible)
	line = bytes.TrimRight(line, "\r")
	if bytes.IndexByte(line, escape) >= 0 {
		line = colour.ReplaceAll(line, nil)
	}
	if bytes.HasPrefix(line, []byte("clush: ")) { // Its progress meter overwrites itself, and ends no line.
		line = line[bytes.LastIndexByte(line, '\r')+1:]
	}
	return line
}

// isInvisible reports whether r has no width. Such characters start a line that was copied from a
// web page, or at which two files were joined.
func isInvisible(r rune) bool { return r > unicode.MaxASCII && unicode.Is(unicode.Cf, r) }
