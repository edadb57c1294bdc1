package test

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/arpflux/arpflux/internal/testlab"
	"github.com/arpflux/arpflux/internal/testlab/lab"
)

// Each case is a small input that stands for a kind of evidence which is easy to misjudge.
func TestCases(t *testing.T) {
	folder := filepath.Join(testlab.Root(t), "testdata", "cases")
	for _, row := range testlab.Table(t, filepath.Join(folder, "expected.tsv")) {
		t.Run(row["file"], func(t *testing.T) {
			t.Parallel()
			path := filepath.Join(folder, row["file"])
			r := lab.Start(t, "", lab.Binary(t), "analyze", "--json", path).Verdict()
			if !slices.Contains(strings.Split(row["verdict"], "|"), r.Verdict) {
				t.Errorf("the verdict is %s, and should be %s", r.Verdict, row["verdict"])
			}
			var found []string
			for _, f := range r.Findings {
				found = append(found, f.ID+"@"+f.Address)
			}
			testlab.CheckFindings(t, found, row["must"], row["never"])

			text := lab.Start(t, "", lab.Binary(t), "analyze", path).Wait().Stdout
			text = strings.Join(strings.Fields(text), " ") // The report wraps its lines.
			if says := row["says"]; says != "-" && !regexp.MustCompile(says).MatchString(text) {
				t.Errorf("the report does not say %q", says)
			}
			if never := row["never_says"]; never != "-" && regexp.MustCompile(never).MatchString(text) {
				t.Errorf("the report says %q", never)
			}
		})
	}
}
