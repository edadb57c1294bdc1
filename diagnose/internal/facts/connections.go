package facts

import (
	"slices"

	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/list"
	"github.com/arpflux/arpflux/internal/wire/timing"
)

// Outcome is how a connection request ended. Its values are those of a report.
type Outcome string

// The outcomes.
const (
	Established Outcome = "established"
	Rejected    Outcome = "rejected"
	Unanswered  Outcome = "unanswered"
	Incomplete  Outcome = "incomplete"
)

// OutcomeOf tells how a connection request ended.
func OutcomeOf(c *evidence.Connection) Outcome {
	switch {
	case c.Rejected:
		return Rejected
	case c.Confirmed:
		return Established
	case c.Accepted || c.Acknowledged:
		return Incomplete
	case Overdue(c):
		return Unanswered
	}
	return Incomplete
}

// Overdue reports whether a request's next step would have been seen by the end of the capture.
func Overdue(c *evidence.Connection) bool { return c.Abandoned || c.Waited >= timing.Patience }

// requestKey is what all captures of one request have in common.
type requestKey struct {
	id          uint32
	transaction uint64
}

func keyOf(c *evidence.Connection) requestKey { return requestKey{c.ID, c.Transaction} }

// foldedRequest is one of the distinct requests that share a requestKey.
type foldedRequest struct {
	at      int      // its place among the folded connections
	sources []string // the files whose request it has taken in
}

// foldConnections makes one of each request that several captures saw, or each saw part of.
func foldConnections(all []evidence.Connection) []evidence.Connection {
	folded := make([]evidence.Connection, 0, len(all))
	index := make(map[requestKey][]foldedRequest, len(all))
	for i := range all {
		c := &all[i]
		candidates := index[keyOf(c)]
		match := bestMatch(c, candidates, folded)
		if match != nil {
			folded[match.at] = combine(folded[match.at], *c)
		} else {
			candidates = append(candidates[max(0, len(candidates)-maxCompared):], foldedRequest{at: len(folded)})
			index[keyOf(c)] = candidates
			match = &candidates[len(candidates)-1]
			folded = append(folded, *c)
		}
		if c.Requests > 0 && len(match.sources) < maxCompared {
			match.sources = append(match.sources, c.Request.Source)
		}
	}
	// A confirmation matters only to a request or a reply that was seen.
	return slices.DeleteFunc(folded, func(c evidence.Connection) bool {
		return c.Requests == 0 && !c.Accepted && !c.Rejected
	})
}

// bestMatch finds the request of which c is another sighting, preferring one on the same path. It is
// nil if c is a new request.
func bestMatch(c *evidence.Connection, candidates []foldedRequest, folded []evidence.Connection) *foldedRequest {
	var best *foldedRequest
	for i := range candidates {
		candidate := &candidates[i]
		other := &folded[candidate.at]
		// A file's own retries and copies are folded already, so what is left in it are other requests.
		distinct := c.Requests > 0 && other.Request != c.Request && slices.Contains(candidate.sources, c.Request.Source)
		if distinct || !sameEnds(other, c) {
			continue
		}
		if other.View.Path == c.View.Path {
			return candidate
		}
		if best == nil {
			best = candidate
		}
	}
	return best
}

// sameEnds allows for what an answer does not tell: the port and, on InfiniBand, the addresses.
func sameEnds(a, b *evidence.Connection) bool {
	sameAddresses := a.Client == b.Client && a.Server == b.Server
	if a.Requests == 0 || b.Requests == 0 {
		return sameAddresses || !a.Client.IsValid() || !b.Client.IsValid()
	}
	return sameAddresses && a.Port == b.Port
}

// combine joins two sightings of a request. The one that shows more of the request itself leads.
func combine(first, second evidence.Connection) evidence.Connection {
	lead := first
	other := second
	if first.Requests == 0 || (first.To.IsZero() && !second.To.IsZero()) {
		lead = second
		other = first
	}
	if other.Requests > 0 {
		lead.Requests = max(lead.Requests, other.Requests)
		lead.Waited = max(lead.Waited, other.Waited)
	}
	if other.Rejected || (!lead.Rejected && lead.Reply == evidence.Ref{}) {
		lead.Reason = other.Reason
		lead.Reply = other.Reply
	}
	lead.Acknowledged = lead.Acknowledged || other.Acknowledged
	lead.Accepted = lead.Accepted || other.Accepted
	lead.Confirmed = lead.Confirmed || other.Confirmed
	lead.Rejected = lead.Rejected || other.Rejected
	lead.Abandoned = lead.Abandoned || other.Abandoned
	return lead
}

// doubtSilenceAnsweredElsewhere keeps a port from counting as silent in a capture that missed its answer.
func doubtSilenceAnsweredElsewhere(tests []evidence.Test, connections []evidence.Connection) []evidence.Test {
	type question struct {
		queryKey
		to evidence.HWAddr
	}
	var answered []*evidence.Connection
	silent := map[requestKey][]*evidence.Connection{}
	for i := range connections {
		c := &connections[i]
		if c.Accepted || c.Acknowledged || c.Rejected || c.Confirmed {
			answered = append(answered, c)
		} else if len(silent[keyOf(c)]) < maxCompared {
			silent[keyOf(c)] = append(silent[keyOf(c)], c)
		}
	}
	doubted := map[question]bool{}
	for _, c := range answered {
		for _, missed := range silent[keyOf(c)] {
			if sameEnds(c, missed) && (c.Requests == 0 || c.Request.Source != missed.Request.Source) {
				doubted[question{queryKey{missed.View, missed.Server}, missed.To}] = true
			}
		}
	}
	if len(doubted) == 0 {
		return tests
	}
	return list.Map(tests, func(t evidence.Test) evidence.Test {
		t.Complete = t.Complete && !doubted[question{queryKey{t.View, t.Address}, t.HWAddr}]
		return t
	})
}
