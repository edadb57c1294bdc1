package observe

import (
	"net/netip"
	"slices"
	"time"

	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/wire"
)

type flow struct{ from, to netip.Addr }

// overheardTest is other hosts' CM messages or pings, read as the questions of a probe.
type overheardTest struct {
	evidence.Test
	first   time.Time
	relayed bool // a router carried it, so it says nothing of the port that it was sent to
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
	if p.Dst.IsZero() && p.Direction == Inbound && !p.Broadcast {
		return l.ownPorts[p.Interface]
	}
	return p.Dst
}

// question records one about an address whose replies were seen; it is nil for any other.
func (l *Listener) question(p *Packet, address netip.Addr, kind evidence.Question) *overheardTest {
	key, to := queryKey{l.view(p), address}, l.destination(p)
	if !to.IsUnicast() || l.queries.index[key] == nil {
		return nil
	}
	t, fresh := row(l, &l.tests, testKey{claimKey{key, to}, kind})
	if t == nil {
		return nil
	}
	if fresh {
		t.first = p.Time
		t.Test = evidence.Test{
			View: key.view, Address: address, HWAddr: to, Question: kind, Reaction: evidence.ReactionNone, Refs: []evidence.Ref{l.ref(p)},
		}
	}
	t.Sent++
	return t
}

func (l *Listener) react(t *overheardTest, p *Packet, ip wire.IP, reaction evidence.Reaction) {
	if t == nil {
		return
	}
	// Of native InfiniBand and RoCEv1 the TTL says nothing, and neither is routed.
	if reaction == evidence.ReactionAnswer && p.Type != wire.TypeRoCEv1 && routed(ip.TTL) {
		t.relayed = true
		return
	}
	// A mirror port may rewrite the source, so believe only one that ARP has shown.
	from := p.Src
	if l.senderUnknown(t, from) {
		from = evidence.HWAddr{}
	}
	sentTest{test: &t.Test}.react(&packet{ref: l.ref(p), time: p.Time, src: from}, ip, reaction)
}

func (l *Listener) senderUnknown(t *overheardTest, hw evidence.HWAddr) bool {
	key := queryKey{t.View, t.Address}
	q := l.queries.index[key]
	return l.announcements.index[claimKey{key, hw}] == nil &&
		!slices.ContainsFunc(q.Responders, func(r evidence.Responder) bool { return r.HWAddr == hw || slices.Contains(r.Rivals, hw) })
}

func (l *Listener) icmp(p *Packet, ip wire.IP, m wire.ICMP) {
	switch m.Kind {
	case wire.ICMPEchoRequest:
		l.echoRequest(p, ip, m)
	case wire.ICMPEchoReply:
		l.react(l.findEcho(flow{ip.Dst, ip.Src}, echoID(m)).test, p, ip, evidence.ReactionAnswer)
	case wire.ICMPPortUnreachable, wire.ICMPTimeExceeded:
		quoted, _ := wire.ParseIP(m.Body)
		tok, ok := tokenOf(quoted)
		if !ok {
			return
		}
		t := l.findEcho(flow{quoted.Src, quoted.Dst}, tok.id).test
		if last := l.lastAsked.get(flow{quoted.Src, quoted.Dst}); tok.question == evidence.QuestionCM {
			if t = nil; last != nil && (*last == nil || (*last).HWAddr == p.Src || len(l.queries.index[queryKey{(*last).View, quoted.Dst}].Responders) == 1) {
				t = *last
			}
		}
		// With several questions on their way, an error can be credited only to the port that sent it.
		switch {
		case m.Kind == wire.ICMPTimeExceeded && t != nil && t.HWAddr == p.Src:
			l.react(t, p, ip, evidence.ReactionExpired)
		case m.Kind == wire.ICMPPortUnreachable && ip.Src == quoted.Dst:
			l.react(t, p, ip, evidence.ReactionUnreachable)
		}
	case wire.ICMPOther:
	}
}

func (l *Listener) echoRequest(p *Packet, ip wire.IP, m wire.ICMP) {
	f := flow{ip.Src, ip.Dst}
	if earlier := l.findEcho(f, echoID(m)); earlier.test != nil && ip.TTL < earlier.ttl {
		earlier.test.relayed = true
		return
	}
	t := l.question(p, ip.Dst, evidence.QuestionEcho)
	if t == nil {
		return
	}
	// A proxy would pass on any echo but a probe's, and the owner's reply would make them one host.
	q := l.queries.index[queryKey{t.View, t.Address}]
	if i := responderIndex(q, t.HWAddr); ip.TTL > 1 && (i < 0 || q.Responders[i].Late()) {
		t.relayed = true
	}
	e := l.echoes.get(f)
	if e == nil {
		e = l.echoes.put(f, echo{})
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

func (l *Listener) finishTests() []evidence.Test {
	var tests []evidence.Test
	for _, t := range l.tests.rows {
		if row := t.Test; !t.relayed {
			row.Complete = l.end.Sub(t.first) >= wire.Patience
			tests = append(tests, row)
		}
	}
	return tests
}
