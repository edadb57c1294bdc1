// Package suggest words the hint that follows a mistyped name.
package suggest

import (
	"fmt"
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
	best, least := valid[0], Distance(word, valid[0])
	for _, v := range valid[1:] {
		if d := Distance(word, v); d < least {
			best, least = v, d
		}
	}
	hint := fmt.Sprintf("did you mean %q?", best)
	if len(valid) > 1 && len(valid) <= maxListed {
		hint += " (valid: " + strings.Join(valid, ", ") + ")"
	}
	return hint
}

// Distance is Levenshtein's.
func Distance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0] = i + 1
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
