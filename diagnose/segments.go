package diagnose

import (
	"net/netip"
	"slices"
	"strings"

	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/list"
	"github.com/arpflux/arpflux/internal/wire/timing"
)

// joinSegments makes one view of those that saw the same request, such as two ports of a server,
// in one capture or in two. Each saw only its own reply, so only together do they show a contest.
func joinSegments(ev evidence.Evidence) evidence.Evidence {
	ev.Queries = slices.Clone(ev.Queries)
	byAddress := map[netip.Addr][]*evidence.Query{}
	for i := range ev.Queries {
		if q := &ev.Queries[i]; !q.Complete && len(q.Responders) > 0 {
			q.Responders = slices.Clone(q.Responders) // which gain rivals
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
	join := func(earlier, v evidence.View) {
		if earlier, v = root(earlier), root(v); earlier != v {
			parent[v] = earlier
		}
	}
	type rivalry struct {
		path string
		a, b evidence.HWAddr
	}
	rivalries, done := map[rivalry]evidence.View{}, map[netip.Addr]int{}
	for i := range ev.Queries {
		q := &ev.Queries[i]
		if q.Complete || len(q.Responders) == 0 {
			continue
		}
		for _, earlier := range byAddress[q.Address][:min(done[q.Address], maxCompared)] {
			if sharedRequest(earlier, q) {
				join(earlier.View, q.View)
			}
		}
		done[q.Address]++
		if len(q.Contest) == 0 { // a probe's local ports are listed apart
			continue
		}
		// Where the same two ports answer side by side is one segment, whatever the clocks say.
		for _, r := range q.Responders {
			for _, rival := range r.Rivals {
				key := rivalry{q.View.Path, r.HWAddr.Port(), rival.Port()}
				if first, ok := rivalries[key]; ok {
					join(first, q.View)
				} else {
					rivalries[key] = q.View
				}
			}
		}
	}
	ev = doubtAnsweredElsewhere(ev)
	if len(parent) > 0 {
		ev = regroup(ev, root)
	}
	return placeStrays(ev)
}

// placeStrays moves CM to the view in which the port that it went to answered for its address. The
// two are captured apart where RoCE bypasses the interface, and by a tap with a port for each direction.
func placeStrays(ev evidence.Evidence) evidence.Evidence {
	if len(ev.Tests)+len(ev.Connections) == 0 {
		return ev
	}
	asked, heard, homes := map[queryKey]bool{}, map[sighting]bool{}, map[claim][]evidence.View{}
	for _, q := range ev.Queries {
		asked[queryKey{q.View, q.Address}] = true
		for _, r := range q.Responders {
			heard[sighting{q.View, r.HWAddr.Port()}] = true
			// A probe's questions stand by themselves.
			if key := (claim{q.Address, r.HWAddr.Port()}); !q.Complete && len(homes[key]) < maxCompared {
				homes[key] = append(homes[key], q.View)
			}
		}
	}
	home := func(v evidence.View, address netip.Addr, to evidence.HWAddr) evidence.View {
		if asked[queryKey{v, address}] {
			return v
		}
		views := homes[claim{address, to.Port()}]
		if i := slices.IndexFunc(views, func(o evidence.View) bool { return o.Path == v.Path }); i >= 0 {
			return views[i]
		}
		if len(views) == 1 && !heard[sighting{v, to.Port()}] { // or else the port is on both VLANs
			return views[0]
		}
		return v
	}
	stray := slices.ContainsFunc(ev.Tests, func(t evidence.Test) bool { return home(t.View, t.Address, t.HWAddr) != t.View }) ||
		slices.ContainsFunc(ev.Connections, func(c evidence.Connection) bool { return home(c.View, c.Server, c.To) != c.View })
	if stray { // or the copies would double the memory for nothing
		ev.Tests = list.Map(ev.Tests, func(t evidence.Test) evidence.Test { t.View = home(t.View, t.Address, t.HWAddr); return t })
		ev.Connections = list.Map(ev.Connections, func(c evidence.Connection) evidence.Connection { c.View = home(c.View, c.Server, c.To); return c })
	}
	return ev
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
	ev.Tests = list.Map(ev.Tests, func(t evidence.Test) evidence.Test { t.View = root(t.View); return t })
	ev.Announcements = list.Map(ev.Announcements, func(a evidence.Announcement) evidence.Announcement { a.View = root(a.View); return a })
	ev.Connections = list.Map(ev.Connections, func(c evidence.Connection) evidence.Connection { c.View = root(c.View); return c })
	return ev
}

// maxCompared keeps the time linear when an address is seen in very many views.
const maxCompared = 64

// sharedRequest reports whether some request was answered in both, and makes rivals of the ports
// that did so.
func sharedRequest(p, q *evidence.Query) bool {
	shared := false
	for i := range p.Responders {
		for j := range q.Responders {
			a, b := &p.Responders[i], &q.Responders[j]
			// The listener pairs ports across paths too, where those only carried the frames. Then
			// one of them is not in the other's view, unlike the same two ports on two VLANs.
			if p.View.Source == q.View.Source && len(p.Contest)+len(q.Contest) > 0 && slices.Contains(a.Rivals, b.HWAddr) &&
				(p.View.Path == q.View.Path || !slices.ContainsFunc(p.Responders, func(r evidence.Responder) bool { return r.HWAddr == b.HWAddr })) {
				shared = true
				continue
			}
			// A host sees one frame both before and after a tag or tunnel comes off.
			if p.View.Path != q.View.Path && (a.HWAddr != b.HWAddr || !nested(p.View.Path, q.View.Path)) {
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

// nested reports whether one path is the inner part of the other.
func nested(a, b string) bool {
	return a == "" || b == "" || strings.HasSuffix(a, "/"+b) || strings.HasSuffix(b, "/"+a)
}

func coincide(as, bs []evidence.Reply) (a, b evidence.Reply, ok bool) {
	for _, a := range as {
		for _, b := range bs {
			if !a.Asker.IsZero() && a.Asker == b.Asker && a.Asked.Sub(b.Asked).Abs() < timing.SameFrame {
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
