package list

import "slices"

// AppendNew appends the items that list lacks, as append does. It scans the list for each item, so it
// is meant for short lists.
func AppendNew[T comparable](list []T, items ...T) []T {
	for _, item := range items {
		if !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}
