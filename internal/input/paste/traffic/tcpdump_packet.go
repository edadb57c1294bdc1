package traffic

import (
	"fmt"
	"strings"
	"time"

	"github.com/arpflux/arpflux/internal/input/paste/line"
	"github.com/arpflux/arpflux/internal/wire"
	"github.com/arpflux/arpflux/internal/wire/observe"
)

// These patterns match what tcpdump prints before a packet's own words.
var (
	timestamp = line.Pattern(`^(?:\d+\s+)?(\d{4}-\d\d-\d\d )?(?:(\d\d):(\d\d):(\d\d)|(\d{9,10}))(\.\d{3,9}) `)
	cooked    = line.Pattern(`^(?:(\S+)\s+)?(In|Out|B|M|P)\s+(?:ifindex \d+ )?(?:` + hwPattern + `\b)?`)
	ethernet  = line.Pattern(`^` + hwPattern + `(?: \([^)]*\))? > (?:` + hwPattern + `|(Broadcast))`)
	vlan      = line.Pattern(`\bvlan (\d+)`)
)

// These patterns match the packets that are evidence.
var (
	arpRequest = line.Pattern(`who-has ` + ipPattern + `(?: \([^)]*\))? tell ` +
		`(?:` + ipPattern + `\b|[A-Za-z_][\w.-]*, length)`)
	arpReply = line.Pattern(`[Rr]eply ` + ipPattern + ` is-at ` + hwPattern + `(?:[ ,]|$)`)
	// arpWords also matches a packet that has names for addresses, or has lost its end.
	arpWords = line.Pattern(`ARP.* Request who-has|arp who-has \S+ tell|(?:Reply|arp reply) \S+ is-at|` +
		`\d ARP, Re[a-z]*(?: \S+)?$|\[\|arp\]`)
	discovery = line.Pattern(ipv6Pattern + ` > ` + ipv6Pattern + `: .*?neighbor (solicitation|advertisement), ` +
		`(?:length \d+, )?(?:who has|tgt is) ` + ipv6Pattern)
	echo = line.Pattern(ipPattern + ` > ` + ipPattern + `: ICMP echo (request|reply), id (\d+), seq (\d+)`)
	ttl  = line.Pattern(`\bttl (\d+)`)
)

// cookedDirections has the words by which `tcpdump -i any` says which way a frame went.
var cookedDirections = map[string]observe.Direction{
	"In":  observe.Inbound,
	"B":   observe.Inbound, // broadcast
	"M":   observe.Inbound, // multicast
	"Out": observe.Outbound,
	"P":   observe.Overheard, // promiscuous
}

// parseHeader sets when and how a record's packet was seen. It returns the record without its
// timestamp, and the port that it names, if any.
func parseHeader(p *observe.Packet, record string) (text, port string) {
	text = strings.Join(strings.Fields(record), " ")
	if m := timestamp().FindStringSubmatch(text); m != nil {
		// The seconds are in the fourth group or the fifth, and the other is empty.
		p.Time = clockTime(m[1], m[2], m[3], m[4]+m[5]+m[6])
		text = text[len(m[0]):]
	}

	if m := ethernet().FindStringSubmatch(text); m != nil {
		p.Src = parseHW(m[1])
		p.Dst = parseHW(m[2])
		p.Broadcast = !p.Dst.IsUnicast()
	} else if m := cooked().FindStringSubmatch(text); m != nil {
		port = m[1]
		p.Direction = cookedDirections[m[2]]
		p.Broadcast = m[2] == "B" || m[2] == "M"
		p.Src = parseHW(m[3])
	}
	p.Unpadded = strings.HasSuffix(text, "length 28")

	var tags []string
	for _, m := range vlan().FindAllStringSubmatch(text, 2) {
		tags = append(tags, "vlan "+m[1])
	}
	p.Path = strings.Join(tags, "/")
	return text, port
}

// clockTime takes the parts of a printed time, any of which may be empty.
func clockTime(date, hours, minutes, seconds string) time.Time {
	since, _ := time.ParseDuration(fmt.Sprintf("0%sh0%sm0%ss", hours, minutes, seconds))
	day, err := time.Parse(time.DateOnly+" ", date)
	if err != nil {
		day = time.Unix(0, 0)
	}
	return day.Add(since)
}

// parseRequest, like the other functions here, reports whether the text is of its kind, and sets
// p's message if so.
func parseRequest(p *observe.Packet, text string) bool {
	m := arpRequest().FindStringSubmatch(text)
	if m == nil {
		return false
	}
	p.ARP = wire.ARP{SenderHW: p.Src, Target: parseIP(m[1]), Sender: observe.UnknownAsker}
	if m[2] != "" { // Without -n, it may be a name.
		p.ARP.Sender = parseIP(m[2])
	}
	return true
}

func parseReply(p *observe.Packet, text string) bool {
	m := arpReply().FindStringSubmatch(text)
	if m == nil || endsInCutHWAddr(text, m[2]) {
		return false
	}
	p.ARP = wire.ARP{Reply: true, Sender: parseIP(m[1]), SenderHW: parseHW(m[2]), TargetHW: p.Dst}
	return true
}

// endsInCutHWAddr reports whether a line was cut before the last digit of a hardware address, which must
// not make a second port of it.
func endsInCutHWAddr(text, hw string) bool {
	return len(hw) == len("02:00:00:00:00:0") && strings.HasSuffix(text, hw)
}

// parseDiscovery needs the link header of `tcpdump -e`, because only that names the sender's port.
func parseDiscovery(p *observe.Packet, text string) bool {
	m := discovery().FindStringSubmatch(text)
	if m == nil || p.Src.IsZero() {
		return false
	}
	subject := parseIP(m[4])
	if m[3] == "solicitation" {
		p.ARP = wire.ARP{SenderHW: p.Src, Sender: parseIP(m[1]), Target: subject}
		return true
	}
	p.ARP = wire.ARP{Reply: true, SenderHW: p.Src, Sender: subject, Target: parseIP(m[2])}
	_, flags, printed := strings.Cut(text, "Flags [") // tcpdump prints them only with -v.
	p.ARP.Deferring = printed && strings.Contains(flags, "]") && !strings.Contains(flags, "override")
	if p.ARP.Target.IsMulticast() { // It is the same as a gratuitous reply.
		p.ARP.Target = subject
	}
	return true
}

func parseEcho(p *observe.Packet, text string) bool {
	const usualTTL = 64 // tcpdump prints the TTL only with -v.
	m := echo().FindStringSubmatch(text)
	if m == nil {
		return false
	}
	p.Kind = wire.KindICMP
	p.IP = wire.IP{Src: parseIP(m[1]), Dst: parseIP(m[2]), TTL: usualTTL}
	if printed := ttl().FindStringSubmatch(text); printed != nil {
		p.IP.TTL = uint8(parseNumber(printed[1]))
	}
	p.ICMP.Kind = wire.ICMPEchoRequest
	if m[3] == "reply" {
		p.ICMP.Kind = wire.ICMPEchoReply
	}
	p.ICMP.Echo = wire.EchoID{ID: uint16(parseNumber(m[4])), Seq: uint16(parseNumber(m[5]))}
	return p.IP.Src.IsValid() && p.IP.Dst.IsValid()
}
