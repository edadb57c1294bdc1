package termlog

import (
	"regexp"
	"strings"
	"sync"
)

// maxStamp is more bytes than any spelling of a time takes.
const maxStamp = 56

// The parts of a time. Only its extent matters, so the order of day and month does not.
const (
	weekday = `(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun),? `
	month   = `(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)`
	date    = `(?:\d{1,4}[-/.](?:\d\d?|` + month + `)(?:[-/.]\d{1,4})?|\d{8}` +
		`|` + month + `[ /]+\d\d?(?:,? \d{4}|/\d\d)?|\d\d? ` + month + `(?: \d{4})?)`
	zone = `(?:Z| ?[+-]\d\d:?\d\d| (?:UTC|GMT|[ECMP][SD]T|[CEW]ES?T|[BIJK]ST|SGT|HKT|MSK|AE[SD]T))`
	// A colon before the fraction needs three digits, or it would be part of a hardware address.
	clock = `[012]?\d:[0-5]\d[:.][0-6]\d(?:[.,]\d{1,9}|:\d{3})?(?:(?: |\x{202f})?[APap][Mm])?` + zone + `?`

	calendarTime = `(?:` + weekday + month + ` +\d\d? ` + clock + ` \d{4}` +
		`|(?:` + weekday + `)?(?:` + date + `(?:,? +|[T_:-]))?` + clock + `)`
	unixTime = `1\d{9}(?:\d{3}|[.,]\d{1,9})?`
	// elapsedTime is that of Tera Term, or of the kernel's clock.
	elapsedTime = `\d+ ` + clock + `| *\d+\.\d{3,9}`

	gap = `(?:(?: ?[:|]| -)?(?:[ \t]|$))`
)

var stampPattern = sync.OnceValue(func() *regexp.Regexp {
	const bracketed = `[\[(<](?:` + calendarTime + `|` + unixTime + `|` + elapsedTime + `)[\])>]`
	return regexp.MustCompile(`^(?:` + bracketed + gap + `?|` + calendarTime + gap + `|` + unixTime + `[ \t])`)
})

// stamps finds the time at the start of each line. The times of one log differ only in their digits,
// so the latest one spares nearly every line the pattern.
type stamps struct {
	latest string // with its gap; empty until a line has had one
}

// length measures a line's time and the gap after it. It is 0 if the line has none.
func (s *stamps) length(line string) int {
	if s.latest != "" && startsLike(line, s.latest) {
		return len(s.latest)
	}
	if !mayHaveStamp(line) {
		return 0
	}
	stamp := stampPattern().FindString(line[:min(len(line), maxStamp)])
	hasText := strings.TrimSpace(line[len(stamp):]) != ""
	switch {
	case stamp == "":
	case hasText:
		s.latest = strings.Clone(stamp)
	case isLetter(stamp[0]) && !strings.HasSuffix(stamp, " "): // It is the date of a mail.
		return 0
	}
	return len(stamp)
}

// startsLike reports whether line starts with model, but for the values of its digits.
func startsLike(line, model string) bool {
	if len(line) < len(model) {
		return false
	}
	for i := range len(model) {
		if line[i] != model[i] && (!isDigit(line[i]) || !isDigit(model[i])) {
			return false
		}
	}
	return true
}

// mayHaveStamp is false for nearly every line that stampPattern does not match, and for none that it does.
func mayHaveStamp[T string | []byte](line T) bool {
	if len(line) < len("[1.000]") {
		return false
	}
	switch first := line[0]; {
	case first == '[', first == '(', first == '<':
		if startsWithSeconds(line[1:]) {
			return true
		}
	case isDigit(first):
		if startsWithSeconds(line) {
			return true
		}
	case !startsDate(line):
		return false
	}
	for i := 1; i < min(len(line), maxStamp)-len(":00:00")+1; i++ {
		if line[i] == ':' && isDigit(line[i-1]) && isDigit(line[i+1]) && (line[i+3] == ':' || line[i+3] == '.') {
			return true
		}
	}
	return false
}

// startsDate reports whether a line starts with a word such as "Mar" or "Wed".
func startsDate[T string | []byte](line T) bool {
	return line[0]-'A' < 26 && line[1]-'a' < 26 && !isLetter(line[3])
}

// startsWithSeconds reports whether text may start with a count of seconds, which is long or has a fraction.
func startsWithSeconds[T string | []byte](text T) bool {
	at := 0
	for at < len(text) && (isDigit(text[at]) || text[at] == ' ') {
		at++
	}
	if at >= len("1000000000") {
		return true
	}
	return at > 0 && at+4 < len(text) && text[at] == '.' && isDigit(text[at+2]) && isDigit(text[at+3])
}

func isDigit(b byte) bool { return b-'0' <= 9 }

func isLetter(b byte) bool { return (b|0x20)-'a' < 26 }

// isPacket reports whether a time is tcpdump's own, which tells what answered first.
func isPacket(stamp, rest string) bool {
	if !isDigit(stamp[0]) || !isTcpdumpTime(strings.TrimSuffix(stamp, " ")) {
		return false
	}
	first, rest, _ := strings.Cut(strings.TrimLeft(rest, " "), " ")
	second, _, _ := strings.Cut(strings.TrimLeft(rest, " "), " ")
	switch first {
	case "ARP,", "ARP":
		return true
	case "arp":
		return second == "who-has" || second == "reply"
	case "IP", "IP6":
		return second != "address" // as in the head of /proc/net/arp
	}
	isHWAddr := strings.Count(first, ":") == 5 && second != "" && second != "dev"
	return isHWAddr || isDirection(first) || isDirection(second)
}

// isTcpdumpTime reports whether a time is spelled as by tcpdump, with any number of -t.
func isTcpdumpTime(stamp string) bool {
	dot := len(stamp) - 1
	for dot > 0 && isDigit(stamp[dot]) {
		dot--
	}
	return stamp[dot] == '.' && len(stamp)-dot > 3 && !strings.Contains(stamp, "T")
}

// isDirection knows the words by which 'tcpdump -i any' says which way a frame went.
func isDirection(word string) bool {
	return word == "In" || word == "Out" || word == "B" || word == "M" || word == "P"
}
