package text

import (
	"bufio"
	"bytes"
	"io"
)

// Lines is a bufio.Scanner of lines that takes linear time. A compact document is one long line, and
// bufio.ScanLines would search it from its start after each read.
type Lines struct {
	*bufio.Scanner
	searched int  // bytes of the present line that hold no newline
	unended  bool // the latest line had no newline
}

// NewLines reads lines of up to maxLength bytes.
func NewLines(r io.Reader, maxLength int) *Lines {
	l := &Lines{Scanner: bufio.NewScanner(r)}
	l.Buffer(make([]byte, 64<<10), maxLength)
	l.Split(l.split)
	return l
}

// Unended reports whether the text stops within the latest line.
func (l *Lines) Unended() bool { return l.unended }

func (l *Lines) split(data []byte, atEOF bool) (int, []byte, error) {
	l.unended = bytes.IndexByte(data[l.searched:], '\n') < 0
	if l.unended && !atEOF {
		l.searched = len(data)
		return 0, nil, nil
	}
	l.searched = 0
	return bufio.ScanLines(data, atEOF)
}
