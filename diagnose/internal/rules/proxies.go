package rules

import (
	"fmt"

	"github.com/arpflux/arpflux/diagnose/internal/facts"
	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/finding"
)

func init() { register("proxies", rankWire+20, proxies) }

// proxies reports routers that answer for other hosts' addresses.
func proxies(f *facts.Facts) (r Result) {
	var suspects []evidence.HWAddr
	for _, q := range f.Queries {
		for _, responder := range q.Responders {
			hw := responder.HWAddr
			if f.Role(q, responder) != facts.RoleProxy {
				if responder.Late() && !responder.Defends && ignoredAllTests(q, hw) {
					suspects = append(suspects, hw)
				}
				continue
			}
			found := finding.Finding{
				ID: finding.ProxyARP, Address: q.Address, Host: f.PortLabel(hw).Host, HWAddrs: []evidence.HWAddr{hw},
				Summary:  fmt.Sprintf("a proxy answers for %s, which it does not hold", q.Address),
				Evidence: []string{f.ReplyWords(q), f.ProxyProof(q, responder)},
			}
			if len(f.Claimants(q)) > 0 {
				found.Severity = finding.Fault
				found.Summary = fmt.Sprintf("a proxy competes with the owner of %s", q.Address)
			}
			r.report(found)
		}
	}
	if len(suspects) > 0 {
		r.note("%s replied late, and then ignored an echo. A proxy that sends no ICMP does that, and so may a busy host.",
			f.PortWords(distinct(suspects)...))
	}
	return r
}

func ignoredAllTests(q *facts.Query, hw evidence.HWAddr) bool {
	echo := q.Echoes[hw]
	ignoredEcho := echo != nil && echo.Complete && echo.Reaction == evidence.ReactionNone
	return ignoredEcho && q.CMReaction(hw) == evidence.ReactionNone
}
