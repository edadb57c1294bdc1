package explain

import (
	"net/netip"
	"strings"

	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/input/paste/line"
)

const (
	maxTail     = 256  // bytes of a line in which a wrapped message may begin
	maxWindow   = 2048 // bytes of a line that patterns see
	maxHosts    = 1024 // with a dump or an ibacm request in progress
	sourceReach = 24   // lines over which ibacm's source address holds
	columns     = 80   // where a terminal breaks a line, even inside a word
)

// NewReader gives a reader that yields the RDMA errors in a paste as Evidence.Symptoms.
func NewReader(source string) line.Reader { return newReader(source) }

func newReader(source string) *reader {
	return &reader{source: source, table: messages(), dumps: map[string]*dump{}, sources: map[string]acmSource{}}
}

type reader struct {
	source  string
	table   *table
	last    previous
	dumps   map[string]*dump     // by host
	sources map[string]acmSource // by host
	tally   tally
	// held is the latest error, which the next line may complete; rest is how many bytes followed it.
	held sighting
	rest int
}

// previous is the lines before, in case a message was wrapped.
type previous struct {
	lines   [2]ending // the latest is last
	host    string
	command int
}

// ending is the end of a line.
type ending struct {
	tail           []byte
	words          wordSet
	number, length int
}

// acmSource is the source address of the request that ibacm is logging.
type acmSource struct {
	address       netip.Addr
	line, command int
	path          bool // it has none: ib_acme -v asks for the empty path that a failure left
}

func (r *reader) Take(l line.Line) bool {
	last := &r.last
	if l.Host != last.host || l.CommandNumber != last.command {
		*last = previous{host: l.Host, command: l.CommandNumber, lines: [2]ending{{tail: last.lines[0].tail[:0]}, {tail: last.lines[1].tail[:0]}}}
	}
	words, first := r.table.scan(l.Text)
	used := false
	if all := words | last.lines[0].words | last.lines[1].words | r.brokenWords(l.Text); all != 0 {
		used = r.read(l, all, first)
	} else if r.held.failure != nil {
		r.release()
	}
	if len(r.dumps) > 0 {
		used = r.readDump(l) || used
	}
	tail := last.lines[0].tail[:0]
	tail = append(tail, l.Text[max(0, len(l.Text)-maxTail):]...)
	last.lines = [2]ending{last.lines[1], {tail, words, l.Number, len(l.Text)}}
	return used
}

// brokenWords finds words that a terminal cut in two.
func (r *reader) brokenWords(text string) wordSet {
	const reach = 20
	last := r.last.lines[1]
	if last.length != columns {
		return 0
	}
	var seam [2 * reach]byte
	n := copy(seam[:], last.tail[columns-reach:])
	n += copy(seam[n:], text)
	words, _ := r.table.scan(string(seam[:n]))
	return words
}

// read tries the messages that have one of the words, on this line and the ends of those before.
func (r *reader) read(l line.Line, words wordSet, first int) bool {
	text, before := l.Text, squeeze(string(r.last.lines[0].tail)+" "+string(r.last.lines[1].tail))
	if len(text) > maxWindow {
		if first > maxTail && first < len(text) {
			text, before = text[first-maxTail:], ""
		}
		text = text[:min(len(text), maxWindow)]
	}
	text = squeeze(text)
	joints := []string{" "}
	// Digits on both sides are more often a status and the next line's timestamp.
	if r.last.lines[1].length == columns && before != "" && text != "" && (!isDigit(before[len(before)-1]) || !isDigit(text[0])) {
		joints = append(joints, "")
	}
	for _, joint := range joints {
		joined := before + joint + text
		for i := range r.table.messages {
			m := &r.table.messages[i]
			if m.words&words == 0 {
				continue
			}
			if found, ok := m.find(joined, len(before)+len(joint)); ok && !found.mentioned(text) && r.accept(l, found, len(before)) {
				return r.held.failure == nil || !r.held.Harmless
			}
		}
	}
	r.release()
	return false
}

// accept acts on a match, in whose text the current line begins at offset.
func (r *reader) accept(l line.Line, m match, offset int) bool {
	number := l.Number
	if m.at[0] < offset-len(squeeze(string(r.last.lines[1].tail))) {
		number = r.last.lines[0].number
	} else if m.at[0] < offset {
		number = r.last.lines[1].number
	}
	switch m.Role {
	case roleSource, rolePath:
		text := m.group("addr")
		if strings.HasSuffix(text, ":") { // the next line's timestamp
			return false
		}
		r.release()
		path := m.Role == rolePath || strings.Contains(text, "LID(") || r.sources[l.Host].path && strings.HasPrefix(text, "fe80:")
		remember(r.sources, l.Host, acmSource{parseAddress(text), l.Number, l.CommandNumber, path})
		return true
	case roleDump:
		r.release()
		if d := r.dumps[l.Host]; d == nil || !strings.HasPrefix(m.text[m.at[0]:], "cqe_dump") { // which starts every row
			remember(r.dumps, l.Host, &dump{line: number, patience: dumpPatience})
		}
		return true
	default:
	}
	s, ok := m.decode()
	if !ok {
		return false
	}
	s.host, s.line = strings.Clone(l.Host), number
	if from := r.sources[l.Host]; s.Kind == evidence.SymptomUnknownSource && from.command == l.CommandNumber && l.Number-from.line <= sourceReach {
		if from.path && m.group("acm") != "" {
			delete(r.sources, l.Host)
			return true
		} else if !from.path {
			s.address = from.address
		}
	}
	if m.group("acm") != "" { // the response ends the request
		delete(r.sources, l.Host)
	}
	if !s.address.IsValid() && (m.Tool != "" || m.group("event") != "") {
		s.address = m.Tool.address(l.Command, s.Kind)
	}
	if completes := m.at[0] < offset-r.rest; !completes {
		r.release()
	}
	r.held, r.rest = s, len(m.text)-m.at[1]
	return true
}

func (r *reader) readDump(l line.Line) bool {
	d := r.dumps[l.Host]
	if d == nil {
		return false
	}
	found, used := d.take(l.Text)
	for _, s := range found {
		s.host = strings.Clone(l.Host)
		r.tally.add(s)
	}
	if d.patience <= 0 {
		delete(r.dumps, l.Host)
	}
	return used
}

func (r *reader) release() {
	if r.held.failure != nil {
		r.tally.add(r.held)
		r.held = sighting{}
	}
}

func (r *reader) Evidence() evidence.Evidence {
	r.release()
	var ev evidence.Evidence
	for _, s := range r.tally.list() {
		if !s.Harmless {
			ev.Symptoms = append(ev.Symptoms, evidence.Symptom{
				Kind: s.Kind, Address: s.address, Host: s.host, Detail: s.detail(), Next: s.aimed(s.Next),
				Ref: evidence.Ref{Source: r.source, Line: s.line},
			})
		}
	}
	return ev
}

func remember[T any](byHost map[string]T, host string, value T) {
	if len(byHost) >= maxHosts {
		clear(byHost)
	}
	byHost[strings.Clone(host)] = value
}

func squeeze(text string) string { return strings.Join(strings.Fields(text), " ") }

func isDigit(b byte) bool { return '0' <= b && b <= '9' }
