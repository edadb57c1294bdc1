package testlab

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// BinaryVariable names a built arpflux in the environment, to be tested in place of a fresh build.
const BinaryVariable = "ARPFLUX_BIN"

// Binary returns the path of the arpflux under test. Unless BinaryVariable names one, each call builds one that lasts
// until the test ends. It is called "arpflux", and any user may run it.
func Binary(t testing.TB) string {
	t.Helper()
	if path := os.Getenv(BinaryVariable); path != "" {
		return path
	}
	path, remove, err := BuildBinary()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(remove)
	return path
}

// BuildBinary builds a static arpflux in a new temporary folder, which remove deletes.
func BuildBinary() (path string, remove func(), err error) {
	dir, err := os.MkdirTemp("", "arpflux-test")
	if err != nil {
		return "", nil, err
	}
	remove = func() { _ = os.RemoveAll(dir) }
	// Some tests run it as nobody.
	if err := os.Chmod(dir, 0o755); err != nil {
		remove()
		return "", nil, err
	}
	path = filepath.Join(dir, "arpflux")
	build := exec.Command("go", "build", "-buildvcs=false", "-o", path, "github.com/arpflux/arpflux/cmd/arpflux")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if out, err := build.CombinedOutput(); err != nil {
		remove()
		return "", nil, fmt.Errorf("building arpflux (or set %s): %w\n%s", BinaryVariable, err, out)
	}
	return path, remove, nil
}
