package word

import "strings"

// Set is a fixed set of words. It turns most other words away without hashing them.
type Set struct {
	words map[string]bool
	// shapes has, for each first byte, the bit of each word that begins with it.
	shapes [256]uint64
}

// NewSet makes a set of the words in a list, which white space parts.
func NewSet(list string) *Set {
	s := &Set{words: map[string]bool{}}
	for w := range strings.FieldsSeq(list) {
		s.words[w] = true
		s.shapes[w[0]] |= shapeBit(w)
	}
	return s
}

// Has reports whether w is in the set.
func (s *Set) Has(w string) bool {
	return w != "" && s.shapes[w[0]]&shapeBit(w) != 0 && s.words[w]
}

// shapeBit stands for the length and the last byte of a word.
func shapeBit(w string) uint64 { return 1 << ((uint(len(w))*27 + uint(w[len(w)-1])) % 64) }
