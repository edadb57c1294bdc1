package simtest

import (
	"net/netip"
	"slices"
	"strings"
	"testing"

	"github.com/arpflux/arpflux/internal/host/rtnl"
)

func TestBatchesFitTheTable(t *testing.T) {
	target := netip.MustParseAddr("192.0.2.1")
	// Three quarters of the 800 free entries may be used.
	table := neighborTable{NeighborTable: rtnl.NeighborTable{Limit: 1024, Entries: 224}, target: target}
	groups := slices.Repeat([]targetGroup{{targets: []netip.Addr{target}, entries: 250}}, 5)
	batches, err := table.divide(groups, true)
	if err != nil || len(batches) != 3 || len(batches[0]) != 2 {
		t.Errorf("got %v, %v; want batches of 2, 2 and 1", batches, err)
	}
	_, errUnsplit := table.divide(groups, false)
	_, errOneHost := table.divide([]targetGroup{{entries: 601}}, true)
	for _, err := range []error{errUnsplit, errOneHost} {
		if err == nil || !strings.Contains(err.Error(), "net.ipv4.neigh.default.gc_thresh3=") {
			t.Errorf("got %v, want the sysctl", err)
		}
	}
}
