package rules

import (
	"fmt"
	"net/netip"
	"slices"

	"github.com/arpflux/arpflux/diagnose/internal/facts"
	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/finding"
	"github.com/arpflux/arpflux/internal/list"
)

func init() { register("egress", rankWire+70, egress) }

// egress reports replies that left by a port that does not hold their source address.
func egress(f *facts.Facts) (r Result) {
	// If one port alone is to blame for announcing an address, it is known not to hold it.
	announcers := map[netip.Addr][]evidence.HWAddr{}
	for _, a := range f.Misannouncements {
		announcers[a.Address] = list.AppendNew(list.AppendNew(announcers[a.Address], a.Port), a.Rivals...)
	}
	for _, test := range f.Evidence.Tests {
		from := f.Spell(test.From)
		q := f.Query(test.View, test.Address)
		if q == nil || from.IsZero() || test.Reaction == evidence.ReactionExpired {
			continue
		}
		ports := []evidence.HWAddr{from}
		if f.ProvenWrong(q, from) || slices.Equal(announcers[q.Address], ports) {
			r.report(finding.Finding{
				ID: finding.WrongEgress, Address: q.Address, Host: f.HostName(q.Address, from), HWAddrs: ports,
				Summary:  fmt.Sprintf("traffic from %s leaves by a port that does not hold it", q.Address),
				Evidence: []string{"its reply came from " + f.PortWords(from)},
			})
		}
	}
	return r
}
