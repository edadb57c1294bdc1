package text

import (
	"errors"
	"io"
	"strings"
	"testing"
)

func TestEachEncodingGivesTheSameText(t *testing.T) {
	saved := map[string]string{
		"plain":                 "é1\n",
		"UTF-8 with a mark":     "\xef\xbb\xbfé1\n",
		"UTF-16, little-endian": "\xff\xfe\xe9\x001\x00\n\x00",
		"UTF-16, big-endian":    "\xfe\xff\x00\xe9\x001\x00\n",
	}
	for name, data := range saved {
		got, err := io.ReadAll(NewReader(strings.NewReader(data)))
		if err != nil || string(got) != "é1\n" {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
}

func TestCheckRefusesOnlyWhatIsNotText(t *testing.T) {
	for start, want := range map[string]error{
		"":                                nil,
		"\x1b[32mip\x1b[0m a\a\b\t\r\n":   nil,
		"one stray NUL\x00":               nil,
		"i\x00p\x00 \x00a\x00":            ErrBinary,
		"\x00i\x00p\x00 \x00a":            ErrBinary,
		"\x7fELF\x02\x01\x01\x00\x00\x00": ErrBinary,
	} {
		if got := Check([]byte(start)); !errors.Is(got, want) {
			t.Errorf("%q: got %v, want %v", start, got, want)
		}
	}
}
