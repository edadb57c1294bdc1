package word

import (
	"math"
	"strings"
)

// headLength is how many words a first look at a line reads.
const headLength = 4

// Head gives the first words of the text as Split would. It fails unless more words follow, and
// fails if one of them may be an address, however that is masked or bracketed.
func Head(text string) (head [headLength]string, ok bool) {
	at := 0
	for i := range head {
		start := at
		dots := 0
		colons := 0
		for ; at < len(text) && text[at] > ' '; at++ {
			switch c := text[at]; {
			case c > ':': // most bytes are letters
			case c == '.':
				dots++
			case c == ':' && at > 0 && text[at-1] == ':':
				return head, false
			case c == ':':
				colons++
			}
		}
		head[i] = text[start:at]
		for at < len(text) && text[at] <= ' ' {
			at++
		}
		if at == len(text) || head[i] == "" || dots >= 3 || colons >= 7 {
			return head, false
		}
	}
	return head, true
}

// Prefixes is a fixed set of the ways in which a word may begin.
type Prefixes struct {
	byFirstByte [256][]string
	// seconds has, for each first byte, a bit for each byte that may follow it.
	seconds [256]uint64
}

// NewPrefixes makes a set of the prefixes in a list, which white space parts.
func NewPrefixes(list string) *Prefixes {
	p := &Prefixes{}
	for prefix := range strings.FieldsSeq(list) {
		p.byFirstByte[prefix[0]] = append(p.byFirstByte[prefix[0]], prefix)
		if len(prefix) == 1 {
			p.seconds[prefix[0]] = math.MaxUint64
		} else {
			p.seconds[prefix[0]] |= 1 << (prefix[1] % 64)
		}
	}
	return p
}

// BeginAny reports whether one of the prefixes begins one of the words, of which none is empty.
func (p *Prefixes) BeginAny(words []string) bool {
	for _, w := range words {
		if len(w) > 1 && p.seconds[w[0]]&(1<<(w[1]%64)) == 0 {
			continue
		}
		for _, prefix := range p.byFirstByte[w[0]] {
			if strings.HasPrefix(w, prefix) {
				return true
			}
		}
	}
	return false
}
