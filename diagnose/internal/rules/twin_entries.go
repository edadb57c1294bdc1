package rules

import (
	"fmt"

	"github.com/arpflux/arpflux/diagnose/internal/facts"
	"github.com/arpflux/arpflux/diagnose/internal/phrase"
	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/finding"
)

func init() { register("twin entries", rankTables, twinEntries) }

// twinEntries weighs pasted neighbour entries that give two addresses one hardware address, where the
// text does not show whose that is.
func twinEntries(f *facts.Facts) (r Result) {
	for _, h := range f.Hosts.Judged {
		first := map[evidence.HWAddr]evidence.Neighbor{}
		noted := false
		for _, entry := range h.Neighbors {
			usable := entry.Line > 0 && !entry.Proxy && entry.Address.Is4() && !entry.HWAddr.IsZero()
			if !usable || facts.Virtual(entry.HWAddr) || len(f.Hosts.WithHWAddr(entry.HWAddr)) > 0 {
				continue
			}
			twin, seen := first[entry.HWAddr]
			if !seen {
				first[entry.HWAddr] = entry
			}
			if !seen || twin.Address == entry.Address {
				continue
			}
			both := fmt.Sprintf("%s has both %s%s and %s%s at %s", phrase.Host(h.Name),
				twin.Address, phrase.Line(twin.Line), entry.Address, phrase.Line(entry.Line), entry.HWAddr)
			a, heldA := f.Hosts.Holder(twin.Address)
			b, heldB := f.Hosts.Holder(entry.Address)
			switch {
			case heldA && heldB && areUnreadSiblings(a, b):
				r.Doubt = true
				r.report(finding.Finding{
					ID: finding.WrongNeighbor, Severity: finding.Warning, Address: entry.Address, Host: b.Host.Name,
					HWAddrs: []evidence.HWAddr{entry.HWAddr},
					Summary: fmt.Sprintf("%s on %s and %s on %s are cached with one hardware address",
						twin.Address, a.Port.Name, entry.Address, b.Port.Name),
					Evidence: []string{both, "unless the two ports share that address, one entry is wrong; " +
						"'ip -br link' on " + phrase.Host(b.Host.Name) + " shows which"},
				})
			case !heldA && !heldB && !noted:
				noted = true
				r.untested("why %s: that is ARP flux if they are on different ports, "+
					"which 'ip address' on their host shows", both)
			}
		}
	}
	return r
}

// areUnreadSiblings reports whether two places are separate ports of one host, whose hardware addresses
// were not read.
func areUnreadSiblings(a, b facts.Place) bool {
	separate := a.Port != b.Port && a.Port.Parent == "" && b.Port.Parent == ""
	return a.Host == b.Host && separate && a.Port.HWAddr.IsZero() && b.Port.HWAddr.IsZero()
}
