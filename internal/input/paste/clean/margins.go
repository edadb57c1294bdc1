package clean

import (
	"strings"

	"github.com/arpflux/arpflux/internal/input/paste/line"
	"github.com/arpflux/arpflux/internal/input/paste/shell"
	"github.com/arpflux/arpflux/internal/input/paste/word"
)

// The functions in this file take off what was put around a line: quote marks and code marks.

// unquote takes off the marks of mail quoting, and counts them.
func unquote(text string) (rest string, depth int) {
	for {
		length := quoteMarkLength(text)
		if length == 0 {
			return text, depth
		}
		text = strings.TrimPrefix(text[length:], " ")
		depth++
	}
}

// quoteMarkLength gives the length of a leading ">", "|" or "    Name>". It is 0 if there is none.
func quoteMarkLength(text string) int {
	indent := 0
	for indent < len(text) && (text[indent] == ' ' || text[indent] == '\t') {
		indent++
	}
	rest := text[indent:]
	switch {
	case rest == "":
		return 0
	case rest[0] == '>', text[0] == '|' && isQuotingBar(text):
		return indent + 1
	case indent == 4 && rest[0] >= 'A' && rest[0] <= 'Z':
		afterName := strings.TrimLeft(rest[1:], "abcdefghijklmnopqrstuvwxyz")
		if len(rest)-len(afterName) > 1 && strings.HasPrefix(afterName, ">") {
			return len(text) - len(afterName) + 1
		}
	}
	return 0
}

// isQuotingBar reports whether a leading "|" is neither the rest of a pipeline nor the edge of a table.
func isQuotingBar(text string) bool {
	rest := text[1:]
	return !shell.IsCommand(rest[:min(len(rest), 39)]) && !strings.HasSuffix(rest, "|")
}

// withoutCodeMarks takes off the marks of inline code and bold text. A code fence becomes empty.
func withoutCodeMarks(text string, signs line.Signs) string {
	if isFence(text) {
		return ""
	}
	if !signs.Any(line.Emphasis) {
		return text
	}
	text = strings.TrimSpace(strings.Trim(text, "`"))
	// Stars may also mask an address.
	if strings.Contains(text, "**") && !word.HasAnyPart(text, ".*", "*.", "*:*") {
		text = strings.TrimSpace(strings.ReplaceAll(text, "**", ""))
	}
	return text
}

// isFence knows the fences of Markdown and of Jira.
func isFence(text string) bool {
	begins := strings.HasPrefix(text, "```") || strings.HasPrefix(text, "~~~") || strings.HasPrefix(text, "{code")
	return (begins && !strings.Contains(text, " ")) || text == "{noformat}"
}
