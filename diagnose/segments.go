package diagnose

import (
	"net/netip"
	"slices"

	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/wire"
)

// joinSegments makes one view of those that saw the same request, such as two ports of a server,
// in one capture or in two. Each saw only its own reply, so only together do they show a contest.
func joinSegments(ev evidence.Evidence) evidence.Evidence {
	ev.Queries = slices.Clone(ev.Queries)
	byAddress := map[netip.Addr][]*evidence.Query{}
	for i := range ev.Queries {
		if q := &ev.Queries[i]; !q.Complete && len(q.Responders) > 0 {
			byAddress[q.Address] = append(byAddress[q.Address], q)
		}
	}
	parent := map[evidence.View]evidence.View{}
	root := func(v evidence.View) evidence.View {
		for next, ok := parent[v]; ok; next, ok = parent[v] {
			v = next
		}
		return v
	}
	for i := range ev.Queries {
		q := &ev.Queries[i]
		views := byAddress[q.Address]
		for _, earlier := range views[:max(0, min(slices.Index(views, q), maxCompared))] {
			if earlier.View.Path == q.View.Path && sharedRequest(earlier, q) && root(q.View) != root(earlier.View) {
				parent[root(q.View)] = root(earlier.View)
			}
		}
	}
	if len(parent) == 0 {
		return ev
	}
	return regroup(ev, root)
}

// regroup moves every observation to the view that root gives, and merges the queries that meet.
func regroup(ev evidence.Evidence, root func(evidence.View) evidence.View) evidence.Evidence {
	var queries []evidence.Query
	index := map[queryKey]int{}
	for _, q := range ev.Queries {
		q.View = root(q.View)
		if i, ok := index[queryKey{q.View, q.Address}]; ok {
			queries[i] = mergeQueries(queries[i], q)
		} else {
			index[queryKey{q.View, q.Address}], queries = len(queries), append(queries, q)
		}
	}
	ev.Queries = queries
	ev.Tests = each(ev.Tests, func(t evidence.Test) evidence.Test { t.View = root(t.View); return t })
	ev.Announcements = each(ev.Announcements, func(a evidence.Announcement) evidence.Announcement { a.View = root(a.View); return a })
	ev.Connections = each(ev.Connections, func(c evidence.Connection) evidence.Connection { c.View = root(c.View); return c })
	return ev
}

// maxCompared keeps the time linear when an address is seen in very many views.
const maxCompared = 64

// sharedRequest reports whether some request was answered in both, and makes rivals of the ports
// that did so.
func sharedRequest(p, q *evidence.Query) bool {
	shared := false
	p.Responders, q.Responders = slices.Clone(p.Responders), slices.Clone(q.Responders)
	for i := range p.Responders {
		for j := range q.Responders {
			a, b := &p.Responders[i], &q.Responders[j]
			if p.View.Source == q.View.Source && slices.Contains(a.Rivals, b.HWAddr) && len(p.Contest)+len(q.Contest) > 0 {
				shared = true
				continue
			}
			if p.View.Source == q.View.Source && a.HWAddr != b.HWAddr { // the listener has judged those, knowing directions
				continue
			}
			x, y, ok := coincide(a.Replies, b.Replies)
			if shared = shared || ok; ok && a.HWAddr.Port() != b.HWAddr.Port() {
				a.Rivals, b.Rivals = merge(slices.Clip(a.Rivals), b.HWAddr), merge(slices.Clip(b.Rivals), a.HWAddr)
				q.Contest = merge(slices.Clip(q.Contest), x.Ref, y.Ref)
			}
		}
	}
	return shared
}

func coincide(as, bs []evidence.Reply) (a, b evidence.Reply, ok bool) {
	for _, a := range as {
		for _, b := range bs {
			if !a.Asker.IsZero() && a.Asker == b.Asker && a.Asked.Sub(b.Asked).Abs() < wire.SameFrame {
				return a, b, true
			}
		}
	}
	return a, b, false
}

// mergeQueries takes the larger of each count, since both may have seen the same frames.
func mergeQueries(p, q evidence.Query) evidence.Query {
	p.Requests, p.Contest = max(p.Requests, q.Requests), merge(slices.Clip(p.Contest), q.Contest...)
	p.Responders, p.Hidden = slices.Clone(p.Responders), merge(slices.Clip(p.Hidden), q.Hidden...)
	for _, r := range q.Responders {
		i := slices.IndexFunc(p.Responders, func(o evidence.Responder) bool { return o.HWAddr.Port() == r.HWAddr.Port() })
		if i < 0 {
			p.Responders = append(p.Responders, r)
			continue
		}
		old := &p.Responders[i]
		old.Count, old.First = max(old.Count, r.Count), max(old.First, r.First)
		old.Rivals = merge(slices.Clip(old.Rivals), r.Rivals...)
	}
	return p
}
