package rules

import (
	"net/netip"
	"slices"

	"github.com/arpflux/arpflux/diagnose/internal/facts"
	"github.com/arpflux/arpflux/diagnose/internal/phrase"
	"github.com/arpflux/arpflux/evidence"
)

func init() { register("unanswered echoes", rankWire+56, unansweredEchoes) }

// unansweredEchoes lists the overheard pings that got no reply. They leave no doubt, since many healthy
// hosts drop them, or reply by a port that the capture does not see.
func unansweredEchoes(f *facts.Facts) (r Result) {
	var addresses []netip.Addr
	for _, q := range f.Queries {
		ignored := func(hw evidence.HWAddr) bool {
			echo := q.Echoes[hw]
			return echo != nil && echo.Complete && echo.Reaction == evidence.ReactionNone
		}
		if !q.Complete && !f.OwnerProven(q.Address) && slices.ContainsFunc(q.Ports(), ignored) {
			addresses = append(addresses, q.Address)
		}
	}
	if len(addresses) > 0 {
		r.untested("why pings to %s got no reply in the capture: a firewall or rp_filter may drop them, "+
			"or the replies leave by another port", phrase.Addresses(distinct(addresses)))
	}
	return r
}
