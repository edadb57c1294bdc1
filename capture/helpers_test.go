package capture_test

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/arpflux/arpflux/capture"
	"github.com/arpflux/arpflux/diagnose"
	"github.com/arpflux/arpflux/evidence"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// read returns the evidence in a file that is called x.pcap.
func read(t *testing.T, file []byte) evidence.Evidence {
	t.Helper()
	ev, err := capture.Read(t.Context(), bytes.NewReader(file), capture.Options{Name: "x.pcap"})
	must(t, err)
	return ev
}

func judgeFiles(t *testing.T, paths ...string) diagnose.Report {
	t.Helper()
	var series capture.Series
	for _, path := range paths {
		file, err := os.Open(path)
		must(t, err)
		must(t, series.Read(t.Context(), file, capture.Options{Name: filepath.Base(path)}))
		must(t, file.Close())
	}
	return diagnose.Judge(series.Evidence())
}

// gist returns a report's verdict, findings and outcomes, as sorted words.
func gist(r diagnose.Report) []string {
	words := []string{string(r.Verdict)}
	for _, f := range r.Findings {
		words = append(words, string(f.ID)+"@"+f.Address.String())
	}
	for _, c := range r.Connections {
		words = append(words, string(c.Outcome))
	}
	slices.Sort(words)
	return words
}
