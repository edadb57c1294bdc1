package page

import (
	"fmt"
	"strings"

	"github.com/arpflux/arpflux/internal/words/nodeset"
	"github.com/arpflux/arpflux/internal/words/safe"
)

// maxItems bounds every list that has no limit of its own.
const maxItems = 40

// capped is the start of a list, and how many items are left out.
type capped[T any] struct {
	Items []T
	More  int
}

func upTo[T any](items []T, limit int) capped[T] {
	shown := min(len(items), limit)
	return capped[T]{Items: items[:shown], More: len(items) - shown}
}

// someNames lists at most limit names, and counts the rest.
func someNames(names []string, limit int) string {
	c := upTo(names, limit)
	if c.More == 0 {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(c.Items, ", "), c.More)
}

// countIfLong gives a set of nodes that would swamp a heading as their number.
func countIfLong(set string) string {
	const long = 60
	if len(set) <= long || strings.Contains(set, " ") {
		return set
	}
	names, err := nodeset.Expand(set)
	if err != nil || len(names) < 2 {
		return set
	}
	return fmt.Sprintf("%d hosts", len(names))
}

// clip shows at most limit characters of outside text.
func clip(limit int, s string) string {
	s = safe.Text(s)
	if len(s) <= limit {
		return s
	}
	runes := []rune(s)
	if len(runes) <= limit {
		return s
	}
	return string(runes[:limit-1]) + "…"
}

// command shows a line of shell. Tabs that indent it stay, so that it can be pasted.
func command(line string) string {
	rest := strings.TrimLeft(line, "\t")
	indent := line[:len(line)-len(rest)]
	return indent + safe.Text(rest)
}
