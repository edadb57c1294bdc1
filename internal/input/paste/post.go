package paste

import (
	"slices"
	"strings"
	"unicode"
)

// postID is one writer's part of a message: its own text, or what it quotes at one depth.
type postID struct {
	message, depth int
	// With no header to go by, a quote may be all that parts two writers. Then their text is
	// told apart by the line at which it starts.
	turn int
}

// posts follows the messages of a thread.
type posts struct {
	post        postID
	author      string    // of the message; empty if the text does not say
	authorDepth int       // at which that was said; a whole thread may be quoted
	before      [2]string // the latest rows that were no tool's output
	listed      postID    // in which a listing was the last thing read
	// echo means that the message quotes another with no marks, so that it is unknown where that ends.
	echo bool
	// patch is where the description of a patch began. The errors that it shows are of a bug that
	// the patch cures.
	patch, lastOfPatch int
	reply              bool // the message only quotes that description
	patches            spans
}

func (sc *scanner) requote(r row) {
	if r.depth == sc.post.depth {
		return
	}
	if sc.post.depth, sc.post.turn = r.depth, 0; r.depth == 0 && sc.writer() == "" {
		sc.post.turn = r.number
	}
	sc.enterPost()
}

// writer is who wrote the current post, if that is known.
func (p *posts) writer() string {
	if p.post.depth != p.authorDepth {
		return ""
	}
	return p.author
}

// quoting reports whether the current post may be repeating an older one.
func (p *posts) quoting() bool { return p.post.depth > 0 || p.echo }

func (sc *scanner) enterPost() {
	sc.endPrefixes()
	sc.shared = typed{}
	for _, s := range sc.panes {
		if s == nil {
			continue
		}
		s.finish()
		if sc.post.depth > 0 && sc.post == sc.listed { // an answer only interrupted the quote
			*s = session{scanner: sc}
		} else {
			*s = session{scanner: sc, origin: origin{prose: true}, recent: s.recent, said: s.said}
		}
	}
}

// startsPost reads a line which shows that someone else may be writing.
func (sc *scanner) startsPost(r row, w []string) bool {
	author, ok := sc.postHeader(r.text, w)
	if !ok {
		return false
	}
	if r.depth <= sc.authorDepth || sc.author == "" {
		if w[0] == "Subject:" || author != sc.author {
			sc.endPatch()
		}
		if w[0] == "Subject:" && strings.Contains(r.text, "[PATCH") {
			sc.patch, sc.reply = r.number, strings.EqualFold(w[1], "re:")
		}
		if author != sc.author || w[0] == "From:" {
			sc.author, sc.authorDepth = author, r.depth
		}
	}
	sc.post.message, sc.post.turn, sc.echo = sc.post.message+1, 0, quotesUnmarked(w)
	sc.enterPost()
	return true
}

// postHeader knows the headers of mail, list archives and trackers.
func (sc *scanner) postHeader(text string, w []string) (author string, ok bool) {
	switch first := w[0]; {
	case first == "From:":
		return person(text[len(first):]), true
	case first == "Subject:", first == "Message-ID:", first == "Sent:", strings.HasSuffix(text, "wrote:"), strings.HasSuffix(text, "writes:"):
		return sc.author, true
	case first == "-----Original", quotesUnmarked(w):
		return "", true
	case len(w) > 1 && len(w) < 12 && (w[1] == "commented" || w[1] == "·" || begins(w[1:], "opened", "this", "issue")):
		return person(first), true
	case len(w) < 14 && strings.Contains(text, " added a comment - "): // Jira
		name, _, _ := strings.Cut(text, " added a comment")
		return person(name), true
	case text == "Permalink", begins(w, "Previous", "message:"), begins(w, "Previous", "message", "(by"): // under a name and a date
		if strings.Count(sc.before[1], ":") == 2 || strings.HasSuffix(sc.before[1], " ago") {
			return person(sc.before[0]), true
		}
		return "", true
	}
	return "", false
}

func quotesUnmarked(w []string) bool { return begins(w, "Post", "by") && len(w) < 7 }

// person is the same for the ways in which mailers write one name.
func person(text string) string {
	text = text[:min(len(text), 200)]
	if i := strings.IndexAny(text, "<[("); i > 1 {
		text = text[:i]
	}
	w := strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	slices.Sort(w)
	return strings.Join(w, " ")
}

// describesPatch reports whether the row lies between a patch's subject and its sign-off.
func (sc *scanner) describesPatch(r row, w []string) bool {
	const longest = 200
	if sc.patch > 0 && (w[0] == "Signed-off-by:" || begins(w, "diff", "--git") || r.number > sc.patch+longest) {
		sc.endPatch()
	}
	if sc.patch == 0 || sc.reply && r.depth <= sc.authorDepth {
		return false
	}
	sc.lastOfPatch = r.number
	return true
}

func (sc *scanner) endPatch() {
	if sc.patch > 0 && sc.lastOfPatch > sc.patch {
		sc.patches.add(sc.patch, sc.lastOfPatch)
	}
	sc.patch = 0
}
