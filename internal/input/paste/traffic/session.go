package traffic

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/input/paste/line"
	"github.com/arpflux/arpflux/internal/wire/observe"
)

// These patterns match what tcpdump and tshark print before and after their packets.
var (
	listening = line.Pattern(`^(?:(?:tcpdump: )?listening on ([^\s,]+), link-type|Capturing on '([^\s']+)'$)`)
	captured  = line.Pattern(`^(?:\^C)?(\d+) packets? captured$`)
	dropped   = line.Pattern(`^(\d+) packets? dropped (?:by kernel|from \S+)$`)
)

var (
	// oneWayFilter matches the options and filters that can keep a request and leave out its reply.
	oneWayFilter = line.Pattern(`\b(?:src|dst|inbound|outbound|broadcast|multicast|opcode|ff:ff:ff)\b|` +
		`arp ?\[|\s-[a-zA-Z]*[QP] ?(?:in|out)\b|--direction`)
	intervals = line.Pattern(`\s-[a-su-zA-Z]*ttt(?:[^t]|$)`)
	readsFile = line.Pattern(`\s-[a-zA-Z]*r`)
)

// session is one run of tcpdump or tshark.
type session struct {
	host          string
	commandNumber int
	command, pipe string // the parts before and after the first "|"
	port          string // empty if unknown
	packets       int    // the lines that start one
	hasRows       bool   // tshark has printed a row whose time counts from the first packet
}

// follow starts a new session if the line is the output of another command.
func (s *session) follow(l line.Line) {
	if l.CommandNumber == s.commandNumber && l.Host == s.host {
		return
	}
	command, pipe, _ := strings.Cut(l.Command, "|")
	*s = session{host: l.Host, commandNumber: l.CommandNumber, command: command, pipe: pipe, port: interfaceOf(command)}
}

// printsIntervals reports whether the timestamps are those of `tcpdump -ttt`, which tell no time.
func (s *session) printsIntervals() bool {
	return strings.Contains(s.command, "ttt") && intervals().MatchString(s.command)
}

// mayHideReply reports whether the command would leave out the reply for an address.
func (s *session) mayHideReply(address netip.Addr) bool {
	selects := func(program string) bool { return strings.Contains(s.pipe, program) }
	keepsBoth := strings.Contains(strings.ToLower(s.pipe), "arp") || strings.Contains(s.pipe, address.String())
	filtered := slices.ContainsFunc([]string{"grep", "awk", "sed"}, selects) && !keepsBoth
	return filtered || oneWayFilter().MatchString(s.command)
}

// takeBanner reads the lines around a session's packets.
func (t *tcpdump) takeBanner(l line.Line) bool {
	text := l.Text
	switch {
	case strings.HasPrefix(text, "listening on "), strings.HasPrefix(text, "tcpdump: listening on "),
		strings.HasPrefix(text, "Capturing on "):
		m := listening().FindStringSubmatch(text)
		if m == nil {
			return false
		}
		t.session.follow(l)
		t.session.port = strings.Clone(m[1] + m[2])
		t.session.packets = 0
	case strings.HasSuffix(text, " captured"):
		m := captured().FindStringSubmatch(text)
		if m == nil {
			return false
		}
		t.session.follow(l)
		shown := t.session.packets
		if shown > 0 && shown < parseNumber(m[1]) && t.session.pipe == "" {
			t.noteGap(fmt.Sprintf("the packets that %s leaves out: line %d counts %s, and %d are shown; "+
				"paste them all, or give the file of 'tcpdump -w'", t.source, l.Number, m[1], shown))
		}
		t.session.packets = 0
	case t.sawResolution && len(text) < 60 && strings.Contains(text, " dropped "):
		m := dropped().FindStringSubmatch(text)
		if m == nil {
			return false
		}
		if parseNumber(m[1]) > 0 {
			t.noteGap(fmt.Sprintf("the packets that the capture dropped (%s, line %d); "+
				"capture again with a filter, such as 'arp or icmp6 or udp port 4791'", t.source, l.Number))
		}
	default:
		return false
	}
	t.endRecord()
	return true
}

// noteGap records that packets are missing, any of which may have been a reply.
func (t *tcpdump) noteGap(untested string) {
	const mostGaps = 8
	t.release()
	t.listener.NoteLoss()
	if len(t.gaps) < mostGaps {
		t.gaps = append(t.gaps, untested)
	}
}

// locate names the place at which a packet was seen, and keeps what the session tells of that place. The
// port is the one that the packet's own line names, if any.
func (t *tcpdump) locate(p *observe.Packet, port string) {
	s := &t.session
	onAllPorts := port != "" || s.port == "any"
	if port == "" && s.port != "any" {
		port = s.port
	}
	// An old `tcpdump -i any` names no port, and one name for all would make them look like one.
	if port != "" || p.Direction == observe.DirectionUnknown {
		p.Interface = placeName(s.host, cmp.Or(port, s.port))
	}
	known, ok := t.places[p.Interface]
	if !ok && len(t.places) == maxAddresses {
		return
	}
	if !ok {
		known = evidence.Vantage{Port: port, AllPorts: onAllPorts}
		if !readsFile().MatchString(s.command) {
			known.Host = s.host
		}
	}
	if p.ARP.Target.IsValid() && !p.ARP.Reply && !known.Lossy {
		known.Lossy = s.mayHideReply(p.ARP.Target)
	}
	t.places[p.Interface] = known
}
