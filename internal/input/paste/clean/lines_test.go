package clean

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/arpflux/arpflux/internal/input/paste/line"
)

func TestLineEnds(t *testing.T) {
	const text = "a\nb\r\nc\r\r\nd\re\r\rf"
	want := []string{"1a", "2b", "3c", "4d", "5e", "6", "7f"}
	for _, r := range []io.Reader{strings.NewReader(text), iotest.OneByteReader(strings.NewReader(text))} {
		var got []string
		_, err := EachLine(t.Context(), r, MaxBytes, func(number int, text string) {
			got = append(got, fmt.Sprint(number, text))
		})
		if err != nil || !slices.Equal(got, want) {
			t.Errorf("got %q, %v", got, err)
		}
	}
}

// The line comes a byte at a time, so the test would not end if each read searched all of it again.
func TestALongLineKeepsOneNumber(t *testing.T) {
	text := iotest.OneByteReader(strings.NewReader(strings.Repeat("x", line.MaxLength+10) + "\nnext\n"))
	last, err := EachLine(t.Context(), text, MaxBytes, func(int, string) {})
	if last != 2 || err != nil {
		t.Errorf("got %d lines, %v", last, err)
	}
}

func TestTooMuchTextIsRefused(t *testing.T) {
	_, err := EachLine(t.Context(), strings.NewReader(strings.Repeat("text\n", 20)), 99, func(int, string) {})
	if !errors.Is(err, ErrTooLong) {
		t.Errorf("got %v", err)
	}
}
