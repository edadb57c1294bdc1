package format

import (
	"slices"

	"github.com/arpflux/arpflux/internal/input/paste/word"
)

// grammar is the keywords that iproute2 prints in one sort of line.
type grammar struct {
	valued *word.Set // each is followed by its value
	flags  *word.Set // each stands alone
}

// field is a keyword and its value, which is empty for a flag.
type field struct {
	key, value string
}

// ending says how far a grammar got through some words.
type ending uint8

const (
	whole       ending = iota
	lacksValue         // the words end after a keyword that takes a value
	unknownWord        // a word is no keyword
)

// parse gives the fields up to the first word that it cannot read.
func (g grammar) parse(w []string) ([]field, ending) {
	var fields []field
	for len(w) > 0 {
		key := w[0]
		w = w[1:]
		if g.flags.Has(key) {
			fields = append(fields, field{key: key})
			continue
		}
		if !g.valued.Has(key) {
			return fields, unknownWord
		}
		// A word may come between the two, as in "mtu lock 1500" and "via inet6 fe80::1".
		if len(w) > 0 && (w[0] == "lock" || w[0] == "inet6") {
			w = w[1:]
		}
		if len(w) == 0 {
			return fields, lacksValue
		}
		fields = append(fields, field{key, w[0]})
		w = w[1:]
	}
	return fields, whole
}

// continues reports whether the words still follow the grammar when next is joined to them.
func (g grammar) continues(w, next []string) bool {
	// No keyword or value begins as a mark such as "..." or "--More--" does.
	if next[0] == ":" || word.HasAnyPrefix(next[0], ".", "…", "-", "^", "<", "(", "[.", "[snip") {
		return false
	}
	_, end := g.parse(slices.Concat(w, next))
	return end != unknownWord
}
