// Package neigh reads the limits of the kernel's neighbour tables, which every network namespace
// of a machine shares, and clears a lab's entries from them.
package neigh

import "net/netip"

// Table is the machine-wide state of the IPv4 or the IPv6 table.
type Table struct {
	Limit, Entries int
	Overflows      uint64 // entries refused since boot
}

// Entry identifies an entry within a namespace.
type Entry struct {
	Port    int
	Address netip.Addr
}

// Sysctl names the limit of the table that would hold a.
func Sysctl(a netip.Addr) string {
	if a.Is6() {
		return "net.ipv6.neigh.default.gc_thresh3"
	}
	return "net.ipv4.neigh.default.gc_thresh3"
}
