package probe

import (
	"net/netip"

	"github.com/arpflux/arpflux/evidence"
)

// minTries is how often a question is put before its silence can become a verdict, however few
// rounds were asked for: one lost frame must not condemn a port.
const minTries = 3

// examiner decides which tests the evidence so far calls for.
type examiner struct {
	cfg      Config
	ports    map[string]*port
	tries    map[question]*attempt
	serials  *serials
	vouchers *vouchers
	overdue  bool // the first CM questions have had half of their window
}

// cell is one address at one remote port, as seen from one local port. With one of the two left
// zero, it stands for any.
type cell struct {
	port    string
	address netip.Addr
	hw      evidence.HWAddr
}

type question struct {
	cell
	kind evidence.Question // empty for a request without a sender address
}

type attempt struct {
	frame []byte
	sent  int
}

func newExaminer(s *session) *examiner {
	e := &examiner{cfg: s.cfg, ports: map[string]*port{}, tries: map[question]*attempt{}, serials: &s.serials, vouchers: &s.vouchers}
	for _, p := range s.ports {
		e.ports[p.name] = p
	}
	return e
}

// pass is one look at the evidence.
type pass struct {
	*examiner
	reactions map[question]evidence.Reaction // of those that got one
	control   map[cell]bool                  // CM was answered for this address, or by this port
	noRoCE    map[evidence.HWAddr]bool
	routers   map[evidence.HWAddr]bool
	answering map[netip.Addr]evidence.HWAddr // zero if there are several, whichever local ports heard them
	out       batch
	waiting   bool
}

// due returns the frames to send next, and whether any question is still open.
func (e *examiner) due(ev evidence.Evidence) (batch, bool) {
	p := &pass{
		examiner: e, reactions: map[question]evidence.Reaction{}, control: map[cell]bool{},
		noRoCE: map[evidence.HWAddr]bool{}, routers: map[evidence.HWAddr]bool{}, out: batch{},
		answering: map[netip.Addr]evidence.HWAddr{},
	}
	for _, q := range ev.Queries {
		for _, r := range q.Responders {
			hw := r.HWAddr.Port()
			if other, seen := p.answering[q.Address]; seen && other != hw {
				hw = evidence.HWAddr{}
			}
			p.answering[q.Address] = hw
		}
	}
	for _, t := range ev.Tests {
		switch t.Reaction {
		case evidence.ReactionNone:
			continue
		case evidence.ReactionAnswer:
			if t.Question == evidence.QuestionCM && !t.HWAddr.IsInfiniBand() {
				p.control[cell{port: t.View.Port, address: t.Address}] = true
				p.control[cell{port: t.View.Port, hw: t.HWAddr}] = true
			}
		case evidence.ReactionUnreachable:
			p.noRoCE[t.HWAddr], p.noRoCE[t.From] = true, true
		case evidence.ReactionExpired:
			p.routers[t.HWAddr] = true
		}
		p.reactions[question{cell{t.View.Port, t.Address, t.HWAddr}, t.Question}] = t.Reaction
	}
	for _, q := range ev.Queries {
		for _, r := range q.Responders {
			p.responder(q, r)
		}
		for _, hw := range q.Hidden {
			if len(q.Responders) > 0 { // it may be the owner, and the host's only port with RDMA
				p.cm(cell{q.View.Port, q.Address, hw})
			}
		}
	}
	return p.out, p.waiting
}

// contested returns the first echoes for the IPv4 addresses that several ports have answered for.
// No later reply can make those needless.
func (e *examiner) contested(ev evidence.Evidence) batch {
	p := &pass{examiner: e, out: batch{}}
	for _, q := range ev.Queries {
		if len(q.Responders) > 1 && q.Address.Is4() {
			for _, r := range q.Responders {
				p.ask(question{cell{q.View.Port, q.Address, r.HWAddr}, evidence.QuestionEcho}, 1)
			}
		}
	}
	return p.out
}

func (p *pass) responder(q evidence.Query, r evidence.Responder) {
	c := cell{q.View.Port, q.Address, r.HWAddr}
	cm := question{c, evidence.QuestionCM}
	_, reacted := p.reactions[cm]
	method := p.ports[c.port].method
	// The other methods have had their turn already.
	ignored := !reacted && method != "" && (method != evidence.MethodRaw || p.tries[cm] != nil)

	// An echo can make the target broadcast a misleading request, so it needs a reason: rival
	// responders, or the signs of a proxy that CM has not explained.
	suspect := (r.Late() || p.routers[r.HWAddr]) && (ignored || method == "")
	if suspect && method == evidence.MethodRaw && !p.overdue { // a busy host is late with CM too
		suspect, p.waiting = false, true
	}
	rivalled := len(q.Responders) > 1 || method == "" && p.answering[q.Address].IsZero() // on another rail, CM would tell more
	if echo := (question{c, evidence.QuestionEcho}); rivalled || suspect || !p.vouchers.allow(c) {
		p.ask(echo, max(p.cfg.Rounds, minTries))
	}
	p.cm(c)

	// A lone responder that CM has not proven may be the wrong port, with the right one muted by
	// arp_filter. That one still answers a request without a sender address. IPv6 has no such filter.
	unproven := ignored || c.hw.IsInfiniBand() || p.reactions[cm] == evidence.ReactionUnreachable
	if unproven && p.cfg.Self == nil && c.address.Is4() && len(q.Responders) == 1 && len(q.Hidden) == 0 && !p.routers[c.hw] {
		p.ask(question{cell: cell{port: c.port, address: c.address}}, p.cfg.Rounds)
	}
}

func (p *pass) controlled(c cell) bool {
	return p.control[cell{port: c.port, address: c.address}] || p.control[cell{port: c.port, hw: c.hw}]
}

func (p *pass) cm(c cell) {
	limit := p.cfg.Rounds
	switch {
	case p.ports[c.port].method != evidence.MethodRaw || !p.vouchers.allow(c):
		return
	case p.controlled(c):
		limit = max(limit, minTries)
	case p.noRoCE[c.hw] || p.routers[c.hw]:
		limit = 1 // it is only rate-limiting its ICMP errors
	}
	p.ask(question{c, evidence.QuestionCM}, limit)
}

// ask queues q, unless it has had a reaction or limit tries.
func (p *pass) ask(q question, limit int) {
	if _, reacted := p.reactions[q]; reacted {
		return
	}
	p.waiting = true
	port := p.ports[q.port]
	a := p.tries[q]
	if a == nil {
		a = &attempt{frame: p.serials.build(port, q)}
		p.tries[q] = a
	}
	if a.sent < limit {
		a.sent++
		p.out[port] = append(p.out[port], a.frame)
	}
}
