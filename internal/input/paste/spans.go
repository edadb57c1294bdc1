package paste

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// spans is a bounded set of line ranges.
type spans struct {
	list [][2]int
	more int
}

const (
	maxSpans   = 4096
	shownSpans = 24
)

func (s *spans) add(from, to int) {
	switch n := len(s.list); {
	case n > 0 && from >= s.list[n-1][0] && from <= s.list[n-1][1]+1:
		s.list[n-1][1] = max(to, s.list[n-1][1])
	case n < maxSpans:
		s.list = append(s.list, [2]int{from, to})
	default:
		s.more++
	}
}

func (s *spans) empty() bool { return len(s.list) == 0 }

// String gives "line 3" or "lines 3-9, 12".
func (s *spans) String() string {
	joined := spans{more: s.more}
	for _, span := range slices.SortedFunc(slices.Values(s.list), func(a, b [2]int) int { return cmp.Compare(a[0], b[0]) }) {
		joined.add(span[0], span[1])
	}
	var words []string
	for _, span := range joined.list[:min(len(joined.list), shownSpans)] {
		if span[0] == span[1] {
			words = append(words, fmt.Sprint(span[0]))
		} else {
			words = append(words, fmt.Sprintf("%d-%d", span[0], span[1]))
		}
	}
	text := strings.Join(words, ", ")
	if isNumber(text) {
		return "line " + text
	}
	if more := joined.more + len(joined.list) - len(words); more > 0 {
		text += fmt.Sprintf(" and %d more ranges", more)
	}
	return "lines " + text
}

// without leaves out the spans that one of o begins just after: commands whose output follows.
func (s *spans) without(o spans) spans {
	rest := spans{more: s.more}
	for _, span := range s.list {
		if !slices.ContainsFunc(o.list, func(u [2]int) bool { return span[0] == span[1] && u[0] <= span[1]+1 && u[1] > span[1] }) {
			rest.list = append(rest.list, span)
		}
	}
	return rest
}
