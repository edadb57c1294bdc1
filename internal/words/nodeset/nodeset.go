// Package nodeset reads and writes lists of hosts as ClusterShell and Slurm do: gpu[07,12-15].
package nodeset

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// MaxNodes bounds what Expand makes.
const MaxNodes = 1 << 17

// Expand lists the names in a set. Commas or white space part them.
func Expand(set string) ([]string, error) {
	var names []string
	depth, start := 0, 0
	for i, c := range set + "," {
		switch {
		case c == '[':
			depth++
		case c == ']':
			depth--
		case c == ',' && depth == 0:
			patterns := strings.Fields(set[start:i])
			if start = i + 1; len(patterns) == 0 {
				patterns = []string{""}
			}
			for _, pattern := range patterns {
				more, err := expandOne(pattern, MaxNodes-len(names))
				if err != nil {
					return nil, fmt.Errorf("%.80q is not a set of nodes such as gpu[01-16,20]: %w", set, err)
				}
				names = append(names, more...)
			}
		}
	}
	if depth != 0 {
		return nil, fmt.Errorf("%.80q is not a set of nodes such as gpu[01-16,20]: its brackets do not match", set)
	}
	return names, nil
}

func expandOne(pattern string, room int) ([]string, error) {
	const maxName = 255
	if pattern == "" {
		return nil, errors.New("a name is empty")
	}
	if pattern[0] == '@' || strings.ContainsAny(pattern, "!&^*?/") {
		return nil, errors.New("it has a group, a step or an operator; pass it through 'cluset -f' first")
	}
	names := []string{""}
	for pattern != "" {
		text, rest, bracket := strings.Cut(pattern, "[")
		numbers := []string{""}
		if bracket {
			var list string
			var err error
			list, rest, _ = strings.Cut(rest, "]")
			if numbers, err = expandRanges(list, room/len(names)); err != nil {
				return nil, err
			}
		}
		next := make([]string, 0, len(names)*len(numbers))
		for _, name := range names {
			if len(name)+len(text) > maxName {
				return nil, fmt.Errorf("a name is longer than %d characters", maxName)
			}
			for _, n := range numbers {
				next = append(next, name+text+n)
			}
		}
		names, pattern = next, rest
	}
	return names, nil
}

func expandRanges(list string, room int) ([]string, error) {
	var numbers []string
	for part := range strings.SplitSeq(list, ",") {
		from, to, isRange := strings.Cut(part, "-")
		if !isRange {
			to = from
		}
		first, err1 := strconv.ParseUint(from, 10, 30)
		last, err2 := strconv.ParseUint(to, 10, 30)
		if err1 != nil || err2 != nil || last < first {
			return nil, fmt.Errorf("%.20q is no number or rising range", part)
		}
		if int(last-first) >= room-len(numbers) {
			return nil, fmt.Errorf("it has more than the limit of %d", MaxNodes)
		}
		for n := first; n <= last; n++ {
			numbers = append(numbers, fmt.Sprintf("%0*d", len(from), n))
		}
	}
	return numbers, nil
}
