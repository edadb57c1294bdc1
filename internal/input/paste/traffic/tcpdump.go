// Package traffic reads the printed output of tcpdump, arping and arp-scan.
package traffic

import (
	"cmp"
	"fmt"
	"net/netip"
	"strconv"
	"strings"
	"time"

	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/input/paste/line"
	"github.com/arpflux/arpflux/internal/wire"
	"github.com/arpflux/arpflux/internal/wire/observe"
)

const (
	hwPattern = `((?:[[:xdigit:]]{1,2}:){19}[[:xdigit:]]{1,2}|(?:[[:xdigit:]]{1,2}:){5}[[:xdigit:]]{1,2})`
	ipPattern = `(\d{1,3}(?:\.\d{1,3}){3})`
	// maxRecord is more than tcpdump prints before the words that matter.
	maxRecord      = 600
	maxRecordLines = 8
)

var (
	stamp     = line.Pattern(`^(?:\d+\s+)?(?:\d{4}-\d\d-\d\d )?(?:(\d\d):(\d\d):(\d\d)|(\d{9,10}))(\.\d{3,9}) `)
	cooked    = line.Pattern(`^(?:(\S+)\s+)?(In|Out|B|M|P)\s+(?:ifindex \d+ )?(?:` + hwPattern + `\b)?`)
	ethernet  = line.Pattern(`^` + hwPattern + `(?: \([^)]*\))? > (?:` + hwPattern + `|(Broadcast))`)
	vlan      = line.Pattern(`\bvlan (\d+)`)
	request   = line.Pattern(`who-has ` + ipPattern + `(?: \([^)]*\))? tell ` + ipPattern + `\b`)
	reply     = line.Pattern(`[Rr]eply ` + ipPattern + ` is-at ` + hwPattern + `(?:[ ,]|$)`)
	echo      = line.Pattern(ipPattern + ` > ` + ipPattern + `: ICMP echo (request|reply), id (\d+), seq (\d+)`)
	ttl       = line.Pattern(`\bttl (\d+)`)
	discovery = line.Pattern(`([[:xdigit:]:]+) > ([[:xdigit:]:]+): .*?neighbor (solicitation|advertisement), (?:length \d+, )?(?:who has|tgt is) ([[:xdigit:]:]+)`)
)

// unknownAsker stands in where a printed reply does not say whom it is for.
var unknownAsker = netip.AddrFrom4([4]byte{255, 255, 255, 255})

type tcpdump struct {
	listener *observe.Listener
	askers   map[netip.Addr]netip.Addr // the latest for each address
	clock    time.Time
	used     bool

	// A record is one packet, which a mail program may have wrapped.
	record string
	start  line.Line
	open   bool // nothing has been made of it yet
}

// NewTcpdump reads tcpdump's lines, with or without -e, -v and timestamps.
func NewTcpdump(source string) line.Reader {
	return &tcpdump{listener: observe.NewTextListener(source), askers: map[netip.Addr]netip.Addr{}}
}

func (t *tcpdump) Take(l line.Line) bool {
	mentions := strings.Contains(l.Text, "who-has") || strings.Contains(l.Text, "is-at")
	switch stamped := looksStamped(l.Text); {
	case stamped && !mentions && !strings.Contains(l.Text, " >") && strings.Count(l.Text, ":") < 7 && !strings.Contains(l.Text, "ARP") && !strings.Contains(l.Text, " arp"):
		t.record = "" // a line of some log
		return false
	case stamped && stamp().MatchString(l.Text), mentions && !t.open:
		if l.CommandNumber != t.start.CommandNumber || l.Number > t.start.Number+maxRecordLines { // another run
			t.clock = t.clock.Add(time.Minute)
		}
		t.record, t.start, t.open = strings.Clone(l.Text), l, true
	case t.record == "" || len(t.record) > maxRecord || l.Number > t.start.Number+maxRecordLines:
		t.record, t.open = "", false
		return false
	case !t.open:
		return strings.HasPrefix(l.Text, "length ") || strings.Trim(l.Text, "0123456789") == ""
	default:
		t.record += " " + l.Text
	}
	t.open = !t.parse()
	return !t.open || strings.Contains(t.record, "ethertype")
}

// looksStamped spares most lines a regexp.
func looksStamped(s string) bool {
	return len(s) > 12 && s[0] >= '0' && s[0] <= '9' && (s[2] == ':' && s[8] == '.' || s[10] == '.' || s[4] == '-' && len(s) > 19 && s[19] == '.' ||
		strings.Contains(s[:8], "  "))
}

func (t *tcpdump) parse() bool {
	p, text := t.header()
	if m := request().FindStringSubmatch(text); m != nil {
		a := wire.ARP{SenderHW: p.Src, Target: parseIP(m[1]), Sender: parseIP(m[2])}
		if len(t.askers) > maxAddresses {
			clear(t.askers)
		}
		t.askers[a.Target] = a.Sender
		return t.resolution(&p, a)
	}
	if m := reply().FindStringSubmatch(text); m != nil {
		a := wire.ARP{Reply: true, Sender: parseIP(m[1]), SenderHW: parseHW(m[2]), TargetHW: p.Dst}
		if a.Target = cmp.Or(t.askers[a.Sender], unknownAsker); p.Broadcast {
			a.Target = a.Sender
		}
		// A line cut within the address must not make a second port of it.
		if cut := strings.HasSuffix(text, m[2]) && len(m[2]) == 16; cut {
			return false
		}
		return t.resolution(&p, a)
	}
	if m := discovery().FindStringSubmatch(text); m != nil && !p.Src.IsZero() {
		a := wire.ARP{SenderHW: p.Src, Sender: parseIP(m[1]), Target: parseIP(m[4])}
		if m[3] == "advertisement" {
			if a.Reply, a.Sender, a.Target = true, a.Target, parseIP(m[2]); a.Target.IsMulticast() {
				a.Target = a.Sender
			}
		}
		return t.resolution(&p, a)
	}
	if m := echo().FindStringSubmatch(text); m != nil && parseIP(m[1]).IsValid() && parseIP(m[2]).IsValid() {
		id, _ := strconv.Atoi(m[4])
		seq, _ := strconv.Atoi(m[5])
		p.Type, p.Payload = wire.TypeIPv4, wire.Echo(parseIP(m[1]), parseIP(m[2]), uint16(id), uint16(seq))
		const ttlAt, typeAt = 8, 20
		if p.Payload[ttlAt] = 64; m[3] == "reply" {
			p.Payload[typeAt] = 0
		}
		if m := ttl().FindStringSubmatch(text); m != nil {
			n, _ := strconv.Atoi(m[1])
			p.Payload[ttlAt] = byte(n)
		}
		t.listener.Add(&p)
		return true
	}
	return false
}

func (t *tcpdump) resolution(p *observe.Packet, a wire.ARP) bool {
	if !a.Sender.IsValid() || !a.Target.IsValid() {
		return false
	}
	if !p.Time.After(time.Time{}) { // without timestamps, a request starts a new second
		if t.clock = t.clock.Add(time.Millisecond); !a.Reply {
			t.clock = t.clock.Add(time.Second)
		}
		p.Time = t.clock
	}
	t.listener.AddResolution(p, a)
	t.used = true
	return true
}

// header reads what precedes the packet's own words, and returns the rest.
func (t *tcpdump) header() (observe.Packet, string) {
	p, text := observe.Packet{Frame: t.start.Number}, strings.Join(strings.Fields(t.record), " ")
	if m := stamp().FindStringSubmatch(text); m != nil {
		since, _ := time.ParseDuration(fmt.Sprintf("0%sh0%sm0%s%s%ss", m[1], m[2], m[3], m[4], m[5]))
		p.Time, text = time.Unix(0, 0).Add(since), text[len(m[0]):]
	}
	port := ""
	if m := ethernet().FindStringSubmatch(text); m != nil {
		p.Src, p.Dst = parseHW(m[1]), parseHW(m[2])
		p.Broadcast = !p.Dst.IsUnicast()
	} else if m := cooked().FindStringSubmatch(text); m != nil {
		port, p.Src, p.Broadcast = m[1], parseHW(m[3]), m[2] == "B" || m[2] == "M"
		p.Direction = map[string]observe.Direction{"Out": observe.Outbound, "P": observe.Overheard}[m[2]]
		p.Direction = cmp.Or(p.Direction, observe.Inbound)
	}
	p.Interface = strings.TrimSpace(t.start.Host + " " + cmp.Or(port, interfaceOf(t.start.Command)))
	if port == "" && p.Direction != observe.DirectionUnknown {
		p.Interface = "" // one name for all ports would make them look like one
	}
	var tags []string
	for _, m := range vlan().FindAllStringSubmatch(text, 2) {
		tags = append(tags, "vlan "+m[1])
	}
	p.Path = strings.Join(tags, "/")
	return p, text
}

func (t *tcpdump) Evidence() evidence.Evidence {
	if !t.used {
		return evidence.Evidence{}
	}
	return t.listener.Evidence()
}

var interfaceFlag = line.Pattern(`\s-[a-zA-Z]*[iI] ?([^\s-]\S*)`)

func interfaceOf(command string) string {
	if m := interfaceFlag().FindStringSubmatch(command); m != nil {
		return m[1]
	}
	return ""
}

func parseIP(s string) netip.Addr {
	a, _ := netip.ParseAddr(s)
	return a
}

// parseHW also takes the octets without leading zeros that old tools print.
func parseHW(s string) evidence.HWAddr {
	var b []byte
	for octet := range strings.SplitSeq(s, ":") {
		n, err := strconv.ParseUint(octet, 16, 8)
		if err != nil {
			return evidence.HWAddr{}
		}
		b = append(b, byte(n))
	}
	return evidence.HWAddrFrom(b)
}
