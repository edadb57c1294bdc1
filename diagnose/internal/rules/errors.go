package rules

import (
	"github.com/arpflux/arpflux/diagnose/internal/facts"
	"github.com/arpflux/arpflux/diagnose/internal/phrase"
	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/finding"
)

// reportErrors reports a finding for each error that shows the ID. It starts each with the error's own address,
// host and words, and leaves the rest to complete. No error proves flux by itself, and none shows a
// finding that other facts contradict.
func (r *Result) reportErrors(
	f *facts.Facts, id finding.ID, complete func(found *finding.Finding, s evidence.Symptom),
) {
	kind := id.Row().Symptom
	named := f.SymptomAddresses(kind)
	var retold []*finding.Finding
	for _, s := range f.Evidence.Symptoms {
		if s.Kind != kind || f.Rebuttal(s).Fact != "" {
			continue
		}
		found := &finding.Finding{
			ID: id, Address: s.Address, Host: s.Host, Evidence: []string{errorWords(s)}, Refs: []evidence.Ref{s.Ref},
		}
		complete(found, s)
		if s.Address.IsValid() || len(named) != 1 {
			r.Findings = append(r.Findings, found)
			continue
		}
		// This is the same failure told twice, so it only adds its words, after those that name the address.
		found.Address = named[0]
		found.Evidence = found.Evidence[:1]
		found.Suspicions = nil
		retold = append(retold, found)
	}
	r.Findings = append(r.Findings, retold...)
}

func errorWords(s evidence.Symptom) string { return s.Detail + phrase.Line(s.Ref.Line) }

func peerWords(s evidence.Symptom) string { return phrase.AddressOr(s.Address, "the peer") }
