package traffic

import (
	"cmp"
	"net/netip"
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

// unknownAsker stands in where a printed reply does not say whom it is for.
var unknownAsker = netip.AddrFrom4([4]byte{255, 255, 255, 255})

// tcpdump turns printed packets back into packets, for the same Listener that reads a capture.
type tcpdump struct {
	listener      *observe.Listener
	sawResolution bool
	askers        map[netip.Addr]netip.Addr // the latest for each address
	clock         time.Time                 // made up, for lines without a timestamp
	timeOfDay     time.Duration             // of the latest line that has no date
	days          int                       // midnights that such lines have passed

	// A record is the text of one packet, which a mail program may have wrapped. It is empty
	// between packets.
	record  string
	start   line.Line // its first line
	pending bool      // it may need more lines to make sense
}

// NewTcpdump reads tcpdump's lines, with or without -e, -v and timestamps.
func NewTcpdump(source string) line.Reader {
	return &tcpdump{listener: observe.NewTextListener(source), askers: map[netip.Addr]netip.Addr{}}
}

func (t *tcpdump) Take(l line.Line) bool {
	mentionsARP := hasARPVerb(l.Text)
	stamped := looksStamped(l.Text)
	switch {
	case stamped && !mentionsARP && !mayStartPacket(l.Text): // It is a line of some log.
		t.record = ""
		return false
	case stamped && timestamp().MatchString(l.Text), mentionsARP && !t.pending:
		t.startRecord(l)
	case t.record == "" || len(t.record) > maxRecord || t.farFromStart(l):
		t.record = ""
		t.pending = false
		return false
	case !t.pending: // The wrapped end of a packet tells nothing more.
		return strings.HasPrefix(l.Text, "length ") || strings.Trim(l.Text, "0123456789") == ""
	default:
		t.record += " " + l.Text
	}
	t.pending = !t.addRecord()
	return !t.pending || strings.Contains(t.record, "ethertype")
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
		t.clock = t.clock.Add(time.Minute)
	}
	t.record = strings.Clone(l.Text)
	t.start = l
}

// addRecord gives the listener the record's packet, and reports whether it holds a whole one.
func (t *tcpdump) addRecord() bool {
	var p observe.Packet
	text := parseHeader(&p, t.start, t.record)
	switch {
	case t.parseResolution(&p, text):
		if !p.ARP.Sender.IsValid() || !p.ARP.Target.IsValid() {
			return false
		}
		p.Kind = wire.KindND
		if p.ARP.Sender.Is4() {
			p.Kind = wire.KindARP
		}
		if p.Time.IsZero() {
			p.Time = t.tick(p.ARP.Reply)
		}
		t.sawResolution = true
	case !parseEcho(&p, text):
		return false
	}
	p.Time = t.passMidnight(p.Time)
	t.listener.Add(&p)
	return true
}

// parseResolution sets p.ARP, and reports whether the text is that of an ARP or ND message.
func (t *tcpdump) parseResolution(p *observe.Packet, text string) bool {
	switch {
	case parseRequest(p, text):
		if len(t.askers) > maxAddresses {
			clear(t.askers)
		}
		t.askers[p.ARP.Target] = p.ARP.Sender
		return true
	case parseReply(p, text):
		// tcpdump does not print whom a reply is for.
		p.ARP.Target = cmp.Or(t.askers[p.ARP.Sender], unknownAsker)
		if p.Broadcast {
			p.ARP.Target = p.ARP.Sender
		}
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

// tick makes up a time. A request starts a new second, so that later replies are for it alone.
func (t *tcpdump) tick(isReply bool) time.Time {
	t.clock = t.clock.Add(time.Millisecond)
	if !isReply {
		t.clock = t.clock.Add(time.Second)
	}
	return t.clock
}

func (t *tcpdump) Evidence() evidence.Evidence {
	if !t.sawResolution {
		return evidence.Evidence{}
	}
	return t.listener.Evidence()
}
