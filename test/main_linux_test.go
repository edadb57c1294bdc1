package test

import (
	"fmt"
	"testing"
	"time"

	"github.com/arpflux/arpflux/internal/testlab"
	"github.com/arpflux/arpflux/internal/testlab/lab"
)

// Most tests have a target with ports a and b, and a prober.
const (
	addrA      = "192.0.2.10"
	addrB      = "192.0.2.11"
	addrProber = "192.0.2.90"
	subnet     = "192.0.2.0/24"
)

// healed is the usual cure for flux.
var healed = lab.Sysctls{"arp_ignore": 1, "arp_announce": 2}

func TestMain(m *testing.M) { lab.MainWithBinary(m) }

func newLab(t testing.TB) *lab.Lab {
	t.Helper()
	return lab.New(t, lab.Options{Window: testlab.Stretch(time.Second)})
}

// labTests runs each case in parallel, in a lab of its own that starts with a one-port prober.
func labTests(t *testing.T, cases map[string]func(l *lab.Lab, prober *lab.Host)) {
	t.Parallel()
	for name, run := range cases {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			l := newLab(t)
			run(l, l.Host(addrProber))
		})
	}
}

// sourceRules makes traffic from each port's address leave by that port.
func sourceRules(h *lab.Host) {
	h.T.Helper()
	for i, p := range h.Ports {
		h.IP(fmt.Sprintf("route add %s dev %s table %d", subnet, p.Name, 100+i),
			fmt.Sprintf("rule add from %s table %d", p.Addr, 100+i))
	}
}
