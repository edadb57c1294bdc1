package report

import (
	"os"
	"path/filepath"
	"testing"
)

func TestCaptureFileIsReplacedOnFirstWrite(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a.pcapng")
	if err := os.WriteFile(path, []byte("earlier"), 0o600); err != nil {
		t.Fatal(err)
	}
	c, err := OpenCaptureFile(path)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = c.Close() })
	for _, want := range []string{"earlier", "a", "aa"} {
		if got, _ := os.ReadFile(path); string(got) != want {
			t.Errorf("got %q, want %q", got, want)
		}
		if _, err := c.Write([]byte("a")); err != nil {
			t.Fatal(err)
		}
	}
}
