// Package crosscheck holds the lists of one host against each other. A kernel's ports, addresses, routes
// and neighbours always agree, so where they do not, a list has lost something. What another list proves
// is put back, and the rest is recorded as an evidence.Gap.
package crosscheck

import (
	"fmt"
	"net/netip"

	"github.com/arpflux/arpflux/evidence"
)

// Mentions gives, in order, each port that is named by a route, a neighbour entry or another port, and
// for which isMissing is true. A port is given once.
func Mentions(h *evidence.Host, isMissing func(port string, line int) bool) []evidence.Gap {
	var gaps []evidence.Gap
	given := map[string]bool{"": true}
	mention := func(port, source string, line int) {
		if isMissing(port, line) && !given[port] {
			given[port] = true
			gaps = append(gaps, Named(port, source, line))
		}
	}
	for i := range h.Routes {
		for _, hop := range h.Routes[i].Hops {
			mention(hop.Port, "a route", h.Routes[i].Line)
		}
	}
	for i := range h.Neighbors {
		mention(h.Neighbors[i].Port, "a neighbour entry", h.Neighbors[i].Line)
	}
	for i := range h.Ports {
		mention(h.Ports[i].Master, "another port", h.Ports[i].Line)
		mention(h.Ports[i].Parent, "another port", h.Ports[i].Line)
	}
	return gaps
}

// Named is the gap of a port that a source, such as "a route", names.
func Named(port, source string, line int) evidence.Gap {
	return evidence.Gap{
		List: evidence.ListPorts,
		Port: port,
		Sign: fmt.Sprintf("%s%s names %.32s, whose addresses are not shown", source, atLine(line), port),
	}
}

// Unheld is the gap of an address that a source has, and no port. The port may be empty.
func Unheld(address netip.Addr, port, source string, line int) evidence.Gap {
	return evidence.Gap{
		List: evidence.ListPorts,
		Port: port,
		Sign: fmt.Sprintf("%s%s has the address %s, which no port is shown to hold", source, atLine(line), address),
	}
}

// atLine is empty for what was not pasted.
func atLine(line int) string {
	if line == 0 {
		return ""
	}
	return fmt.Sprintf(" (line %d)", line)
}

// Held is a set of IPv4 addresses.
type Held map[netip.Addr]bool

// HeldBy gives the IPv4 addresses of the ports.
func HeldBy(ports []evidence.Port) Held {
	held := make(Held, len(ports))
	for i := range ports {
		for _, a := range ports[i].Addresses {
			if a.Prefix.Addr().Is4() {
				held[a.Prefix.Addr()] = true
			}
		}
	}
	return held
}

// Lacks reports whether a is an IPv4 address that peers could ask for, and is not in the set.
func (held Held) Lacks(a netip.Addr) bool {
	return a.Is4() && !a.IsLoopback() && !a.IsUnspecified() && !held[a]
}
