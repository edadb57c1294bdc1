package paste

import (
	"slices"
	"strings"
)

// session is one stream of output: a terminal's pane, or one host's lines among those of pdsh.
type session struct {
	*scanner
	origin             // of the next listing
	host        string // for the readers; prose does not end it, as it does origin.hosts
	typed       typed
	commandText string
	commandLine int
	fresh       bool     // nothing has followed the prompt
	keys        []string // whose bare values are awaited
	unconfirmed *listing // settings written without a word of output so far

	recent   [2]string // lines of prose
	chatting bool      // the latest row was a tool's warning
	said     int       // how many came since they were last weighed

	listing *listing
	port    *port
	device  *device
	json    *document

	// open is the latest line, which the next may continue.
	open  *shape
	words []string
	joins int
	width int
	line  int
}

const maxJoins = 64

// take reports whether the row is output of a tool that we know.
func (s *session) take(r row, w []string) bool {
	if s.open != nil && s.joins < maxJoins && s.continues(r, w) {
		s.listing.last = r.number
		return true
	}
	s.settle()
	s.line, s.names.line = r.number, r.number
	sh := shapeOf(w)
	label := inetLabel(w)
	switch {
	case sh != nil:
		s.begin(sh.kind, sh.form, r)
		s.port, s.open, s.words, s.joins, s.width = nil, sh, slices.Clone(w), 0, len(r.text)
		if sh.goesOn == nil {
			s.settle()
		}
		return true
	case label != "" && (s.port == nil || s.port.Name != label && (s.listing.form == formInet || !strings.HasPrefix(s.port.Name, label))):
		if s.listing != nil && s.listing.kind == kindPorts {
			s.listing.cut = true
		}
		s.begin(kindPorts, formInet, r)
		s.listing.cut = true
		return s.addPort(label, 0, w)
	case s.port != nil && s.port.isDetail(w):
		for _, word := range w {
			if word = strings.TrimSuffix(word, `\`); word != "" { // the line breaks of ip -o
				s.port.words = append(s.port.words, word)
			}
		}
	case s.device != nil && s.deviceDetail(r, w):
	case len(w) == 1 && s.bareValue(r):
	default:
		return false
	}
	s.listing.last = r.number
	return true
}

// continues joins a wrapped line, which a terminal may have broken inside a word.
func (s *session) continues(r row, w []string) bool {
	last := len(s.words) - 1
	switch {
	case s.open.goesOn(s.words, w):
		s.words = append(s.words, w...)
	case s.width >= 72 && s.open.form == formIP && last > 2 && shapeOf(w) == nil && (len(w) > 1 || len(w[0]) < 16 && strings.ToLower(w[0]) == w[0] && hasDigit(w[0]) || w[0] == strings.ToUpper(w[0]) && w[0][0] >= 'A') &&
		s.open.goesOn(s.words[:last], append([]string{s.words[last] + w[0]}, w[1:]...)):
		s.words[last] += w[0]
		s.words = append(s.words, w[1:]...)
	default:
		return false
	}
	s.joins, s.width = s.joins+1, len(r.text)
	return true
}

// settle reads the open line, now that it is whole.
func (s *session) settle() {
	if sh := s.open; sh != nil {
		s.open, s.names.line = nil, s.line
		if !sh.read(s, s.words) {
			s.puzzle(s.line)
		}
	}
}

// puzzle records a line of tool output that was not understood.
func (s *session) puzzle(number int) {
	if s.puzzles.add(number, number); s.listing != nil {
		s.listing.cut = true
	}
}

// begin makes the current listing one of that kind.
func (s *session) begin(k kind, form string, r row) {
	if l := s.listing; l != nil && l.kind == k && l.form == form && l.depth == r.depth {
		l.last = r.number
		return
	}
	s.endListing()
	s.depth = r.depth
	var c *command
	if i := slices.IndexFunc(s.typed.commands, func(c *command) bool { return c.kind == k && (!c.changes || k == kindSettings) }); i >= 0 {
		c, s.sure = s.typed.commands[i], s.hosts != nil
		s.typed.commands = s.typed.commands[i+1:]
	}
	s.listing = s.record(&listing{kind: k, form: form, command: c}, r.number)
	s.sure, s.prose, s.foreign, s.fresh, s.unconfirmed = s.sure && s.prefixed(), false, false, false, nil
}

func (s *session) prefixed() bool { return s.prefixes[s.host] == s }

func (s *session) record(l *listing, number int) *listing {
	s.weighProse()
	l.origin, l.first, l.last, l.seen = s.origin, number, number, map[string]bool{}
	l.post, l.author, l.quoted = s.scanner.post, s.writer(), s.quoting()
	s.listings = append(s.listings, l)
	s.spent += listingCost * max(1, len(l.hosts))
	return l
}

// again starts another listing, because an entry came that this one already has.
func (s *session) again() {
	l := s.listing
	l.last = max(l.first, s.line-1)
	s.listing = nil
	device := s.device
	s.begin(l.kind, l.form, row{number: s.line, depth: l.depth})
	if s.device = device; s.listing.command == nil && l.command != nil && l.command.table != "" {
		s.listing.command = &command{table: "?"}
	}
}

func (s *session) endListing() {
	s.listing, s.port, s.device = nil, nil, nil
}

func (s *session) finish() {
	s.endJSON()
	s.settle()
	s.endListing()
}

// prompt starts a command.
func (s *session) prompt(p prompt, r row) {
	s.endJSON()
	s.settle()
	if s.listing != nil {
		s.listing.closed = true
	}
	s.endListing()
	s.emptyTable()
	if p.host == "" && s.fresh && s.commandText == "" { // the second line of a prompt
		p.host = s.host
	}
	s.weighProse()
	s.depth, s.advised = r.depth, s.advised && p.host == ""
	s.start(p.command, r.number)
	if t := s.typed; t.remote != "" && hostName().MatchString(t.remote) {
		if p.host = t.remote; len(t.commands) == 0 {
			s.label, s.named, s.drifted = t.remote, false, false
		}
	} else if t.remote != "" || t.fanOut || t.folded {
		p.host, s.label, s.prose, s.foreign = "", "", true, true
	} else if p.host != "" {
		s.label = ""
	}
	if s.typed.space != "" {
		p.host = strings.TrimPrefix(p.host+"/"+s.typed.space, "/")
	}
	if s.host, s.hosts, s.sure = p.host, nil, p.host != ""; s.sure {
		s.hosts = []string{p.host}
	}
	if !s.sure && s.named && s.typed.space == "" {
		s.host = s.label
	}
	s.recordChanges(r.number)
}

func (s *session) start(text string, number int) {
	s.typed, s.commandText, s.commandLine, s.fresh, s.keys, s.unconfirmed = parseTyped(text), text, number, true, nil, nil
	if len(s.typed.commands) == 1 {
		s.keys = s.typed.commands[0].keys()
	}
}

// recordChanges notes the commands that make earlier listings out of date. Without a host in the
// prompt, they may be only a proposal.
func (s *session) recordChanges(number int) {
	for _, c := range s.typed.commands {
		writes := c.writes(number)
		switch {
		case !c.changes || c.kind == kindNone || c.kind == kindSettings && writes == nil:
		case s.hosts == nil && c.kind == kindSettings:
			s.proposals.add(number, number)
		case c.kind == kindSettings:
			s.unconfirmed = s.record(&listing{kind: kindSettings, command: c, settings: writes}, number)
		case s.hosts != nil:
			s.record(&listing{kind: c.kind, command: c}, number)
		}
	}
}

// emptyTable records that a host printed nothing for a routing table.
func (s *session) emptyTable() {
	if !s.fresh || s.hosts == nil || len(s.typed.commands) != 1 {
		return
	}
	if c := s.typed.commands[0]; c.kind == kindRoutes && !c.changes && !slices.Contains([]string{"", "main", "all", "0", "local", "?"}, c.table) {
		s.record(&listing{kind: kindRoutes, form: formIP, command: c, closed: true}, s.commandLine)
	}
}

// wrapsCommand joins the rest of a command to its prompt.
func (s *session) wrapsCommand(r row, w []string) bool {
	if !s.fresh || s.commandText == "" || len(s.commandText) > sniffLen {
		return false
	}
	last := s.commandText[strings.LastIndexByte(s.commandText, ' ')+1:]
	goesOn := slices.Contains([]string{"table", "dev", "|", `\`, "grep", "-E", "-w", ">"}, last) || slices.Contains([]string{"table", "dev", "|", "show"}, w[0]) ||
		len(last) == 2 && last[0] == '-' && isAddress(w[0]) || len(w) > 1 && len(w[0]) == 2 && w[0][0] == '-' && isAddress(w[1])
	if !goesOn || shapeOf(w) != nil && last != "-w" {
		return false
	}
	s.start(strings.TrimSuffix(s.commandText, `\`)+" "+r.text, s.commandLine)
	s.recordChanges(s.commandLine)
	return true
}
