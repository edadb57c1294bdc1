package paste

import (
	"slices"
	"strings"

	"github.com/arpflux/arpflux/internal/input/paste/line"
)

// What is kept is counted roughly, in bytes.
const (
	budget      = 96 << 20
	listingCost = 1024
	lineCost    = 256
	wordCost    = 32
)

// scanner sorts rows into prompts, listings and the rest.
type scanner struct {
	names    *names
	others   *offers
	panes    [maxPanes]*session
	prefixes map[string]*session
	active   []*session // of prefixes, those that the latest command has used
	words    []string
	above    row

	posts
	prompted map[string]bool // the hosts that prompts have named

	ruled  bool   // the row before was dashes
	header string // the row after dashes, if it could name hosts
	shared typed  // the command that a header's hosts ran

	listings           []*listing
	spent, full        int // full is the line at which the budget ran out
	puzzles, proposals spans
	events             map[string]lineRange // the traffic and errors that each writer shows, and does not quote
}

func (sc *scanner) row(r row) {
	if sc.panes[r.pane] == nil {
		sc.panes[r.pane] = &session{scanner: sc}
	}
	s := sc.panes[r.pane]
	w := sc.split(r.text)
	if len(w) == 0 {
		return
	}
	above := sc.above
	sc.above = r
	if sc.spent > budget {
		if sc.full == 0 {
			sc.full = r.number
			sc.close()
		}
		sc.others.offer(line.Line{Number: r.number, Text: r.text})
		return
	}
	if p, ok := parsePrompt(r.text); ok && (p.host != "" || p.command != "" || len(w) == 1) {
		sc.prompt(s, p, r)
		return
	}
	if sc.isHeader(s, r, w) {
		return
	}
	if host, rest := sc.prefix(s, r, w); host != nil {
		if s, r.text, w = host, rest, w[1:]; len(w) == 0 {
			return
		}
	} else if s.wrapsCommand(r, w) {
		return
	}
	// The rest of a wrapped line often loses some of its quoting.
	if r.depth < sc.post.depth && shapeOf(w) == nil {
		rest := row{r.number, r.text, sc.post.depth, r.pane}
		if s.listing != nil && sc.consume(s, rest, w) || s.chatting && s.isChatter(r) {
			return
		}
		if overflows(above, r, w) {
			r = rest
		}
	}
	sc.requote(r)
	switch {
	case sc.consume(s, r, w):
	case bareCommand(w):
		sc.prompt(s, prompt{command: strings.TrimSuffix(r.text, ":")}, r)
	default:
		s.other(r, w)
		sc.before = [2]string{sc.before[1], r.text}
	}
}

// overflows reports whether a few words are there because the line above had no room for them.
func overflows(above, r row, w []string) bool {
	const narrowest = 68 // of the widths at which mailers wrap
	return r.number <= above.number+2 && len(w) < 5 && !strings.HasSuffix(r.text, ":") && 2*above.depth+len(above.text)+len(w[0]) >= narrowest
}

func (sc *scanner) consume(s *session, r row, w []string) bool {
	if s.json == nil && startsJSON(r.text) {
		s.settle()
		s.json = &document{}
	}
	if s.json != nil && s.collect(r) || s.take(r, w) {
		sc.spent += (lineCost + len(r.text) + wordCost*len(w)) * max(1, len(s.hosts))
		sc.others.interrupt()
		sc.listed = sc.post
		return true
	}
	return false
}

func (sc *scanner) prompt(s *session, p prompt, r row) {
	sc.requote(r)
	sc.endPrefixes()
	sc.others.interrupt()
	s.prompt(p, r)
	if sc.shared = s.typed; p.host != "" && len(sc.prompted) < maxNodes {
		sc.prompted[p.host] = true
	}
}

func (sc *scanner) split(s string) []string {
	w, from := sc.words[:0], 0
	for i := range len(s) {
		if s[i] <= ' ' {
			if i > from {
				w = append(w, s[from:i])
			}
			from = i + 1
		}
	}
	if from < len(s) {
		w = append(w, s[from:])
	}
	sc.words = w
	return w
}

func (sc *scanner) endPrefixes() {
	for _, s := range sc.active {
		s.finish()
		delete(sc.prefixes, s.host)
	}
	sc.active = nil
}

func (sc *scanner) close() {
	sc.endPatch()
	sc.endPrefixes()
	for _, s := range sc.panes {
		if s != nil {
			s.finish()
		}
	}
}

var (
	cutMarks  = set(`... .... ..... … [...] (...) <...> […] <snip> [snip] (snip) snip -snip- --snip-- <cut> [cut] [truncated] <truncated> (truncated) --more-- .. . :`)
	toolWords = set(`inet inet6 link/ether link/infiniband lladdr HWaddr netmask qdisc Genmask nexthop hca_id:`)
)

// other deals with a row that is no part of a listing.
func (s *session) other(r row, w []string) {
	if len(w) == 1 && s.fresh && s.commandText == "hostname" && hostName().MatchString(w[0]) {
		s.label, s.named, s.drifted, s.fresh = shortName(w[0]), false, false, false
		return
	}
	if s.fresh && strings.Contains(r.text, "FIB table does not exist") {
		s.emptyTable()
	}
	if l := s.unconfirmed; l != nil && (strings.Contains(r.text, "denied") || strings.Contains(r.text, "No such") || strings.Contains(r.text, "Read-only")) {
		l.settings = nil
	}
	s.fresh, s.unconfirmed = false, nil
	if !s.describesPatch(r, w) && s.others.offer(line.Line{Number: r.number, Text: r.text, Host: s.host, Command: s.commandText, CommandNumber: s.commandLine}) {
		s.noteEvent(r, w)
		s.endListing()
		return
	}
	l := s.listing
	switch {
	case l != nil && len(w) < 6 && (cutMarks[strings.ToLower(w[0])] || strings.Contains(r.text, "omitted") || strings.Contains(r.text, "snip")):
		// What follows may belong to a port whose heading was cut.
		if l.cut = true; s.port != nil {
			s.port.partial, s.port = true, nil
		}
	case s.inFile(r, w), s.isChatter(r):
	case l != nil && l.kind >= kindSettings && (r.text[0] == '#' && !isCommand(r.text[1:]) || len(w) > 2 && w[1] == "=" || strings.HasPrefix(r.text, "net.")):
	case looksLikeOutput(w) || l != nil && l.kind != kindSettings && len(w) < 12 && (isAddress(w[0]) || l.kind == kindRules && isIndex(w[0])) && s.listing.last >= r.number-2:
		s.puzzle(r.number)
	case s.startsPost(r, w):
	default:
		s.readProse(r, w)
	}
}

// inFile reports whether the row is a comment, or a setting of no interest, at the head of a file
// that was asked for.
func (s *session) inFile(r row, w []string) bool {
	if !slices.ContainsFunc(s.typed.commands, func(c *command) bool { return c.file != "" || c.kind == kindEndpoints }) {
		return false
	}
	return r.text[0] == '#' || r.text[0] == ';' || strings.Contains(w[0], ".") && (strings.Contains(w[0], "=") || len(w) > 1 && w[1] == "=")
}

func looksLikeOutput(w []string) bool {
	for i, word := range w[:min(len(w)-1, 4)] {
		if len(word) > 3 && len(word) < 16 && word[0] > '9' && toolWords[word] && (i == 0 || isAddress(w[0])) && strings.ContainsAny(w[i+1], "0123456789.:") {
			return true
		}
	}
	return false
}
