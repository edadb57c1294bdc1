package observe

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"sort"
	"strings"

	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/wire"
)

// What a Listener keeps, which bounds its memory whatever the length of the capture.
const (
	maxAddresses   = 16384            // of each kind of observation
	maxAnswers     = 4 * maxAddresses // pairs of an address and a port that replies for it
	maxConnections = 16384
	maxRecent      = 8192 // requests awaiting replies, in each of two generations
)

// Listener folds other hosts' traffic into evidence. Unlike a Collector it cannot know that it
// would have heard a reply, so it never records that an address has none.
type Listener struct {
	source   string
	files    []file
	text     bool
	coverage evidence.Coverage
	era      *era
	full     bool // something was left out for want of room
	presumed bool // a request is taken to have gone to the first of several ports

	here     *place // of the packet in hand
	places   map[evidence.View]*place
	segments map[string]*segment
	sites    map[siteKey]*site

	queries       []*evidence.Query
	responders    int // in all queries
	announcements []*announcement
	tests         []*overheardTest
	conflicts     table[holding, evidence.Conflict]
	asks          recent[askKey, ask]
	probes        recent[holding, addressProbe]
	echoes        recent[flow, echo]
	senders       map[evidence.HWAddr]*sender

	connections []*connection
	open        map[connectionKey]*connection
	spare       []*connection // forgotten ones, whose memory is used again
	omitted     int           // established connections that made room for others
	crowded     bool          // too few are left that could
	lookups     recent[connectionKey, *overheardTest]
}

// NewListener starts on the capture with this name.
func NewListener(source string) *Listener {
	return &Listener{
		source: source, files: []file{{source: source}}, era: &era{},
		places: map[evidence.View]*place{}, segments: map[string]*segment{}, sites: map[siteKey]*site{},
		senders: map[evidence.HWAddr]*sender{}, open: map[connectionKey]*connection{},
	}
}

// NewTextListener is for packets that were printed: a Packet's Frame is then its line.
func NewTextListener(source string) *Listener {
	l := NewListener(source)
	l.text = true
	return l
}

func (l *Listener) ref(p *Packet) evidence.Ref { return l.at(p.Frame) }

func (l *Listener) at(n int) evidence.Ref {
	if l.text {
		return evidence.Ref{Source: l.source, Line: n}
	}
	if last := l.files[len(l.files)-1]; n > last.before {
		return evidence.Ref{Source: last.source, Frame: n - last.before}
	}
	i := sort.Search(len(l.files), func(i int) bool { return l.files[i].before >= n })
	f := l.files[max(0, i-1)]
	return evidence.Ref{Source: f.source, Frame: n - f.before}
}

// position undoes at.
func (l *Listener) position(r evidence.Ref) int {
	i := slices.IndexFunc(l.files, func(f file) bool { return f.source == r.Source })
	return l.files[i].before + r.Frame + r.Line
}

// file is one of the files of a recording.
type file struct {
	source string
	before int // frames in the earlier ones
}

// Continue says that the frames after the given number are in another file. A Packet's Frame goes
// on counting from the first.
func (l *Listener) Continue(source string, after int) { l.files = append(l.files, file{source, after}) }

// AddResolution takes an ARP or ND message that is decoded already. SenderHW may be unknown.
func (l *Listener) AddResolution(p *Packet, a wire.ARP) {
	if l.Until(p.Time); a.Sender.Is4() {
		l.coverage.ARP++
	} else {
		l.coverage.ND++
	}
	if l.enter(p) {
		l.resolution(p, a)
	}
}

// Add takes the next packet.
func (l *Listener) Add(p *Packet) {
	if l.Until(p.Time); !l.enter(p) {
		return
	}
	switch p.Type {
	case wire.TypeARP:
		if a, ok := wire.ParseARP(p.Payload); ok {
			l.coverage.ARP++
			l.resolution(p, a)
		}
	case TypeInfiniBand:
		l.cm(p, &wire.IP{Src: lidAddress(p.SrcLID), Dst: lidAddress(p.DstLID), Payload: p.Payload})
	case wire.TypeRoCEv1: // a GRH has the shape of an IPv6 header
		if grh, ok := wire.ParseIP(p.Payload); ok {
			grh.Src, grh.Dst = grh.Src.Unmap(), grh.Dst.Unmap()
			l.cm(p, &grh)
		}
	case wire.TypeIPv4, wire.TypeIPv6:
		if ip, ok := wire.ParseIP(p.Payload); ok {
			l.ip(p, &ip)
		}
	}
}

func (l *Listener) ip(p *Packet, ip *wire.IP) {
	if ip.Proto == wire.ProtoUDP {
		if udp, ok := wire.ParseUDP(ip.Payload); ok && udp.DstPort == wire.RoCEPort {
			ip.Payload = udp.Payload
			l.cm(p, ip)
		}
	} else if a, ok := wire.ParseND(*ip); ok {
		l.coverage.ND++
		a.SenderHW = cmp.Or(a.SenderHW, p.Src)
		l.resolution(p, a)
	} else if m, ok := wire.ParseICMP(*ip); ok {
		l.icmp(p, ip, m)
	}
}

// lidAddress stands in for an IP address where only a local identifier names the port.
func lidAddress(lid uint16) netip.Addr {
	return netip.AddrFrom4([4]byte{2: byte(lid >> 8), 3: byte(lid)})
}

// Evidence is what the packets so far show.
func (l *Listener) Evidence() evidence.Evidence {
	ev := evidence.Evidence{Coverage: l.coverage, Siblings: l.siblings(), Tests: l.finishTests(), Connections: l.finishConnections()}
	answered := false
	for _, q := range l.queries {
		if len(q.Responders) > 0 {
			ev.Queries, answered = append(ev.Queries, *q), true
		}
	}
	for _, a := range l.announcements {
		ev.Announcements = append(ev.Announcements, l.finishAnnouncement(a))
	}
	ev.Conflicts = l.finishConflicts()

	c := &ev.Coverage
	if c.Partial = l.full; l.full {
		c.Untested = append(c.Untested, fmt.Sprintf("part of %s: it has more than the limit of %d addresses, of %d ports for one address or "+
			"%d for all, or of %d failed connections; filter or split it", l.source, maxAddresses, maxResponders, maxAnswers, maxConnections))
	}
	if l.omitted > 0 {
		c.Notes = append(c.Notes, fmt.Sprintf("%s has more than the limit of %d connections, so %d established ones are not listed.",
			l.source, maxConnections, l.omitted))
	}
	if l.presumed {
		c.Notes = append(c.Notes, fmt.Sprintf("%s does not show which port each frame was sent to. A CM request that closely "+
			"follows ARP is taken to have gone to the port that replied first; capture on one interface to be sure.", l.source))
	}
	if ignored := l.ignored(); len(ignored) > 0 && (answered || len(l.connections) > 0) {
		c.Untested = append(c.Untested, "who has "+strings.Join(ignored, ", ")+": asked for again and again, with no reply in the capture")
	}
	switch {
	case answered:
		c.Untested = append(c.Untested, "replies that did not pass the place of capture: one port of a server never sees those of its others")
	case len(l.conflicts.rows) > 0:
		c.Untested = append(c.Untested, fmt.Sprintf("which ports answer a peer: the only replies in %s are to tests for a free address", l.source))
	case len(l.connections) == 0:
		c.Untested = append(c.Untested, fmt.Sprintf("who answers for each address: no ARP reply was read from %s; "+
			"capture on the client while it resolves the address, after 'ip neigh flush to ADDRESS'", l.source))
	default:
		c.Untested = append(c.Untested, fmt.Sprintf("who answers ARP: no reply was read from %s", l.source))
	}
	return ev
}
