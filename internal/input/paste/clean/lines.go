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
	// One string is made for each block of lines, since one for each line would take most of the time.
	blocks := bufio.NewScanner(r)
	blocks.Buffer(make([]byte, blockSize), 2*line.MaxLength)
	blocks.Split(splitBlock)
	ended := true // the latest line has had its end
	for blocks.Scan() {
		if ctx.Err() != nil {
			return last, ctx.Err()
		}
		block := blocks.Text()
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

// splitBlock is a bufio.SplitFunc that gives as many whole lines as it can.
func splitBlock(data []byte, atEOF bool) (advance int, block []byte, err error) {
	end := bytes.LastIndexByte(data, '\n') + 1
	if end == 0 {
		// A CR among the last two bytes may yet be followed by its LF.
		end = bytes.LastIndexByte(data[:max(0, len(data)-2)], '\r') + 1
	}
	if atEOF || (end == 0 && len(data) >= line.MaxLength) {
		end = len(data)
	}
	if end == 0 {
		return 0, nil, nil
	}
	return end, data[:end], nil
}
