package observe

import (
	"net/netip"
	"slices"
	"time"

	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/wire"
)

const (
	// copyOfFrame is the same for a mirror of several ports, which does not tell them apart.
	copyOfFrame = 10 * time.Millisecond
	// replyWindow holds the latest reply of a proxy, and ends before a host asks again.
	replyWindow = 950 * time.Millisecond
	// sampled is how many of a port's earliest replies are kept, and as many of its latest.
	sampled = 3
)

// askKey leaves out the interface: one request seen on two of them proves that they share a segment.
type askKey struct {
	path           string
	asker, address netip.Addr
}

// ask is an asker's latest request for an address.
type ask struct {
	hw                  evidence.HWAddr
	at                  time.Time
	frame               int // 0 if only replies were seen
	broadcast, outbound bool
	ignored             int      // requests in a row before this one that got no reply
	seenOn              []string // interfaces
	replies             []askReply
}

type askReply struct {
	query *evidence.Query
	hw    evidence.HWAddr
	frame int
}

func (l *Listener) resolution(p *Packet, a wire.ARP) {
	if a.SenderHW.IsUnicast() {
		l.noteSender(p, a)
	}
	switch {
	case a.Sender.IsUnspecified() && !a.Reply:
		l.noteProbe(p, a)
	case a.SenderHW.IsZero() && !a.Reply:
		l.request(p, a)
	case !a.SenderHW.IsUnicast() || a.Sender.IsUnspecified() || a.Sender.IsMulticast():
	case !a.Reply:
		l.announce(p, a)
		if a.Target != a.Sender {
			l.request(p, a)
		}
	case l.answersProbe(p, a), a.Target.IsUnspecified():
	case a.Target == a.Sender:
		l.announce(p, a)
	default:
		l.reply(p, a)
	}
}

func (l *Listener) request(p *Packet, a wire.ARP) {
	key := askKey{p.Path, a.Sender, a.Target}
	x := l.asks.get(key)
	recent := x != nil && x.frame > 0 && x.hw == a.SenderHW && p.Time.Sub(x.at).Abs() < wire.SameFrame
	outbound := p.Direction == Outbound
	switch {
	case recent && outbound && x.outbound && !slices.Contains(x.seenOn, p.Interface): // the host's own, on two VLANs perhaps
		l.asks.put(key, ask{hw: a.SenderHW, at: p.Time, frame: p.Frame, outbound: true, seenOn: []string{p.Interface}})
	case recent && !slices.Contains(x.seenOn, p.Interface):
		x.seenOn = append(x.seenOn, p.Interface)
	case recent && p.Time.Sub(x.at).Abs() < copyOfFrame:
		return
	default:
		next := ask{hw: a.SenderHW, at: p.Time, frame: p.Frame, broadcast: p.Broadcast, outbound: outbound, seenOn: []string{p.Interface}}
		if x != nil && len(x.replies) == 0 {
			next.ignored = x.ignored + 1
		}
		l.asks.put(key, next)
	}
	if q := l.queries.index[queryKey{l.view(p), a.Target}]; q != nil {
		q.Requests++
	}
}

// exchange finds the request that a reply answers, or makes up one that was not captured.
func (l *Listener) exchange(p *Packet, a wire.ARP) *ask {
	key, to := askKey{p.Path, a.Target, a.Sender}, a.TargetHW
	if to.IsZero() {
		to = p.Dst
	}
	if x := l.asks.get(key); x != nil && (!to.IsUnicast() || x.hw.IsZero() || to.Port() == x.hw.Port()) {
		window := replyWindow
		if x.frame == 0 {
			window = wire.SameFrame
		}
		if p.Time.Sub(x.at).Abs() < window && (x.frame > 0 && slices.Contains(x.seenOn, p.Interface) || x.seenOn[0] == p.Interface) {
			return x
		}
	}
	return l.asks.put(key, ask{hw: to, at: p.Time, seenOn: []string{p.Interface}})
}

func (l *Listener) reply(p *Packet, a wire.ARP) {
	x := l.exchange(p, a)
	q, fresh := row(l, &l.queries, queryKey{l.view(p), a.Sender})
	if q == nil {
		return
	}
	if fresh {
		q.View, q.Address = l.view(p), a.Sender
		if x.frame > 0 {
			q.Requests, q.Refs = 1, []evidence.Ref{l.at(x.frame)}
		}
	}
	i := responderIndex(q, a.SenderHW)
	if i < 0 {
		if i = len(q.Responders); i == maxResponders {
			l.full = true
			return
		}
		q.Responders = append(q.Responders, evidence.Responder{HWAddr: a.SenderHW})
	}
	r := &q.Responders[i]
	order := slices.IndexFunc(x.replies, func(o askReply) bool { return o.hw == r.HWAddr })
	if order < 0 && len(x.replies) < maxResponders {
		if order = len(x.replies); order == 0 {
			r.First++
		}
		x.replies = append(x.replies, askReply{q, r.HWAddr, p.Frame})
		l.noteRivals(x, r)
	}
	r.Count++
	reply := evidence.Reply{Ref: l.ref(p), Order: order + 1, Delay: max(0, p.Time.Sub(x.at))}
	if x.broadcast {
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
	for _, earlier := range x.replies[:len(x.replies)-1] {
		if slices.Contains(r.Rivals, earlier.hw) {
			continue
		}
		rival := &earlier.query.Responders[responderIndex(earlier.query, earlier.hw)]
		r.Rivals, rival.Rivals = append(r.Rivals, earlier.hw), append(rival.Rivals, r.HWAddr)
		for _, frame := range []int{x.frame, earlier.frame, last.frame} {
			ref := l.at(frame)
			if frame > 0 && len(last.query.Contest) < 2*maxRefs && !slices.Contains(last.query.Contest, ref) {
				last.query.Contest = append(last.query.Contest, ref)
			}
		}
	}
}

func responderIndex(q *evidence.Query, hw evidence.HWAddr) int {
	port := hw.Port()
	return slices.IndexFunc(q.Responders, func(r evidence.Responder) bool { return r.HWAddr.Port() == port })
}

// ignored words a few of the addresses that were lately asked for in vain.
func (l *Listener) ignored() []string {
	const tries, most = 3, 8
	answered := map[netip.Addr]bool{}
	for _, q := range l.queries.rows {
		answered[q.Address] = true
	}
	var addresses []netip.Addr
	for key, x := range l.asks.now {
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

// taught finds the reply that gave the asker hw for the address; it is zero if none was seen.
func (l *Listener) taught(path string, asker, address netip.Addr, hw evidence.HWAddr) evidence.Ref {
	if x := l.asks.get(askKey{path, asker, address}); x != nil {
		for _, r := range x.replies {
			if r.hw == hw {
				return l.at(r.frame)
			}
		}
	}
	return evidence.Ref{}
}
