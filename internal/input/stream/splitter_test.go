package stream

import (
	"bytes"
	"encoding/json"
	"slices"
	"testing"
)

// A document comes out whole and alone, whatever came before it.
func FuzzSplitter(f *testing.F) {
	const document = `{
  "schema": "arpflux.report/1",
  "notes": [
    "} {"
  ],
  "coverage": {
    "arp": -1
  }
}
`
	var want bytes.Buffer
	if err := json.Compact(&want, []byte(document)); err != nil {
		f.Fatal(err)
	}
	for _, before := range []string{"Loading... ", "{\n", "{\n\"motd\": [\n", document[:40], document[:70] + "\n"} {
		f.Add(before)
	}
	f.Fuzz(func(t *testing.T, before string) {
		s := splitter{schemas: Schemas{"report"}}
		var found []string
		for line := range bytes.Lines([]byte(before + "\n" + document)) {
			documents, _ := s.take(line)
			for _, document := range documents {
				var compact bytes.Buffer
				if json.Compact(&compact, document) == nil {
					found = append(found, compact.String())
				}
			}
		}
		if !slices.Contains(found, want.String()) {
			t.Errorf("after %q came %q", before, found)
		}
	})
}
