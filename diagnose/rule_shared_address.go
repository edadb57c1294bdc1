package diagnose

import (
	"fmt"
	"net/netip"

	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/kernel"
)

// judgeSharedAddresses predicts duplicates from the snapshots of several hosts. Many hosts have one
// address on a private bridge, so only a subnet in which others differ counts. Pasted text does not:
// it may show one host twice, or two clusters.
func judgeSharedAddresses(t *trial) {
	type holding struct {
		host *host
		kernel.Prediction
	}
	var repeated []holding
	common := map[netip.Prefix]bool{}
	for _, h := range t.known.all {
		if !h.judged || h.version != nil {
			continue
		}
		for _, p := range h.predict() {
			if oneHost(t.known.byAddress[p.Address]) != nil {
				common[p.Subnet] = true
			} else if p.Port.Line == 0 && !p.Port.HWAddr.IsZero() && p.Own == kernel.Answers {
				repeated = append(repeated, holding{h, p})
			}
		}
	}
	first := map[netip.Addr]holding{}
	for _, b := range repeated {
		a, seen := first[b.Address]
		if !seen {
			first[b.Address] = b
		} else if common[b.Subnet] && a.host != b.host && a.Port.HWAddr != b.Port.HWAddr && !t.fleet.probed[b.Address] {
			t.report(Finding{
				ID: DuplicateIP, Basis: BasisPredicted, Address: b.Address, HWAddrs: []evidence.HWAddr{a.Port.HWAddr, b.Port.HWAddr},
				Summary:  fmt.Sprintf("different hosts have %s", b.Address),
				Evidence: []string{fmt.Sprintf("predicted: it is on %s of %s, and on %s of %s", a.Port.Name, a.host.Name, b.Port.Name, b.host.Name)},
			})
		}
	}
}
