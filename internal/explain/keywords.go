package explain

import (
	"encoding/binary"
	"math/bits"
	"slices"
	"strings"
)

const (
	gramLength = 4
	hashBits   = 14
	// minKeyword is the shortest keyword that has a whole gram at each of four offsets.
	minKeyword  = 2*gramLength - 1
	maxKeywords = 64
)

// keywordSet has a bit for each word of a keywordIndex.
type keywordSet uint64

// keywordIndex finds which of many words a line has, at a cost that does not grow with their number.
// It cuts the line into grams of four bytes. Wherever a word lies, one of its own first four grams is
// among those, so only the words that have such a gram need a search.
type keywordIndex struct {
	words  []string
	byGram [1 << hashBits]keywordSet
}

// add gives the word's bit. The word must have minKeyword bytes.
func (x *keywordIndex) add(word string) keywordSet {
	if i := slices.Index(x.words, word); i >= 0 {
		return 1 << i
	}
	bit := keywordSet(1) << len(x.words)
	x.words = append(x.words, word)
	for offset := range gramLength {
		x.byGram[hashGram(word[offset:])] |= bit
	}
	return bit
}

// hashGram hashes the first four bytes of s, by Fibonacci hashing.
func hashGram(s string) uint32 {
	return binary.LittleEndian.Uint32([]byte(s[:gramLength])) * 0x9e3779b1 >> (32 - hashBits)
}

// find gives the words that the text has, and where the first begins. That is len(text) if it has none.
func (x *keywordIndex) find(text string) (found keywordSet, first int) {
	var possible keywordSet
	rest := text
	// Most of the time of a plain loop would go into the loop itself.
	for ; len(rest) >= 16; rest = rest[16:] {
		possible |= x.byGram[hashGram(rest[0:4])] | x.byGram[hashGram(rest[4:8])] |
			x.byGram[hashGram(rest[8:12])] | x.byGram[hashGram(rest[12:16])]
	}
	for ; len(rest) >= gramLength; rest = rest[gramLength:] {
		possible |= x.byGram[hashGram(rest)]
	}
	first = len(text)
	for ; possible != 0; possible &= possible - 1 {
		i := bits.TrailingZeros64(uint64(possible))
		if at := strings.Index(text, x.words[i]); at >= 0 {
			found |= 1 << i
			first = min(first, at)
		}
	}
	return found, first
}
