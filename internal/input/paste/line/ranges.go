package line

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

const (
	maxRanges   = 4096
	shownRanges = 24
)

// Range is the lines from First to Last, both included.
type Range struct {
	First, Last int
}

// Ranges is a set of lines that takes bounded memory. The zero value is empty.
type Ranges struct {
	list    []Range
	dropped int // ranges that came when the list was full
}

// Add includes the lines from first to last.
func (r *Ranges) Add(first, last int) {
	if n := len(r.list); n > 0 {
		latest := &r.list[n-1]
		if first >= latest.First && first <= latest.Last+1 {
			latest.Last = max(last, latest.Last)
			return
		}
	}
	if len(r.list) == maxRanges {
		r.dropped++
		return
	}
	r.list = append(r.list, Range{first, last})
}

// Empty reports whether no line was added.
func (r *Ranges) Empty() bool {
	return len(r.list) == 0
}

// String gives "line 3" or "lines 3-9, 12".
func (r *Ranges) String() string {
	byFirst := func(a, b Range) int { return cmp.Compare(a.First, b.First) }
	joined := Ranges{dropped: r.dropped}
	for _, each := range slices.SortedFunc(slices.Values(r.list), byFirst) {
		joined.Add(each.First, each.Last)
	}
	if len(joined.list) == 1 && joined.list[0].First == joined.list[0].Last {
		return "line " + joined.list[0].String()
	}

	var shown []string
	for _, each := range joined.list[:min(len(joined.list), shownRanges)] {
		shown = append(shown, each.String())
	}
	text := "lines " + strings.Join(shown, ", ")
	if more := joined.dropped + len(joined.list) - len(shown); more > 0 {
		text += fmt.Sprintf(" and %d more ranges", more)
	}
	return text
}

// String gives "3" or "3-9".
func (r Range) String() string {
	if r.First == r.Last {
		return strconv.Itoa(r.First)
	}
	return fmt.Sprintf("%d-%d", r.First, r.Last)
}

// NotFollowedBy leaves out each single line whose next line is in other, as a command's output is.
func (r *Ranges) NotFollowedBy(other Ranges) Ranges {
	rest := Ranges{dropped: r.dropped}
	for _, each := range r.list {
		next := each.Last + 1
		holdsNext := func(o Range) bool { return o.First <= next && next <= o.Last }
		if each.First != each.Last || !slices.ContainsFunc(other.list, holdsNext) {
			rest.list = append(rest.list, each)
		}
	}
	return rest
}
