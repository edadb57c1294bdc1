package probe

import (
	"net/netip"
	"slices"

	"github.com/arpflux/arpflux/evidence"
)

// relevant keeps the hosts that hold a target, and those of any other ports that answered, such as
// a proxy's. A fleet's inventory would dwarf the capture.
func relevant(inventory []evidence.Host, targets []netip.Addr, queries []evidence.Query) []evidence.Host {
	asked, strangers := map[netip.Addr]bool{}, map[evidence.HWAddr]bool{}
	for _, t := range targets {
		asked[t.WithZone("")] = true
	}
	for _, q := range queries {
		for _, r := range q.Responders {
			strangers[r.HWAddr.Port()] = true
		}
	}
	holds := func(p evidence.Port) bool {
		return slices.ContainsFunc(p.Addresses, func(a evidence.Address) bool { return asked[a.Prefix.Addr()] })
	}
	for _, h := range inventory {
		if slices.ContainsFunc(h.Ports, holds) {
			for _, p := range h.Ports {
				delete(strangers, p.HWAddr.Port())
			}
		}
	}
	return slices.DeleteFunc(slices.Clone(inventory), func(h evidence.Host) bool {
		return !slices.ContainsFunc(h.Ports, func(p evidence.Port) bool { return holds(p) || strangers[p.HWAddr.Port()] })
	})
}
