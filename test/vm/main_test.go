//go:build vm && linux

package vm

import (
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/arpflux/arpflux/internal/testlab"
)

// binary is the arpflux under test.
var binary = os.Getenv("ARPFLUX_BIN")

// patience only ends a hang; it is not a test of speed.
const patience = 3 * time.Minute

// TestMain refuses to run outside the VM, since the tests send from the initial namespace.
func TestMain(m *testing.M) {
	if _, err := os.Stat("/run/vm/kernel"); err != nil || binary == "" {
		fmt.Fprintln(os.Stderr, "these tests run only inside test/vm/run, with ARPFLUX_BIN set: use make test-vm")
		os.Exit(1)
	}
	os.Exit(m.Run())
}

// process can also give its output as a report.
type process struct{ *testlab.Process }

func start(t testing.TB, stdin string, argv ...string) *process {
	t.Helper()
	return &process{testlab.Start(t, patience, stdin, argv...)}
}
