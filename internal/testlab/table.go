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
		cells := strings.Split(strings.TrimRight(line, "\r\n"), "\t")
		if strings.HasPrefix(line, "#") || len(cells) < 2 {
			continue
		}
		if headings == nil {
			headings = cells
			continue
		}
		row := map[string]string{}
		for i := range min(len(cells), len(headings)) {
			row[headings[i]] = cells[i]
		}
		rows = append(rows, row)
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
	for word := range strings.FieldsSeq(must) {
		if word != "-" && !hasFinding(found, word) {
			t.Errorf("%s is missing from %v", word, found)
		}
	}
	for word := range strings.FieldsSeq(never) {
		if hasFinding(found, word) {
			t.Errorf("%s must not be among %v", word, found)
		}
	}
}

// hasFinding reports whether one of found fits a word of a table's cell.
func hasFinding(found []string, word string) bool {
	ids, wantAddress, hasAddress := strings.Cut(word, "@")
	for _, finding := range found {
		id, address, _ := strings.Cut(finding, "@")
		if slices.Contains(strings.Split(ids, "|"), id) && (!hasAddress || address == wantAddress) {
			return true
		}
	}
	return false
}
