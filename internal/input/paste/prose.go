package paste

import (
	"slices"
	"strings"

	"github.com/arpflux/arpflux/internal/input/paste/line"
)

const maxSentence = 40 // words

const partWords = `server client host node machine box peer worker target initiator sender receiver vm pod`

var (
	heading = line.Pattern(`(?i)^[-=#*\[( ]*(?:(?:and|on|from|for|at|the) )*((?:(?:first|second|third|other|local|remote) )?` +
		`(?:` + strings.ReplaceAll(partWords, " ", "|") + `)(?:[ _-]?(?:\d+|[a-z]\b)|))` +
		`(?: side| node| machine| host)?(?: ?\([^()]*\))?[-=#*:\]) ]*$`)
	namedHeading = line.Pattern(`(?i)^(?:(?:and )?(?:on|from|at) (?:host |node )?([\w.-]+):|[-=#*]+ ?(\w[\w.-]*\w)(?: ?[-=#*]{2,}|:)|# ?([\d.]{7,15}))$`)
	notHost      = line.Pattern(`(?i)^(?:eth|en[opsx]|em\d|ib[\dps]|p\d+p|net\d|bond|br\d|vlan|mlx|mthca|roce|rxe|hca|nic|port|rail|gpu\d$|rank|` +
		`test|run|step|case|try|v\d|ipv|rhel|centos|sles|ubuntu|ofed|x86|arm|connectx|cx\d)`)
	role      = line.Pattern(`(?i)\b(?:on|from|for|at|of|is) (?:the |my |our )?(server|client|target|initiator)\b`)
	otherPort = line.Pattern(`(?i)\b(?:other|second|2nd) (?:port|interface|nic|card|rail|hca|adapter)\b|^(?:and|port ?\d):?$`)
	otherHost = line.Pattern(`(?i)\b(?:other|another|second|peer|remote|client|server|both|mine|ours|my own|for (?:reference|comparison)|defaults are|(?:host|node|machine|box) ?(?:\d+|[ab]))\b`)
	advice    = line.Pattern(`(?i)\b(?:try|tried|trying|set|setting|add|added|adding|put|should|could|would|need|needs|must|use|suggest\w*|recommend\w*|` +
		`apply|fix|cures?|solves?|solution|defaults? (?:is|are)|workaround|example|e\.g|says?|if|expected)\b|sysctl\.(?:conf|d)`)
	// places are the words before the name of the host whose output follows, as "to" is not.
	places       = set(`on from for at of is and node host machine server client`)
	parts        = set(partWords)
	testPrograms = set(`rping ucmatose udaddy ib_acme`)
)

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
	if s.listed == s.scanner.post {
		s.listed = postID{}
	}
	s.hosts, s.sure, s.prose, s.typed.commands, s.keys = nil, false, true, nil, nil
	// Only the last few lines before a listing matter, so the patterns wait until one comes.
	s.recent[s.said%len(s.recent)] = r.text
	s.said++
	if leads := strings.HasSuffix(r.text, ":") && len(w) < 16 && len(r.text) < 120; leads || len(w) < 7 && len(r.text) < 60 {
		s.readHeading(r.text, w, leads)
	}
	s.readRun(r, w)
}

// readRun finds where a test program's run begins in a sentence, and where it ends.
func (s *session) readRun(r row, w []string) {
	if begins(w, "return", "status") {
		s.commandText, s.commandLine = "", 0
	}
	for i := 1; i < min(len(w), maxSentence); i++ {
		if w[i][0] == '-' && testPrograms[strings.TrimLeft(w[i-1], "\"'`(./")] {
			s.commandText, s.commandLine = strings.ReplaceAll(strings.Join(w[i-1:min(len(w), maxSentence)], " "), "`", " "), r.number
			return
		}
	}
}

// readHeading reads a short line, or one that leads to what follows.
func (s *session) readHeading(text string, w []string, leads bool) {
	label, named := s.hostIn(w, leads), true
	if label == "" {
		label, named = labelOf(text, leads)
	}
	if label == "" {
		if leads && s.host != "" && otherHost().MatchString(otherPort().ReplaceAllString(text, "")) {
			s.host = ""
		}
		return
	}
	// What advises is still advice, though it says where.
	s.advised = slices.ContainsFunc(s.recent[:min(s.said, len(s.recent))], advises)
	s.label, s.named, s.drifted, s.said = label, named, false, 0
	if !named || label != s.host {
		s.host, s.commandText, s.commandLine = "", "", 0
	}
	if named {
		s.host = label
	}
}

// hostIn gives the one host, of those that prompts have named, of which the line speaks.
func (s *session) hostIn(w []string, leads bool) (host string) {
	if len(s.prompted) == 0 || !leads && len(w) > 2 {
		return ""
	}
	for i, word := range w {
		name := shortName(strings.Trim(strings.TrimSuffix(word, "'s"), "()[],.:=#*`'\""))
		if !s.prompted[name] || len(name) < 3 && !hasDigit(name) {
			continue
		}
		if host != "" && host != name || i > 0 && word[0] != '(' && !places[strings.ToLower(w[i-1])] {
			return ""
		}
		host = name
	}
	return host
}

// mayHead spares most short lines of a log the patterns.
func mayHead(text string) bool {
	if strings.ContainsRune("-=#*", rune(text[0])) {
		return true
	}
	for word := range strings.FieldsFuncSeq(strings.ToLower(text), func(r rune) bool { return r < 'a' || r > 'z' }) {
		if places[word] || parts[word] || parts[word[:len(word)-1]] {
			return true
		}
	}
	return false
}

// labelOf gives a part that a host plays, such as "server", or its name or address.
func labelOf(text string, leads bool) (label string, named bool) {
	if !mayHead(text) {
		return "", false
	}
	if m := heading().FindStringSubmatch(text); m != nil {
		return strings.ToLower(m[1]), false
	}
	if m := namedHeading().FindStringSubmatch(text); m != nil {
		if name := m[1] + m[2] + m[3]; isAddress(name) {
			return name, false
		} else if hasDigit(name) && name[0] > '9' && !notHost().MatchString(name) {
			return shortName(name), true
		}
	}
	if !leads {
		return "", false
	}
	if m := role().FindStringSubmatch(text); m != nil && !otherHost().MatchString(strings.Replace(text, m[0], "", 1)) {
		return strings.ToLower(m[1]), false
	}
	return "", false
}

func advises(text string) bool { return advice().MatchString(text[max(0, len(text)-400):]) }

// weighProse applies the latest lines of prose to the listing that follows them.
func (s *session) weighProse() {
	if s.said == 0 {
		return
	}
	s.advised = false
	for _, text := range s.recent[:min(s.said, len(s.recent))] {
		text = text[max(0, len(text)-400):]
		s.advised = s.advised || advises(text)
		if rest := otherPort().ReplaceAllString(text, ""); rest != text && s.said == 1 && !otherHost().MatchString(rest) {
			s.prose = false // it only leads from one port to the next
		} else if otherHost().MatchString(text) {
			s.foreign, s.label = true, ""
		}
	}
	s.drifted, s.said = s.prose, 0
}

// chatter is what tools print among their output. A mailer may wrap it anywhere.
var chatter = []string{
	"Ifconfig uses the ioctl access method to get the full address information, which limits hardware addresses to 8 bytes. " +
		"Because Infiniband address has 20 bytes, only the first 8 bytes are displayed correctly. Ifconfig is obsolete! For replacement check ip.",
	"Infiniband hardware address can be incorrect! Please read BUGS section in ifconfig(8).",
}

var warnings = []string{"Ifconfig uses the", "Because Infiniband", "Ifconfig is obsolete", "Infiniband hardware address",
	"sysctl: reading key", "sysctl: permission denied on key", "* Applying /", "[sudo] password", "Warning: Permanently added"}

// isChatter reports whether the row is a warning that does not end a listing, or precedes one.
func (s *session) isChatter(r row) bool {
	if s.listing == nil && (s.commandLine == 0 || len(s.typed.commands) == 0) {
		return false
	}
	s.chatting = slices.ContainsFunc(warnings, func(c string) bool { return strings.HasPrefix(r.text, c) }) ||
		s.chatting && slices.ContainsFunc(chatter, func(c string) bool { return strings.Contains(c, r.text) })
	return s.chatting
}
