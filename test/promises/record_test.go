package promises

import (
	"flag"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/arpflux/arpflux/internal/testlab"
)

var release = flag.Bool("release", false, "record today's tree in testdata/released, once it keeps the old record")

// recordPath is where the record of that name is kept.
func recordPath(t *testing.T, name string) string {
	return filepath.Join(testlab.Root(t), "testdata", "released", name)
}

// keep fails for each line of a record that is not among today's. More lines are no break.
func keep(t *testing.T, name string, today []string) {
	t.Helper()
	path := recordPath(t, name)
	record, err := os.ReadFile(path)
	if err != nil && !*release {
		t.Fatal(err)
	}
	for _, line := range missing(string(record), today) {
		t.Errorf("the last release had this, and it is gone: %s", line)
	}
	if *release && !t.Failed() {
		slices.Sort(today)
		if err := os.WriteFile(path, []byte(strings.Join(slices.Compact(today), "\n")+"\n"), 0o644); err != nil {
			t.Fatal(err)
		}
	}
}

func missing(record string, today []string) []string {
	var gone []string
	for line := range strings.Lines(record) {
		line = strings.TrimSpace(line)
		if !slices.Contains(today, line) {
			gone = append(gone, line)
		}
	}
	return gone
}

func TestOnlyALostLineIsABreak(t *testing.T) {
	if gone := missing("kept\nlost\n", []string{"added", "kept"}); !slices.Equal(gone, []string{"lost"}) {
		t.Errorf("got %q", gone)
	}
}
