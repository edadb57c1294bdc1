package diagnose

import (
	"slices"

	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/list"
)

// requestKey is what all captures of one request have in common.
type requestKey struct {
	id          uint32
	transaction uint64
}

// foldConnections makes one of each request that several captures saw, or each saw part of.
func foldConnections(all []evidence.Connection) []evidence.Connection {
	type fold struct {
		at      int
		sources []string // whose request it has
	}
	folded := make([]evidence.Connection, 0, len(all))
	index := make(map[requestKey][]fold, len(all))
	for _, c := range all {
		key, best := requestKey{c.ID, c.Transaction}, -1
		folds := index[key]
		for i, f := range folds {
			// A file's own retries and copies are folded already, so what is left in it are other requests.
			o := &folded[f.at]
			if sameEnds(o, &c) && (c.Requests == 0 || o.Request == c.Request || !slices.Contains(f.sources, c.Request.Source)) &&
				(best < 0 || o.View.Path == c.View.Path && folded[folds[best].at].View.Path != c.View.Path) {
				best = i
			}
		}
		if best >= 0 {
			folded[folds[best].at] = combine(folded[folds[best].at], c)
		} else {
			folds = append(folds[max(0, len(folds)-maxCompared):], fold{at: len(folded)})
			best, folded, index[key] = len(folds)-1, append(folded, c), folds
		}
		if f := &folds[best]; c.Requests > 0 && len(f.sources) < maxCompared {
			f.sources = append(f.sources, c.Request.Source)
		}
	}
	// A confirmation matters only to a request or a reply that was seen.
	return slices.DeleteFunc(folded, func(c evidence.Connection) bool { return c.Requests == 0 && !c.Accepted && !c.Rejected })
}

// sameEnds allows for what an answer does not tell: the port and, on InfiniBand, the addresses.
func sameEnds(a, b *evidence.Connection) bool {
	if a.Requests == 0 || b.Requests == 0 {
		return !a.Client.IsValid() || !b.Client.IsValid() || a.Client == b.Client && a.Server == b.Server
	}
	return a.Client == b.Client && a.Server == b.Server && a.Port == b.Port
}

// doubtAnsweredElsewhere keeps a port from counting as silent in a capture that missed its answer.
func doubtAnsweredElsewhere(ev evidence.Evidence) evidence.Evidence {
	type question struct {
		queryKey
		to evidence.HWAddr
	}
	answered := func(c *evidence.Connection) bool { return c.Accepted || c.Acknowledged || c.Rejected || c.Confirmed }
	silent := map[requestKey][]*evidence.Connection{}
	for i := range ev.Connections {
		c := &ev.Connections[i]
		if key := (requestKey{c.ID, c.Transaction}); !answered(c) && len(silent[key]) < maxCompared {
			silent[key] = append(silent[key], c)
		}
	}
	doubted := map[question]bool{}
	for i := range ev.Connections {
		c := &ev.Connections[i]
		for _, s := range silent[requestKey{c.ID, c.Transaction}] {
			if answered(c) && sameEnds(c, s) && (c.Requests == 0 || c.Request.Source != s.Request.Source) {
				doubted[question{queryKey{s.View, s.Server}, s.To}] = true
			}
		}
	}
	if len(doubted) > 0 {
		ev.Tests = list.Map(ev.Tests, func(t evidence.Test) evidence.Test {
			t.Complete = t.Complete && !doubted[question{queryKey{t.View, t.Address}, t.HWAddr}]
			return t
		})
	}
	return ev
}

func combine(a, b evidence.Connection) evidence.Connection {
	if a.Requests == 0 || a.To.IsZero() && !b.To.IsZero() {
		a, b = b, a
	}
	if b.Requests > 0 {
		a.Requests, a.Waited = max(a.Requests, b.Requests), max(a.Waited, b.Waited)
	}
	if b.Rejected || !a.Rejected && a.Reply == (evidence.Ref{}) {
		a.Reason, a.Reply = b.Reason, b.Reply
	}
	a.Acknowledged, a.Accepted, a.Confirmed = a.Acknowledged || b.Acknowledged, a.Accepted || b.Accepted, a.Confirmed || b.Confirmed
	a.Rejected, a.Abandoned = a.Rejected || b.Rejected, a.Abandoned || b.Abandoned
	return a
}
