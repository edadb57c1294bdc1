package nodeset

import (
	"fmt"
	"math/rand/v2"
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
		"r10n1 r9n1 r9n2 r10n2 r2n7":          "r2n7,r[9-10]n[1-2]",
		"n1-ib0 n2-ib0":                       "n[1-2]-ib0",
		"x1c0n0 x1c0n1 x1c1n0 x1c1n1 x2c0n0":  "x1c[0-1]n[0-1],x2c0n0",
		"a[1] a[2] <1> <2>":                   "<1>,<2>,a[1],a[2]",
		"10.0.0.1 10.0.1.1":                   "10.0.0.1,10.0.1.1",
		"10.0.0.1 10.0.0.2":                   "10.0.0.[1-2]",
	} {
		if got := Fold(strings.Fields(names)); got != want {
			t.Errorf("%s: got %s, want %s", names, got, want)
		}
	}
}

func TestExpandRefuses(t *testing.T) {
	for _, set := range []string{
		"", "a,", "a[", "a]", "a[]", "a[2-1]", "a[x]", "a[0-999999]", "a[0-999][0-999]",
		"@compute", "a[1-5]!a3", "a[1-5/2]", "a*",
	} {
		if names, err := Expand(set); err == nil {
			t.Errorf("%q gave %d names", set, len(names))
		}
	}
}

func TestExpandTakesWhiteSpace(t *testing.T) {
	if names, err := Expand("a1 b[1-2]\nc, d\n"); err != nil || strings.Join(names, " ") != "a1 b1 b2 c d" {
		t.Error(names, err)
	}
}

func TestFoldLosesAndInventsNoName(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		var names []string
		for range 1 + random.IntN(60) {
			names = append(names, fmt.Sprintf("x%dc%0*dn%d.dc%d",
				random.IntN(3), 1+random.IntN(2), 8+random.IntN(3), random.IntN(3), random.IntN(2)))
		}
		want := Sort(names)
		if again, err := Expand(Fold(names)); err != nil || len(again) != len(want) || !slices.Equal(Sort(again), want) {
			t.Fatalf("%v folds to %s: %v", want, Fold(names), err)
		}
	}
}

func FuzzRoundTrip(f *testing.F) {
	f.Add("gpu[07,12-15],r[1-2]n[8-11].x,login")
	plain := regexp.MustCompile(`^[\w.-]+$`)
	f.Fuzz(func(t *testing.T, set string) {
		names, err := Expand(set)
		if err != nil || len(names) > 1000 ||
			slices.ContainsFunc(names, func(n string) bool { return !plain.MatchString(n) }) {
			return
		}
		if again, err := Expand(Fold(names)); err != nil || !slices.Equal(Sort(again), Sort(names)) {
			t.Errorf("%q folds to %q: %v", set, Fold(names), err)
		}
	})
}
