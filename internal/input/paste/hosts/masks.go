package hosts

import (
	"net/netip"

	"github.com/arpflux/arpflux/evidence"
)

// hasMasks reports whether the writer masked any address, as in 10.0.0.x.
func (f *fleet) hasMasks() bool {
	return f.standIns.FirstMasked > 0
}

// separateMaskedAddresses makes masked addresses differ. One whose host part is hidden gets a free
// address. Those that only look equal are dropped, as the masked octets may be what tells them apart.
func (f *fleet) separateMaskedAddresses(hosts []evidence.Host) {
	holders := map[netip.Addr]int{} // how many ports have each address
	taken := map[netip.Addr]bool{}
	for _, h := range hosts {
		for _, p := range h.Ports {
			for _, a := range p.Addresses {
				holders[a.Prefix.Addr()]++
				taken[a.Prefix.Addr()] = true
			}
		}
		for _, n := range h.Neighbors {
			taken[n.Address] = true
		}
	}
	for i, h := range hosts {
		for j, p := range h.Ports {
			var kept []evidence.Address
			for _, a := range p.Addresses {
				switch {
				case f.standIns.HostHidden(a.Prefix):
					a.Prefix = takeFreeAddress(a.Prefix, taken)
				case f.standIns.Has(a.Prefix.Addr()) && holders[a.Prefix.Addr()] > 1:
					a.Prefix = netip.Prefix{}
				}
				if a.Prefix.IsValid() {
					kept = append(kept, a)
					continue
				}
				hosts[i].Read.Ports = false
				f.note("the masked address of %s (line %d) cannot be told from another, and is not used.", p.Name, p.Line)
			}
			h.Ports[j].Addresses = kept
		}
	}
}

// takeFreeAddress fills in the last octet, from the top. The result is invalid if none is free.
func takeFreeAddress(subnet netip.Prefix, taken map[netip.Addr]bool) netip.Prefix {
	octets := subnet.Addr().As4()
	for last := byte(254); last > 0; last-- {
		octets[3] = last
		a := netip.AddrFrom4(octets)
		if !taken[a] {
			taken[a] = true
			return netip.PrefixFrom(a, subnet.Bits())
		}
	}
	return netip.Prefix{}
}
