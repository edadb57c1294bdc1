package probe

import (
	"fmt"
	"net/netip"
	"sync"

	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/wire/observe"
)

// A RoCEv2 packet over IPv6 that reaches a Soft-RoCE port which does not hold its destination
// panics that host's kernel (seen on Linux 7.3). So over IPv6, CM goes only to a port that has
// vouched for the address: it advertised it with the override flag, which a proxy leaves clear.

const (
	notVouched = "it did not advertise the address as its own, and over IPv6 a misdirected question can crash a Soft-RoCE host"
	unchecked  = "neighbour discovery could not confirm the port, and over IPv6 a misdirected question can crash a Soft-RoCE host"
)

// vouchers are the ports that have vouched for an address.
type vouchers struct {
	mu    sync.Mutex
	cells map[cell]bool
}

func (v *vouchers) hear(p *port, c observe.Claim) {
	if c.Vouched && p.sources[c.Address].IsValid() {
		v.mu.Lock()
		defer v.mu.Unlock()
		if v.cells == nil {
			v.cells = map[cell]bool{}
		}
		v.cells[cell{p.name, c.Address, c.HWAddr}] = true
	}
}

// allow reports whether a CM question may be sent to c.
func (v *vouchers) allow(c cell) bool {
	v.mu.Lock()
	defer v.mu.Unlock()
	return !needsVoucher(c.address, c.hw) || v.cells[c]
}

// needsVoucher takes any hardware address of the link, to tell its kind.
func needsVoucher(target netip.Addr, hw evidence.HWAddr) bool {
	return target.Is6() && !hw.IsInfiniBand()
}

// kernelGate returns a test of whether every port to which the kernel might send has vouched.
// Without a packet socket none can, and the user must ask for the kernel's way by name.
func (s *session) kernelGate(sys *system) func(*port, netip.Addr) bool {
	now, err := sys.neighbors.list()
	vouched := map[cell]bool{}
	for _, q := range s.sofar().Queries {
		all := len(q.Responders) > 0
		for _, r := range q.Responders {
			all = all && s.vouchers.allow(cell{q.View.Port, q.Address, r.HWAddr})
		}
		vouched[cell{port: q.View.Port, address: q.Address}] = all
	}
	return func(p *port, target netip.Addr) bool {
		key := neighborKey{p.index, target}
		ok := vouched[cell{port: p.name, address: target}]
		if p.link == nil {
			ok = s.cfg.CM == CMKernel && !now[key].pinned
		}
		for _, hw := range []evidence.HWAddr{s.guard.before[key].hw, now[key].hw} {
			if p.link != nil && !hw.IsZero() && !s.vouchers.allow(cell{p.name, target, hw}) {
				ok = false
				s.journal.Tests = append(s.journal.Tests, evidence.Test{ // unsent, but it shows the judge the entry
					View: evidence.View{Port: p.name}, Address: target, HWAddr: hw,
					Question: evidence.QuestionCM, Method: evidence.MethodKernel, Reaction: evidence.ReactionNone,
				})
				break
			}
		}
		if !ok || err != nil {
			s.journal.Untested = append(s.journal.Untested, fmt.Sprintf("CM from %s to %s: %s", p.name, target, unchecked))
			s.journal.Unseen = s.journal.Unseen || p.link == nil
		}
		return ok && err == nil
	}
}

// explainUnvouched lists the responders that were spared a hand-built question.
func (s *session) explainUnvouched() {
	asks := map[string]bool{}
	for _, p := range s.ports {
		asks[p.name] = p.method == evidence.MethodRaw || p.method == evidence.MethodCounter
	}
	for _, q := range s.sofar().Queries {
		for _, r := range q.Responders {
			if asks[q.View.Port] && !s.vouchers.allow(cell{q.View.Port, q.Address, r.HWAddr}) {
				s.journal.Untested = append(s.journal.Untested, fmt.Sprintf("CM from %s to %s at %s: %s", q.View.Port, q.Address, r.HWAddr, notVouched))
			}
		}
	}
}
