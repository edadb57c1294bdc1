package observe

import (
	"maps"
	"net/netip"
	"slices"
	"time"

	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/wire"
)

// promptly is sooner after one port's reply than a failover would have another speak up.
const promptly = 2 * time.Second

type announcement struct {
	evidence.Announcement
	site           *site
	gratuitous     bool
	lastGratuitous time.Time
	// otherTable is the frame in which it broadcast for a peer that another port had answered.
	otherTable int
	prompt     bool
}

func (l *Listener) announce(p *Packet, a wire.ARP) {
	s := l.site(a.Sender)
	n := s.announcement(a.SenderHW)
	if n == nil {
		if len(l.announcements) == maxAddresses || s != nil && len(s.announcements) == maxResponders {
			l.full = true
			return
		}
		s = l.keep(s, a.Sender)
		n = &announcement{site: s, Announcement: evidence.Announcement{View: l.here.view, Address: a.Sender, HWAddr: a.SenderHW}}
		s.announcements, l.announcements = append(s.announcements, n), append(l.announcements, n)
	}
	if n.Refs = cite(n.Refs, l.ref(p)); a.Target == a.Sender {
		n.gratuitous, n.lastGratuitous = true, p.Time
	}
	if !p.Broadcast {
		return
	}
	n.Broadcast = true
	l.noteClaimant(p, a, &s.claimant)
	if s.query == nil || len(s.query.Responders) == 1 && s.responder(a.SenderHW) != nil {
		return
	}
	x := l.answered(a.Target, a.Sender)
	if x == nil || p.Time.Sub(x.at).Abs() > neighborMemory || x.replyOf(a.SenderHW) > 0 {
		return
	}
	if n.otherTable == 0 {
		n.otherTable = p.Frame
	}
	n.prompt = n.prompt || near(p.Time, x.at, promptly)
}

// claimant is the port that last broadcast an address as its own.
type claimant struct {
	hw    evidence.HWAddr
	since time.Time
	turns []evidence.Ref // at which the address changed ports
}

// noteClaimant records a conflict when ports keep taking an address from each other. A failover
// and its return are only two turns.
func (l *Listener) noteClaimant(p *Packet, a wire.ARP, c *claimant) {
	const turns, within = 4, time.Minute
	if c.hw.IsZero() || samePort(c.hw, a.SenderHW) {
		c.hw = a.SenderHW
		return
	}
	if len(c.turns) == 0 || p.Time.Sub(c.since) > within {
		c.since, c.turns = p.Time, nil
	}
	if c.turns = append(c.turns, l.ref(p)); len(c.turns) == turns {
		l.conflict(evidence.HWAddr{}, evidence.Conflict{Address: a.Sender, Prober: a.SenderHW, Holder: c.hw, Alternating: true, Refs: c.turns})
		c.turns = nil
	}
	c.hw = a.SenderHW
}

// finishAnnouncement tells a second neighbour table from a failover, in which the new port
// announces itself and the old one falls silent.
func (l *Listener) finishAnnouncement(a *announcement) evidence.Announcement {
	out := a.Announcement
	q := a.site.query
	if a.otherTable == 0 || a.gratuitous || q == nil {
		return out
	}
	out.OtherTable = a.prompt || slices.ContainsFunc(q.Responders, func(r evidence.Responder) bool {
		return r.HWAddr.Port() != a.HWAddr.Port() && l.position(r.Replies[len(r.Replies)-1].Ref) > a.otherTable
	})
	return out
}

// addressProbe is a host making sure that an address is free: by a request without a sender
// address, or by announcing it, which a host that has it answers in defence.
type addressProbe struct {
	hw        evidence.HWAddr
	announced bool
	place     *place
	at        time.Time
	ref       evidence.Ref
}

// holding is an address on a segment, and perhaps a port that uses it.
type holding struct {
	segment *segment
	address netip.Addr
	hw      evidence.HWAddr
}

func (l *Listener) noteProbe(p *Packet, a wire.ARP) {
	if a.SenderHW.IsUnicast() {
		l.probes.put(holding{segment: l.here.segment, address: a.Target}, addressProbe{a.SenderHW, a.Sender == a.Target, l.here, p.Time, l.ref(p)})
	}
}

// answersProbe reports whether a is a reply to such a request, and records the conflict.
func (l *Listener) answersProbe(p *Packet, a wire.ARP) bool {
	if !a.Target.IsUnspecified() && a.Target != a.Sender {
		return false
	}
	probe := l.probes.get(holding{segment: l.here.segment, address: a.Sender})
	if probe == nil || samePort(probe.hw, a.SenderHW) || p.Time.Sub(probe.at).Abs() > replyWindow {
		return false
	}
	// A failover's announcement is for all. And on another interface, which may be another link,
	// the reply must name the prober, or be for an address that no two links have.
	addressed := !p.Broadcast && samePort(a.TargetHW, probe.hw)
	if !addressed && (probe.announced || probe.place != l.here && (a.Sender.Is4() || a.Sender.IsLinkLocalUnicast())) {
		return false
	}
	l.conflict(probe.hw, evidence.Conflict{Address: a.Sender, Prober: probe.hw, Holder: a.SenderHW, Refs: []evidence.Ref{probe.ref, l.ref(p)}})
	return true
}

// conflict keeps the first of each address and prober.
func (l *Listener) conflict(prober evidence.HWAddr, c evidence.Conflict) {
	key := holding{l.here.segment, c.Address, prober.Port()}
	if len(l.conflicts.rows) == maxAddresses && l.conflicts.index[key] == nil {
		l.full = true
	} else if row, fresh := l.conflicts.row(key); fresh {
		*row = c
		row.View = l.here.view
	}
}

func (l *Listener) finishConflicts() (all []evidence.Conflict) {
	if len(l.conflicts.rows) == 0 {
		return nil
	}
	used := map[holding]bool{}
	for key, s := range l.sites {
		for _, a := range s.announcements {
			used[holding{key.place.segment, key.address, a.HWAddr.Port()}] = true
		}
		if s.query != nil {
			for _, r := range s.query.Responders {
				used[holding{key.place.segment, key.address, r.HWAddr.Port()}] = true
			}
		}
	}
	for _, c := range l.conflicts.rows {
		c.Claimed = used[holding{l.places[c.View].segment, c.Address, c.Prober.Port()}]
		all = append(all, *c)
	}
	return all
}

// sender is how a port's replies passed the capturing host.
type sender struct {
	out      []string // interfaces
	received bool     // so the host only forwards them, as for a guest
}

func (l *Listener) noteSender(p *Packet, a wire.ARP) {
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
		return
	}
	if !slices.Contains(s.out, p.Interface) && len(s.out) < maxParallel {
		s.out = append(s.out, p.Interface)
	}
	if here := l.here; here.own.IsZero() && p.Interface != "" {
		here.own = a.SenderHW
	} else if !samePort(here.own, a.SenderHW) {
		here.shared = true
	}
}

// siblings pairs the rivals that the capturing host sent itself. Two that left by the same
// interface may be two of its containers.
func (l *Listener) siblings() []evidence.Siblings {
	pairs := map[evidence.Siblings]bool{}
	for _, q := range l.queries {
		for _, r := range q.Responders {
			for _, rival := range r.Rivals {
				a, b := l.senders[r.HWAddr.Port()], l.senders[rival.Port()]
				if a == nil || b == nil || a.received || b.received || slices.Equal(a.out, b.out) && a.out[0] != "" {
					continue
				}
				pair := evidence.Siblings{A: r.HWAddr, B: rival}
				if pair.A.Compare(pair.B) > 0 {
					pair.A, pair.B = pair.B, pair.A
				}
				pairs[pair] = true
			}
		}
	}
	return slices.SortedFunc(maps.Keys(pairs), func(x, y evidence.Siblings) int { return 2*x.A.Compare(y.A) + x.B.Compare(y.B) })
}
