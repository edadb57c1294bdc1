package scan

import (
	"strings"

	"github.com/arpflux/arpflux/internal/input/paste/line"
	"github.com/arpflux/arpflux/internal/input/paste/shell"
	"github.com/arpflux/arpflux/internal/input/paste/word"
)

// roleWords are the parts that a host may play.
const roleWords = `server client host node machine box peer worker target initiator sender receiver vm pod`

var (
	roles = word.NewSet(roleWords)
	// placeWords come before the name of the host whose output follows, as "to" does not.
	placeWords = word.NewSet(`on from for at of is and node host machine server client`)

	// roleHeading is "Server:" or "== on the second node ==".
	roleHeading = line.Pattern(`(?i)^[-=#*\[( ]*(?:(?:and|on|from|for|at|the) )*` +
		`((?:(?:first|second|third|other|local|remote) )?(?:` + strings.ReplaceAll(roleWords, " ", "|") + `)` +
		`(?:[ _-]?(?:\d+|[a-z]\b)|))(?: side| node| machine| host)?(?: ?\([^()]*\))?[-=#*:\]) ]*$`)
	// nameHeading is "On gpu01:", "=== gpu01 ===" or "# 192.0.2.1".
	nameHeading = line.Pattern(`(?i)^(?:(?:and )?(?:on|from|at) (?:host |node )?([\w.-]+):` +
		`|[-=#*]+ ?(\w[\w.-]*\w)(?: ?[-=#*]{2,}|:)|# ?([\d.]{7,15}))$`)
	// notHost begins the names of ports, devices, test runs and systems, which such headings have too.
	notHost = line.Pattern(`(?i)^(?:eth|en[opsx]|em\d|ib[\dps]|p\d+p|net\d|bond|br\d|vlan|mlx|mthca|roce|rxe|hca|nic` +
		`|port|rail|gpu\d$|rank|test|run|step|case|try|v\d|ipv|rhel|centos|sles|ubuntu|ofed|x86|arm|connectx|cx\d)`)
	// roleInSentence is in "This is what I get on the client:".
	roleInSentence = line.Pattern(
		`(?i)\b(?:on|from|for|at|of|is) (?:the |my |our )?(server|client|target|initiator)\b`)
)

// readHeading reads a short line, or one that introduces what follows, for the host that it names.
func (t *terminal) readHeading(text string, w []string, introduces bool) {
	label := t.scanner.promptedHostIn(w, introduces)
	isHost := true
	if label == "" {
		label, isHost = parseLabel(text, introduces)
	}
	if label == "" {
		if introduces && t.host != "" && speaksOfOtherHost(text) {
			t.host = ""
		}
		return
	}

	// Advice is still advice, though it says where.
	t.weighAdvice()
	t.prose.count = 0
	t.setLabel(label, isHost)
	if !isHost || label != t.host {
		t.host = ""
		t.forgetCommand()
	}
	if isHost {
		t.host = t.origin.Label
	}
}

// promptedHostIn gives the one host, of those that prompts have named, of which the line speaks. It is
// empty if there is none, or more than one.
func (s *Scanner) promptedHostIn(w []string, introduces bool) string {
	if len(s.prompted) == 0 || (!introduces && len(w) > 2) {
		return ""
	}
	host := ""
	for i, each := range w {
		name := shell.ShortName(strings.Trim(strings.TrimSuffix(each, "'s"), "()[],.:=#*`'\""))
		couldBeAnyWord := len(name) < 3 && !word.HasDigit(name)
		if !s.prompted[name] || couldBeAnyWord {
			continue
		}
		isPlace := i == 0 || each[0] == '(' || placeWords.Has(strings.ToLower(w[i-1]))
		if !isPlace || (host != "" && host != name) {
			return ""
		}
		host = name
	}
	return host
}

// parseLabel gives a host's name, its address, or a part that it plays. It is empty for other lines.
func parseLabel(text string, introduces bool) (label string, isHost bool) {
	if !mayBeHeading(text) {
		return "", false
	}
	if m := roleHeading().FindStringSubmatch(text); m != nil {
		return strings.ToLower(m[1]), false
	}
	if m := nameHeading().FindStringSubmatch(text); m != nil {
		name := m[1] + m[2] + m[3]
		if word.IsAddress(name) {
			return name, false
		}
		if word.HasDigit(name) && name[0] > '9' && !notHost().MatchString(name) {
			return shell.ShortName(name), true
		}
	}
	if !introduces {
		return "", false
	}
	m := roleInSentence().FindStringSubmatch(text)
	if m == nil || otherHost().MatchString(strings.Replace(text, m[0], "", 1)) {
		return "", false
	}
	return strings.ToLower(m[1]), false
}

// headingStarts has, by their first letters, the words with which roleHeading or nameHeading may start.
var headingStarts = func() (starts [256][]string) {
	for each := range strings.FieldsSeq(roleWords + ` and on from for at the first second third other local remote`) {
		starts[each[0]] = append(starts[each[0]], each)
	}
	return starts
}()

// mayStartHeading is false only if a line of several words, with no colon at its end, is no heading.
func mayStartHeading(text string) bool {
	const lowerCase = 0x20
	for _, start := range headingStarts[text[0]|lowerCase] {
		if strings.EqualFold(text[:min(len(text), len(start))], start) {
			return true
		}
	}
	return strings.IndexByte("-=#*[(", text[0]) >= 0
}

// mayBeHeading spares most short lines of a log the patterns.
func mayBeHeading(text string) bool {
	if strings.ContainsRune("-=#*", rune(text[0])) {
		return true
	}
	isGap := func(r rune) bool { return r < 'a' || r > 'z' }
	for each := range strings.FieldsFuncSeq(strings.ToLower(text), isGap) {
		// A letter may follow the role, as in "nodeB".
		if placeWords.Has(each) || roles.Has(each) || roles.Has(each[:len(each)-1]) {
			return true
		}
	}
	return false
}
