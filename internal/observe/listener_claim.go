package observe

import (
	"maps"
	"slices"
	"time"

	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/wire"
)

// promptly is sooner after one port's reply than a failover would have another speak up.
const promptly = 2 * time.Second

type announcement struct {
	evidence.Announcement
	gratuitous bool
	// otherTable is the frame in which it broadcast for a peer that another port had answered.
	otherTable int
	prompt     bool
}

func (l *Listener) announce(p *Packet, a wire.ARP) {
	n, fresh := row(l, &l.announcements, claimKey{queryKey{l.view(p), a.Sender}, a.SenderHW.Port()})
	if n == nil {
		return
	}
	if fresh {
		n.View, n.Address, n.HWAddr = l.view(p), a.Sender, a.SenderHW
	}
	n.Refs, n.gratuitous = cite(n.Refs, l.ref(p)), n.gratuitous || a.Target == a.Sender
	if !p.Broadcast {
		return
	}
	n.Broadcast = true
	l.noteClaimant(p, a)
	x := l.asks.get(askKey{p.Path, a.Target, a.Sender})
	if x == nil || len(x.replies) == 0 || p.Time.Sub(x.at) > neighborMemory ||
		slices.ContainsFunc(x.replies, func(r askReply) bool { return r.hw.Port() == a.SenderHW.Port() }) {
		return
	}
	if n.otherTable == 0 {
		n.otherTable = p.Frame
	}
	n.prompt = n.prompt || p.Time.Sub(x.at) < promptly
}

// claimant is the port that last broadcast an address as its own.
type claimant struct {
	hw    evidence.HWAddr
	since time.Time
	turns []evidence.Ref // at which the address changed ports
}

// noteClaimant records a conflict when ports keep taking an address from each other. A failover
// and its return are only two turns.
func (l *Listener) noteClaimant(p *Packet, a wire.ARP) {
	const turns, within = 4, time.Minute
	key := queryKey{l.view(p), a.Sender}
	c := l.claimants.get(key)
	if c == nil {
		l.claimants.put(key, claimant{hw: a.SenderHW})
		return
	}
	if c.hw.Port() == a.SenderHW.Port() {
		return
	}
	if len(c.turns) == 0 || p.Time.Sub(c.since) > within {
		c.since, c.turns = p.Time, nil
	}
	if c.turns = append(c.turns, l.ref(p)); len(c.turns) == turns {
		if conflict, fresh := row(l, &l.conflicts, claimKey{queryKey: key}); fresh {
			*conflict = evidence.Conflict{View: key.view, Address: a.Sender, Prober: a.SenderHW, Holder: c.hw, Alternating: true, Refs: c.turns}
		}
		c.turns = nil
	}
	c.hw = a.SenderHW
}

// finishAnnouncement tells a second neighbour table from a failover, in which the new port
// announces itself and the old one falls silent.
func (l *Listener) finishAnnouncement(a *announcement) evidence.Announcement {
	out := a.Announcement
	q := l.queries.index[queryKey{a.View, a.Address}]
	if a.otherTable == 0 || a.gratuitous || q == nil {
		return out
	}
	out.OtherTable = a.prompt || slices.ContainsFunc(q.Responders, func(r evidence.Responder) bool {
		return r.HWAddr.Port() != a.HWAddr.Port() && l.position(r.Replies[len(r.Replies)-1].Ref) > a.otherTable
	})
	return out
}

// addressProbe is a request without a sender address: a host making sure that one is free.
type addressProbe struct {
	hw  evidence.HWAddr
	at  time.Time
	ref evidence.Ref
}

func (l *Listener) noteProbe(p *Packet, a wire.ARP) {
	if a.SenderHW.IsUnicast() {
		l.probes.put(queryKey{l.view(p), a.Target}, addressProbe{a.SenderHW, p.Time, l.ref(p)})
	}
}

// answersProbe reports whether a is a reply to such a request, and records the conflict.
func (l *Listener) answersProbe(p *Packet, a wire.ARP) bool {
	key := queryKey{l.view(p), a.Sender}
	probe := l.probes.get(key)
	if probe == nil || probe.hw.Port() == a.SenderHW.Port() || p.Time.Sub(probe.at).Abs() > replyWindow ||
		(!a.Target.IsUnspecified() && a.Target != a.Sender) {
		return false
	}
	if c, fresh := row(l, &l.conflicts, claimKey{key, probe.hw.Port()}); fresh {
		*c = evidence.Conflict{View: key.view, Address: a.Sender, Prober: probe.hw, Holder: a.SenderHW, Refs: []evidence.Ref{probe.ref, l.ref(p)}}
	}
	return true
}

func (l *Listener) finishConflict(c evidence.Conflict) evidence.Conflict {
	key := queryKey{c.View, c.Address}
	q := l.queries.index[key]
	c.Claimed = l.announcements.index[claimKey{key, c.Prober.Port()}] != nil || q != nil && responderIndex(q, c.Prober) >= 0
	return c
}

// sender is how a port's replies passed the capturing host.
type sender struct {
	out      []string // interfaces
	received bool     // so the host only forwards them, as for a guest
}

func (l *Listener) noteSender(p *Packet, a wire.ARP) {
	if p.Direction == DirectionUnknown || !a.Reply || p.Broadcast {
		return
	}
	s := l.senders[a.SenderHW.Port()]
	if s == nil {
		if len(l.senders) >= maxAddresses {
			return
		}
		s = &sender{}
		l.senders[a.SenderHW.Port()] = s
	}
	if p.Direction != Outbound {
		s.received = true
	} else if !slices.Contains(s.out, p.Interface) {
		s.out = append(s.out, p.Interface)
		if _, taken := l.ownPorts[p.Interface]; taken {
			l.ownPorts[p.Interface] = evidence.HWAddr{} // an uplink of several
		} else if p.Interface != "" {
			l.ownPorts[p.Interface] = a.SenderHW
		}
	}
}

// siblings pairs the rivals that the capturing host sent itself. Two that left by the same
// interface may be two of its containers.
func (l *Listener) siblings() []evidence.Siblings {
	pairs := map[evidence.Siblings]bool{}
	for _, q := range l.queries.rows {
		for _, r := range q.Responders {
			for _, rival := range r.Rivals {
				a, b := l.senders[r.HWAddr.Port()], l.senders[rival.Port()]
				if a != nil && b != nil && !a.received && !b.received && r.HWAddr.Compare(rival) < 0 &&
					(!slices.Equal(a.out, b.out) || a.out[0] == "") {
					pairs[evidence.Siblings{A: r.HWAddr, B: rival}] = true
				}
			}
		}
	}
	return slices.SortedFunc(maps.Keys(pairs), func(x, y evidence.Siblings) int { return 2*x.A.Compare(y.A) + x.B.Compare(y.B) })
}
