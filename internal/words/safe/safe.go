// Package safe keeps text from outside as text in a terminal or a shell script.
package safe

import (
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"
)

// Text shows control characters, invisible formatting such as bidi overrides, and invalid UTF-8
// as escapes. The result is one line. Backslashes are left alone, so applying it twice is harmless.
func Text(s string) string {
	var b strings.Builder
	b.Grow(len(s))
	for len(s) > 0 {
		r, size := utf8.DecodeRuneInString(s)
		switch {
		case r == utf8.RuneError && size == 1:
			fmt.Fprintf(&b, `\x%02x`, s[0])
		case strconv.IsPrint(r):
			b.WriteString(s[:size])
		default:
			b.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		}
		s = s[size:]
	}
	return b.String()
}

// Shell gives s as one argument of a POSIX shell command, quoted only when it needs to be.
// NUL bytes, which no argument can hold, are dropped. Other control characters stay inside the
// quotes, so pass the result through Text before showing it.
func Shell(s string) string {
	s = strings.ReplaceAll(s, "\x00", "")
	if s != "" && s[0] != '=' && strings.Trim(s, plain) == "" { // zsh expands a leading =
		return s
	}
	return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'"
}

const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=.,:/@%"
