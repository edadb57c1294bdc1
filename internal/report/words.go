package report

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"
)

const (
	maxRanges = 12
	maxNames  = 16
)

func andMore(n int) string { return fmt.Sprintf("and %d more (--json has all)", n) }

// ranges folds neighbouring addresses, in the form that probe takes as a target: 192.0.2.10-11.
func ranges(addrs []netip.Addr) string {
	rest := slices.SortedFunc(slices.Values(addrs), netip.Addr.Compare)
	var parts []string
	for len(rest) > 0 && len(parts) < maxRanges {
		n := 1
		for n < len(rest) && rest[n] == rest[n-1].Next() && rest[n].Zone() == "" {
			n++
		}
		parts = append(parts, addressRange(rest[0], rest[n-1]))
		rest = rest[n:]
	}
	if len(rest) > 0 {
		parts = append(parts, andMore(len(rest)))
	}
	return strings.Join(parts, ", ")
}

// addressRange shortens the last address to its last octet, where the others are the same.
func addressRange(first, last netip.Addr) string {
	start := first.String()
	if first == last {
		return start
	}
	network := start[:strings.LastIndexByte(start, '.')+1]
	return start + "-" + strings.TrimPrefix(last.String(), network)
}

// names lists at most limit names, and counts the rest.
func names(all []string, limit int) string {
	if len(all) > limit {
		return strings.Join(all[:limit], ", ") + " " + andMore(len(all)-limit)
	}
	return strings.Join(all, ", ")
}

// addresses words a number of addresses.
func addresses(n int) string {
	if n == 1 {
		return "1 address"
	}
	return fmt.Sprintf("%d addresses", n)
}
