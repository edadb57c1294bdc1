package traffic

import (
	"net/netip"
	"strings"
	"time"

	"github.com/arpflux/arpflux/internal/input/paste/line"
	"github.com/arpflux/arpflux/internal/wire"
	"github.com/arpflux/arpflux/internal/wire/observe"
)

// summary matches an ARP row of tshark, or of Wireshark's packet list: a number, a time, the two ends, the
// protocol, a length and the words. Old versions have no number and no length.
var summary = line.Pattern(`^(?:\d+ )?(\d{4}-\d\d-\d\d )?(?:(\d\d):(\d\d):)?(\d+)(\.\d+) ` +
	`(\S+) (?:(?:\S{1,3} )?(\S+) )?ARP (?:(\d+) )?(.+)`)

// These patterns match the words of such a row.
var (
	summaryRequest      = line.Pattern(`^Who has ` + ipPattern + `\?? (?:Tell ` + ipPattern + `\b|\(ARP Probe\))`)
	summaryReply        = line.Pattern(`^` + ipPattern + ` is at ` + hwPattern + `(?: |$)`)
	summaryAnnouncement = line.Pattern(`^(?:Gratuitous ARP|ARP Announcement) for ` + ipPattern + `\b`)
)

// maySummarize reports whether a line starts with a number and mentions ARP. It sees every line of a log.
func maySummarize(s string) bool {
	for i := range min(len(s), len("1700000000.000000000 ")) {
		if s[i] == ' ' || s[i] == '\t' {
			return i > 0 && strings.Contains(s, "ARP")
		}
		if !isDigit(s[i]) && s[i] != '.' {
			return false
		}
	}
	return false
}

// takeSummary reads a row of tshark.
func (t *tcpdump) takeSummary(l line.Line) bool {
	m := summary().FindStringSubmatch(strings.Join(strings.Fields(l.Text), " "))
	if m == nil {
		return false
	}
	t.endRecord()
	t.session.follow(l)

	p := observe.Packet{Frame: l.Number, Unpadded: m[8] == "42"}
	p.Time = clockTime(m[1], m[2], m[3], m[4]+m[5])
	if m[2] == "" && len(m[4]) < len("1000000000") {
		p.Time = t.inItsRun(p.Time, l)
	}
	p.Src = parseHW(m[6]) // It is zero if the maker's name stands in for the first bytes.
	p.Dst = parseHW(m[7])
	p.Broadcast = m[7] == "Broadcast" || (!p.Dst.IsZero() && !p.Dst.IsUnicast())
	if !t.parseSummary(&p, m[9]) {
		t.noteUnread(l.Number)
		return true
	}
	t.locate(&p, "")
	t.addResolution(&p)
	return true
}

// inItsRun takes a time that counts from the first packet of a run, and gives each run a day of its own.
func (t *tcpdump) inItsRun(since time.Time, l line.Line) time.Time {
	const day = 24 * time.Hour
	s := &t.session
	if !s.hasRows || (since.UnixNano() == 0 && l.Number != t.lastNumbered+1) {
		t.runs++
	}
	s.hasRows = true
	return since.Add(time.Duration(t.runs) * day)
}

func (t *tcpdump) parseSummary(p *observe.Packet, words string) bool {
	if m := summaryRequest().FindStringSubmatch(words); m != nil {
		p.ARP = wire.ARP{SenderHW: p.Src, Target: parseIP(m[1]), Sender: netip.IPv4Unspecified()}
		if m[2] != "" {
			p.ARP.Sender = parseIP(m[2])
		}
		t.noteAsker(p)
	} else if m := summaryReply().FindStringSubmatch(words); m != nil && !endsInCutHWAddr(words, m[2]) {
		p.ARP = wire.ARP{Reply: true, Sender: parseIP(m[1]), SenderHW: parseHW(m[2]), TargetHW: p.Dst}
		t.findAsker(p)
	} else if m := summaryAnnouncement().FindStringSubmatch(words); m != nil {
		p.ARP = wire.ARP{SenderHW: p.Src, Sender: parseIP(m[1]), Target: parseIP(m[1])}
	}
	return p.ARP.Sender.IsValid() && p.ARP.Target.IsValid()
}
