package stream

import (
	"regexp"
	"strings"
)

// IsTask reports whether a prefix is srun's task number, which names no host.
func IsTask(name string) bool { return strings.Trim(name, "0123456789") == "" }

// IsWord reports whether a name may as well be an ordinary word, as in "NOTICE: ". The names of a
// cluster's nodes have a number or a domain.
func IsWord(name string) bool { return !strings.ContainsAny(name, "0123456789.:") }

var digits = regexp.MustCompile(`\d+`)

// Pattern is the same for names that differ only in their numbers, such as gpu07 and gpu112.
func Pattern(name string) string { return digits.ReplaceAllLiteralString(name, "0") }
