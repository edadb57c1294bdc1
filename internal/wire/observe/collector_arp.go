package observe

import (
	"net/netip"
	"slices"
	"time"

	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/wire"
)

const (
	// maxResponders bounds what a flood of forged replies can cost.
	maxResponders = 128
	// maxReplies is above what a probe's most rounds draw from one port.
	maxReplies = 256
	// neighborMemory is how long a host surely keeps a peer that it answered: half of Linux's
	// gc_stale_time.
	neighborMemory = 30 * time.Second
)

type queryKey struct {
	view    evidence.View
	address netip.Addr
}

type claimKey struct {
	queryKey
	hw evidence.HWAddr
}

// exchangeKey is one asker's interest in one address.
type exchangeKey struct {
	queryKey
	asker netip.Addr
}

// exchange is that asker's latest request, to which replies are credited.
type exchange struct {
	query    *evidence.Query
	askerHW  evidence.HWAddr
	at       time.Time
	answered []evidence.HWAddr
	closed   bool
}

func (c *Collector) resolution(p *packet, a wire.ARP) Claim {
	if p.outgoing {
		c.request(p, a)
		return Claim{}
	}
	if a.Sender.IsUnspecified() && !a.Reply {
		return Claim{Address: a.Sender, HWAddr: a.SenderHW, Asking: a.Target}
	}
	if _, ours := c.asked[a.Sender]; !ours || !a.SenderHW.IsUnicast() {
		return Claim{}
	}
	claim := Claim{Address: a.Sender, HWAddr: a.SenderHW, Gratuitous: a.Target == a.Sender}
	switch {
	case !a.Reply:
		claim.Asking = a.Target
		c.announce(p, a)
	case a.Target == a.Sender:
		c.announce(p, a)
	default:
		c.reply(p, a)
	}
	return claim
}

func (c *Collector) request(p *packet, a wire.ARP) {
	key := exchangeKey{queryKey{p.view, a.Target}, a.Sender}
	if !p.broadcast() {
		// The probe is putting a neighbour entry back; only the port that it picked replies.
		if x := c.exchanges[key]; x != nil {
			x.closed = true
		}
		return
	}
	q, fresh := c.queries.row(key.queryKey)
	if fresh {
		q.View, q.Address = p.view, a.Target
	}
	c.exchanges[key] = &exchange{query: q, askerHW: a.SenderHW, at: p.time}
	if !a.Sender.IsUnspecified() {
		q.Requests++
		q.Refs = cite(q.Refs, p.ref)
		c.askers[a.Sender] = true
	}
	if _, known := c.asked[a.Target]; !known {
		c.asked[a.Target] = false
	}
}

func (c *Collector) reply(p *packet, a wire.ARP) {
	x := c.exchanges[exchangeKey{queryKey{p.view, a.Sender}, a.Target}]
	if x == nil || x.closed {
		return
	}
	if a.TargetHW.Port() != x.askerHW.Port() && p.dst.Port() != x.askerHW.Port() {
		return // to somebody else who asked without a sender address, or with ours
	}
	q := x.query
	if a.Target.IsUnspecified() {
		if responderIndex(q, a.SenderHW) < 0 && !slices.Contains(q.Hidden, a.SenderHW) && len(q.Hidden) < maxResponders {
			q.Hidden = append(q.Hidden, a.SenderHW)
		}
		return
	}

	i := responderIndex(q, a.SenderHW)
	if i < 0 {
		if i = len(q.Responders); i == maxResponders {
			return
		}
		q.Responders = append(q.Responders, evidence.Responder{HWAddr: a.SenderHW})
	}
	r := &q.Responders[i]
	reply := evidence.Reply{Ref: p.ref, Delay: max(0, p.time.Sub(x.at))}
	if r.Count >= q.Requests && reply.Delay > wire.SameFrame {
		return // not a copy of its last reply, but one to this host's kernel; it would pass for a proxy's
	}
	order := slices.Index(x.answered, r.HWAddr)
	if order < 0 {
		order = len(x.answered)
		if order == 0 {
			r.First++
		}
		for _, hw := range x.answered {
			rival := &q.Responders[responderIndex(q, hw)]
			if !slices.Contains(r.Rivals, hw) {
				r.Rivals, rival.Rivals = append(r.Rivals, hw), append(rival.Rivals, r.HWAddr)
			}
		}
		x.answered = append(x.answered, r.HWAddr)
	}
	r.Count++
	if len(r.Replies) < maxReplies {
		reply.Order = order + 1
		r.Replies = append(r.Replies, reply)
	}
}

func (c *Collector) announce(p *packet, a wire.ARP) {
	key := queryKey{p.view, a.Sender}
	n, fresh := c.announcements.row(claimKey{key, a.SenderHW.Port()})
	if fresh {
		n.View, n.Address, n.HWAddr = p.view, a.Sender, a.SenderHW
	}
	n.Refs = cite(n.Refs, p.ref)
	if !p.broadcast() {
		return
	}
	n.Broadcast = true
	n.Provoked = n.Provoked || c.asked[a.Sender] && c.askers[a.Target]
	if x := c.exchanges[exchangeKey{key, a.Target}]; x != nil && len(x.answered) > 0 &&
		p.time.Sub(x.at) < neighborMemory && responderIndex(x.query, a.SenderHW) < 0 {
		n.OtherTable = true
	}
}
