package diagnose

import (
	"fmt"
	"slices"

	"github.com/arpflux/arpflux/evidence"
)

// judgeProxies reports routers that answer for other hosts' addresses.
func judgeProxies(t *trial) {
	for _, q := range t.queries {
		owners := t.claimants(q)
		for _, r := range q.Responders {
			if t.role(q, r) != RoleProxy {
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
}

// proxyProof words why r is a proxy for the address; it is empty if r is not shown to be one.
func (f *facts) proxyProof(q *query, r evidence.Responder) string {
	echo := q.echoes[r.HWAddr]
	reactions := []evidence.Reaction{reaction(q.cmTests[r.HWAddr]), reaction(echo)}
	switch {
	case slices.Contains(reactions, evidence.ReactionExpired):
		return f.port(r.HWAddr) + " would have forwarded a packet for it: one with a TTL of 1 expired there"
	case reactions[0] != evidence.ReactionNone || reactions[1] != evidence.ReactionNone || echo == nil || !echo.Complete:
		return ""
	case f.routers[r.HWAddr]: // which sends only a few ICMP errors a second
		return f.port(r.HWAddr) + " is a proxy for other addresses, and does not answer an echo for this one"
	case r.Late() && len(q.Responders) == 1 && f.history(q.View, r.HWAddr).addresses > 1:
		return f.port(r.HWAddr) + " replies late, answers for several addresses, and does not answer an echo for this one"
	}
	return ""
}
