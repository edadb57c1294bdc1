package diagnose

import (
	"cmp"
	"net/netip"
	"slices"

	"github.com/arpflux/arpflux/evidence"
)

// facts indexes the evidence, and answers the questions that several rules have.
type facts struct {
	ev evidence.Evidence

	known       known
	sources     int // files
	connections []evidence.Connection
	queries     []*query
	byKey       map[queryKey]*query
	byAddress   map[netip.Addr][]*query

	holds     map[claim]bool                   // proven by CM
	holders   map[netip.Addr][]evidence.HWAddr // the same, by address
	seen      map[sighting]*history
	answering map[evidence.HWAddr]bool // answered ARP for some address, in any view
	routers   map[evidence.HWAddr]bool // sent ICMP time exceeded
	noRoCE    map[evidence.HWAddr]bool // sent ICMP port unreachable for a CM question
	hosts     hostSets
	spellings map[evidence.HWAddr]evidence.HWAddr

	portLabels    map[evidence.HWAddr]evidence.Label
	addressLabels map[netip.Addr]evidence.Label
}

type queryKey struct {
	view    evidence.View
	address netip.Addr
}

// query is a Query with the tests that followed it.
type query struct {
	evidence.Query
	cmTests, echoes map[evidence.HWAddr]*evidence.Test
	method          evidence.Method // of its CM tests
	cached          evidence.HWAddr // where the neighbour table sent the kernel's CM question
}

type claim struct {
	address netip.Addr
	hw      evidence.HWAddr
}

type sighting struct {
	view evidence.View
	hw   evidence.HWAddr
}

// history is what one remote port did in one view, over all addresses.
type history struct {
	addresses int        // that it answered ARP for
	held      netip.Addr // one that it answered CM for
}

func newFacts(ev evidence.Evidence) *facts {
	f := &facts{
		ev: ev, byKey: map[queryKey]*query{}, byAddress: map[netip.Addr][]*query{},
		holds: map[claim]bool{}, holders: map[netip.Addr][]evidence.HWAddr{}, seen: map[sighting]*history{},
		routers: map[evidence.HWAddr]bool{}, noRoCE: map[evidence.HWAddr]bool{}, hosts: hostSets{},
		answering:  map[evidence.HWAddr]bool{},
		spellings:  map[evidence.HWAddr]evidence.HWAddr{},
		portLabels: map[evidence.HWAddr]evidence.Label{}, addressLabels: map[netip.Addr]evidence.Label{},
	}
	for _, q := range ev.Queries {
		f.addQuery(q)
	}
	slices.SortStableFunc(f.queries, func(a, b *query) int {
		return cmp.Or(cmp.Compare(a.View.Source, b.View.Source), cmp.Compare(a.View.Port, b.View.Port),
			cmp.Compare(a.View.Path, b.View.Path), a.Address.Compare(b.Address))
	})
	for _, q := range f.queries {
		f.byAddress[q.Address] = append(f.byAddress[q.Address], q)
	}
	for _, t := range ev.Tests {
		f.addTest(t)
	}
	for _, l := range ev.Labels {
		if !l.HWAddr.IsZero() {
			f.portLabels[f.spell(l.HWAddr)] = l
		}
		if old, ok := f.addressLabels[l.Address]; ok && old.Host != l.Host {
			l.Host = "" // two hosts have it, so it names neither
		}
		f.addressLabels[l.Address] = l
	}
	for _, s := range ev.Siblings {
		f.hosts.join(f.spell(s.A), f.spell(s.B))
	}
	f.connections, f.sources = foldConnections(ev.Connections), countSources(ev)
	f.known = newKnown(ev)
	f.learn()
	f.joinByCM()
	f.joinBySerial()
	return f
}

func countSources(ev evidence.Evidence) int {
	sources := map[string]bool{}
	for _, q := range ev.Queries {
		sources[q.View.Source] = true
		for _, r := range q.Contest {
			sources[r.Source] = true
		}
	}
	for _, c := range ev.Connections {
		sources[c.Request.Source], sources[c.Reply.Source] = true, true
	}
	for _, c := range ev.Conflicts {
		sources[c.View.Source] = true
	}
	delete(sources, "")
	return len(sources)
}

// spell gives one spelling of each IPoIB port, so that rules can compare addresses directly.
func (f *facts) spell(hw evidence.HWAddr) evidence.HWAddr {
	if !hw.IsInfiniBand() {
		return hw
	}
	f.spellings[hw.Port()] = cmp.Or(f.spellings[hw.Port()], hw)
	return f.spellings[hw.Port()]
}

func (f *facts) spellAll(hws []evidence.HWAddr) []evidence.HWAddr {
	hws = slices.Clone(hws)
	for i, hw := range hws {
		hws[i] = f.spell(hw)
	}
	return hws
}

func (f *facts) addQuery(in evidence.Query) {
	q := &query{Query: in}
	q.Responders, q.Hidden = slices.Clone(in.Responders), f.spellAll(in.Hidden)
	for i, r := range q.Responders {
		q.Responders[i].HWAddr, q.Responders[i].Rivals = f.spell(r.HWAddr), f.spellAll(r.Rivals)
		f.history(q.View, q.Responders[i].HWAddr).addresses++
		f.answering[q.Responders[i].HWAddr] = true
	}
	f.queries, f.byKey[queryKey{q.View, q.Address}] = append(f.queries, q), q
}

func (f *facts) addTest(t evidence.Test) {
	q := f.byKey[queryKey{t.View, t.Address}]
	if q == nil {
		return
	}
	t.HWAddr, t.From = f.spell(t.HWAddr), f.spell(t.From)
	tests := &q.echoes
	if t.Question == evidence.QuestionCM {
		tests, q.method = &q.cmTests, t.Method
	}
	if t.Method == evidence.MethodKernel {
		q.cached = t.HWAddr
	}
	if *tests == nil {
		*tests = map[evidence.HWAddr]*evidence.Test{}
	}
	if old := (*tests)[t.HWAddr]; reaction(old) != evidence.ReactionAnswer { // another capture may have missed it
		(*tests)[t.HWAddr] = &t
	}

	switch t.Reaction {
	case evidence.ReactionNone:
		return
	case evidence.ReactionExpired:
		f.routers[t.HWAddr] = true
		return
	case evidence.ReactionUnreachable:
		f.noRoCE[t.HWAddr], f.noRoCE[t.From] = true, true
	case evidence.ReactionAnswer:
		// InfiniBand delivers to whichever port ARP named, so there an answer proves no owner.
		if t.Question == evidence.QuestionCM && !t.HWAddr.IsInfiniBand() {
			// The answer leaves by the holder too, which in a bond may show another address.
			f.holds[claim{t.Address, t.HWAddr}], f.holds[claim{t.Address, t.From}] = true, true
			f.holders[t.Address] = merge(f.holders[t.Address], t.HWAddr)
			h := f.history(t.View, t.HWAddr)
			h.held = cmp.Or(h.held, t.Address)
		}
	}
	// What went in at one port came out at another, with a TTL too low to have been forwarded.
	if !t.From.IsZero() {
		f.hosts.join(t.HWAddr, t.From)
	}
}

func (f *facts) history(view evidence.View, hw evidence.HWAddr) *history {
	key := sighting{view, hw}
	if f.seen[key] == nil {
		f.seen[key] = &history{}
	}
	return f.seen[key]
}

func (q *query) ports() []evidence.HWAddr { return portsOf(q.Responders) }

func portsOf(responders []evidence.Responder) []evidence.HWAddr {
	ports := make([]evidence.HWAddr, len(responders))
	for i, r := range responders {
		ports[i] = r.HWAddr
	}
	return ports
}

func (q *query) answeredBy(hw evidence.HWAddr) bool {
	return slices.ContainsFunc(q.Responders, func(r evidence.Responder) bool { return r.HWAddr == hw })
}

// cachedOnly is the port in the neighbour table, if it is not one that was heard to answer.
func (q *query) cachedOnly() (evidence.HWAddr, bool) {
	return q.cached, !q.cached.IsZero() && !q.answeredBy(q.cached)
}

// heard reports whether anything at all answered for the address.
func (q *query) heard() bool {
	return len(q.Responders) > 0 || reaction(q.cmTests[q.cached]) == evidence.ReactionAnswer
}

// reaction is ReactionNone for a test that was never sent.
func reaction(t *evidence.Test) evidence.Reaction {
	if t == nil {
		return evidence.ReactionNone
	}
	return t.Reaction
}
