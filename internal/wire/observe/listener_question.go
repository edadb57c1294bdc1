package observe

import (
	"net/netip"
	"slices"

	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/wire"
)

type flow struct{ from, to netip.Addr }

// overheardTest is other hosts' CM messages or pings, read as the questions of a probe.
type overheardTest struct {
	evidence.Test
	site     *site
	first    moment
	settled  bool // the asker tried often enough, or gave up
	relayed  bool // a router carried it, so it says nothing of the port that it was sent to
	unheard  bool // an answer passed elsewhere
	presumed bool // the capture does not show that it went to HWAddr
}

func (t *overheardTest) settle() {
	if t != nil {
		t.settled = true
	}
}

// echo is a flow's latest echo requests.
type echo struct {
	sent [8]sentEcho
	next int
}

type sentEcho struct {
	id   uint32
	ttl  uint8
	test *overheardTest
}

// destination is the port that a frame was sent to. A cooked capture tells it only by the interface.
func (l *Listener) destination(p *Packet) evidence.HWAddr {
	if p.Dst.IsZero() && p.Direction == Inbound && !p.Broadcast && !l.here.shared {
		return l.here.own
	}
	return p.Dst
}

// question records one about an address, whose site may be nil. It is nil if there is no room.
func (l *Listener) question(p *Packet, s *site, address netip.Addr, to evidence.HWAddr, kind evidence.Question) *overheardTest {
	if !to.IsUnicast() {
		return nil
	}
	if s != nil {
		for _, t := range s.tests {
			if t.HWAddr == to && t.Question == kind {
				t.Sent++
				return t
			}
		}
		if len(s.tests) == maxResponders {
			return nil
		}
	}
	// Replies for the address may come later or be in another file, but most such are behind a router.
	if (s == nil || s.query == nil) && len(l.tests) >= maxAddresses/2 {
		return nil
	}
	if len(l.tests) == 2*maxAddresses {
		l.full = true
		return nil
	}
	s = l.keep(s, address)
	t := &overheardTest{site: s, first: moment{p.Time, l.era}, Test: evidence.Test{
		View: l.here.view, Address: address, HWAddr: to, Question: kind, Sent: 1, Reaction: evidence.ReactionNone, Refs: []evidence.Ref{l.ref(p)},
	}}
	s.tests, l.tests = append(s.tests, t), append(l.tests, t)
	return t
}

// askCM is nil on InfiniBand, which delivers to any port that is named.
func (l *Listener) askCM(p *Packet, ip *wire.IP, to evidence.HWAddr) *overheardTest {
	if p.Type == TypeInfiniBand {
		return nil
	}
	t := l.question(p, l.site(ip.Dst), ip.Dst, to, evidence.QuestionCM)
	if t != nil {
		t.site.lastAsker, t.site.lastAsked = ip.Src, t
	}
	return t
}

// unaskedAnswer takes a CM answer whose question was not captured. It leaves by the port that took it.
func (l *Listener) unaskedAnswer(p *Packet, ip *wire.IP) {
	if p.Type == TypeInfiniBand || crossedRouter(p, ip) {
		return
	}
	s := l.site(ip.Src)
	if s != nil && s.query != nil && s.responder(p.Src) == nil { // a mirror port may rewrite the source
		return
	}
	if t := l.question(p, s, ip.Src, p.Src, evidence.QuestionCM); t != nil {
		t.presumed = t.presumed || t.Sent == 1
		l.react(t, p, ip, evidence.ReactionAnswer)
	}
}

// crossedRouter is false for RoCEv1, which is not routed and whose hop limit says nothing.
func crossedRouter(p *Packet, ip *wire.IP) bool { return p.Type != wire.TypeRoCEv1 && routed(ip.TTL) }

func (l *Listener) react(t *overheardTest, p *Packet, ip *wire.IP, reaction evidence.Reaction) {
	if t == nil || t.Reaction == evidence.ReactionAnswer && t.From == p.Src {
		return
	}
	if reaction == evidence.ReactionAnswer && crossedRouter(p, ip) {
		t.relayed = true
		return
	}
	from := p.Src
	switch r := t.site.responder(t.HWAddr); {
	case from == t.HWAddr:
	case !t.site.shown(from): // a mirror port may rewrite the source, and the destination too
		from, t.presumed = evidence.HWAddr{}, t.presumed || !t.site.shown(t.HWAddr)
	case t.presumed, t.Question == evidence.QuestionCM && t.Method == "" && (r == nil || r.Late()):
		// It went elsewhere, or a gateway or proxy passed it on to the port that replies.
		t.relayed = true
		return
	}
	sentTest{test: &t.Test}.react(&packet{ref: l.ref(p), time: p.Time, src: from}, *ip, reaction)
}

// shown reports whether ARP has tied hw to the address.
func (s *site) shown(hw evidence.HWAddr) bool {
	return s.announcement(hw) != nil || s.query != nil &&
		slices.ContainsFunc(s.query.Responders, func(r evidence.Responder) bool { return r.HWAddr == hw || slices.Contains(r.Rivals, hw) })
}

func (l *Listener) icmp(p *Packet, ip *wire.IP, m wire.ICMP) {
	switch m.Kind {
	case wire.ICMPEchoRequest:
		l.echoRequest(p, ip, m)
	case wire.ICMPEchoReply:
		l.react(l.findEcho(flow{ip.Dst, ip.Src}, echoID(m)).test, p, ip, evidence.ReactionAnswer)
	case wire.ICMPPortUnreachable, wire.ICMPTimeExceeded:
		quoted, _ := wire.ParseIP(m.Body)
		tok, ok := tokenOf(quoted)
		refused := m.Kind == wire.ICMPPortUnreachable && ip.Src == quoted.Dst // from anyone else it is a firewall on the way
		if !ok {
			return
		}
		t := l.findEcho(flow{quoted.Src, quoted.Dst}, tok.id).test
		if tok.question == evidence.QuestionCM {
			t = l.quotedCM(p, quoted, refused)
		}
		switch {
		case m.Kind == wire.ICMPTimeExceeded && t != nil && t.HWAddr == p.Src:
			l.react(t, p, ip, evidence.ReactionExpired)
		case refused:
			l.react(t, p, ip, evidence.ReactionUnreachable)
		}
	case wire.ICMPOther:
	}
}

// quotedCM finds the CM question that an ICMP error is about, or nil.
func (l *Listener) quotedCM(p *Packet, quoted wire.IP, refused bool) *overheardTest {
	udp, _ := wire.ParseUDP(quoted.Payload)
	if m, whole := wire.ParseCM(udp.Payload); whole {
		key := connectionKey{quoted.Src, uint64(m.LocalID)}
		if t := l.lookups.get(key); m.Attr == wire.AttrSIDRReq && t != nil {
			return *t
		}
		if c := l.find(p, key, quoted.Dst); m.Attr == wire.AttrREQ && c != nil {
			c.refused = c.refused || refused
			return c.test
		}
		return nil
	}
	// With several questions on their way, a short quote can be credited only to the port that sent it.
	s := l.site(quoted.Dst)
	if s != nil && s.lastAsker == quoted.Src && (s.lastAsked.HWAddr == p.Src || s.query != nil && len(s.query.Responders) == 1) {
		return s.lastAsked
	}
	return nil
}

func (l *Listener) echoRequest(p *Packet, ip *wire.IP, m wire.ICMP) {
	f := flow{ip.Src, ip.Dst}
	if earlier := l.findEcho(f, echoID(m)); earlier.test != nil && ip.TTL < earlier.ttl {
		earlier.test.relayed = true
		return
	}
	s := l.site(ip.Dst)
	if s == nil || s.query == nil {
		return
	}
	t := l.question(p, s, ip.Dst, l.destination(p), evidence.QuestionEcho)
	if t == nil {
		return
	}
	// A proxy would pass on any echo but a probe's, and the owner's reply would make them one host.
	if r := s.responder(t.HWAddr); ip.TTL > 1 && (r == nil || r.Late()) {
		t.relayed = true
	}
	e, found := l.echoes.touch(f)
	if !found {
		*e = echo{}
	}
	e.sent[e.next], e.next = sentEcho{echoID(m), ip.TTL, t}, (e.next+1)%len(e.sent)
}

// findEcho gives the latest request with the ID.
func (l *Listener) findEcho(f flow, id uint32) sentEcho {
	if e := l.echoes.get(f); e != nil {
		for i := range e.sent {
			if s := e.sent[(e.next+len(e.sent)-1-i)%len(e.sent)]; s.test != nil && s.id == id {
				return s
			}
		}
	}
	return sentEcho{}
}

// outrun reports whether t was put to its port again and again, and then to another, which answered.
func (t *overheardTest) outrun() bool {
	return t.Question == evidence.QuestionCM && t.Sent >= persistence && slices.ContainsFunc(t.site.tests, func(o *overheardTest) bool {
		return o.Question == t.Question && o.Reaction == evidence.ReactionAnswer && o.first.at.Sub(t.first.at) > copyOfFrame
	})
}

func (l *Listener) finishTests() []evidence.Test {
	var tests []evidence.Test
	for _, t := range l.tests {
		if t.relayed || t.unheard && t.Reaction != evidence.ReactionAnswer ||
			t.presumed && t.site.query != nil && t.site.responder(t.HWAddr) == nil {
			continue
		}
		row := t.Test
		row.Complete = t.settled || l.since(t.first) >= wire.Patience || t.outrun()
		tests = append(tests, row)
	}
	return tests
}
