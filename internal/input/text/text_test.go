package text

import (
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
