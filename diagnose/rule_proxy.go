package diagnose

import (
	"fmt"
	"net/netip"
	"slices"

	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/kernel"
)

// judgeProxies reports routers that answer for other hosts' addresses.
func judgeProxies(t *trial) {
	var late []string
	for _, q := range t.queries {
		owners := t.claimants(q)
		for _, r := range q.Responders {
			if t.role(q, r) != RoleProxy {
				if echo := q.echoes[r.HWAddr]; r.Late() && echo != nil && echo.Complete && echo.Reaction == evidence.ReactionNone &&
					reaction(q.cmTests[r.HWAddr]) == evidence.ReactionNone && len(late) < maxUntested {
					late = merge(late, t.port(r.HWAddr))
				}
				continue
			}
			f := Finding{
				ID: ProxyARP, Severity: SeverityWarning, Address: q.Address, Host: t.portLabels[r.HWAddr].Host,
				HWAddrs: []evidence.HWAddr{r.HWAddr}, Evidence: []string{t.heard(q), t.proxyProof(q, r)},
				Summary: fmt.Sprintf("a proxy answers for %s, which it does not hold", q.Address),
			}
			if len(owners) > 0 {
				f.Severity, f.Summary = SeverityFault, fmt.Sprintf("a proxy competes with the owner of %s", q.Address)
			}
			t.report(f)
		}
	}
	if len(late) > 0 {
		t.notes = append(t.notes, and(late)+" replied late, and then ignored an echo. A proxy that sends no ICMP does that, and so may a busy host.")
	}
}

// proxyProof words why r is a proxy for the address; it is empty if r is not shown to be one.
func (f *facts) proxyProof(q *query, r evidence.Responder) string {
	echo := q.echoes[r.HWAddr]
	reactions := []evidence.Reaction{reaction(q.cmTests[r.HWAddr]), reaction(echo)}
	switch {
	case slices.Contains(reactions, evidence.ReactionExpired):
		return f.port(r.HWAddr) + " would have forwarded a packet for it: one with a TTL of 1 expired there"
	case reactions[0] != evidence.ReactionNone || reactions[1] != evidence.ReactionNone:
		return ""
	case f.setToProxy(q.Address, r.HWAddr):
		return f.port(r.HWAddr) + " is set to answer for it as a proxy"
	case echo == nil || !echo.Complete:
		return ""
	case f.routers[r.HWAddr]: // which sends only a few ICMP errors a second
		return f.port(r.HWAddr) + " is a proxy for other addresses, and does not answer an echo for this one"
	case r.Late() && len(q.Responders) == 1 && f.history(q.View, r.HWAddr).addresses > 1:
		return f.port(r.HWAddr) + " replies late, answers for several addresses, and does not answer an echo for this one"
	}
	return ""
}

// setToProxy reports whether the configuration of hw's host makes it a proxy for the address.
func (f *facts) setToProxy(address netip.Addr, hw evidence.HWAddr) bool {
	at, ok := f.known.portOf(hw)
	return ok && slices.ContainsFunc(at.host.predict(), func(p kernel.Prediction) bool {
		return p.Port == at.port && at.host.model.Reply(p.Port.Name, p.Peer, address) == kernel.Proxies
	})
}

// proxying predicts that p's port answers for the other hosts of its own segment, as it does with
// proxy_arp when the route to them leaves by a sibling.
func (f *facts) proxying(h *host, p kernel.Prediction) (Finding, bool) {
	if proxy, _ := h.model.Effective(p.Port.Name, evidence.ProxyARP); proxy == 0 || p.Sharer == nil {
		return Finding{}, false
	}
	asker := p.Peer.Next()
	for p.Subnet.Contains(asker) && len(f.known.byAddress[asker]) > 0 {
		asker = asker.Next()
	}
	if !p.Subnet.Contains(asker) || h.model.Reply(p.Port.Name, asker, p.Peer) != kernel.Proxies {
		return Finding{}, false
	}
	if wiring := h.wiring(); wiring[p.Port.Name] != wiring[p.Sharer.Name] { // joining two segments is a proxy's job
		return Finding{}, false
	}
	return Finding{
		ID: ProxyARP, Severity: SeverityWarning, Basis: BasisPredicted, Host: h.Name, HWAddrs: hwAddrs(p.Port),
		Summary:  fmt.Sprintf("%s answers for addresses in %s that are not its host's, and so competes with any peer there", p.Port.Name, p.Subnet),
		Evidence: []string{"predicted: " + h.model.WhyReply(p.Port.Name, asker, p.Peer)},
	}, true
}
