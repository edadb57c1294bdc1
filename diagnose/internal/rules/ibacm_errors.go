package rules

import (
	"cmp"
	"slices"

	"github.com/arpflux/arpflux/diagnose/internal/facts"
	"github.com/arpflux/arpflux/diagnose/internal/phrase"
	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/finding"
	"github.com/arpflux/arpflux/internal/list"
)

func init() { register("ibacm errors", rankErrors+40, ibacmErrors) }

// ibacmErrors reports an ibacm that does not know its own address, and the peers that fail because of it.
func ibacmErrors(f *facts.Facts) (r Result) {
	r.reportErrors(f, finding.IBACMUnknownSource, func(found *finding.Finding, s evidence.Symptom) {
		found.Summary = "ibacm has no endpoint for its own source address"
		if s.Address.IsValid() {
			found.Summary += ", " + s.Address.String()
		}
		if holder, held := f.SymptomHolder(s); held {
			found.Host = cmp.Or(found.Host, holder.Host.Name)
			endpoints := holder.Host.Endpoints
			isSource := func(e evidence.Endpoint) bool { return e.Name == s.Address.String() }
			listed := slices.IndexFunc(endpoints, isSource)
			switch {
			case listed >= 0:
				found.Evidence = append(found.Evidence, "its ibacm_addr.cfg"+phrase.Line(endpoints[listed].Line)+
					" does list the address, so ibacm was started before that line, or its device or port is wrong")
			case len(endpoints) > 0:
				found.Evidence = append(found.Evidence,
					"its ibacm_addr.cfg"+phrase.Line(endpoints[0].Line)+" does not list the address")
			}
		}
		found.Evidence = append(found.Evidence, "this is ibacm's own table, and not ARP flux")
	})
	for _, s := range list.Filter(f.VagueSymptoms(), f.UnknownToItsIBACM) {
		r.report(finding.Finding{
			ID: finding.IBACMUnknownSource, Address: s.Address, Refs: []evidence.Ref{s.Ref},
			Evidence: []string{"so nothing answers a peer that asks for it: " + errorWords(s)},
		})
	}
	return r
}
