package testlab

import (
	"os"
	"slices"
	"strings"
	"testing"
)

// Table reads tab-separated rows under a line of headings. Lines that start with # are comments.
func Table(t testing.TB, path string) []map[string]string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	var headings []string
	var rows []map[string]string
	for line := range strings.Lines(string(text)) {
		switch cells := strings.Split(strings.TrimRight(line, "\r\n"), "\t"); {
		case strings.HasPrefix(line, "#") || len(cells) < 2:
		case headings == nil:
			headings = cells
		default:
			row := map[string]string{}
			for i, cell := range cells[:min(len(cells), len(headings))] {
				row[headings[i]] = cell
			}
			rows = append(rows, row)
		}
	}
	if len(rows) == 0 {
		t.Fatalf("%s has no rows", path)
	}
	return rows
}

// CheckFindings compares findings, each written id@address, with a table's cells. Those hold
// words such as id, id@address or id|id@address, or else a dash.
func CheckFindings(t testing.TB, found []string, must, never string) {
	t.Helper()
	has := func(word string) bool {
		ids, address, exact := strings.Cut(word, "@")
		return slices.ContainsFunc(found, func(f string) bool {
			id, at, _ := strings.Cut(f, "@")
			return slices.Contains(strings.Split(ids, "|"), id) && (!exact || at == address)
		})
	}
	for word := range strings.FieldsSeq(must) {
		if word != "-" && !has(word) {
			t.Errorf("%s is missing from %v", word, found)
		}
	}
	for word := range strings.FieldsSeq(never) {
		if has(word) {
			t.Errorf("%s must not be among %v", word, found)
		}
	}
}
