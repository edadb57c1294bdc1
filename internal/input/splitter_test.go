package input

import (
	"bytes"
	"encoding/json"
	"slices"
	"testing"
)

// A document comes out whole and alone, whatever came before it.
func FuzzSplitter(f *testing.F) {
	const document = "{\n  \"schema\": \"arpflux.report/1\",\n  \"notes\": [\n    \"} {\"\n  ],\n  \"coverage\": {\n    \"arp\": -1\n  }\n}\n"
	var want bytes.Buffer
	if err := json.Compact(&want, []byte(document)); err != nil {
		f.Fatal(err)
	}
	for _, before := range []string{"Loading... ", "{\n", "{\n\"motd\": [\n", document[:40], document[:70] + "\n"} {
		f.Add(before)
	}
	f.Fuzz(func(t *testing.T, before string) {
		var found []string
		p := splitter{whole: func(document []byte) {
			var b bytes.Buffer
			if json.Compact(&b, document) == nil {
				found = append(found, b.String())
			}
		}}
		for line := range bytes.Lines([]byte(before + "\n" + document)) {
			p.take(line)
		}
		if !slices.Contains(found, want.String()) {
			t.Errorf("after %q came %q", before, found)
		}
	})
}
