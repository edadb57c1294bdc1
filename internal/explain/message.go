package explain

import (
	"encoding/binary"
	"math/bits"
	"regexp"
	"strings"
	"sync"

	"github.com/arpflux/arpflux/internal/input/paste/line"
)

type role string

const (
	roleProse  role = "prose"
	roleAlone  role = "alone"
	roleSource role = "source"
	rolePath   role = "path"
	roleDump   role = "dump"
)

// message is a row of messages.yaml, which describes the fields.
type message struct {
	From, Match, Error, Event, Example, Is string
	Tool                                   tool
	Role                                   role
	Words                                  []string

	pattern func() *regexp.Regexp // compiled on first use
	words   wordSet
}

// wordSet has a bit for each of a table's words.
type wordSet uint64

const (
	stride   = 4
	minWord  = 2*stride - 1
	gramBits = 13
)

// table finds its words in a line by looking at every fourth group of four bytes: wherever a word
// lies, one of its first four groups is among those.
type table struct {
	messages []message
	words    []string
	grams    [1 << gramBits]wordSet
}

var messages = sync.OnceValue(func() *table {
	t := &table{messages: load[message]("messages.yaml")}
	known := map[string]wordSet{}
	for i := range t.messages {
		m := &t.messages[i]
		m.pattern = line.Pattern("(?i)" + m.Match)
		for _, word := range m.Words {
			if known[word] == 0 {
				known[word] = 1 << len(t.words)
				t.words = append(t.words, word)
				for at := range stride {
					t.grams[gram(word[at:])] |= known[word]
				}
			}
			m.words |= known[word]
		}
	}
	return t
})

func gram(s string) uint32 {
	return binary.LittleEndian.Uint32([]byte(s[:stride])) * 0x9e3779b1 >> (32 - gramBits)
}

// scan gives the words that are in text, and where the first begins.
func (t *table) scan(text string) (found wordSet, first int) {
	var maybe wordSet
	for s := text; len(s) >= stride; s = s[stride:] {
		maybe |= t.grams[gram(s)]
	}
	first = len(text)
	for ; maybe != 0; maybe &= maybe - 1 {
		i := bits.TrailingZeros64(uint64(maybe))
		if at := strings.Index(text, t.words[i]); at >= 0 {
			found, first = found|1<<i, min(first, at)
		}
	}
	return found, first
}

// match is a place where a message was found.
type match struct {
	*message
	text string
	at   []int
}

// find gives the first match that ends after the offset.
func (m *message) find(text string, after int) (match, bool) {
	for _, at := range m.pattern().FindAllStringSubmatchIndex(text, -1) {
		if at[1] > after {
			return match{m, text, at}, true
		}
	}
	return match{}, false
}

func (m match) group(name string) string {
	for i, n := range m.pattern().SubexpNames() {
		if n == name && m.at[2*i] >= 0 {
			return m.text[m.at[2*i]:m.at[2*i+1]]
		}
	}
	return ""
}
