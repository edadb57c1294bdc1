package word

import "strings"

// Set is a fixed set of words. It turns most other words away without hashing them.
type Set struct {
	words map[string]bool
	// lengths has, for each first byte, a bit for the length of each word that begins with it.
	lengths [256]uint16
}

// NewSet makes a set of the words in a list, which white space parts.
func NewSet(list string) *Set {
	s := &Set{words: map[string]bool{}}
	for w := range strings.FieldsSeq(list) {
		s.words[w] = true
		s.lengths[w[0]] |= 1 << (len(w) % 16)
	}
	return s
}

// Has reports whether w is in the set.
func (s *Set) Has(w string) bool {
	return w != "" && s.lengths[w[0]]&(1<<(len(w)%16)) != 0 && s.words[w]
}
