package paste

import (
	"slices"
	"strings"

	"github.com/arpflux/arpflux/internal/paste/line"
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

	post, quoting int
	ruled         bool   // the row before was dashes
	header        string // the row after dashes, if it could name hosts
	shared        typed  // the command that a header's hosts ran

	listings           []*listing
	spent, full        int // full is the line at which the budget ran out
	puzzles, proposals spans
	lastEvent          int // the last line of traffic or errors that is not quoted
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
	// A wrapped line often loses some of its quoting.
	if r.depth < sc.quoting && s.listing != nil && shapeOf(w) == nil {
		if sc.consume(s, row{r.number, r.text, sc.quoting, r.pane}, w) {
			return
		}
	}
	sc.requote(r.depth)
	switch {
	case sc.consume(s, r, w):
	case bareCommand(w):
		sc.prompt(s, prompt{command: strings.TrimSuffix(r.text, ":")}, r)
	default:
		s.other(r, w)
	}
}

func (sc *scanner) consume(s *session, r row, w []string) bool {
	if s.json == nil && startsJSON(r.text) {
		s.settle()
		s.json = &document{}
	}
	if s.json != nil && s.collect(r) || s.take(r, w) {
		sc.spent += (lineCost + len(r.text) + wordCost*len(w)) * max(1, len(s.hosts))
		sc.others.interrupt()
		return true
	}
	return false
}

func (sc *scanner) prompt(s *session, p prompt, r row) {
	sc.requote(r.depth)
	sc.endPrefixes()
	sc.others.interrupt()
	s.prompt(p, r)
	sc.shared = s.typed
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

func (sc *scanner) requote(depth int) {
	if depth != sc.quoting {
		sc.quoting = depth
		sc.newPost()
	}
}

func (sc *scanner) newPost() {
	sc.post++
	sc.endPrefixes()
	sc.shared = typed{}
	for _, s := range sc.panes {
		if s != nil {
			s.finish()
			*s = session{scanner: sc, origin: origin{prose: true}, recent: s.recent, said: s.said}
		}
	}
}

func (sc *scanner) endPrefixes() {
	for _, s := range sc.active {
		s.finish()
		delete(sc.prefixes, s.host)
	}
	sc.active = nil
}

func (sc *scanner) close() {
	sc.endPrefixes()
	for _, s := range sc.panes {
		if s != nil {
			s.finish()
		}
	}
}

// isHeader reads the headers of clush -b, dshbak, Ansible and parallel-ssh.
func (sc *scanner) isHeader(s *session, r row, w []string) bool {
	header, ruled := sc.header, sc.ruled
	sc.header, sc.ruled = "", r.text[0] == '-' && strings.Trim(r.text, "- \t") == ""
	var hosts []string
	switch {
	case sc.ruled && header != "":
		hosts, sc.ruled = expand(header), false
	case sc.ruled:
		return true
	case ruled && len(w) < 3 && len(r.text) < sniffLen && (hasDigit(r.text) || sc.shared.folded) && shapeOf(w) == nil:
		if m := nodeSet().FindStringSubmatch(r.text); m != nil {
			sc.header = m[1]
		}
		return sc.header != ""
	case len(w) > 3 && (w[1] == "|" || w[2] == "[SUCCESS]"):
		if m := resultHeader().FindStringSubmatch(r.text); m != nil {
			hosts = []string{shortName(m[1] + m[2])}
		}
	}
	if len(hosts) == 0 {
		return false
	}
	s.finish()
	sc.others.interrupt()
	s.origin, s.host, s.typed, s.fresh, s.keys = origin{hosts: hosts, sure: true}, hosts[0], sc.shared, false, nil
	if len(hosts) > 1 {
		s.host = header
	}
	if len(s.typed.commands) == 1 {
		s.keys = s.typed.commands[0].keys()
	}
	return true
}

// prefix finds the host in front of a line of pdsh, clush or srun -l. Programs put their own
// names there too, so it needs such a command, or output that we know after it.
func (sc *scanner) prefix(s *session, r row, w []string) (*session, string) {
	word, ok := strings.CutSuffix(w[0], ":")
	if !ok || shapeOf(w) != nil {
		return nil, ""
	}
	name, rest := shortName(word), strings.TrimSpace(r.text[len(w[0]):])
	if isNumber(word) {
		name = "task " + word
	}
	if known := sc.prefixes[name]; known != nil {
		return known, rest
	}
	switch {
	case s.typed.fanOut && (hasDigit(word) || strings.Contains(s.commandText, word) && !isCommand(word)) && !strings.HasPrefix(word, "mlx"):
	case len(w) > 1 && s.device == nil && (hasDigit(word) || word[:min(1, len(word))] >= "a") && (shapeOf(w[1:]) != nil || inetLabel(w[1:]) != "") && !isCommand(word):
	default:
		return nil, ""
	}
	if !hostName().MatchString(word) {
		return nil, ""
	}
	sc.requote(r.depth)
	host := &session{scanner: sc, origin: origin{hosts: []string{name}, sure: true}, host: name}
	if s.typed.fanOut {
		host.start(s.commandText, s.commandLine)
	}
	s.fresh = false
	sc.prefixes[name], sc.active, sc.spent = host, append(sc.active, host), sc.spent+listingCost
	return host, rest
}

var (
	cutMarks = set(`... .... ..... … [...] (...) <...> […] <snip> [snip] (snip) snip -snip- --snip-- <cut> [cut] [truncated] <truncated> (truncated) --more-- .. . :`)
	chatter  = []string{"Ifconfig uses the ioctl", "Because Infiniband address has", "Ifconfig is obsolete", "Infiniband hardware address can be",
		"sysctl: reading key", "sysctl: permission denied on key", "* Applying /", "[sudo] password", "Warning: Permanently added"}
	toolWords = set(`inet inet6 link/ether link/infiniband lladdr HWaddr netmask qdisc Genmask nexthop hca_id:`)
)

// other deals with a row that is no part of a listing.
func (s *session) other(r row, w []string) {
	if len(w) == 1 && s.fresh && s.commandText == "hostname" && hostName().MatchString(w[0]) {
		s.label, s.fresh = shortName(w[0]), false
		return
	}
	if s.fresh && strings.Contains(r.text, "FIB table does not exist") {
		s.emptyTable()
	}
	if l := s.unconfirmed; l != nil && (strings.Contains(r.text, "denied") || strings.Contains(r.text, "No such") || strings.Contains(r.text, "Read-only")) {
		l.settings = nil
	}
	s.fresh, s.unconfirmed = false, nil
	if s.others.offer(line.Line{Number: r.number, Text: r.text, Host: s.host, Command: s.commandText, CommandNumber: s.commandLine}) {
		if r.depth == 0 {
			s.lastEvent = r.number
		}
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
	case s.inFile(r, w):
	case l != nil && slices.ContainsFunc(chatter, func(c string) bool { return strings.HasPrefix(r.text, c) }),
		l != nil && l.kind >= kindSettings && (r.text[0] == '#' && !isCommand(r.text[1:]) || len(w) > 2 && w[1] == "=" || strings.HasPrefix(r.text, "net.")):
	case looksLikeOutput(w) || l != nil && l.kind != kindSettings && len(w) < 12 && (isAddress(w[0]) || l.kind == kindRules && isIndex(w[0])) && s.listing.last >= r.number-2:
		s.puzzle(r.number)
	case startsPost(r.text, w):
		s.newPost()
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

// readProse looks for hints of whose output comes next.
func (s *session) readProse(r row, w []string) {
	// Between a prompt and its listing come warnings, and what is left of a wrapped command.
	if s.listing == nil && s.commandLine >= r.number-4 && s.commandLine > 0 && !strings.HasSuffix(r.text, ":") &&
		slices.ContainsFunc(s.typed.commands, func(c *command) bool { return c.kind != kindNone && !c.changes }) {
		return
	}
	if s.endListing(); s.prefixed() {
		return
	}
	s.hosts, s.sure, s.prose, s.typed.commands, s.keys = nil, false, true, nil, nil
	// Only the last few lines before a listing matter, so the patterns wait until one comes.
	s.recent[s.said%len(s.recent)] = r.text
	s.said++
	if len(w) < 7 && len(r.text) < 60 {
		if m := heading().FindStringSubmatch(r.text); m != nil {
			s.label, s.host, s.commandText, s.commandLine, s.said = strings.ToLower(m[1]), "", "", 0, 0
		}
	}
}

// weighProse applies the latest lines of prose to the listing that follows them.
func (s *session) weighProse() {
	if s.said == 0 {
		return
	}
	s.advised = false
	for _, text := range s.recent[:min(s.said, len(s.recent))] {
		text = text[max(0, len(text)-400):]
		s.advised = s.advised || advice().MatchString(text)
		if rest := otherPort().ReplaceAllString(text, ""); rest != text && s.said == 1 && !otherHost().MatchString(rest) {
			s.prose = false // it only leads from one port to the next
		} else if otherHost().MatchString(text) {
			s.foreign, s.label = true, ""
		}
	}
	s.said = 0
}
