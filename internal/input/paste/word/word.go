// Package word splits a line into words, and tells what a word looks like. Most of it runs on every
// line of a log, so it allocates nothing and uses no regular expression where it can.
package word

import (
	"encoding/binary"
	"math/bits"
	"slices"
	"strings"
)

// Split appends the words of text to words. Spaces and control characters part them.
func Split(words []string, text string) []string {
	const step = 8
	start := 0 // of the word that is being read
	at := 0
	for ; at+step <= len(text); at += step {
		for gaps := gapsIn(text[at : at+step]); gaps != 0; gaps &= gaps - 1 {
			gap := at + bits.TrailingZeros64(gaps)/8
			if gap > start {
				words = append(words, text[start:gap])
			}
			start = gap + 1
		}
	}
	for ; at < len(text); at++ {
		if text[at] > ' ' {
			continue
		}
		if at > start {
			words = append(words, text[start:at])
		}
		start = at + 1
	}
	if start < len(text) {
		words = append(words, text[start:])
	}
	return words
}

// gapsIn looks at eight bytes at once. It sets the top bit of each that is a space or below.
func gapsIn(eight string) uint64 {
	const eachByte = 0x0101010101010101
	const topBits = 0x80 * eachByte
	x := binary.LittleEndian.Uint64([]byte(eight))
	// The sum carries into a byte's top bit if its low seven bits are above a space.
	printable := (x&^topBits + (0x7f-' ')*eachByte) | x
	return ^printable & topBits
}

// Clone copies the words and their bytes, so that keeping them does not keep the text around them.
func Clone(words []string) []string {
	return strings.Split(strings.Clone(strings.Join(words, " ")), " ")
}

// Begin reports whether the words begin with those given.
func Begin(words []string, first ...string) bool {
	return len(words) >= len(first) && slices.Equal(words[:len(first)], first)
}

// At gives the word at an index, or nothing if the words end before it.
func At(words []string, i int) string {
	if i >= len(words) {
		return ""
	}
	return words[i]
}

// After gives the word that follows key, or nothing if there is none.
func After(words []string, key string) string {
	i := slices.Index(words, key)
	if i < 0 {
		return ""
	}
	return At(words, i+1)
}

// HasAnyPrefix reports whether s begins with one of the prefixes.
func HasAnyPrefix(s string, prefixes ...string) bool {
	for _, prefix := range prefixes {
		if strings.HasPrefix(s, prefix) {
			return true
		}
	}
	return false
}

// HasAnyPart reports whether s contains one of the parts.
func HasAnyPart(s string, parts ...string) bool {
	for _, part := range parts {
		if strings.Contains(s, part) {
			return true
		}
	}
	return false
}

// IsNumber reports whether s is one or more decimal digits.
func IsNumber(s string) bool {
	for i := range len(s) {
		if s[i] < '0' || s[i] > '9' {
			return false
		}
	}
	return s != ""
}

// HasDigit reports whether s has a decimal digit anywhere.
func HasDigit(s string) bool {
	for i := range len(s) {
		if s[i] >= '0' && s[i] <= '9' {
			return true
		}
	}
	return false
}

// IsIndex reports whether s is a number and a colon, as ip prints before a port or a rule.
func IsIndex(s string) bool {
	number, ok := strings.CutSuffix(s, ":")
	return ok && IsNumber(number)
}

// IsMadeOf reports whether s has no character but those given. An empty s has none.
func IsMadeOf(s, characters string) bool {
	return strings.TrimLeft(s, characters) == ""
}
