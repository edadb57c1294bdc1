// Package list has what the standard package slices lacks. No function here changes its input.
package list

// Map gives f of each item.
func Map[T, U any](items []T, f func(T) U) []U {
	out := make([]U, len(items))
	for i, item := range items {
		out[i] = f(item)
	}
	return out
}

// Filter gives the items that keep accepts, or nil if there are none.
func Filter[T any](items []T, keep func(T) bool) []T {
	var kept []T
	for _, item := range items {
		if keep(item) {
			kept = append(kept, item)
		}
	}
	return kept
}

// GroupBy puts items with equal keys together. Groups and items keep the order in which they
// first appear, and no group is empty.
func GroupBy[T any, K comparable](items []T, key func(T) K) [][]T {
	// The groups are sized before they are filled, because a fleet's findings are many and large.
	var sizes []int
	groupOfKey := map[K]int{}
	groupOfItem := make([]int, len(items))
	for i, item := range items {
		k := key(item)
		group, seen := groupOfKey[k]
		if !seen {
			group = len(sizes)
			groupOfKey[k] = group
			sizes = append(sizes, 0)
		}
		groupOfItem[i] = group
		sizes[group]++
	}
	groups := Map(sizes, func(size int) []T { return make([]T, 0, size) })
	for i, group := range groupOfItem {
		groups[group] = append(groups[group], items[i])
	}
	return groups
}

// Distinct lists the values of one field in the order in which they first appear. It leaves out
// the zero value, which stands for "unknown".
func Distinct[T any, V comparable](items []T, field func(T) V) []V {
	var values []V
	var zero V
	seen := map[V]bool{zero: true}
	for _, item := range items {
		value := field(item)
		if !seen[value] {
			seen[value] = true
			values = append(values, value)
		}
	}
	return values
}

// Pointers gives the address of each item, so that large items can be grouped without being copied.
func Pointers[T any](items []T) []*T {
	pointers := make([]*T, len(items))
	for i := range items {
		pointers[i] = &items[i]
	}
	return pointers
}
