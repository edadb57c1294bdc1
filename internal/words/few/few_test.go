package few

import (
	"strings"
	"testing"
)

func TestJoin(t *testing.T) {
	for items, want := range map[string]string{
		"":                "",
		"a a b a":         "a, b, a",
		"a b c d e f":     "a, b, c, d, e, f",
		"a b c d e f g h": "a, b, c, d, e, f and 2 more",
	} {
		if got := Join(strings.Fields(items)); got != want {
			t.Errorf("%q: got %q, want %q", items, got, want)
		}
	}
}
