// Package suggest words the hint that follows a mistyped name.
package suggest

import (
	"fmt"
	"slices"
	"strings"
)

const (
	maxWord   = 64 // bounds the work that a hostile file can cause
	maxListed = 8
)

// Hint names the valid word nearest to word and, if they are few, all the others.
func Hint(word string, valid []string) string {
	if len(valid) == 0 {
		return "there are none"
	}
	word = strings.ToLower(word[:min(len(word), maxWord)])
	best := slices.MinFunc(valid, func(a, b string) int { return Distance(word, a) - Distance(word, b) })
	hint := fmt.Sprintf("did you mean %q?", best)
	if len(valid) > 1 && len(valid) <= maxListed {
		hint += " (valid: " + strings.Join(valid, ", ") + ")"
	}
	return hint
}

// Distance is Levenshtein's: the fewest bytes to add, remove or change to turn a into b.
func Distance(a, b string) int {
	// row[j] is the distance from the part of a seen so far to the first j bytes of b.
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0] = i + 1
		for j := range len(b) {
			changed := diagonal
			if a[i] != b[j] {
				changed++
			}
			diagonal = row[j+1]
			row[j+1] = min(changed, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
