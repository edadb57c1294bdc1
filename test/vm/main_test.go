//go:build vm && linux

package vm

import (
	"fmt"
	"os"
	"slices"
	"testing"

	"github.com/arpflux/arpflux/internal/testlab"
	"github.com/arpflux/arpflux/internal/testlab/lab"
)

// Most tests have a target with ports a and b, and a prober.
const (
	addrA      = "192.0.2.10"
	addrB      = "192.0.2.11"
	addrProber = "192.0.2.90"
)

// binary is the arpflux under test.
var binary = os.Getenv(testlab.BinaryVariable)

// TestMain refuses to run outside the VM, since the tests send from the initial namespace.
func TestMain(m *testing.M) {
	if !lab.InVM() || binary == "" {
		fmt.Fprintln(os.Stderr, "these tests run only inside test/vm/run, with ARPFLUX_BIN set: use make test-vm")
		os.Exit(1)
	}
	lab.Main(m)
}

func newLab(t testing.TB) *lab.Lab {
	t.Helper()
	return lab.New(t, lab.Options{IPv6: true, RXE: true})
}

// cure applies the usual cure for flux.
func cure(h *lab.Host) {
	h.T.Helper()
	h.Conf("all", lab.Sysctls{"arp_ignore": 1, "arp_announce": 2})
}

// wantFlux checks the report on a host whose ports a and b hold addrA and addrB, and answer for both.
func wantFlux(r lab.Report, via string, a, b lab.Port) {
	r.T.Helper()
	r.WantCells(via, addrA, lab.Cells{a.MAC: "answered", b.MAC: "silent"})
	r.WantCells(via, addrB, lab.Cells{a.MAC: "silent", b.MAC: "answered"})
	wantFluxAt(r, addrA, addrB)
}

// wantFluxAt allows wrong-announce beside arp-flux: it depends on whether the target had to ask for the prober.
func wantFluxAt(r lab.Report, addrs ...string) {
	r.T.Helper()
	var faults []string
	for _, addr := range addrs {
		faults = append(faults, "arp-flux "+addr)
		if slices.Contains(r.Found("fault"), "wrong-announce "+addr) {
			faults = append(faults, "wrong-announce "+addr)
		}
	}
	r.WantFaults(faults...)
}

// wantFixed is wantFlux once each port answers only for its own address.
func wantFixed(r lab.Report, via string, a, b lab.Port) {
	r.T.Helper()
	r.WantCells(via, addrA, lab.Cells{a.MAC: "answered"})
	r.WantCells(via, addrB, lab.Cells{b.MAC: "answered"})
	r.WantFaults()
}
