package word

import (
	"slices"
	"strings"
	"testing"
)

// FuzzSplit holds Split, which looks at eight bytes at once, against the plain way.
func FuzzSplit(f *testing.F) {
	f.Add("  2: eth0:\t<BROADCAST,UP>  mtu 1500 ")
	f.Add("é\x00\x1f !\x7f\x80\xa0\xff 12345678 1234567")
	f.Fuzz(func(t *testing.T, text string) {
		want := strings.FieldsFunc(text, func(r rune) bool { return r <= ' ' })
		if got := Split(nil, text); !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	})
}
