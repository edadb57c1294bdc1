package diagnose

import (
	"fmt"
	"net/netip"
	"slices"

	"github.com/arpflux/arpflux/capture/roce"
	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/wire/timing"
)

func outcome(c evidence.Connection) Outcome {
	switch {
	case c.Rejected:
		return OutcomeRejected
	case c.Confirmed:
		return OutcomeEstablished
	case c.Accepted || c.Acknowledged:
		return OutcomeIncomplete
	case c.Abandoned || c.Waited >= timing.Patience:
		return OutcomeUnanswered
	}
	return OutcomeIncomplete
}

func (f *facts) listConnections() []Connection {
	listed := make([]Connection, 0, len(f.connections))
	for _, c := range f.connections {
		out := Connection{Client: c.Client, Server: c.Server, Port: c.Port, Outcome: outcome(c), Requests: c.Requests}
		if c.Rejected {
			out.Reason, out.ReasonText = c.Reason, roce.RejectReason(c.Reason).String()
		}
		if c.Requests > 0 {
			listed = append(listed, out)
		}
	}
	return listed
}

// judgeConnections reports the requests that failed, and ties each to the ARP reply behind it.
func judgeConnections(t *trial) {
	var stalled, pending []evidence.Connection
	servers, established := map[netip.Addr]bool{}, false
	for _, c := range t.connections {
		servers[c.Server] = true
		switch result := outcome(c); {
		case result == OutcomeEstablished:
			established = true
		case result != OutcomeIncomplete:
			t.failed(c)
		case c.Requests == 0:
		case c.Abandoned || c.Waited >= timing.Patience:
			stalled = append(stalled, c)
		case !c.Accepted:
			pending = append(pending, c)
		}
	}
	if len(stalled) > 0 {
		t.unsettled = true
		t.untested = append(t.untested, t.whyStalled(stalled))
	}
	if len(pending) > 0 {
		t.unsettled = t.unsettled || !established
		t.untested = append(t.untested, fmt.Sprintf("what became of %s: the capture ends too soon, or lost frames", t.requests(pending)))
	}
	for _, test := range t.ev.Tests {
		if test.Question == evidence.QuestionCM && !servers[test.Address] {
			t.judgeLookup(test)
		}
	}
}

func (t *trial) failed(c evidence.Connection) {
	to, q := t.spell(c.To), t.byKey[queryKey{c.View, c.Server}]
	f := Finding{Address: c.Server, Host: t.hostName(c.Server)}
	cited := []evidence.Ref{c.Taught, c.Request, c.Reply}
	if q != nil && c.Taught == (evidence.Ref{}) {
		cited[0] = q.firstReply(to)
	}
	if c.Rejected {
		f.ID, f.Summary = CMRejected, fmt.Sprintf("%s rejects connections: %s", addressOr(c.Server, "a server"), roce.RejectReason(c.Reason).String())
		f.Evidence = []string{t.rejected(c, q)}
		t.report(f, cited...)
	}
	switch {
	case t.misdirected(q, to):
		cause := fmt.Sprintf("%s had the wrong port (%s)", c.Client, t.port(to))
		if c.Taught != (evidence.Ref{}) {
			cause = fmt.Sprintf("%s gave %s the wrong port (%s)", t.frame(c.Taught), c.Client, t.port(to))
		}
		fate := "went unanswered"
		if c.Rejected { // as on InfiniBand, where the wrong port takes it
			fate = "was rejected"
		}
		t.reportMisdirected(c.Server, to, fmt.Sprintf("%s, so its request in %s %s", cause, t.frame(c.Request), fate), cited)
	case !c.Rejected:
		f.ID, f.Summary = CMUnanswered, fmt.Sprintf("%s does not answer connection requests", c.Server)
		f.Evidence = []string{t.unanswered(c, q)}
		t.report(f, cited...)
	}
}

// judgeLookup reports an overheard SIDR request that got no reply, where replies can be seen.
func (t *trial) judgeLookup(test evidence.Test) {
	to, q := t.spell(test.HWAddr), t.byKey[queryKey{test.View, test.Address}]
	if q == nil || q.Complete || len(test.Refs) == 0 || test.Refs[0].Source == "" || to.IsInfiniBand() || t.holds[claim{test.Address, to}] {
		return
	}
	if !test.Complete && len(t.holders[test.Address]) == 0 && t.history(q.View, to).held.IsValid() {
		t.unsettled = true
		t.untested = merge(t.untested, "whether a port that answers CM for one address does so for its others: the capture ends too soon, or lost frames")
	}
	if !test.Complete || test.Method != "" { // a probe asks ports that need not answer
		return
	}
	line := fmt.Sprintf("the service look-up (SIDR) in %s went to %s, and got no reply", t.frame(test.Refs[0]), t.port(to))
	cited := append([]evidence.Ref{q.firstReply(to)}, test.Refs...)
	if t.misdirected(q, to) {
		t.reportMisdirected(test.Address, to, line, cited)
	} else if q.answeredBy(to) {
		t.report(Finding{
			ID: CMUnanswered, Address: test.Address, Host: t.hostName(test.Address), Evidence: []string{line},
			Summary: fmt.Sprintf("%s does not answer CM requests", test.Address),
		}, cited...)
	}
}

func (f *facts) misdirected(q *query, to evidence.HWAddr) bool {
	return q != nil && (f.foreign(q, to) || f.cm(q, to) == CMSilent && !q.answeredBy(to) && len(q.cmAnswerers()) > 0)
}

func (t *trial) reportMisdirected(server netip.Addr, to evidence.HWAddr, line string, cited []evidence.Ref) {
	t.report(Finding{
		ID: CMMisdirected, Address: server, Host: t.hostName(server), HWAddrs: []evidence.HWAddr{to}, Evidence: []string{line},
		Summary: fmt.Sprintf("requests for %s go to a port that does not hold it", server),
	}, cited...)
}

// firstReply is zero if hw did not reply.
func (q *query) firstReply(hw evidence.HWAddr) evidence.Ref {
	for _, r := range q.Responders {
		if r.HWAddr == hw && len(r.Replies) > 0 {
			return r.Replies[0].Ref
		}
	}
	return evidence.Ref{}
}

func (f *facts) rejected(c evidence.Connection, q *query) string {
	if c.Requests == 0 {
		return fmt.Sprintf("%s is a reject, reason %d; its request was not captured", f.frame(c.Reply), c.Reason)
	}
	line := fmt.Sprintf("%s was rejected in %s, reason %d: %s", f.request(c), f.frame(c.Reply), c.Reason, roce.RejectReason(c.Reason).String())
	if c.Accepted {
		line += "; the server had accepted it, and the client never confirmed"
	}
	if q != nil && len(q.Responders) > 1 {
		line += f.wentTo(c, q)
	}
	return line
}

func (f *facts) unanswered(c evidence.Connection, q *query) string {
	line := f.request(c) + " got no reply"
	if c.Requests > 1 {
		line += fmt.Sprintf(" in %d tries", c.Requests)
	}
	if c.Abandoned {
		line += ", and it gave up in " + f.frame(c.Reply)
	}
	if q != nil && reaction(q.cmTests[c.To]) == evidence.ReactionUnreachable {
		return line + "; an ICMP error says that no RoCE engine took it"
	}
	return line + f.wentTo(c, q)
}

func (f *facts) request(c evidence.Connection) string {
	if c.Port == 0 { // a service outside the IP port spaces
		return fmt.Sprintf("the request of %s in %s", c.Client, f.frame(c.Request))
	}
	return fmt.Sprintf("the request of %s to port %d in %s", c.Client, c.Port, f.frame(c.Request))
}

// requests words the first of several, and counts the rest.
func (f *facts) requests(all []evidence.Connection) string {
	words := fmt.Sprintf("the request to %s in %s", all[0].Server, f.frame(all[0].Request))
	if len(all) > 1 {
		words += fmt.Sprintf(" and %d more", len(all)-1)
	}
	return words
}

func (f *facts) wentTo(c evidence.Connection, q *query) string {
	to := f.spell(c.To)
	if to.IsZero() {
		return ""
	}
	words := "; it went to " + f.port(to)
	if c.Taught != (evidence.Ref{}) {
		words += fmt.Sprintf(", which %s had named", f.frame(c.Taught))
	}
	if q != nil {
		if others := slices.DeleteFunc(q.ports(), func(hw evidence.HWAddr) bool { return hw == to }); len(others) > 0 {
			words += fmt.Sprintf(", and not to %s, which answered for the address", f.portList(others))
		}
	}
	return words
}

func (f *facts) whyStalled(all []evidence.Connection) string {
	c, why := all[0], "the server accepted and the client never confirmed, so the reply may not reach it; capture on the client"
	switch {
	case c.Abandoned:
		why = fmt.Sprintf("the client broke off in %s, reason %d: %s", f.frame(c.Reply), c.Reason, roce.RejectReason(c.Reason).String())
	case !c.Accepted:
		why = "the server asked for more time, and its application never accepted"
	}
	return fmt.Sprintf("why %s never completed: %s", f.requests(all), why)
}
