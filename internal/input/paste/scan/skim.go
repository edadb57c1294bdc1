package scan

import (
	"strings"

	"github.com/arpflux/arpflux/internal/input/paste/format"
	"github.com/arpflux/arpflux/internal/input/paste/line"
	"github.com/arpflux/arpflux/internal/input/paste/shell"
	"github.com/arpflux/arpflux/internal/input/paste/word"
)

// Nearly every row of a log is prose that follows prose, and changes nothing but what is remembered of
// the latest rows. This file is the short way for such a row: it reads only the first few words, and
// tries no format. The readers still see every row.
//
// A row with line.AllSigns never takes the short way. The tests of package paste read their texts
// both ways, and fail on any difference.

// proseClues begin the words that make a row more than prose, where they are among its first four.
var proseClues = word.NewPrefixes(toolWordList + " " + headerClues + " return |")

// isPlainProse is true only if the long way would end in readProse, and find nothing there, unless a
// reader took the row. The row before must have been prose.
func (s *Scanner) isPlainProse(r *line.Row) bool {
	text := r.Text
	goesOn := s.panes[r.Pane] == s.inProse && r.Depth == s.thread.post.Depth && s.thread.patch.first == 0
	mayBeHeading := (len(text) < maxHeading && mayStartHeading(text)) || text[len(text)-1] == ':' || text[0] == '-'
	if !goesOn || mayBeHeading || r.Signs.Any(line.Unusual) || s.spent > budget {
		return false
	}
	head, ok := word.Head(text)
	if !ok || format.MayStartLine(r, head[:]) || proseClues.BeginAny(head[:]) {
		return false
	}
	if shell.MayBeBareCommand(head[0]) || hasTellingDash(text) {
		return false
	}
	if !shell.MayBePrompt(r.Signs, head[0]) {
		return true
	}
	_, isPrompt := shell.ParsePrompt(text)
	return !isPrompt
}

// hasTellingDash reports whether a dash begins a test program's option, or the date in a header of Jira.
// Only those two may come anywhere in a row.
func hasTellingDash(text string) bool {
	isGap := func(r rune) bool { return r <= ' ' }
	for {
		at := strings.IndexByte(text, '-')
		if at < 0 {
			return false
		}
		if at > 0 && text[at-1] <= ' ' {
			before := strings.TrimRightFunc(text[:at], isGap)
			last := before[strings.LastIndexFunc(before, isGap)+1:]
			if last == "comment" || isTestProgram(last) {
				return true
			}
		}
		text = text[at+1:]
	}
}

// skim does all that the long way would do with plain prose.
func (t *terminal) skim(r *line.Row) {
	s := t.scanner
	s.above = sizeOf(r)
	if !t.offer(r) {
		t.prose.add(r.Text)
	}
	s.thread.remember(r.Text)
}
