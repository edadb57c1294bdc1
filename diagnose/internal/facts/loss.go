package facts

import (
	"net/netip"
	"slices"

	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/list"
	"github.com/arpflux/arpflux/internal/wire/loss"
)

// Loss is the replies that the probes lost, and the silences that this could explain. The zero value is no loss.
type Loss struct {
	loss.Survey
	// Series has the requests that were made too few times to show who answers.
	Series []evidence.Series
	// Tests has the unanswered questions that were put too few times.
	Tests []evidence.Test

	unsettled map[probedAddress]bool
}

// probedAddress is an address as one probe saw it. It names no view, since views are joined later.
type probedAddress struct {
	source  string
	address netip.Addr
}

// unsettles reports whether loss may have hidden some of the replies to a query.
func (l Loss) unsettles(q evidence.Query) bool {
	unheard := len(q.Responders) == 0 && q.Requests > 0 && q.Requests < l.Requests(q.View, q.Address)
	return unheard || l.unsettled[probedAddress{q.View.Source, q.Address}]
}

// discountLoss measures the loss, and returns the evidence without the claims that it could explain.
// What was heard stays as it is.
func discountLoss(ev evidence.Evidence) (evidence.Evidence, Loss) {
	l := Loss{Survey: loss.Measure(ev.Series), unsettled: map[probedAddress]bool{}}
	if !l.Lossy() {
		return ev, l
	}
	senderless := map[queryKey]bool{}
	for _, s := range ev.Series {
		if l.Settles(s) {
			continue
		}
		l.Series = append(l.Series, s)
		if s.Senderless {
			senderless[queryKey{s.View, s.Address}] = true
		} else {
			l.unsettled[probedAddress{s.View.Source, s.Address}] = true
		}
	}
	ev.Tests = slices.Clone(ev.Tests)
	for _, t := range list.Pointers(ev.Tests) {
		needed := l.Questions(t.View, t.HWAddr)
		tooFew := t.Complete && t.Sent < needed
		miscounted := !t.Complete && t.Method == evidence.MethodCounter && needed > 0
		if t.Reaction == evidence.ReactionNone && (tooFew || miscounted) {
			t.Complete = false
			l.Tests = append(l.Tests, *t)
		}
	}
	ev.SelfTests = list.Map(ev.SelfTests, func(test evidence.SelfTest) evidence.SelfTest {
		return discountSelfTest(test, senderless)
	})
	return ev, l
}

// discountSelfTest marks the unsettled requests. A port that made one and heard no other port is not known
// to be on a segment of its own.
func discountSelfTest(test evidence.SelfTest, unsettled map[queryKey]bool) evidence.SelfTest {
	unsure := map[string]bool{}
	test.Requests = list.Map(test.Requests, func(r evidence.SelfRequest) evidence.SelfRequest {
		r.Unsettled = unsettled[queryKey{evidence.View{Source: test.Source, Port: r.Port}, r.Address}]
		unsure[r.Port] = unsure[r.Port] || r.Unsettled
		return r
	})
	joined := slices.Concat(test.Segments...)
	test.Ports = list.Filter(test.Ports, func(name string) bool { return !unsure[name] || slices.Contains(joined, name) })
	return test
}

// lossMimicsMoves reports whether a probe's ports may seem to take turns only because of their lost replies.
func (f *Facts) lossMimicsMoves(j *Journey) bool {
	return f.Loss.Lossy() && slices.ContainsFunc(f.QueriesFor(j.Address), func(q *Query) bool {
		return q.Unsettled || len(f.Contestants(q)) > 0
	})
}
