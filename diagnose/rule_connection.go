package diagnose

import (
	"fmt"
	"slices"

	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/rdma"
	"github.com/arpflux/arpflux/internal/wire"
)

// foldConnections makes one of each request that several captures saw, or each saw half of.
func foldConnections(all []evidence.Connection) []evidence.Connection {
	type key struct {
		id          uint32
		transaction uint64
	}
	folded := make([]evidence.Connection, 0, len(all))
	index := make(map[key]int, len(all))
	for _, c := range all {
		k := key{c.ID, c.Transaction}
		if i, seen := index[k]; seen && sameConnection(folded[i], c) {
			folded[i] = combine(folded[i], c)
		} else {
			index[k], folded = len(folded), append(folded, c)
		}
	}
	return folded
}

func sameConnection(a, b evidence.Connection) bool {
	half := a.Requests == 0 || b.Requests == 0
	return (half || a.View.Source != b.View.Source || a.View.Path != b.View.Path) &&
		(a.Client == b.Client || half && (!a.Client.IsValid() || !b.Client.IsValid()))
}

func combine(a, b evidence.Connection) evidence.Connection {
	if a.Requests == 0 {
		a, b = b, a
	}
	if b.Rejected || !a.Rejected && a.Reply == (evidence.Ref{}) {
		a.Reason, a.Reply = b.Reason, b.Reply
	}
	a.Acknowledged, a.Accepted, a.Confirmed = a.Acknowledged || b.Acknowledged, a.Accepted || b.Accepted, a.Confirmed || b.Confirmed
	a.Rejected, a.Abandoned = a.Rejected || b.Rejected, a.Abandoned || b.Abandoned
	return a
}

func outcome(c evidence.Connection) Outcome {
	switch {
	case c.Rejected:
		return OutcomeRejected
	case c.Confirmed:
		return OutcomeEstablished
	case c.Accepted || c.Acknowledged:
		return OutcomeIncomplete
	case c.Abandoned || c.Waited >= wire.Patience:
		return OutcomeUnanswered
	}
	return OutcomeIncomplete
}

func (f *facts) listConnections() []Connection {
	return list(each(slices.DeleteFunc(slices.Clone(f.connections), func(c evidence.Connection) bool { return c.Requests == 0 }), func(c evidence.Connection) Connection {
		out := Connection{Client: c.Client, Server: c.Server, Port: c.Port, Outcome: outcome(c), Requests: c.Requests}
		if c.Rejected {
			out.Reason, out.ReasonText = c.Reason, rdma.RejectReason(c.Reason)
		}
		return out
	}))
}

// judgeConnections reports the requests that failed, and ties each to the ARP reply behind it.
func judgeConnections(t *trial) {
	stalled := 0
	for _, c := range t.connections {
		to := t.spell(c.To)
		q := t.byKey[queryKey{c.View, c.Server}]
		f := Finding{Address: c.Server, Host: t.hostName(c.Server)}
		switch result := outcome(c); {
		case result == OutcomeEstablished:
			continue
		case result == OutcomeIncomplete:
			if c.Requests > 0 && (c.Abandoned || c.Waited >= wire.Patience) {
				stalled++
			}
			continue
		case result == OutcomeRejected && c.Requests == 0:
			f.ID, f.Summary = CMRejected, fmt.Sprintf("%s rejects connections: %s", addressOr(c.Server, "a server"), rdma.RejectReason(c.Reason))
			f.Evidence = []string{fmt.Sprintf("%s is a reject, reason %d; its request was not captured", t.frame(c.Reply), c.Reason)}
		case result == OutcomeRejected:
			f.ID, f.Summary = CMRejected, fmt.Sprintf("%s rejects connections: %s", c.Server, rdma.RejectReason(c.Reason))
			f.Evidence = []string{fmt.Sprintf("the request of %s to port %d in %s was rejected in %s, reason %d: %s",
				c.Client, c.Port, t.frame(c.Request), t.frame(c.Reply), c.Reason, rdma.RejectReason(c.Reason))}
		case q != nil && (t.foreign(q, to) || t.cm(q, to) == CMSilent && !q.answeredBy(to) && len(q.cmAnswerers()) > 0):
			f.ID, f.Summary = CMMisdirected, fmt.Sprintf("requests for %s go to a port that does not hold it", c.Server)
			f.HWAddrs = []evidence.HWAddr{to}
			cause := fmt.Sprintf("%s had the wrong port (%s)", c.Client, t.port(to))
			if c.Taught.Frame > 0 {
				cause = fmt.Sprintf("%s gave %s the wrong port (%s)", t.frame(c.Taught), c.Client, t.port(to))
			}
			f.Evidence = []string{fmt.Sprintf("%s, so its request in %s went unanswered", cause, t.frame(c.Request))}
		default:
			f.ID, f.Summary = CMUnanswered, fmt.Sprintf("%s does not answer connection requests", c.Server)
			f.Evidence = []string{t.unanswered(c, q)}
		}
		t.report(f, c.Taught, c.Request, c.Reply)
	}
	if stalled > 0 {
		t.unsettled = true
		t.untested = append(t.untested, fmt.Sprintf("why %d connections were answered and never completed; capture on the client too", stalled))
	}
}

func (f *facts) unanswered(c evidence.Connection, q *query) string {
	line := fmt.Sprintf("the request of %s to port %d in %s got no reply", c.Client, c.Port, f.frame(c.Request))
	if c.Requests > 1 {
		line += fmt.Sprintf(" in %d tries", c.Requests)
	}
	if c.Abandoned {
		line += ", and it gave up in " + f.frame(c.Reply)
	}
	switch {
	case q != nil && reaction(q.cmTests[c.To]) == evidence.ReactionUnreachable:
		line += "; an ICMP error says that no RoCE engine took it"
	case c.Taught.Frame > 0:
		line += fmt.Sprintf("; it went to %s, which %s had named", f.port(c.To), f.frame(c.Taught))
	case !c.To.IsZero():
		line += "; it went to " + f.port(c.To)
	}
	return line
}
