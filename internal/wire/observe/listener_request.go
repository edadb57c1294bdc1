package observe

import (
	"net/netip"
	"slices"
	"time"

	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/wire"
)

const (
	// copyOfFrame is how far apart one frame may be twice in a mirror of several ports, which does not tell them apart.
	copyOfFrame = 10 * time.Millisecond
	// replyWindow holds the latest reply of a proxy, and ends before a host asks again.
	replyWindow = 950 * time.Millisecond
	// sampled is how many of a port's earliest replies are kept, and as many of its latest.
	sampled = 3
	// maxRivals is how many of the ports that answer beside it are kept for each. A host has fewer.
	maxRivals = 16
	// maxParallel bounds the asks that one key has at a time, and the places of each.
	maxParallel = 64
)

// askKey leaves out the interface: one request seen on two of them proves that they share a segment.
type askKey struct {
	segment        *segment
	asker, address netip.Addr
}

// ask is an asker's latest request for an address.
type ask struct {
	hw                  evidence.HWAddr
	broadcast, outbound bool
	at                  time.Time
	frame               int // 0 if only replies were seen
	ignored             int // requests in a row before this one that got no reply
	seenOn              []*place
	replies             []askReply
	// parallel were made at about the same time at other places, which may be other segments: a
	// host's own request passes a bridge or bond and its member, but may also be sent on two VLANs.
	parallel []*ask
}

type askReply struct {
	query     *evidence.Query
	hw        evidence.HWAddr
	deferring bool
	frame     int
}

// restart makes x a new ask at a place, in the memory of the old one.
func (x *ask) restart(at *place, hw evidence.HWAddr, t time.Time) {
	*x = ask{hw: hw, at: t, seenOn: append(x.seenOn[:0], at), replies: x.replies[:0]}
}

// on gives the ask that was seen at a place, or nil.
func (x *ask) on(at *place) *ask {
	if slices.Contains(x.seenOn, at) {
		return x
	}
	for _, o := range x.parallel {
		if o.seenOn[0] == at {
			return o
		}
	}
	return nil
}

// beside gives an ask for another place, and keeps x.
func (x *ask) beside() *ask {
	o := &ask{}
	if len(x.parallel) < maxParallel {
		x.parallel = append(x.parallel, o)
	}
	return o
}

func (l *Listener) resolution(p *Packet, a wire.ARP) {
	if p.Direction != DirectionUnknown && a.Reply && !p.Broadcast && a.SenderHW.IsUnicast() {
		l.noteSender(p, a)
	}
	switch {
	case a.Sender.IsUnspecified() && !a.Reply:
		l.noteProbe(p, a)
	case a.SenderHW.IsZero() && !a.Reply:
		l.request(p, a)
	case !a.SenderHW.IsUnicast() || a.Sender.IsUnspecified() || a.Sender.IsMulticast():
	case !a.Reply:
		if l.announce(p, a); a.Target != a.Sender {
			l.request(p, a)
		} else if a.Sender.Is4() {
			l.noteProbe(p, a)
		}
	case l.answersProbe(p, a), a.Target.IsUnspecified():
	case a.Target == a.Sender:
		l.announce(p, a)
	default:
		l.reply(p, a)
	}
}

func (l *Listener) request(p *Packet, a wire.ARP) {
	x, found := l.asks.touch(askKey{l.here.segment, a.Sender, a.Target})
	var local *ask
	recent := found && samePort(x.hw, a.SenderHW) && near(p.Time, x.at, wire.SameFrame)
	if recent {
		local = x.on(l.here)
	}
	outbound, ignored := p.Direction == Outbound, 0
	switch {
	case local != nil && near(p.Time, local.at, copyOfFrame) && local.frame > 0:
		return
	case local != nil && near(p.Time, local.at, copyOfFrame): // a reply overtook it on the way to the file
		x = local
	case recent && local == nil && (x.frame == 0 || outbound && x.outbound):
		x = x.beside()
		x.restart(l.here, a.SenderHW, p.Time)
	case recent && local == nil:
		if len(x.seenOn) < maxParallel {
			x.seenOn = append(x.seenOn, l.here)
		}
	default:
		if found && len(x.replies) == 0 {
			ignored = x.ignored + 1
		}
		x.restart(l.here, a.SenderHW, p.Time)
	}
	if x.frame == 0 {
		x.frame, x.broadcast, x.outbound, x.ignored = p.Frame, p.Broadcast, outbound, ignored
	}
	if s := l.site(a.Target); s != nil && s.query != nil {
		s.query.Requests++
	}
}

// exchange finds the request that a reply answers, or makes up one that was not captured. alone
// says that its asker made no other at the time.
func (l *Listener) exchange(p *Packet, a wire.ARP, s *site) (x *ask, alone bool) {
	to := a.TargetHW
	if to.IsZero() {
		to = p.Dst
	}
	first, found := l.asks.touch(askKey{l.here.segment, a.Target, a.Sender})
	if x = first; found && (!to.IsUnicast() || x.hw.IsZero() || samePort(to, x.hw)) && x.awaits(p.Time) {
		switch local := x.on(l.here); {
		case local != nil && !l.tookOver(s, a.SenderHW, local):
			return local, len(first.parallel) == 0
		case local != nil:
			x = local
		case x.frame > 0 && len(x.parallel) == 0 && len(x.seenOn) < maxParallel && to.IsUnicast() && !l.text &&
			p.Time.Sub(x.at).Abs() < wire.SameFrame:
			// A tap or a bond can show a request and its replies at different places.
			if x.seenOn = append(x.seenOn, l.here); len(s.query.Responders) > 0 {
				s.query.Requests++
			}
			return x, true
		default:
			x = x.beside()
		}
	}
	x.restart(l.here, to, p.Time)
	return x, true
}

func (x *ask) awaits(t time.Time) bool {
	if x.frame == 0 {
		return t.Sub(x.at).Abs() < wire.SameFrame
	}
	return t.Sub(x.at).Abs() < replyWindow
}

// tookOver reports whether hw announced the address well after another port had answered x. Its
// reply is then no answer, but a failover's word to a peer.
func (l *Listener) tookOver(s *site, hw evidence.HWAddr, x *ask) bool {
	if len(x.replies) == 0 || samePort(x.replies[0].hw, hw) {
		return false
	}
	a := s.announcement(hw)
	return a != nil && a.gratuitous && a.lastGratuitous.Sub(x.at) > wire.SameFrame
}

func (l *Listener) reply(p *Packet, a wire.ARP) {
	s := l.site(a.Sender)
	if s == nil || s.query == nil {
		if len(l.queries) == maxAddresses {
			l.full = true
			return
		}
		s = l.keep(s, a.Sender)
		s.query = &evidence.Query{View: l.here.view, Address: a.Sender}
		l.queries = append(l.queries, s.query)
	}
	q := s.query
	x, alone := l.exchange(p, a, s)
	if len(q.Responders) == 0 && x.frame > 0 {
		q.Requests, q.Refs = 1, []evidence.Ref{l.at(x.frame)}
	}
	order := slices.IndexFunc(x.replies, func(o askReply) bool { return samePort(o.hw, a.SenderHW) })
	if order < 0 && a.Deferring && len(x.replies) > 0 && x.replies[0].deferring {
		return // every router of a link answers for an anycast address, and none insists
	}
	r := s.responder(a.SenderHW)
	if r == nil {
		if len(q.Responders) == maxResponders || l.responders == maxAnswers {
			l.full = true
			return
		}
		l.responders++
		q.Responders = append(q.Responders, evidence.Responder{HWAddr: a.SenderHW})
		r = &q.Responders[len(q.Responders)-1]
	}
	if order < 0 && len(x.replies) < maxResponders {
		if order = len(x.replies); order == 0 {
			r.First++
		}
		x.replies = append(x.replies, askReply{q, r.HWAddr, a.Deferring, p.Frame})
		l.noteRivals(x, r)
	}
	r.Count++
	reply := evidence.Reply{Ref: l.ref(p), Order: order + 1, Delay: max(0, p.Time.Sub(x.at))}
	if x.broadcast && alone && x.at.UnixNano() != 0 {
		reply.Asker, reply.Asked = x.hw, x.at
	}
	if len(r.Replies) == 2*sampled {
		r.Replies = slices.Delete(r.Replies, sampled, sampled+1)
	}
	r.Replies = append(r.Replies, reply)
}

// noteRivals pairs the latest reply to x, which is r's, with the earlier ones.
func (l *Listener) noteRivals(x *ask, r *evidence.Responder) {
	last := x.replies[len(x.replies)-1]
	for _, earlier := range x.replies[:min(len(x.replies)-1, maxRivals)] {
		if slices.Contains(r.Rivals, earlier.hw) || len(r.Rivals) >= maxRivals {
			continue
		}
		rival := &earlier.query.Responders[responderIndex(earlier.query, earlier.hw)]
		if r.Rivals = append(r.Rivals, earlier.hw); !slices.Contains(rival.Rivals, r.HWAddr) && len(rival.Rivals) < maxRivals {
			rival.Rivals = append(rival.Rivals, r.HWAddr)
		}
		for _, frame := range []int{x.frame, earlier.frame, last.frame} {
			ref := l.at(frame)
			if frame > 0 && len(last.query.Contest) < 2*maxRefs && !slices.Contains(last.query.Contest, ref) {
				last.query.Contest = append(last.query.Contest, ref)
			}
		}
	}
}

func responderIndex(q *evidence.Query, hw evidence.HWAddr) int {
	for i := range q.Responders {
		if samePort(q.Responders[i].HWAddr, hw) {
			return i
		}
	}
	return -1
}

// ignored words a few of the addresses that were lately asked for in vain.
func (l *Listener) ignored() []string {
	const tries, most = 3, 8
	answered := map[netip.Addr]bool{}
	for _, q := range l.queries {
		answered[q.Address] = true
	}
	var addresses []netip.Addr
	for key, x := range l.asks.now.index {
		if x.ignored+1 >= tries && !answered[key.address] {
			addresses = append(addresses, key.address)
		}
	}
	slices.SortFunc(addresses, netip.Addr.Compare)
	var words []string
	for _, a := range slices.Compact(addresses) {
		if len(words) == most {
			return append(words, "more")
		}
		words = append(words, a.String())
	}
	return words
}

// answered gives the asker's latest request for the address if it drew a reply, and else nil.
func (l *Listener) answered(asker, address netip.Addr) *ask {
	x := l.asks.get(askKey{l.here.segment, asker, address})
	if x == nil {
		return nil
	}
	if local := x.on(l.here); local != nil {
		x = local
	}
	if len(x.replies) == 0 {
		return nil
	}
	return x
}

// replyOf gives the frame in which hw replied, or 0.
func (x *ask) replyOf(hw evidence.HWAddr) int {
	for _, r := range x.replies {
		if samePort(r.hw, hw) {
			return r.frame
		}
	}
	return 0
}
