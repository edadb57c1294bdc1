package scan

import (
	"slices"
	"strings"

	"github.com/arpflux/arpflux/internal/input/paste/line"
	"github.com/arpflux/arpflux/internal/input/paste/listing"
	"github.com/arpflux/arpflux/internal/input/paste/word"
)

var (
	// cutMarks are those that a writer puts in place of lines, or a pager below them.
	cutMarks = word.NewSet(`.. . : (...) <...> snip <cut> [cut] --cut-- etc. ^c ⋮`)
	// cutMarkStarts may have more of the same, or a count, joined to them.
	cutMarkStarts = []string{"...", "…", "[..", "[…", "[ ...", "--more", "-- more", "---more", "<--- more", "8<", "-8<"}
	cutWords      = []string{"omitted", "snip", "truncated", "more lines", "lines skipped", "lines removed", "-8<-"}
	// asideWords tell of a cut only in brackets, since a sentence may have them for other reasons.
	asideWords = []string{"clipped", "trimmed", "elided", "left out", "removed]", "removed>", "skipped", "and so on",
		"rest of", "shortened", "abridged", " cut)", " cut]", " cut here", " cut off"}
	// interruptions are what ssh or the shell prints where it stops a command.
	interruptions = []string{"closed by remote host", "send disconnect", "packet_write_wait", "]+  stopped"}
	// pagerStatus is the last line of less: "lines 1-23", or "lines 24-45/45 (END)".
	pagerStatus = line.Pattern(`^(?:lines (\d+)-\d+\S*(?: \d+%)? ?)?(\(END\))?`)
	// fragmentWords are in what is left of a line of ip that has lost its start.
	fragmentWords = word.NewSet(`dev proto kernel scope link src metric lookup brd global`)
)

// cut says which ends of a listing a row shows to be missing. The zero value is neither.
type cut struct {
	isMark bool // the row is a mark, even if it shows nothing to be missing
	above  bool // lines before the listing may be missing
	here   bool // lines in place of the row are missing
}

// cutOf reads a row that is no part of a listing.
func cutOf(text string, w []string) cut {
	if text == "~" { // less fills the screen so
		return cut{isMark: true}
	}
	if status := pagerStatus().FindStringSubmatch(text); status[0] != "" {
		return cut{isMark: true, above: status[1] != "1", here: status[2] == ""}
	}
	lower := strings.ToLower(text)
	isShort := len(w) < 6 && (cutMarks.Has(strings.ToLower(w[0])) || word.HasAnyPart(lower, cutWords...))
	isBracketed := strings.ContainsAny(text[:1], "[(<") &&
		(word.HasAnyPart(lower, cutWords...) || word.HasAnyPart(lower, asideWords...))
	isMark := isShort || isBracketed || word.HasAnyPart(lower, interruptions...) ||
		(word.HasAnyPrefix(lower, cutMarkStarts...) && !isSentence(w))
	return cut{isMark: isMark, here: isMark}
}

// isSentence reports whether words that begin with a mark go on as prose, as "... and on the peer:" does.
func isSentence(w []string) bool {
	last := w[len(w)-1]
	return strings.HasSuffix(last, ":") || strings.HasSuffix(last, "?") ||
		(len(w) >= 6 && !slices.ContainsFunc(w, word.HasDigit))
}

// isFragment reports whether the row is what is left of a line of ip.
func isFragment(w []string) bool {
	keywords := 0
	for _, each := range w {
		if fragmentWords.Has(each) {
			keywords++
		}
	}
	return keywords >= 2 && 3*keywords >= len(w)
}

// readCut reports whether the row is a mark within a listing, which goes on after it. A mark elsewhere
// is prose, but shows that a listing just below it has lost its top.
func (t *terminal) readCut(r line.Row, w []string) bool {
	l := t.parser.Listing
	if l == nil {
		if len(r.Text) < maxHeading && (cutOf(r.Text, w).here || isFragment(w)) {
			t.cutAt = r.Number
		}
		return false
	}
	c := cutOf(r.Text, w)
	if c.here {
		t.cutAt = r.Number
		t.parser.MarkCut()
	}
	if c.above {
		l.MarkTopCut()
	}
	return c.isMark
}

// readCutPrompt takes the row of a prompt, which a pager may have left its mark in front of.
func (t *terminal) readCutPrompt(r line.Row) {
	t.cutAt = 0
	if t.parser.Listing != nil && word.HasAnyPrefix(r.Text, "--More--", "lines ") {
		t.parser.Flush()
		t.parser.MarkCut()
	}
}

// dropIdleHead forgets a head that cut nothing, given the line of the next prompt. The output must be far
// short of the count, since a mailer may have dropped blank lines or joined others.
func (t *terminal) dropIdleHead(l *listing.Listing, promptNumber int) {
	printed := promptNumber - t.commandNumber - 1
	if c := l.Command; c != nil && c.Unlimited != nil && l.Kind != listing.Settings && 2*printed <= c.Limit {
		l.Command = c.Unlimited
	}
}

// markIfBelowCut takes a listing that has just begun.
func (t *terminal) markIfBelowCut(l *listing.Listing) {
	if t.cutAt > 0 && l.First <= t.cutAt+2 {
		l.MarkTopCut()
	}
}
