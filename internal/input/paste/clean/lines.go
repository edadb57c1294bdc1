package clean

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/arpflux/arpflux/internal/input/paste/line"
	"github.com/arpflux/arpflux/internal/input/text"
)

// MaxBytes is the most text that is read from one source.
const MaxBytes = 1 << 30

// ErrTooLong refuses a source of more than MaxBytes.
var ErrTooLong = fmt.Errorf("it holds more than %d MiB of text; cut out the part about the network", MaxBytes>>20)

const blockSize = 64 << 10

// Open refuses binary data, and gives the text to be read. That is the posts, and isJSON is true,
// if r holds an issue as GitHub's API gives it.
func Open(r io.Reader) (content io.Reader, isJSON bool, err error) {
	in := bufio.NewReaderSize(r, text.HeadSize)
	head, err := in.Peek(text.HeadSize)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, false, err
	}
	if err := text.Check(head); err != nil {
		return nil, false, err
	}
	if !bytes.HasPrefix(head, []byte("{")) && !bytes.HasPrefix(head, []byte("[")) {
		return in, false, nil
	}
	in = bufio.NewReaderSize(in, issueHeadSize)
	head, _ = in.Peek(issueHeadSize)
	if issueStart().Match(head) {
		return newIssueReader(in), true, nil
	}
	return in, false, nil
}

// lineEnds turns every way of ending a line into LF. A terminal that logs CRLF text writes two CRs.
var lineEnds = strings.NewReplacer("\r\r\n", "\n", "\r\n", "\n", "\r", "\n")

// EachLine calls f with every line, and gives the number of the last. A line above line.MaxLength
// comes in pieces that share its number. It fails with ErrTooLong after limit bytes.
func EachLine(ctx context.Context, r io.Reader, limit int64, f func(number int, text string)) (last int, err error) {
	blocks := bufio.NewScanner(r)
	blocks.Buffer(make([]byte, blockSize), 2*line.MaxLength)
	blocks.Split(new(blockSplitter).split)
	var store stringStore
	ended := true // the latest line has had its end
	for blocks.Scan() {
		if ctx.Err() != nil {
			return last, ctx.Err()
		}
		block := store.keep(blocks.Bytes())
		limit -= int64(len(block))
		if limit < 0 {
			return last, ErrTooLong
		}
		if strings.Contains(block, "\r") {
			block = lineEnds.Replace(block)
		}
		for text := range strings.Lines(block) {
			if ended {
				last++
			}
			text, ended = strings.CutSuffix(text, "\n")
			f(last, text)
		}
	}
	return last, blocks.Err()
}

// stringStore makes strings in ever larger allocations. With one for each line, or even for each block,
// the collector would run very often on a long log.
type stringStore struct {
	latest strings.Builder
}

// keep gives a copy of the data.
func (s *stringStore) keep(data []byte) string {
	const largest = 2 << 20
	if size := s.latest.Cap(); size-s.latest.Len() < len(data) {
		s.latest.Reset()
		s.latest.Grow(max(len(data), min(2*size, largest)))
	}
	start := s.latest.Len()
	s.latest.Write(data)
	return s.latest.String()[start:]
}

// blockSplitter cuts text into blocks of whole lines.
type blockSplitter struct {
	// searched is how many bytes of the pending block have no line end. A long line comes in many
	// small reads, and searching all of it after each would take quadratic time.
	searched int
}

// split is a bufio.SplitFunc that gives as many whole lines as it can.
func (s *blockSplitter) split(data []byte, atEOF bool) (advance int, block []byte, err error) {
	// A CR among the last two bytes may yet be followed by its LF.
	settled := max(s.searched, len(data)-2)
	last := bytes.LastIndexByte(data[s.searched:], '\n')
	if last < 0 {
		last = bytes.LastIndexByte(data[s.searched:settled], '\r')
	}
	switch {
	case atEOF && len(data) > 0, last < 0 && len(data) >= line.MaxLength:
		advance = len(data)
	case last >= 0:
		advance = s.searched + last + 1
	default:
		s.searched = settled
		return 0, nil, nil
	}
	s.searched = 0
	return advance, data[:advance], nil
}
