// Package nodeset reads and writes lists of hosts as ClusterShell and Slurm do: gpu[07,12-15].
package nodeset

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// MaxNodes bounds what Expand makes.
const MaxNodes = 1 << 17

// node is a name split at its last number.
type node struct {
	prefix, digits, suffix string
	number                 int
}

var lastNumber = regexp.MustCompile(`^([\w.-]*?)(\d{1,9})([A-Za-z_.-]*)$`)

func split(name string) node {
	// The number to fold is in the host's own name, not in its domain.
	short, domain, dotted := strings.Cut(name, ".")
	if _, err := strconv.Atoi(short); dotted && err != nil {
		domain = "." + domain
	} else {
		short, domain = name, ""
	}
	m := lastNumber.FindStringSubmatch(short)
	if m == nil {
		return node{prefix: name}
	}
	n, _ := strconv.Atoi(m[2])
	return node{m[1], m[2], m[3] + domain, n}
}

func (a node) compare(b node) int {
	return cmp.Or(cmp.Compare(a.prefix, b.prefix), cmp.Compare(a.suffix, b.suffix), len(a.digits)-len(b.digits), a.number-b.number)
}

// Compare orders names as people do, with gpu9 before gpu10.
func Compare(a, b string) int { return split(a).compare(split(b)) }

// Sort puts names in that order and drops repeats.
func Sort(names []string) []string {
	nodes := sorted(names)
	out := make([]string, len(nodes))
	for i, n := range nodes {
		out[i] = n.prefix + n.digits + n.suffix
	}
	return out
}

func sorted(names []string) []node {
	nodes := make([]node, len(names))
	for i, name := range names {
		nodes[i] = split(name)
	}
	slices.SortFunc(nodes, node.compare)
	return slices.Compact(nodes)
}

// Fold writes names as one set. Expand gives them back.
func Fold(names []string) string {
	var sets []string
	for nodes := sorted(names); len(nodes) > 0; {
		first, n := nodes[0], 1
		for n < len(nodes) && first.digits != "" && nodes[n].prefix == first.prefix && nodes[n].suffix == first.suffix {
			n++
		}
		middle := first.digits
		if n > 1 {
			middle = "[" + ranges(nodes[:n]) + "]"
		}
		sets, nodes = append(sets, first.prefix+middle+first.suffix), nodes[n:]
	}
	return strings.Join(sets, ",")
}

func ranges(nodes []node) string {
	var parts []string
	for len(nodes) > 0 {
		first, n := nodes[0], 1
		for n < len(nodes) && nodes[n].digits == fmt.Sprintf("%0*d", len(first.digits), first.number+n) {
			n++
		}
		part := first.digits
		if n > 1 {
			part += "-" + nodes[n-1].digits
		}
		parts, nodes = append(parts, part), nodes[n:]
	}
	return strings.Join(parts, ",")
}

// Expand lists the names in a set.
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
			more, err := expandOne(strings.TrimSpace(set[start:i]), MaxNodes-len(names))
			if err != nil {
				return nil, fmt.Errorf("%.80q is not a set of nodes such as gpu[01-16,20]: %w", set, err)
			}
			names, start = append(names, more...), i+1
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
