package nodeset

import (
	"regexp"
	"slices"
	"strings"
	"testing"
)

func TestFold(t *testing.T) {
	for names, want := range map[string]string{
		"gpu15 gpu07 gpu12 gpu13 gpu14 gpu07": "gpu[07,12-15]",
		"n9 n10 n11 n099 n100 n":              "n,n[9-11,099-100]",
		"r1n2 r1n3 r2n2 login":                "login,r1n[2-3],r2n2",
		"a1-ib.dc2.example a2-ib.dc2.example": "a[1-2]-ib.dc2.example",
		"10.0.0.1 10.0.0.2":                   "10.0.0.[1-2]",
	} {
		if got := Fold(strings.Fields(names)); got != want {
			t.Errorf("%s: got %s, want %s", names, got, want)
		}
	}
}

func TestExpandRefuses(t *testing.T) {
	for _, set := range []string{"", "a,", "a[", "a]", "a[]", "a[2-1]", "a[x]", "a[0-999999]", "a[0-999][0-999]"} {
		if names, err := Expand(set); err == nil {
			t.Errorf("%q gave %d names", set, len(names))
		}
	}
}

func FuzzRoundTrip(f *testing.F) {
	f.Add("gpu[07,12-15],r[1-2]n[8-11].x,login")
	plain := regexp.MustCompile(`^[\w.-]+$`)
	f.Fuzz(func(t *testing.T, set string) {
		names, err := Expand(set)
		if err != nil || len(names) > 1000 || slices.ContainsFunc(names, func(n string) bool { return !plain.MatchString(n) }) {
			return
		}
		if again, err := Expand(Fold(names)); err != nil || !slices.Equal(Sort(again), Sort(names)) {
			t.Errorf("%q folds to %q: %v", set, Fold(names), err)
		}
	})
}
