package kernel

import (
	"net/netip"
	"slices"

	"github.com/arpflux/arpflux/evidence"
)

// Outcome is what a port does with an ARP request.
type Outcome uint8

// The outcomes.
const (
	Unknown Outcome = iota
	Answers         // for an address of the host
	Proxies         // for somebody else's
	Ignores
)

func (o Outcome) String() string {
	return [...]string{"unknown", "answers", "proxies", "ignores"}[o]
}

// step is the test that settled a request.
type step uint8

const (
	stepPort step = iota
	stepMartian
	stepTarget
	stepOwnSender
	stepRPFilter
	stepARPIgnore
	stepARPFilter
	stepProxy
)

// decision is an Outcome with enough to explain it.
type decision struct {
	outcome Outcome
	step    step
	result  result
}

// verdict turns a test that a request must pass into a decision.
func verdict(passes truth, s step, res result) decision {
	return decision{[...]Outcome{maybe: Unknown, yes: Answers, no: Ignores}[passes], s, res}
}

// and joins two tests: one refusal is enough, whatever is unknown.
func (d decision) and(next decision) decision {
	if d.outcome == Answers && next.outcome != Answers || d.outcome == Unknown && next.outcome == Ignores {
		return next
	}
	return d
}

type request struct {
	port           *port
	sender, target netip.Addr
}

// back is the flow of an answer to the sender.
func (q request) back(in string) flow { return flow{src: q.target, dst: q.sender, in: in, via: q.port} }

// Reply says what becomes of a broadcast request that arrives on port. The sender may be 0.0.0.0.
func (m *Model) Reply(port string, sender, target netip.Addr) Outcome {
	return m.decide(request{m.byName[port], sender, target}).outcome
}

func martian(a netip.Addr) bool {
	return !a.Is4() || a.IsMulticast() || a.IsLoopback() || number(a) == ^uint32(0)
}

func (m *Model) decide(q request) decision {
	p := q.port
	switch {
	case p == nil:
		return verdict(truthOf(!m.host.Read.Ports).doubted(), stepPort, result{})
	case p.State == evidence.StateDown, p.State == evidence.StateNoCarrier, p.NoARP, p.enslaved, p.isLoopback():
		return decision{outcome: Ignores, step: stepPort}
	case martian(q.sender) || martian(q.target) || q.target.IsUnspecified():
		return decision{outcome: Ignores, step: stepMartian}
	}
	placed := decision{outcome: Answers}
	if p.unplaced {
		placed = verdict(maybe, stepTarget, result{gap: gapMaster})
	}
	if q.sender.IsUnspecified() {
		return m.arpIgnore(q).and(verdict(m.isLocal(p, q.target), stepTarget, result{})).and(placed)
	}

	res := m.lookup(flow{src: q.sender, dst: q.target, in: p.Name, via: p})
	local := m.targetIsLocal(q, res)
	if local == no {
		return m.proxy(q, res)
	}
	d := m.arpIgnore(q).and(m.validateSource(q, loopback)).and(m.arpFilter(q))
	if local == maybe && (d.outcome != Ignores || m.mayProxy(q)) {
		return verdict(maybe, stepTarget, res)
	}
	return d.and(placed)
}

// doubted keeps a no, and turns a yes into maybe.
func (t truth) doubted() truth {
	if t == no {
		return no
	}
	return maybe
}

func (m *Model) targetIsLocal(q request, res result) truth {
	held := len(m.holders[q.target]) > 0
	switch {
	case res.is(evidence.RouteLocal):
		return yes
	case res.gap != noGap && (held || m.anyIP), m.mayHold(evidence.TableLocal, q.target):
		return maybe
	}
	return truthOf(res.gap != noGap && m.isLocal(q.port, q.target) != no).doubted()
}

func (m *Model) arpIgnore(q request) decision {
	mode, known := m.effective(q.port, evidence.ARPIgnore)
	passes := yes
	switch {
	case !known: // it could be 8, or 4 to 7, which act as 0
		passes = maybe
	case mode == 1, mode == 2:
		sender := q.sender
		if mode == 1 || sender.IsUnspecified() {
			sender = q.target
		}
		passes = truthOf(q.port.holds(q.target, evidence.ScopeHost) && q.port.joins(q.target, sender))
	case mode == 3:
		holders := m.holders[q.target]
		passes = truthOf(slices.ContainsFunc(holders, func(p *port) bool {
			return p.holds(q.target, evidence.ScopeLink) && p.joins(q.target, q.target)
		}))
		if passes == no && !m.host.Read.Ports {
			passes = maybe
		}
	case mode == 8:
		passes = no
	}
	return verdict(passes, stepARPIgnore, result{})
}

func (m *Model) arpFilter(q request) decision {
	mode, known := m.effective(q.port, evidence.ARPFilter)
	if known && mode == 0 {
		return decision{outcome: Answers}
	}
	res := m.lookup(q.back(loopback))
	passes := maybe
	switch {
	case res.failed(), res.is(evidence.RouteLocal), !m.maySendFrom(q.target):
		passes = no
	case res.gap == noGap:
		here, elsewhere := false, false
		m.hops(res, true, func(h evidence.Hop) {
			here, elsewhere = here || h.Port == q.port.Name, elsewhere || h.Port != q.port.Name
		})
		if here != elsewhere { // with both, a hash of the addresses decides
			passes = truthOf(here)
		}
	}
	// A target that is local only by a rule's table is no valid source, unless a missing port has it.
	if !known && passes == no || passes == yes && !m.host.Read.Ports && len(m.holders[q.target]) == 0 {
		passes = maybe
	}
	return verdict(passes, stepARPFilter, res)
}

func (m *Model) hasProxyEntry(q request) bool {
	return m.proxied[proxyEntry{q.port.Name, q.target}] || m.proxied[proxyEntry{"", q.target}]
}

func (m *Model) mayProxy(q request) bool {
	return m.on(q.port, evidence.Forwarding) &&
		(m.on(q.port, evidence.ProxyARP) || m.on(q.port, evidence.ProxyARPPVLAN) || m.hasProxyEntry(q))
}

// proxy decides for a target that is not local, and whose route is res.
func (m *Model) proxy(q request, res result) decision {
	switch {
	case !m.mayProxy(q):
		return decision{Ignores, stepTarget, res}
	case res.gap == noGap && !res.is(evidence.RouteUnicast):
		return decision{Ignores, stepProxy, res}
	}
	d := decision{Unknown, stepProxy, res}
	if res.gap != noGap || q.port.unplaced {
		return d
	}
	first := true
	m.hops(res, false, func(h evidence.Hop) {
		one := verdict(truthOf(m.proxiesTo(q, h.Port)), stepProxy, res).and(m.validateSource(q, h.Port))
		if first {
			d, first = one, false
		} else if one.outcome != d.outcome {
			d = decision{Unknown, stepProxy, res}
		}
	})
	if d.outcome == Answers {
		d.outcome = Proxies
	}
	return d
}

func (m *Model) proxiesTo(q request, out string) bool {
	if out == q.port.Name {
		return q.sender != q.target && m.on(q.port, evidence.ProxyARPPVLAN)
	}
	here, _ := m.effective(q.port, evidence.MediumID)
	there, _ := m.Effective(out, evidence.MediumID)
	return m.hasProxyEntry(q) || m.on(q.port, evidence.ProxyARP) && (here == 0 || here != -1 && there != -1 && here != there)
}
