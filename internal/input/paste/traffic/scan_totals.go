package traffic

import (
	"fmt"
	"strings"

	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/input/paste/line"
)

// These patterns match the lines in which the two arpings count.
var (
	iputilsSent  = line.Pattern(`^(?:\^C)?Sent (\d+) probe`)
	iputilsHeard = line.Pattern(`^Received (\d+) (?:response|repl)`)
	habetsTotals = line.Pattern(`^(\d+) packets transmitted, (\d+) packets received,.*unanswered`)
)

// totals is what a run of arping says that it sent and heard.
type totals struct {
	sent, heard int
	timeouts    int
	ended       bool // heard was printed
}

// mayBeTotals spares most lines of a log the patterns.
func mayBeTotals(text string) bool {
	return strings.HasPrefix(text, "Sent ") || strings.HasPrefix(text, "Received ") ||
		strings.HasPrefix(text, "^CSent ") || strings.HasSuffix(text, " extra)") || strings.HasSuffix(text, " unanswered")
}

// takeTotals reads arping's last lines, even if its first one was not pasted.
func (s *scans) takeTotals(l line.Line) bool {
	sent := iputilsSent().FindStringSubmatch(l.Text)
	heard := iputilsHeard().FindStringSubmatch(l.Text)
	both := habetsTotals().FindStringSubmatch(l.Text)
	if sent == nil && heard == nil && both == nil {
		return false
	}
	if !s.running(arping) {
		// Other programs print such words too.
		if !strings.Contains(l.Command, "arping") && !strings.Contains(l.Text, "(s)") && both == nil {
			return false
		}
		s.startRun(l, arping, "")
		s.query(l, lastAddressIn(l.Command))
	}
	t := &s.run.totals
	switch {
	case sent != nil:
		t.sent = parseNumber(sent[1])
		return true
	case heard != nil:
		t.heard = parseNumber(heard[1])
	default:
		t.sent = parseNumber(both[1])
		t.heard = parseNumber(both[2])
	}
	t.ended = true
	s.run = nil
	return true
}

// addArping adds a run of arping to the evidence.
func (r *run) addArping(ev *evidence.Evidence) {
	if r.latest == nil || r.noSender {
		return
	}
	q := r.latest
	t := r.totals
	q.Requests = t.sent
	shown := 0
	for _, responder := range q.Responders {
		shown += responder.Count
	}
	// One reply for each request means that the ports took turns. With a count, iputils stops at
	// that many replies, so only a long run tells.
	const longRun = 4
	if t.heard <= t.sent && t.heard >= longRun && shown == t.heard {
		for i := range q.Responders {
			q.Responders[i].Rivals = nil
		}
	}
	// The end of a run may cut off one reply.
	const fewestMissed = 2
	switch {
	case t.ended && t.heard == 0 && shown == 0 && t.sent > 0 && q.Address.IsValid():
		q.Complete = true
	case t.heard == 0 && (shown == 0 || t.ended):
		r.addSilence(ev, q.Address, "arping shows no reply")
	case t.ended && t.sent-t.heard >= fewestMissed:
		r.addSilence(ev, q.Address, fmt.Sprintf("arping counts only %d of %d requests as answered", t.heard, t.sent))
	case t.timeouts >= fewestMissed:
		r.addSilence(ev, q.Address, fmt.Sprintf("arping timed out on %d requests", t.timeouts))
	case shown < t.heard && (t.heard > t.sent || shown == 0):
		r.addGap(ev, fmt.Sprintf("it counts %d replies, and %d are shown", t.heard, shown))
	}
}

// addScan adds a run of arp-scan to the evidence. Its silence counts only for an address that was typed.
func (r *run) addScan(ev *evidence.Evidence) {
	if r.lacksFirstReply {
		r.addGap(ev, "a reply is marked DUP, and the first one is not shown")
	}
	if r.noSender || strings.Contains(r.command, "|") {
		return
	}
	previous := ""
	for word := range strings.FieldsSeq(r.command) {
		address := parseIP(word)
		isSender := previous == "-s" || previous == "--arpspa"
		if address.IsValid() && !isSender && r.queries[address] == nil {
			r.addSilence(ev, address, "arp-scan shows no reply")
		}
		previous = word
	}
}
