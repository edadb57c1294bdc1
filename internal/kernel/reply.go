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

// String gives the outcome as a word in lower case.
func (o Outcome) String() string {
	return [...]string{"unknown", "answers", "proxies", "ignores"}[o]
}

// check names one of the tests that the kernel puts a request to.
type check uint8

const (
	checkPort      check = iota // the port is up, and handles ARP itself
	checkMartian                // sender and target can be the addresses of hosts
	checkTarget                 // the target is local
	checkOwnSender              // the sender is not local
	checkRPFilter
	checkARPIgnore
	checkARPFilter
	checkProxy
)

// decision is an Outcome with enough to explain it.
type decision struct {
	outcome Outcome
	check   check        // the one that settled it; it means nothing if the port answers
	lookup  lookupResult // the lookup that this check made, if it made one
}

// decided turns the result of a check that a request must pass into a decision.
func decided(passes truth, c check, lookup lookupResult) decision {
	d := decision{outcome: Unknown, check: c, lookup: lookup}
	switch passes {
	case yes:
		d.outcome = Answers
	case no:
		d.outcome = Ignores
	case maybe:
	}
	return d
}

// and joins two checks. One refusal is enough, whatever is unknown, and among equals the first counts.
func (d decision) and(next decision) decision {
	if (d.outcome == Answers && next.outcome != Answers) || (d.outcome == Unknown && next.outcome == Ignores) {
		return next
	}
	return d
}

// request is a broadcast ARP request that has arrived on a port.
type request struct {
	port           *port // nil if the host has no such port
	sender, target netip.Addr
}

// reverseFlow gives the flow from the target back to the sender, as if it had come in on a port.
func (q request) reverseFlow(in string) flow {
	return flow{src: q.target, dst: q.sender, in: in, vrfOf: q.port}
}

// Reply says what becomes of a broadcast request that arrives on port. The sender may be 0.0.0.0.
func (m *Model) Reply(port string, sender, target netip.Addr) Outcome {
	return m.process(request{m.byName[port], sender, target}).outcome
}

// process decides about a request, as arp_process does.
func (m *Model) process(q request) decision {
	p := q.port
	switch {
	case p == nil && !m.host.Read.Ports:
		return decision{outcome: Unknown, check: checkPort}
	case p == nil, Dead(p.Port), p.NoARP, p.enslaved, p.isLoopback():
		return decision{outcome: Ignores, check: checkPort}
	case isMartian(q.sender), isMartian(q.target), q.target.IsUnspecified():
		return decision{outcome: Ignores, check: checkMartian}
	}

	// A master of unknown kind may be a bond or bridge, and then the port would not answer.
	master := decision{outcome: Answers}
	if p.masterUnknown {
		master = decided(maybe, checkTarget, lookupResult{missing: missingMaster})
	}

	// Duplicate address detection has no sender to route back to, so it skips the filters.
	if q.sender.IsUnspecified() {
		local := decided(m.isLocal(p, q.target), checkTarget, lookupResult{})
		return m.arpIgnore(q).and(local).and(master)
	}

	toTarget := m.lookup(flow{src: q.sender, dst: q.target, in: p.Name, vrfOf: p})
	local := m.targetIsLocal(q, toTarget)
	if local == no {
		return m.proxy(q, toTarget)
	}
	d := m.arpIgnore(q)
	if d.outcome != Ignores { // which spares the filters' lookups
		d = d.and(m.validateSource(q, loopback)).and(m.arpFilter(q))
	}
	if local == maybe && (d.outcome != Ignores || m.mayProxy(q)) {
		return decided(maybe, checkTarget, toTarget)
	}
	return d.and(master)
}

// isMartian reports whether no host on a link can have the address.
func isMartian(a netip.Addr) bool {
	limitedBroadcast := netip.AddrFrom4([4]byte{255, 255, 255, 255})
	return !a.Is4() || a.IsMulticast() || a.IsLoopback() || a == limitedBroadcast
}

// targetIsLocal reports whether ip_route_input would deliver a packet for the target to the host.
func (m *Model) targetIsLocal(q request, toTarget lookupResult) truth {
	switch {
	case toTarget.is(evidence.RouteLocal):
		return yes
	case m.mayList(evidence.TableLocal, q.target):
		return maybe
	case toTarget.known():
		return no
	case m.isHeld(q.target), m.anyIP, m.isLocal(q.port, q.target) != no:
		return maybe
	default:
		return no
	}
}

// arpIgnore applies the sysctl of that name, as the kernel's arp_ignore and inet_confirm_addr do.
func (m *Model) arpIgnore(q request) decision {
	mode, known := m.effective(q.port, evidence.ARPIgnore)
	passes := yes
	switch {
	case !known: // it could be 8, or one of 4 to 7, which act as 0
		passes = maybe
	case mode == IgnoreUnlessOnPort, mode == IgnoreUnlessInSubnet:
		sender := q.sender
		if mode == IgnoreUnlessOnPort || sender.IsUnspecified() {
			sender = q.target
		}
		passes = truthOf(m.holds(q.port, q.target, evidence.ScopeHost) && m.onLink(q.port, q.target, sender))
	case mode == IgnoreHostScope:
		passes = m.heldBeyondHostScope(q.target)
	case mode == IgnoreAll:
		passes = no
	}
	return decided(passes, checkARPIgnore, lookupResult{})
}

// heldBeyondHostScope reports whether some port has a in one of its subnets, with link scope or a wider one.
func (m *Model) heldBeyondHostScope(a netip.Addr) truth {
	held := slices.ContainsFunc(m.holders(a), func(h prefixEntry[holder]) bool {
		return h.value.scope <= evidence.ScopeLink && m.onLink(h.value.port, a, a)
	})
	if !held && !m.host.Read.Ports {
		return maybe
	}
	return truthOf(held)
}

// arpFilter applies the sysctl of that name, as the kernel's arp_filter does: the route from the
// target to the sender must leave by the port that the request came in on.
func (m *Model) arpFilter(q request) decision {
	mode, known := m.effective(q.port, evidence.ARPFilter)
	if known && mode == 0 {
		return decision{outcome: Answers}
	}
	back := m.lookup(q.reverseFlow(loopback))
	passes := maybe
	switch {
	case back.failed(), back.is(evidence.RouteLocal), !m.maySendFrom(q.target):
		passes = no
	case back.known():
		passes = m.leavesBy(back.route, q.port)
	}

	switch {
	case passes == no && !known: // the filter may be off
		passes = maybe
	case passes == yes && !m.host.Read.Ports && !m.isHeld(q.target):
		// A target that is local only by a rule's table is no valid source, unless a missing port has it.
		passes = maybe
	}
	return decided(passes, checkARPFilter, back)
}

// leavesBy reports whether what the host sends by a route leaves by p. If the route leads out of
// other ports as well, a hash of the addresses decides.
func (m *Model) leavesBy(route *evidence.Route, p *port) truth {
	var here, elsewhere bool
	for hop := range m.outputHops(route) {
		if hop.Port == p.Name {
			here = true
		} else {
			elsewhere = true
		}
	}
	if here == elsewhere {
		return maybe
	}
	return truthOf(here)
}
