package paste

import (
	"html"
	"strings"
	"unicode/utf8"

	"github.com/arpflux/arpflux/internal/input/paste/line"
)

const escape = 0x1b

// row is a line, or one pane's part of it.
type row struct {
	number int
	text   string
	depth  int // of mail quoting
	pane   int
}

var (
	colours = line.Pattern(`(?:\x1b|\^\[|␛|\\e|\\033|\\x1b|\x{fffd})\[[0-9;?]*[A-Za-z]|\x1b\][^\a\x1b]*(?:\a|\x1b\\)?|\x1b[()].|\x1b.?`)
	tags    = line.Pattern(`</?(?:pre|code|br|p|div|span|a|b|i|em|strong|font|li|tt|blockquote|details|summary)(?: [^<>]*)?/?>|<(?:mailto:|https?://)[^<>]*>`)
	// portHead finds where a port begins in output that a web page ran together.
	portHead = line.Pattern(`\s((?:\d+: )?[\w.@-]+: (?:flags=\d+)?<[A-Z_,-]*(?:CAST|LOOPBACK)|[\w.:-]+ +Link encap:)`)
	breaks   = line.Pattern(`(?i)<br ?/?>|</(?:p|div|pre)>`)
	// lostSpaces finds a line in which a mail archive wrote "?" for each hard space.
	lostSpaces = line.Pattern(`^[> ]*\? ?\?[? ]*[A-Za-z]|\? ?(?:Link encap|HWaddr|Bcast:|Mask:|MTU:|Metric:|netmask \d|mtu \d)`)
	// misread has characters of UTF-8 that were taken for Latin-1.
	misread  = strings.NewReplacer("Â\u00a0", " ", "â”‚", "│", "â\u0094\u0082", "│")
	markdown = strings.NewReplacer(`\_`, "_", `\<`, "<", `\>`, ">", `\~`, "~", `\#`, "#", `\[`, "[", `\]`, "]")
	qp       = strings.NewReplacer("=3D", "=", "=20", " ", "=09", "\t", "=C2=A0", " ", "=A0", " ", "=E2=94=82", "│")
)

// plain takes out what terminals, browsers and mailers put in.
func plain(s string) string {
	var odd, markup, encoded bool
	for i := range len(s) {
		switch c := s[i]; {
		case c >= '?' && c != '^' && c != '\\' && c < 0x7f:
		case c < ' ' && c != '\t', c >= '?':
			odd = true
		case c == '&', c == '<':
			markup = true
		case c == '=' && i+2 < len(s) && (s[i+1:i+3] == "3D" || s[i+1:i+3] == "C2" || s[i+1:i+3] == "A0" || s[i+1:] == "20" || strings.HasPrefix(s[i:], "=E2=") || strings.HasPrefix(s, "=09")):
			encoded = true
		}
	}
	if encoded {
		s = qp.Replace(s)
	}
	if odd && strings.Contains(s, `\`) {
		s = markdown.Replace(s)
	}
	if odd && strings.ContainsAny(s, "Ââ") {
		s = misread.Replace(s)
	}
	if strings.Contains(s, "?") && !strings.Contains(s, ".?") && !strings.Contains(s, "?.") && lostSpaces().MatchString(s) {
		s = strings.ReplaceAll(s, "?", " ")
	}
	if markup {
		s = html.UnescapeString(tags().ReplaceAllString(s, ""))
	}
	if odd || markup {
		s = strings.Map(plainRune, colours().ReplaceAllString(s, ""))
	}
	return s
}

func plainRune(r rune) rune {
	switch {
	case r == '\t':
	case r < ' ', r == 0x7f, r == 0xfeff, r == 0xad, r >= 0x200b && r <= 0x200f:
		return -1
	case r == 0xa0, r >= 0x2000 && r <= 0x200a, r == 0x202f, r == 0x3000, r == utf8.RuneError: // the last is often Latin-1's 0xa0
		return ' '
	case r == '‘', r == '’':
		return '\''
	case r == '“', r == '”':
		return '"'
	case r >= 0x2010 && r <= 0x2014, r == '−':
		return '-'
	}
	return r
}

func unquote(s string) (text string, depth int) {
	for {
		n := quoteMark(s)
		if n == 0 {
			return s, depth
		}
		s, depth = strings.TrimPrefix(s[n:], " "), depth+1
	}
}

// quoteMark gives the length of a leading ">", "|" or indented "Name>".
func quoteMark(s string) int {
	rest := strings.TrimLeft(s, " \t")
	indent := len(s) - len(rest)
	switch {
	case rest == "":
	case rest[0] == '>', s[0] == '|' && !isCommand(s[1:min(len(s), 40)]) && (len(s) == 1 || s[len(s)-1] != '|'): // no rest of a pipeline, or row of a table
		return indent + 1
	case indent == 4 && rest[0] >= 'A' && rest[0] <= 'Z':
		if name := 1 + len(rest[1:]) - len(strings.TrimLeft(rest[1:], "abcdefghijklmnopqrstuvwxyz")); name > 1 && strings.HasPrefix(rest[name:], ">") {
			return indent + name + 1
		}
	}
	return 0
}

// unstamp takes off the time that CI services and container logs put before every line.
func unstamp(s string) string {
	if len(s) < 20 || s[10] != 'T' || s[4] != '-' || s[13] != ':' {
		return s
	}
	if stamp, rest, _ := strings.Cut(s, " "); strings.HasSuffix(stamp, "Z") {
		return rest
	}
	return s
}

// unfence takes off code fences and the marks of inline code and bold text.
func unfence(s string) string {
	if s == "" {
		return s
	}
	if strings.HasPrefix(s, "```") || strings.HasPrefix(s, "~~~") || strings.HasPrefix(s, "{code") || s == "{noformat}" {
		if !strings.Contains(s, " ") {
			return ""
		}
	}
	if s[0] == '`' || s[len(s)-1] == '`' {
		s = strings.TrimSpace(strings.Trim(s, "`"))
	}
	if strings.Contains(s, "**") && !strings.Contains(s, ".*") && !strings.Contains(s, "*.") && !strings.Contains(s, "*:*") {
		s = strings.TrimSpace(strings.ReplaceAll(s, "**", ""))
	}
	return s
}

// cleaner turns lines into rows, giving split panes one after the other.
type cleaner struct {
	emit func(row)
	soft row // a quoted-printable line that goes on

	panes  [][]row
	held   int // bytes in panes
	column int // of a plain | between two panes
}

const (
	maxPanes = 8
	maxHeld  = 1 << 20
)

func (c *cleaner) line(number int, s string) {
	wraps := len(s) >= 69 && len(s) <= 77 && s[len(s)-1] == '=' && s[len(s)-2] != '='
	if c.soft.text != "" {
		number, s, c.soft = c.soft.number, c.soft.text+s, row{}
	}
	if wraps && len(s) < sniffLen {
		c.soft = row{number: number, text: s[:len(s)-1]}
		return
	}
	if !strings.Contains(s, "<") {
		c.piece(number, s)
		return
	}
	for _, piece := range breaks().Split(s, -1) {
		c.piece(number, piece)
	}
}

// piece takes a line, or what HTML shows as one.
func (c *cleaner) piece(number int, s string) {
	s, depth := unquote(unstamp(plain(s)))
	if strings.TrimSpace(s) == "" {
		return
	}
	cells := c.split(s)
	if n := len(c.panes); cells == nil && n > 0 && breaksOff(c.panes[n-1][len(c.panes[n-1])-1].text) {
		// A mailer wrapped the row, and this is the rest of its last pane.
		cells = append(make([]string, n-1), s)
	}
	if len(cells) != len(c.panes) || c.held > maxHeld {
		c.flush()
	}
	if cells == nil {
		c.send(row{number: number, text: s, depth: depth})
		return
	}
	if c.panes == nil {
		c.panes = make([][]row, len(cells))
	}
	c.held += len(s) + 64*len(cells)
	for i, cell := range cells {
		c.panes[i] = append(c.panes[i], row{number, cell, depth, i})
	}
}

func breaksOff(cell string) bool {
	cell = strings.TrimSpace(cell)
	return strings.HasSuffix(cell, ",") || strings.HasSuffix(cell, "error") || strings.HasSuffix(cell, "error:") || strings.HasSuffix(cell, "event:")
}

func (c *cleaner) split(s string) []string {
	if strings.Contains(s, "│") {
		return strings.SplitN(s, "│", maxPanes)
	}
	if c.column > 0 && c.column < len(s) && s[c.column] == '|' {
		return []string{s[:c.column], s[c.column+1:]}
	}
	c.column = 0
	if i := strings.Index(s, " |"); i > 0 {
		if p, ok := parsePrompt(strings.TrimSpace(s[i+2:])); ok && p.host != "" {
			c.column = i + 1
			return []string{s[:c.column], s[c.column+1:]}
		}
	}
	return nil
}

func (c *cleaner) flush() {
	for i, rows := range c.panes {
		width, full := 0, 0
		for _, r := range rows {
			switch n := utf8.RuneCountInString(r.text); {
			case n > width:
				width, full = n, 1
			case n == width:
				full++
			}
		}
		// A pane breaks lines at its edge, even inside a word. The last one is not padded, so
		// there only several rows of one width show the edge.
		edged := width >= 30 && (i < len(c.panes)-1 && full == len(rows) || full > 1)
		for j := 0; j < len(rows); j++ {
			r := rows[j]
			for joins := 0; edged && joins < 8 && j+1 < len(rows) && runsOn(rows[j].text, rows[j+1].text, width); joins++ {
				j++
				r.text += rows[j].text
			}
			c.send(r)
		}
	}
	c.panes, c.held = nil, 0
}

func runsOn(text, next string, width int) bool {
	if utf8.RuneCountInString(text) != width || strings.HasSuffix(text, " ") || strings.HasPrefix(next, " ") {
		return false
	}
	_, prompt := parsePrompt(strings.TrimSpace(next))
	return !prompt && shapeOf(strings.Fields(next)) == nil
}

func (c *cleaner) send(r row) {
	text := unfence(strings.TrimSpace(r.text))
	from := 0
	if strings.Contains(text, ": <") || strings.Contains(text, "encap:") || strings.Contains(text, "flags=") {
		for _, at := range portHead().FindAllStringSubmatchIndex(text, -1) {
			// One word and a colon is an index, or the prefix of a host.
			before := strings.TrimSpace(text[from:at[2]])
			if word, prefix := strings.CutSuffix(before, ":"); before != "" && (!prefix || strings.Contains(word, " ") || isCommand(word)) {
				r.text, from = before, at[2]
				c.emit(r)
			}
		}
	}
	if r.text = text[from:]; r.text != "" {
		c.emit(r)
	}
}

func (c *cleaner) close() {
	if c.soft.text != "" {
		c.line(0, "")
	}
	c.flush()
}
