// Package termlog takes off what a terminal's log puts before every line: a time (stamp.go), and
// what syslog or a like service adds after that (origin.go). Every reader of text uses it, so a log
// gives the same result as the text in it.
package termlog

import (
	"bytes"
	"regexp"
	"strings"
	"sync"
	"unicode"
)

// Log follows the lines of one text. The zero value is ready to use.
type Log struct {
	stamps stamps
	host   string // the first that syslog named; empty until it names one
}

// Text gives a line without the log's additions. A line that has none comes back as it is.
func (l *Log) Text(line string) string {
	text := l.withoutStamp(line)
	if len(text) == len(line) || !mayHaveStamp(text) {
		return text
	}
	return l.withoutStamp(text) // One log may hold another, as when Jenkins runs kubectl.
}

func (l *Log) withoutStamp(line string) string {
	length := l.stamps.length(line)
	if length == 0 {
		if isScreenStamp(line) {
			return ""
		}
		return line
	}
	rest := line[length:]
	if isPacket(line[:length], rest) {
		return line
	}

	from, text := cutOrigin(rest)
	if from.isDaemon() {
		return line
	}
	if l.host == "" {
		l.host = strings.Clone(from.host)
	}
	// A central syslog mixes the lines of many hosts, which must not pass for one host's.
	if from.host != "" && from.host != l.host {
		return from.host + ": " + text
	}
	return text
}

// isScreenStamp knows the line that GNU screen puts into its log after a pause.
func isScreenStamp(line string) bool {
	return strings.HasPrefix(line, "-- ") && strings.Contains(line, " -- time-stamp -- ")
}

const escape = 0x1b

// terminalCode finds a colour, a change of mode or a window's title.
var terminalCode = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\x1b\[[0-9;?]*[A-Za-z]|\x1b\][^\a\x1b]*(?:\a|\x1b\\)`)
})

// Visible is Text for a line that still has the terminal's codes, which it drops too.
func (l *Log) Visible(line []byte) []byte {
	line = bytes.TrimLeftFunc(line, isInvisible)
	if bytes.IndexByte(line, escape) >= 0 {
		line = terminalCode().ReplaceAll(line, nil)
	}
	line = bytes.Trim(line, "\r")
	if !mayHaveStamp(line) && !bytes.HasPrefix(line, []byte("-- ")) {
		return line
	}
	return []byte(strings.TrimLeft(l.Text(string(line)), "\r"))
}

// isInvisible reports whether r has no width. Such characters start a line that was copied from a
// web page, or at which two files were joined.
func isInvisible(r rune) bool { return r > unicode.MaxASCII && unicode.Is(unicode.Cf, r) }
