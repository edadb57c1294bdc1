package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func TestBadCommandLinesExit2(t *testing.T) {
	kept := filepath.Join(t.TempDir(), "kept.pcapng")
	if err := os.WriteFile(kept, []byte("earlier"), 0o600); err != nil {
		t.Fatal(err)
	}
	// No line has a usable target, so none can send even if its check breaks.
	for line, want := range map[string]string{
		"":                                      "Usage:",
		"prob":                                  "unknown command",
		"probe --from x 192.0.2.300":            "not an address",
		"probe -i eth0 192.0.2.300":             "see 'arpflux probe --help'",
		"probe -c 0 192.0.2.300":                "from 1 to 100",
		"probe -c 101 192.0.2.300":              "from 1 to 100",
		"probe --rate 0 192.0.2.300":            "1 or more",
		"probe -w 0 192.0.2.300":                "above zero",
		"probe --window -1s 192.0.2.300":        "above zero",
		"probe --cm x 192.0.2.300":              "auto, raw, counter, kernel or off",
		"probe --json --brief 192.0.2.300":      "give one of them",
		"probe --\x1b 192.0.2.300":              `--\x1b`,
		"probe --pcap " + kept + " 192.0.2.300": "not an address",
	} {
		var stdout, stderr strings.Builder
		root := newRootCommand()
		root.SetOut(&stdout)
		root.SetErr(&stderr)
		status := execute(t.Context(), root, strings.Fields(line))
		if status != 2 || stdout.Len() > 0 || !strings.Contains(stderr.String(), want) {
			t.Errorf("%q: status %d, stdout %q, stderr %q", line, status, &stdout, &stderr)
		}
	}
	if got, _ := os.ReadFile(kept); string(got) != "earlier" {
		t.Errorf("the earlier capture became %q", got)
	}
}

func TestBareNumbersAreSeconds(t *testing.T) {
	cases := map[string]time.Duration{"5": 5 * time.Second, "0.25": time.Second / 4, "2m": 2 * time.Minute}
	for s, want := range cases {
		var d durationFlag
		if err := d.Set(s); err != nil || d.value() != want {
			t.Errorf("%s: got %s, %v", s, d.value(), err)
		}
	}
}
