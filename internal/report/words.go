package report

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"
)

// groupBy keeps the order in which keys and items first appear.
func groupBy[T any, K comparable](items []T, key func(T) K) [][]T {
	var sizes []int // counted first, because a fleet's findings are many and large
	index, places := map[K]int{}, make([]int, len(items))
	for i, item := range items {
		k := key(item)
		if _, ok := index[k]; !ok {
			index[k], sizes = len(sizes), append(sizes, 0)
		}
		places[i] = index[k]
		sizes[places[i]]++
	}
	groups := make([][]T, len(sizes))
	for i, at := range places {
		groups[at] = append(slices.Grow(groups[at], sizes[at]-len(groups[at])), items[i])
	}
	return groups
}

// distinct lists the values of one field, leaving out repeats and the zero value.
func distinct[T any, V comparable](items []T, field func(T) V) []V {
	var (
		values []V
		zero   V
	)
	seen := map[V]bool{zero: true}
	for _, item := range items {
		if v := field(item); !seen[v] {
			seen[v] = true
			values = append(values, v)
		}
	}
	return values
}

// ranges folds neighbouring addresses, in the form that probe takes as a target.
func ranges(addrs []netip.Addr) string {
	const maxRanges = 12
	addrs = slices.SortedFunc(slices.Values(addrs), netip.Addr.Compare)
	var parts []string
	for len(addrs) > 0 && len(parts) < maxRanges {
		n := 1
		for n < len(addrs) && addrs[n] == addrs[n-1].Next() && addrs[n].Zone() == "" {
			n++
		}
		s := addrs[0].String()
		if n > 1 {
			s += "-" + strings.TrimPrefix(addrs[n-1].String(), s[:strings.LastIndexByte(s, '.')+1])
		}
		parts, addrs = append(parts, s), addrs[n:]
	}
	if len(addrs) > 0 {
		parts = append(parts, more(len(addrs)))
	}
	return strings.Join(parts, ", ")
}

func names(items []string, limit int) string {
	if len(items) > limit {
		return strings.Join(items[:limit], ", ") + " " + more(len(items)-limit)
	}
	return strings.Join(items, ", ")
}

func addresses(n int) string {
	if n == 1 {
		return "1 address"
	}
	return fmt.Sprintf("%d addresses", n)
}
