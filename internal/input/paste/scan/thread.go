package scan

import (
	"slices"
	"strings"
	"unicode"

	"github.com/arpflux/arpflux/internal/input/paste/line"
	"github.com/arpflux/arpflux/internal/input/paste/listing"
	"github.com/arpflux/arpflux/internal/input/paste/shell"
	"github.com/arpflux/arpflux/internal/input/paste/word"
)

// thread follows the messages of a mail thread or of an issue.
type thread struct {
	post        listing.Post
	author      string // of the message; empty if the text does not say
	authorDepth int    // at which that was said, since a whole thread may be quoted
	// unmarkedQuote means that the message quotes another with no marks, so it is unknown where that ends.
	unmarkedQuote bool

	// lastListed is the post in which a listing was the last thing read, if there is one.
	lastListed listing.Post
	// These are the latest rows that were no tool's output.
	previous, beforePrevious string

	patch patch
}

// writer is who wrote the current post. It is empty if that is unknown, as in a quote.
func (th *thread) writer() string {
	if th.post.Depth != th.authorDepth {
		return ""
	}
	return th.author
}

// quoting reports whether the current post may be repeating an older one.
func (th *thread) quoting() bool {
	return th.post.Depth > 0 || th.unmarkedQuote
}

func (th *thread) remember(text string) {
	th.beforePrevious = th.previous
	th.previous = text
}

// setDepth starts another post if the row is quoted more or less deeply than the one before.
func (s *Scanner) setDepth(r line.Row) {
	th := &s.thread
	if r.Depth == th.post.Depth {
		return
	}
	th.post.Depth = r.Depth
	th.post.Turn = 0
	if r.Depth == 0 && th.writer() == "" {
		th.post.Turn = r.Number
	}
	s.startPost()
}

// startPost forgets the prompts and headings, which were another writer's.
func (s *Scanner) startPost() {
	s.fanOut.endPrefixes()
	s.fanOut.typed = shell.CommandLine{}
	// Where an answer only interrupted a quote, the listings on its two sides still follow each other.
	resumesQuote := s.thread.post.Depth > 0 && s.thread.post == s.thread.lastListed
	for _, t := range s.panes {
		if t == nil {
			continue
		}
		t.finish()
		prose := t.prose
		t.reset()
		if !resumesQuote {
			t.origin.AfterProse = true
			t.prose = prose
		}
	}
}

// readPostHeader reports whether the row shows that someone else may be writing.
func (s *Scanner) readPostHeader(r line.Row, w []string) bool {
	th := &s.thread
	author, ok := th.parseHeader(r.Text, w)
	if !ok {
		return false
	}
	// A header inside a quote does not change who wrote the message.
	if r.Depth <= th.authorDepth || th.author == "" {
		if w[0] == "Subject:" || author != th.author {
			s.endPatch()
		}
		if w[0] == "Subject:" && strings.Contains(r.Text, "[PATCH") {
			th.patch = patch{first: r.Number, isReply: strings.EqualFold(word.At(w, 1), "re:")}
		}
		if author != th.author || w[0] == "From:" {
			th.author = author
			th.authorDepth = r.Depth
		}
	}
	th.post.Message++
	th.post.Turn = 0
	th.unmarkedQuote = startsUnmarkedQuote(w)
	s.startPost()
	return true
}

// headerClues are to parseHeader what format.Format.Clues are to a format. A line that begins
// with a dash needs none.
const headerClues = `Post Previous commented · opened`

// parseHeader knows the headers of mail, list archives and trackers. The author is empty if unknown.
func (th *thread) parseHeader(text string, w []string) (author string, ok bool) {
	const jira = " added a comment"
	first := w[0]
	switch {
	case first == "From:":
		return person(text[len(first):]), true
	case first == "Subject:", first == "Message-ID:", first == "Sent:":
		return th.author, true
	case strings.HasSuffix(text, "wrote:"), strings.HasSuffix(text, "writes:"):
		return th.author, true
	case first == "-----Original", startsUnmarkedQuote(w):
		return "", true
	case isGitHubHeader(w):
		return person(first), true
	case len(w) < 14 && slices.Contains(w, "comment") && strings.Contains(text, jira+" - "):
		name, _, _ := strings.Cut(text, jira)
		return person(name), true
	case text == "Permalink", first == "Previous" && isPreviousLink(w[1:]):
		// Archives print these under a name and a date.
		if strings.Count(th.previous, ":") == 2 || strings.HasSuffix(th.previous, " ago") {
			return person(th.beforePrevious), true
		}
		return "", true
	}
	return "", false
}

func isGitHubHeader(w []string) bool {
	if len(w) < 2 || len(w) >= 12 {
		return false
	}
	return w[1] == "commented" || w[1] == "·" || (w[1] == "opened" && word.Begin(w[2:], "this", "issue"))
}

// isPreviousLink takes the words after "Previous" in a link of Mailman's archive.
func isPreviousLink(w []string) bool {
	return word.Begin(w, "message:") || word.Begin(w, "message", "(by")
}

// startsUnmarkedQuote knows the line that Narkive puts before a quote.
func startsUnmarkedQuote(w []string) bool {
	return len(w) < 7 && word.Begin(w, "Post", "by")
}

// isTitle reports whether the line is a subject, or an archive's link to another message.
func isTitle(text string) bool {
	w := word.Split(nil, text)
	start := w[:min(len(w), 4)]
	return w[0] == "Subject:" || w[0] == "Re:" || slices.Contains(start, "message:") || slices.Contains(start, "thread:")
}

// person is the same for the ways in which mailers write one name, such as "Ann Lee" and "Lee, Ann".
func person(text string) string {
	text = text[:min(len(text), 200)]
	if i := strings.IndexAny(text, "<[("); i > 1 {
		text = text[:i]
	}
	isGap := func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }
	names := strings.FieldsFunc(strings.ToLower(text), isGap)
	slices.Sort(names)
	return strings.Clone(strings.Join(names, " "))
}
