package traffic

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/input/paste/line"
	"github.com/arpflux/arpflux/internal/wire"
	"github.com/arpflux/arpflux/internal/wire/observe"
)

const (
	// maxRecord is more than tcpdump prints before the words that matter.
	maxRecord      = 600
	maxRecordLines = 8
)

// askers remembers who asked for an address, because a printed reply does not say whom it is for.
type askers struct {
	latest  netip.Addr
	waiting netip.Addr      // another, whose request just before had no reply yet
	replied evidence.HWAddr // the first port to reply since the latest request
}

// tcpdump turns printed packets back into packets, for the same Listener that reads a capture.
type tcpdump struct {
	source        string
	listener      *observe.Listener
	sawResolution bool
	askers        map[netip.Addr]askers
	clock         time.Time     // made up, for lines without a timestamp
	timeOfDay     time.Duration // of the latest line that has no date
	days          int           // midnights that such lines have passed

	runs         int // days added to the times of tshark, which count from the start of each run
	lastNumbered int // the latest line that starts with a digit, as each row of tshark does

	stamps  stampRun
	session session
	places  map[string]evidence.Vantage // what the sessions tell of each place, by its name
	gaps    []string                    // why packets are missing
	unread  line.Ranges                 // the lines of ARP packets that made no sense

	// A record is the text of one packet, which a mail program may have wrapped. It is empty
	// between packets.
	record  string
	start   line.Line // its first line
	pending bool      // it may need more lines to make sense
}

// NewTcpdump reads tcpdump's lines, with or without -e, -v and timestamps, and tshark's.
func NewTcpdump(source string) line.Reader {
	return &tcpdump{
		source:   source,
		listener: observe.NewTextListener(source),
		askers:   map[netip.Addr]askers{},
		places:   map[string]evidence.Vantage{},
	}
}

func (t *tcpdump) Take(l line.Line) bool {
	taken := t.take(l)
	if l.Text != "" && isDigit(l.Text[0]) {
		t.lastNumbered = l.Number
	}
	return taken
}

func (t *tcpdump) take(l line.Line) bool {
	mentionsARP := hasARPVerb(l.Text)
	stamped := looksStamped(l.Text)
	switch {
	case !mentionsARP && maySummarize(l.Text) && t.takeSummary(l), !stamped && t.takeBanner(l):
		return true
	case stamped && !mentionsARP && !mayStartPacket(l.Text): // It is a line of some log, or another protocol.
		t.session.follow(l)
		t.session.packets++
		t.endRecord()
		return false
	case stamped && timestamp().MatchString(l.Text), mentionsARP && !t.pending:
		t.startRecord(l)
	case t.record == "" || len(t.record) > maxRecord || t.farFromStart(l):
		t.endRecord()
		return false
	case !t.pending:
		return trailsPacket(l.Text)
	default:
		t.record += " " + l.Text
	}
	t.pending = !t.addRecord()
	return !t.pending || strings.Contains(t.record, "ethertype")
}

// trailsPacket reports whether a line is the wrapped end of a packet, or its options or bytes. They tell
// nothing more, but a line that is not taken ends a run, and a packet like an earlier one then passes for a quote.
func trailsPacket(s string) bool {
	isWrapped := strings.HasPrefix(s, "length ") || strings.Trim(s, "0123456789") == ""
	return isWrapped || strings.HasPrefix(s, "0x00") || strings.Contains(s, "link-address option (")
}

// hasARPVerb reports whether s holds "who-has" or "is-at". It sees every line of a log, so it looks
// for their hyphen, which is rarer than their first letters.
func hasARPVerb(s string) bool {
	for {
		at := strings.IndexByte(s, '-')
		if at < 0 {
			return false
		}
		before := s[:at]
		s = s[at+1:]
		isRequest := strings.HasSuffix(before, "who") && strings.HasPrefix(s, "has")
		isReply := strings.HasSuffix(before, "is") && strings.HasPrefix(s, "at")
		if isRequest || isReply {
			return true
		}
	}
}

// looksStamped reports whether a line may start with a timestamp. It spares most lines a regexp.
func looksStamped(s string) bool {
	if len(s) <= 12 || !isDigit(s[0]) {
		return false
	}
	timeOfDay := s[2] == ':' && s[8] == '.'
	unixTime := s[10] == '.'
	dateAndTime := s[4] == '-' && len(s) > 19 && s[19] == '.'
	return timeOfDay || unixTime || dateAndTime || strings.Contains(s[:8], "  ") // The last is tcpdump -#.
}

// mayStartPacket reports whether a line has two ends, a hardware address or the word ARP.
func mayStartPacket(s string) bool {
	const colonsInTimeAndMAC = 7
	return strings.Contains(s, " >") || strings.Count(s, ":") >= colonsInTimeAndMAC ||
		strings.Contains(s, "ARP") || strings.Contains(s, " arp")
}

func (t *tcpdump) farFromStart(l line.Line) bool { return l.Number > t.start.Number+maxRecordLines }

func (t *tcpdump) startRecord(l line.Line) {
	anotherRun := l.CommandNumber != t.start.CommandNumber || t.farFromStart(l)
	if anotherRun {
		t.release()
		t.clock = t.clock.Add(time.Minute)
	}
	t.endRecord()
	t.session.follow(l)
	if looksStamped(l.Text) {
		t.session.packets++
	}
	t.record = strings.Clone(l.Text)
	t.start = l
}

// endRecord gives up on a record that is still waiting for more lines.
func (t *tcpdump) endRecord() {
	if t.pending && arpWords().MatchString(t.record) {
		t.noteUnread(t.start.Number)
	}
	t.record = ""
	t.pending = false
}

// noteUnread takes the line of an ARP packet that made no sense. It may have been a reply.
func (t *tcpdump) noteUnread(number int) {
	t.unread.Add(number, number)
	t.release()
	t.listener.NoteLoss()
}

// addRecord gives the listener the record's packet, and reports whether it holds a whole one.
func (t *tcpdump) addRecord() bool {
	p := observe.Packet{Frame: t.start.Number}
	text, port := parseHeader(&p, t.record)
	switch {
	case t.parseResolution(&p, text):
		if !p.ARP.Sender.IsValid() || !p.ARP.Target.IsValid() {
			return false
		}
		t.locate(&p, port)
		t.addResolution(&p)
	case parseEcho(&p, text):
		t.locate(&p, port)
		t.add(&p)
	default:
		return false
	}
	return true
}

func (t *tcpdump) addResolution(p *observe.Packet) {
	p.Kind = wire.KindND
	if p.ARP.Sender.Is4() {
		p.Kind = wire.KindARP
	}
	t.sawResolution = true
	t.add(p)
}

func (t *tcpdump) deliver(p *observe.Packet) {
	if p.Time.IsZero() && p.ARP.Sender.IsValid() {
		p.Time = t.tick(p.ARP.Reply)
	}
	p.Time = t.passMidnight(p.Time)
	t.listener.Add(p)
}

// parseResolution sets p.ARP, and reports whether the text is that of an ARP or ND message.
func (t *tcpdump) parseResolution(p *observe.Packet, text string) bool {
	switch {
	case parseRequest(p, text):
		t.noteAsker(p)
		return true
	case parseReply(p, text):
		t.findAsker(p)
		return true
	}
	return parseDiscovery(p, text)
}

// passMidnight moves a time of day on by as many days as have begun since the first line.
func (t *tcpdump) passMidnight(at time.Time) time.Time {
	const day = 24 * time.Hour
	sinceMidnight := at.Sub(time.Unix(0, 0))
	if sinceMidnight < 0 || sinceMidnight >= day {
		return at
	}
	if t.timeOfDay-sinceMidnight > day/2 {
		t.days++
	}
	t.timeOfDay = sinceMidnight
	return at.AddDate(0, 0, t.days)
}

func (t *tcpdump) noteAsker(request *observe.Packet) {
	if len(t.askers) > maxAddresses {
		clear(t.askers)
	}
	a := &request.ARP
	before := t.askers[a.Target]
	now := askers{latest: a.Sender}
	if before.replied.IsZero() && before.latest != a.Sender {
		now.waiting = before.latest
	}
	t.askers[a.Target] = now
}

// findAsker sets whom a reply is for: the latest asker, unless the port has answered that one already.
func (t *tcpdump) findAsker(reply *observe.Packet) {
	a := &reply.ARP
	known, ok := t.askers[a.Sender]
	a.Target = cmp.Or(known.latest, observe.UnknownAsker)
	switch {
	case reply.Broadcast:
		a.Target = a.Sender
	case known.replied == a.SenderHW && known.waiting.IsValid():
		a.Target = known.waiting
	case ok && known.replied.IsZero():
		known.replied = a.SenderHW
		t.askers[a.Sender] = known
	}
}

// tick makes up a time. A request starts a new second, so that later replies are for it alone.
func (t *tcpdump) tick(isReply bool) time.Time {
	t.clock = t.clock.Add(time.Millisecond)
	if !isReply {
		t.clock = t.clock.Add(time.Second)
	}
	return t.clock
}

func (t *tcpdump) Evidence() evidence.Evidence {
	t.endRecord()
	t.release()
	var ev evidence.Evidence
	var gaps []string
	if t.sawResolution {
		ev = t.listener.Evidence()
		gaps = t.gaps
	}
	for i := range ev.Vantages {
		v := &ev.Vantages[i]
		told := t.places[v.View.Port]
		v.Host = told.Host
		v.Port = told.Port
		v.AllPorts = told.AllPorts
		v.Lossy = v.Lossy || told.Lossy
	}
	if !t.unread.Empty() {
		gaps = append(gaps, fmt.Sprintf("the ARP in %s, %s: it is cut short, or has names or masks for addresses; "+
			"paste the whole lines of 'tcpdump -n'", t.source, &t.unread))
	}
	if len(gaps) > 0 {
		ev.Coverage.Partial = true
		ev.Coverage.Untested = slices.Concat(gaps, ev.Coverage.Untested)
	}
	return ev
}
