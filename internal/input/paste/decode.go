package paste

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	maxBytes = 1 << 30
	maxLine  = 4 << 20 // `ip -j` prints one line; a longer one is read in pieces
	sniffLen = 4096
)

var (
	errBinary  = errors.New("it is binary data, not text; give a capture, a snapshot or terminal output")
	errTooLong = fmt.Errorf("it holds more than %d MiB of text; cut out the part about the network", maxBytes>>20)
)

// decode gives the text as UTF-8.
func decode(r io.Reader) (io.Reader, error) {
	in := bufio.NewReaderSize(r, sniffLen)
	head, err := in.Peek(sniffLen)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	if order, ok := utf16Order(head); ok {
		in = bufio.NewReaderSize(transform.NewReader(in, unicode.UTF16(order, unicode.UseBOM).NewDecoder()), sniffLen)
		if head, err = in.Peek(sniffLen); err != nil && !errors.Is(err, io.EOF) {
			return nil, err
		}
	}
	if isBinary(head) {
		return nil, errBinary
	}
	return in, nil
}

func utf16Order(head []byte) (unicode.Endianness, bool) {
	var zeros [2]int
	for i, b := range head {
		if b == 0 {
			zeros[i%2]++
		}
	}
	switch most := len(head) / 3; {
	case bytes.HasPrefix(head, []byte{0xff, 0xfe}), zeros[1] > most && zeros[0] <= most/8:
		return unicode.LittleEndian, true
	case bytes.HasPrefix(head, []byte{0xfe, 0xff}), zeros[0] > most && zeros[1] <= most/8:
		return unicode.BigEndian, true
	}
	return unicode.LittleEndian, false
}

// isBinary counts the control characters that no terminal session has. Random bytes have 8%.
func isBinary(head []byte) bool {
	odd := 0
	for _, b := range head {
		if b < '\a' || b > 0x0f && b < ' ' && b != escape {
			odd++
		}
	}
	return odd > 1 && odd*40 > len(head)
}

// eachLine calls f with every line, whichever of LF, CRLF and CR ends it.
func eachLine(ctx context.Context, r io.Reader, limit int64, f func(number int, text string)) error {
	var total int64
	number, ended := 0, true
	s := bufio.NewScanner(r)
	s.Buffer(make([]byte, 64<<10), 2*maxLine)
	s.Split(func(data []byte, atEOF bool) (int, []byte, error) {
		text, advance := cutLine(data, atEOF)
		if advance == 0 {
			return 0, nil, nil
		}
		if total += int64(advance); total > limit {
			return 0, nil, errTooLong
		}
		if ended {
			number++
		}
		ended = advance > len(text)
		return advance, text, nil
	})
	for n := 0; s.Scan(); n++ {
		if n%256 == 0 && ctx.Err() != nil {
			return ctx.Err()
		}
		f(number, s.Text())
	}
	return s.Err()
}

func cutLine(data []byte, atEOF bool) (text []byte, advance int) {
	// Looking at a window at a time keeps a file with only one of the two endings linear.
	const window = 256
	for from := 0; from < len(data); from += window {
		part := data[from:min(from+window, len(data))]
		i := bytes.IndexByte(part, '\n')
		if i >= 0 {
			part = part[:i]
		}
		if cr := bytes.IndexByte(part, '\r'); cr >= 0 {
			i = cr
		}
		if i < 0 {
			continue
		}
		end := from + i
		switch rest := data[end:]; {
		case rest[0] == '\n':
		case len(rest) < 3 && !atEOF:
			return nil, 0
		case bytes.HasPrefix(rest, []byte("\r\n")):
			return data[:end], end + 2
		case bytes.HasPrefix(rest, []byte("\r\r\n")):
			return data[:end], end + 3
		}
		return data[:end], end + 1
	}
	if atEOF || len(data) >= maxLine {
		return data, len(data)
	}
	return nil, 0
}
