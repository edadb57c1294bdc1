package input_test

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/input"
	"github.com/arpflux/arpflux/internal/list"
)

// inUTF16 is text as PowerShell's ">" saves it.
func inUTF16(t *testing.T, text string) string {
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	if err != nil {
		t.Fatal(err)
	}
	return wide
}

func TestSnapshotsOfAFolder(t *testing.T) {
	if _, err := input.Snapshots([]string{t.TempDir()}); err == nil {
		t.Error("an empty folder is no error")
	}
	text := snapshotOf(t, healthyNode(1))
	dir := folder(t, files{
		"a.json":      text,
		"gpu08":       text,
		".b.json":     text,
		"cut.json":    text[:99],
		"README":      "hello",
		"report.json": `{"schema": "arpflux.report/1"}`,
	})
	hosts, err := input.Snapshots([]string{dir, filepath.Join(dir, "a.json")})
	if len(hosts) != 2 || filepath.Base(hosts[1].Source) != "gpu08" {
		t.Errorf("got %d hosts", len(hosts))
	}
	if err == nil || !strings.Contains(err.Error(), "cut.json") || strings.Contains(err.Error(), "\n") {
		t.Errorf("got %v, want only cut.json", err)
	}
}

func TestSnapshotsSavedOnWindows(t *testing.T) {
	text := snapshotOf(t, healthyNode(1))
	dir := folder(t, files{
		"marked": "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n"),
		"wide":   inUTF16(t, text),
	})
	hosts, err := input.Snapshots([]string{dir})
	if err != nil || len(hosts) != 2 {
		t.Fatalf("got %d hosts and %v", len(hosts), err)
	}
	for _, h := range hosts {
		if snapshotOf(t, h) != text {
			t.Errorf("%s was misread", h.Source)
		}
	}
}

func TestAnInventoryOfNamesakes(t *testing.T) {
	dir := folder(t, files{
		"a.json":          snapshotOf(t, named("vm", healthyNode(1))),
		"b.json":          snapshotOf(t, named("vm", healthyNode(2))),
		"c-is-a-too.json": snapshotOf(t, named("vm", faultyNode(1))),
		"d.json":          snapshotOf(t, healthyNode(3)),
	})
	hosts, err := input.Inventory([]string{dir})
	got := list.Map(hosts, func(h evidence.Host) string { return h.Name })
	if err != nil || !slices.Equal(got, []string{"a", "b", "a", "gpu03"}) {
		t.Error(got, err)
	}
}

func TestUTF16WithoutItsMarkIsRefusedByName(t *testing.T) {
	unmarked := strings.TrimPrefix(inUTF16(t, snapshotOf(t, healthyNode(1))), "\xff\xfe")
	dir := folder(t, files{"gpu01.json": unmarked})

	_, inventoryErr := input.Inventory([]string{dir})
	_, analyzeErr := analyze(t, "", []string{dir}, nil)
	for _, err := range []error{inventoryErr, analyzeErr} {
		if err == nil || !strings.Contains(err.Error(), "UTF-16 without a byte order mark") {
			t.Errorf("got %v", err)
		}
	}
}
