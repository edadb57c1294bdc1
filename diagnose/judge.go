// Package diagnose judges evidence. It does no I/O and reads no clock, and its rules ask what
// evidence exists, never which command gathered it.
package diagnose

import (
	"cmp"
	"net/netip"
	"slices"

	"github.com/arpflux/arpflux/evidence"
)

// rules run in this order; each adds findings to the case.
var rules = []func(*trial){
	judgeContests,
	judgeConflicts,
	judgeProxies,
	judgeWrongPorts,
	judgeCachedPorts,
	judgeSilence,
	judgeAnnouncements,
	judgeEgress,
	judgeConnections,
	noteUnproven,
	noteDisplaced,
	judgeReports,
	judgeSelfTests,
	judgeSettings,
	explainCauses,
	judgeSymptoms,
	judgeNeighbors,
	judgeGIDs,
	judgeRDMARoutes,
	judgeMTUs,
	judgeSharedAddresses,
	judgeBoot,
	blameHolders,
}

// Judge reaches a verdict. The same evidence always gives the same report.
func Judge(ev evidence.Evidence) Report { return judge(ev, &Fleet{}) }

func judge(ev evidence.Evidence, fleet *Fleet) Report {
	t := &trial{
		facts: newFacts(joinSelf(joinSegments(ev))),
		index: map[findingKey]int{}, byHost: map[hostKey]int{}, refs: map[findingKey][]evidence.Ref{}, stale: map[string][]netip.Addr{},
		fleet: fleet,
	}
	for _, rule := range rules {
		rule(t)
	}
	t.cite()
	nodes := t.nodes()
	severities := []Severity{SeverityFault, SeverityWarning, SeverityInfo}
	slices.SortStableFunc(t.findings, func(a, b Finding) int {
		return cmp.Or(
			slices.Index(severities, a.Severity)-slices.Index(severities, b.Severity),
			slices.Index(ids, a.ID)-slices.Index(ids, b.ID),
			a.Address.Compare(b.Address),
		)
	})
	c, saved := ev.Coverage, fleet.coverage
	untested := slices.Concat(t.untested, c.Untested)
	if c.Partial { // why it is partial comes first
		untested = slices.Concat(c.Untested, t.untested)
	}
	return Report{
		Schema:      Schema,
		Verdict:     t.verdict(),
		Findings:    nonNil(t.findings),
		Answers:     append(t.answers(), t.savedAnswers()...),
		Groups:      groups(t.findings),
		Nodes:       nodes,
		Predictions: nonNil(slices.Concat(t.predictions, t.savedPredictions())),
		Connections: append(t.listConnections(), fleet.connections...),
		Advice:      nonNil(t.advice()),
		Notes:       nonNil(merge(slices.Concat(c.Notes, t.notes), fleet.notes...)),
		Coverage: Coverage{
			Frames: c.Frames + saved.Frames, ARP: c.ARP + saved.ARP, ND: c.ND + saved.ND, CM: c.CM + saved.CM, Drops: c.Drops + saved.Drops,
			Untested: nonNil(merge(untested, saved.Untested...)),
		},
	}
}

func (t *trial) verdict() Verdict {
	switch {
	case slices.ContainsFunc(t.findings, func(f Finding) bool { return f.Severity == SeverityFault }):
		return VerdictFault
	case t.ev.Coverage.Partial, t.unsettled,
		slices.ContainsFunc(t.findings, func(f Finding) bool { return f.ID == SharedSubnet }),
		!t.tested(),
		slices.ContainsFunc(t.queries, func(q *query) bool {
			return !q.cached.IsZero() && !slices.ContainsFunc(t.byAddress[q.Address], (*query).heard)
		}):
		return VerdictInconclusive
	}
	return VerdictOK
}

// tested reports whether anything was seen, or shown by its settings, to work.
func (t *trial) tested() bool {
	return t.fleet.reports > 0 || slices.ContainsFunc(t.queries, (*query).heard) ||
		slices.ContainsFunc(t.predictions, func(p Prediction) bool { return len(p.Unsure) == 0 }) ||
		slices.ContainsFunc(t.connections, func(c evidence.Connection) bool { return c.Confirmed })
}

func (t *trial) answers() []Answer {
	answers := make([]Answer, 0, len(t.queries))
	for _, q := range t.queries {
		a := Answer{
			Via: t.via(q.View), Address: q.Address, Host: t.hostName(q.Address, q.ports()...),
			Owner: t.owner(q), Requests: q.Requests, Responders: []Responder{}, CMMethod: q.method, Cached: q.cached,
		}
		responders := q.Responders
		if hw, only := q.cachedOnly(); only && q.Requests == 0 {
			responders = append(slices.Clone(responders), evidence.Responder{HWAddr: hw})
		}
		for _, r := range responders {
			label := t.portLabels[r.HWAddr]
			out := Responder{
				HWAddr: r.HWAddr, Host: label.Host, Port: label.Port, Replies: r.Count, First: r.First,
				CM: t.cm(q, r.HWAddr), Role: t.role(q, r), Heard: make([]Reply, len(r.Replies)),
			}
			for i, reply := range r.Replies {
				out.Heard[i] = Reply{Order: reply.Order, DelayUS: reply.Delay.Microseconds()}
			}
			a.Responders = append(a.Responders, out)
		}
		answers = append(answers, a)
	}
	return answers
}

// nonNil makes sure that s is encoded as a list, never as null.
func nonNil[T any](s []T) []T {
	if s == nil {
		return []T{}
	}
	return s
}
