package traffic

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/input/paste/line"
)

// What a reader keeps.
const (
	maxAddresses  = 16384
	maxResponders = 64
)

var (
	arpingStart = line.Pattern(`^ARPING (?:to )?` + ipPattern + `(?: from ` + ipPattern + `(?: via)? (\S+))?`)
	iputils     = line.Pattern(`^(?:Unicast|Broadcast) reply from ` + ipPattern + ` \[` + hwPattern + `\]`)
	habets      = line.Pattern(`^\d+ bytes from ` + hwPattern + ` \(` + ipPattern + `\)`)
	sentTotal   = line.Pattern(`^Sent (\d+) probe|^(\d+) packets transmitted, (\d+) packets received,.*unanswered`)
	heardTotal  = line.Pattern(`^Received (\d+) (?:response|repl)`)
	scanStart   = line.Pattern(`^Interface: ([^,\s]+), (?:datalink )?type`)
	scanRow     = line.Pattern(`^` + ipPattern + `\s+` + hwPattern + `(?:\s|$)`)
)

// run is one use of arping or arp-scan. Neither prints which request a reply is for.
type run struct {
	view    evidence.View
	host    string
	command int
	scan    bool
	dad     bool // it asked without a sender address
	queries map[netip.Addr]*evidence.Query
	latest  *evidence.Query
}

type scans struct {
	source  string
	run     *run
	queries []*evidence.Query
	dad     bool
}

// NewScans reads the output of both arpings, busybox's too, and of arp-scan.
func NewScans(source string) line.Reader { return &scans{source: source} }

func (s *scans) Take(l line.Line) bool {
	if r := s.run; r != nil && r.host == l.Host && r.command != l.CommandNumber {
		s.run = nil
	}
	text := l.Text
	switch {
	case strings.HasPrefix(text, "ARPING "):
		if m := arpingStart().FindStringSubmatch(text); m != nil && parseIP(m[1]).IsValid() {
			s.start(l, m[3], false)
			s.run.dad = s.run.dad || m[2] == "0.0.0.0"
			s.query(l, parseIP(m[1]))
			return true
		}
	case strings.HasPrefix(text, "Unicast reply"), strings.HasPrefix(text, "Broadcast reply"):
		if m := iputils().FindStringSubmatch(text); m != nil {
			return s.reply(l, m[1], m[2], false)
		}
	case strings.HasPrefix(text, "Interface: "):
		if m := scanStart().FindStringSubmatch(text); m != nil {
			s.start(l, m[1], true)
			return true
		}
	case strings.HasPrefix(text, "Starting arp-scan"):
		if s.run == nil || !s.run.scan || len(s.run.queries) > 0 {
			s.start(l, "", true)
		}
		return true
	case strings.HasPrefix(text, "Ending arp-scan"):
		s.run = nil
		return true
	case text == "":
	case text[0] >= '0' && text[0] <= '9' && strings.Contains(text[:min(len(text), 16)], " bytes from"):
		if m := habets().FindStringSubmatch(text); m != nil {
			return s.reply(l, m[2], m[1], false)
		}
	case s.run != nil && s.run.scan, strings.Contains(l.Command, "arp-scan"):
		if m := scanRow().FindStringSubmatch(text); m != nil {
			return s.reply(l, m[1], m[2], true)
		}
	case s.run != nil && s.run.latest != nil:
		return s.totals(text)
	}
	return false
}

func (s *scans) start(l line.Line, port string, scan bool) {
	s.run = &run{
		view: evidence.View{Source: s.source, Port: strings.TrimSpace(l.Host + " " + cmp.Or(strings.Clone(port), interfaceOf(l.Command))), Path: fmt.Sprintf("(line %d)", l.Number)},
		host: l.Host, command: l.CommandNumber, scan: scan, queries: map[netip.Addr]*evidence.Query{},
		dad: strings.Contains(l.Command, "arping") && slices.ContainsFunc(strings.Fields(l.Command), func(w string) bool { return w == "-D" || w == "-0" }),
	}
}

func (s *scans) query(l line.Line, address netip.Addr) *evidence.Query {
	r := s.run
	if r.queries[address] == nil && len(s.queries) < maxAddresses {
		r.queries[address] = &evidence.Query{View: r.view, Address: address, Refs: []evidence.Ref{{Source: s.source, Line: l.Number}}}
		s.queries = append(s.queries, r.queries[address])
	}
	r.latest = r.queries[address]
	return r.latest
}

func (s *scans) reply(l line.Line, ip, mac string, scan bool) bool {
	address, hw := parseIP(ip), parseHW(mac)
	if !address.IsValid() || !hw.IsUnicast() {
		return false
	}
	if s.run == nil || s.run.scan != scan || s.run.host != l.Host {
		s.start(l, "", scan)
	}
	q := s.query(l, address)
	if s.dad = s.dad || s.run.dad; q == nil || s.run.dad {
		return true
	}
	i := slices.IndexFunc(q.Responders, func(r evidence.Responder) bool { return r.HWAddr.Port() == hw.Port() })
	if i < 0 && len(q.Responders) < maxResponders {
		r := evidence.Responder{HWAddr: hw, Replies: []evidence.Reply{{Ref: evidence.Ref{Source: s.source, Line: l.Number}}}}
		for j := range q.Responders {
			other := &q.Responders[j]
			r.Rivals, other.Rivals = append(r.Rivals, other.HWAddr), append(other.Rivals, hw)
		}
		i, q.Responders = len(q.Responders), append(q.Responders, r)
	}
	if i >= 0 {
		q.Responders[i].Count++
	}
	return true
}

// totals reads arping's last lines. One reply for each request means that the ports took turns.
func (s *scans) totals(text string) bool {
	q, heard := s.run.latest, ""
	if m := sentTotal().FindStringSubmatch(text); m != nil {
		q.Requests, _ = strconv.Atoi(m[1] + m[2])
		heard = m[3]
	} else if m := heardTotal().FindStringSubmatch(text); m != nil {
		heard = m[1]
	} else {
		return false
	}
	if heard == "" {
		return true
	}
	n, _ := strconv.Atoi(heard)
	q.Complete = n == 0 && q.Requests > 0 && !s.run.dad && len(q.Responders) == 0
	// With a count, iputils stops at that many replies, so only a long run tells.
	const longRun = 4
	if n <= q.Requests && n >= longRun {
		for i := range q.Responders {
			q.Responders[i].Rivals = nil
		}
	}
	s.run = nil
	return true
}

func (s *scans) Evidence() evidence.Evidence {
	var ev evidence.Evidence
	for _, q := range s.queries {
		if q.Complete || len(q.Responders) > 0 {
			ev.Queries = append(ev.Queries, *q)
		}
	}
	if s.dad {
		ev.Coverage.Untested = append(ev.Coverage.Untested, "replies to arping -D: it skips arp_filter and rp_filter; use arping -b from a peer")
	}
	if len(s.queries) == maxAddresses {
		ev.Coverage.Partial = true
		ev.Coverage.Untested = append(ev.Coverage.Untested, fmt.Sprintf("scanned addresses beyond the limit of %d", maxAddresses))
	}
	return ev
}
