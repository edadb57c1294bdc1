package nodeset

import (
	"cmp"
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var (
	plainName = regexp.MustCompile(`^[\w.-]+$`)
	number    = regexp.MustCompile(`\d+`)
)

// node is a name as texts with numbers between them. Once folded, a number may be a list of ranges.
type node struct {
	texts   []string
	numbers []string
}

// split finds the numbers to fold: those of the host's own name and not of its domain, or the last of an address.
func split(name string) node {
	const maxDigits = 9
	if !plainName.MatchString(name) {
		return node{texts: []string{name}}
	}
	places := number.FindAllStringIndex(Short(name), -1)
	if _, err := netip.ParseAddr(name); err == nil {
		places = places[len(places)-1:]
	}
	var n node
	start := 0
	for _, at := range places {
		if at[1]-at[0] <= maxDigits {
			n.texts, n.numbers, start = append(n.texts, name[start:at[0]]), append(n.numbers, name[at[0]:at[1]]), at[1]
		}
	}
	n.texts = append(n.texts, name[start:])
	return n
}

// Short is a host's name without its domain. Tools and hosts differ on which they use.
func Short(name string) string {
	if _, err := netip.ParseAddr(name); err == nil {
		return name
	}
	short, _, _ := strings.Cut(name, ".")
	return short
}

func (a node) String() string {
	var b strings.Builder
	for i, text := range a.texts {
		if b.WriteString(text); i < len(a.numbers) {
			b.WriteString(a.numbers[i])
		}
	}
	return b.String()
}

func compareNumbers(a, b string) int { return cmp.Or(len(a)-len(b), cmp.Compare(a, b)) }

func (a node) compare(b node) int {
	return cmp.Or(slices.Compare(a.texts, b.texts), slices.CompareFunc(a.numbers, b.numbers, compareNumbers))
}

// Compare orders names as people do, with gpu9 before gpu10.
func Compare(a, b string) int { return split(a).compare(split(b)) }

// Sort puts names in that order and drops repeats.
func Sort(names []string) []string { return written(sorted(names)) }

func sorted(names []string) []node {
	names = slices.Compact(slices.Sorted(slices.Values(names)))
	nodes := make([]node, len(names))
	for i, name := range names {
		nodes[i] = split(name)
	}
	slices.SortFunc(nodes, node.compare)
	return nodes
}

func written(nodes []node) []string {
	names := make([]string, len(nodes))
	for i, n := range nodes {
		names[i] = n.String()
	}
	return names
}

// Fold writes names as one set, such as r[1-4]n[01-16]. Expand gives them back.
func Fold(names []string) string {
	var sets []node
	for nodes := sorted(names); len(nodes) > 0; {
		n := 1
		for n < len(nodes) && slices.Equal(nodes[n].texts, nodes[0].texts) {
			n++
		}
		series := nodes[:n]
		for place := len(nodes[0].numbers) - 1; place >= 0; place-- {
			series = foldAt(series, place)
		}
		sets, nodes = append(sets, series...), nodes[n:]
	}
	return strings.Join(written(sets), ",")
}

// foldAt joins the sorted nodes of one series that differ only in the number at place.
func foldAt(series []node, place int) []node {
	var out []node
	var numbers [][]string
	index := map[string]int{}
	for _, n := range series {
		others := strings.Join(slices.Concat(n.numbers[:place], n.numbers[place+1:]), " ")
		i, seen := index[others]
		if !seen {
			i, index[others], out, numbers = len(out), len(out), append(out, n), append(numbers, nil)
		}
		numbers[i] = append(numbers[i], n.numbers[place])
	}
	for i, n := range out {
		if len(numbers[i]) > 1 {
			n.numbers[place] = "[" + ranges(numbers[i]) + "]"
		}
	}
	return out
}

func ranges(numbers []string) string {
	var parts []string
	for len(numbers) > 0 {
		part, n := numbers[0], 1
		first, _ := strconv.Atoi(part)
		for n < len(numbers) && numbers[n] == fmt.Sprintf("%0*d", len(numbers[0]), first+n) {
			n++
		}
		if n > 1 {
			part += "-" + numbers[n-1]
		}
		parts, numbers = append(parts, part), numbers[n:]
	}
	return strings.Join(parts, ",")
}
