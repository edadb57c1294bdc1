package paste

import (
	"reflect"
	"strings"
	"testing"

	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/input/paste/line"
	"github.com/arpflux/arpflux/internal/testlab"
)

// recorder is a reader that takes nothing, and keeps every line that it is offered.
type recorder struct {
	lines []line.Line
}

func (r *recorder) Take(l line.Line) bool {
	r.lines = append(r.lines, l)
	return false
}

func (r *recorder) Evidence() evidence.Evidence {
	return evidence.Evidence{}
}

// outcome is all that reading a text gives, and all that any reader could have seen of it.
type outcome struct {
	thread  Thread
	offered []line.Line
	err     error
}

func readWith(t *testing.T, text string, look func(string) line.Signs) outcome {
	var seen recorder
	thread, err := read(t.Context(), "t", strings.NewReader(text), look, append(allReaders(), &seen))
	return outcome{thread, seen.lines, err}
}

// checkFirstLook reads the text with the first look, and again with every step taken on every line.
func checkFirstLook(t *testing.T, text string) {
	t.Helper()
	got := readWith(t, text, line.SignsOf)
	want := readWith(t, text, func(string) line.Signs { return line.AllSigns })
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("%q\nwith the first look: %+v\nwithout: %+v", text, got, want)
	}
}

// oneSignEach has lines that one step needs, each with as little other punctuation as can be.
var oneSignEach = []string{
	"n1:/home:ip a", "n1$ ip a", "n1# ip a", "n1% ip a", "n1> ip a", "me@n1 ~", "❯ ip a", "me㉿n1 ~",
	"a=3Db", "a =20", "=09a", "n1=E2=94=82n2", "? ? inet", "a&amp;b", "n1&#36; ip a", "a<br>b", "<b>a</b>",
	"^[[0ma", `\e[0ma`, `a\_b`, "\x1b[0ma", "a\x7fb", "`a`", "**a**", "a│b", "a |n1:/home:ip a",
	"a e0: <BROADCAST> e1 Link encap:Ethernet",
}

func TestFirstLookChangesNothing(t *testing.T) {
	for _, row := range testlab.Table(t, fixtures+"expected.tsv") {
		text := fixture(t, row["file"])
		for _, damage := range damages {
			checkFirstLook(t, damage(text))
		}
		checkFirstLook(t, asQuotedPrintable(text))
	}
	// Each byte comes at each place of each line, and so also alone in each part of SignsOf's loop.
	for _, text := range oneSignEach {
		var b strings.Builder
		b.WriteString(strings.Repeat("The head must look like text.\n", 150))
		for at := range len(text) + 1 {
			for c := range 256 {
				b.WriteString(text[:at] + string([]byte{byte(c)}) + text[at:] + "\n")
			}
		}
		checkFirstLook(t, text)
		checkFirstLook(t, b.String())
	}
}

func FuzzFirstLook(f *testing.F) {
	addSeeds(f)
	for _, text := range oneSignEach {
		f.Add(text + "\ne0 UP 10.0.0.1/24\n" + noDevice)
	}
	f.Fuzz(checkFirstLook)
}
