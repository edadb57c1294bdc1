package kernel

import (
	"net/netip"

	"github.com/arpflux/arpflux/evidence"
)

// proxyEntry is an entry of 'ip neigh show proxy', which the kernel calls a pneigh_entry.
type proxyEntry struct {
	port    string // empty for any port
	address netip.Addr
}

func (c *configuration) indexProxyEntries() {
	for _, n := range c.host.Neighbors {
		if !n.Proxy {
			continue
		}
		if c.proxyEntries == nil {
			c.proxyEntries = map[proxyEntry]bool{}
		}
		c.proxyEntries[proxyEntry{n.Port, n.Address}] = true
	}
}

// hasProxyEntry looks for an entry for the target, as pneigh_lookup does.
func (m *Model) hasProxyEntry(q request) bool {
	return m.proxyEntries[proxyEntry{q.port.Name, q.target}] || m.proxyEntries[proxyEntry{"", q.target}]
}

// mayProxy reports whether the port is set up to proxy for the target, given a suitable route.
func (m *Model) mayProxy(q request) bool {
	if !m.isOn(q.port, evidence.Forwarding) {
		return false
	}
	return m.isOn(q.port, evidence.ProxyARP) || m.isOn(q.port, evidence.ProxyARPPVLAN) || m.hasProxyEntry(q)
}

// proxy decides about a request whose target is not local, as the forwarding branch of arp_process does.
func (m *Model) proxy(q request, toTarget lookupResult) decision {
	undecided := decided(maybe, checkProxy, toTarget)
	switch {
	case !m.mayProxy(q):
		return decided(no, checkTarget, toTarget)
	case !toTarget.known():
		return undecided
	case !toTarget.is(evidence.RouteUnicast):
		return decided(no, checkProxy, toTarget)
	case q.port.masterUnknown:
		return undecided
	}

	// A hash chooses among several hops, so the outcome is known only if they all agree.
	d := undecided
	first := true
	for _, hop := range toTarget.route.Hops {
		if !m.isAlive(hop) {
			continue
		}
		byHop := decided(truthOf(m.proxiesTo(q, hop.Port)), checkProxy, toTarget).and(m.validateSource(q, hop.Port))
		if first {
			d = byHop
			first = false
		} else if byHop.outcome != d.outcome {
			return undecided
		}
	}
	if d.outcome == Answers {
		d.outcome = Proxies
	}
	return d
}

// proxiesTo reports whether the port proxies for a target that is reached by the port out, as
// arp_fwd_pvlan and arp_fwd_proxy do.
func (m *Model) proxiesTo(q request, out string) bool {
	switch {
	case out == q.port.Name:
		return q.sender != q.target && m.isOn(q.port, evidence.ProxyARPPVLAN)
	case m.hasProxyEntry(q):
		return true
	case !m.isOn(q.port, evidence.ProxyARP):
		return false
	}
	// With medium_id, a port proxies only for another medium. 0 is a medium of its own.
	const unknownMedium = -1
	inMedium, _ := m.effective(q.port, evidence.MediumID)
	outMedium, _ := m.Effective(out, evidence.MediumID)
	return inMedium == 0 || (inMedium != unknownMedium && outMedium != unknownMedium && inMedium != outMedium)
}
