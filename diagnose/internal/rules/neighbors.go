package rules

import (
	"fmt"
	"slices"

	"github.com/arpflux/arpflux/diagnose/internal/facts"
	"github.com/arpflux/arpflux/diagnose/internal/phrase"
	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/finding"
)

func init() { register("neighbours", rankTables+10, neighbors) }

// neighbors reports entries that pair a known host's address with another of its ports.
func neighbors(f *facts.Facts) (r Result) {
	for _, h := range f.Hosts.Judged {
		for _, entry := range h.Neighbors {
			if entry.Proxy || entry.State == "failed" || f.Hosts.Listing(entry.Address, entry.HWAddr) != facts.ListedElsewhere {
				continue
			}
			wrong, _ := f.Hosts.PortOf(entry.HWAddr)
			holders := f.Hosts.WithAddress(entry.Address)
			holder := holders[slices.IndexFunc(holders, func(p facts.Place) bool { return p.Host == wrong.Host })]
			found := finding.Finding{
				ID: finding.WrongNeighbor, Address: entry.Address, Host: wrong.Host.Name,
				HWAddrs: []evidence.HWAddr{entry.HWAddr}, CachedBy: []string{h.Name},
				Summary: fmt.Sprintf("%s is on %s, but is cached with the hardware address of %s",
					entry.Address, holder.Port.Name, wrong.Port.Name),
				Evidence: []string{fmt.Sprintf("%s has it at %s%s, which is %s of %s%s",
					phrase.Host(h.Name), entry.HWAddr, phrase.Line(entry.Line),
					wrong.Port.Name, phrase.Host(wrong.Host.Name), phrase.Line(wrong.Port.Line))},
			}
			if entry.State != "permanent" {
				found.Suspicions = []finding.Suspicion{{
					Cause: finding.SharedSubnet,
					Line:  "that is the mark of ARP flux: " + wrong.Port.Name + " answered for the address, or announced it",
				}}
			}
			r.report(found)
		}
	}
	return r
}
