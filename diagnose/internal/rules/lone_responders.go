package rules

import (
	"fmt"
	"slices"

	"github.com/arpflux/arpflux/diagnose/internal/facts"
	"github.com/arpflux/arpflux/diagnose/internal/phrase"
	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/finding"
	"github.com/arpflux/arpflux/internal/list"
)

func init() { register("lone responders", rankWire+30, loneResponders) }

// loneResponders looks at addresses for which one port answers, which no duplicate detector does.
func loneResponders(f *facts.Facts) (r Result) {
	for _, q := range f.Queries {
		claimants := f.Claimants(q)
		if len(claimants) != 1 {
			continue
		}
		hw := claimants[0].HWAddr
		found := finding.Finding{Address: q.Address, HWAddrs: []evidence.HWAddr{hw}}
		switch {
		case f.Role(q, claimants[0]) == facts.RoleWrongPort:
			found.ID = finding.WrongPort
			found.Summary = fmt.Sprintf("the only port that answers for %s does not hold it", q.Address)
			found.Evidence = slices.Concat([]string{f.ReplyWords(q)}, f.CMProof(q, hw), whereOwnerIs(f, q))
			if q.Unsettled {
				found.Summary = fmt.Sprintf("a port that does not hold %s answers for it", q.Address)
				found.Evidence = append(found.Evidence, "the owner's replies may have been lost; if so, this is arp-flux")
			}
		case f.CM(q, hw) == facts.CMSilent && f.Hosts.Listing(q.Address, hw) == facts.ListedHere:
			found.ID = finding.CMUnanswered
			found.Summary = fmt.Sprintf("the port that holds %s ignores CM for it, as it would without a GID", q.Address)
			found.Evidence = f.CMProof(q, hw)
		default:
			if open, ok := unprovenResponder(f, q, hw); ok {
				r.report(open)
			}
			continue
		}
		found.Host = f.HostName(q.Address, hw)
		r.report(found)
	}
	return r
}

func whereOwnerIs(f *facts.Facts, q *facts.Query) []string {
	owner := f.Owner(q)
	if q.Hides(owner) && !q.Unsettled {
		return []string{"the owner replies only to a request without a sender address, so arp_filter or rp_filter mutes it"}
	}
	if other := f.OwnerElsewhere(q); other != nil && !q.Unsettled {
		return []string{fmt.Sprintf("its owner, %s, answers only on %s, which seems to be another segment",
			f.PortWords(owner), f.ViewWords(other.View))}
	}
	if holder, ok := f.Hosts.Holder(q.Address); ok {
		return []string{fmt.Sprintf("%s has the address on %s%s",
			phrase.Host(holder.Host.Name), holder.Port.Name, phrase.Line(holder.Port.Line))}
	}
	return nil
}

// unprovenResponder warns of a port that may be the wrong one: another might hold the address, and
// neither CM nor a host's configuration tells.
func unprovenResponder(f *facts.Facts, q *facts.Query, hw evidence.HWAddr) (finding.Finding, bool) {
	if q.Unsettled || f.OwnerProven(q.Address) || f.Hosts.ListedOnAny(q.Address, q.Ports()) {
		return finding.Finding{}, false
	}
	muted := list.Filter(q.Hidden, func(hidden evidence.HWAddr) bool { return !f.AnswersARP(hidden) })
	if len(muted) > 0 {
		return finding.Finding{
			ID: finding.SharedSubnet, Address: q.Address, Host: f.HostName(q.Address, hw), HWAddrs: append(muted, hw),
			Summary: fmt.Sprintf("one of several ports answers for %s, and it is not proven to be the right one", q.Address),
			Evidence: []string{
				f.ReplyWords(q),
				f.PortWords(muted...) + " replied only to a request without a sender address, as under arp_filter or rp_filter",
				"no probed address was answered from there: " +
					"if the host has one on such a port and it was probed, the wrong port answered for it",
			},
		}, true
	}
	other, rival := rivalElsewhere(f, q, hw)
	if other == nil {
		return finding.Finding{}, false
	}
	lines := []string{
		f.ReplyWords(q),
		f.ReplyWords(other),
		"on separate segments, a port of one host answers for the others' addresses; a balance-alb bond looks alike",
	}
	if f.SameHost(hw, rival) {
		lines = append(lines, "what was sent to one of them came back from the other, so they are ports of one host")
	}
	return finding.Finding{
		ID: finding.SharedSubnet, Address: q.Address, Host: f.HostName(q.Address, hw, rival),
		HWAddrs: []evidence.HWAddr{hw, rival}, Evidence: lines,
		Summary: fmt.Sprintf("the port that answers for %s depends on where it is asked from, "+
			"and none is proven to hold it", q.Address),
	}, true
}

// rivalElsewhere finds another local port of the same probe, on which a port other than hw answers
// alone for the address. Only one of the two can hold it, unless they are on different hosts.
func rivalElsewhere(f *facts.Facts, q *facts.Query, hw evidence.HWAddr) (*facts.Query, evidence.HWAddr) {
	const mostViews = 64 // This keeps the time linear when an address is seen in very many views.
	tested := q.Echoes[hw] != nil || q.CMTests[hw] != nil
	if !q.Complete || !tested || !q.Address.Is4() || facts.Virtual(hw) {
		return nil, evidence.HWAddr{}
	}
	views := f.QueriesFor(q.Address)
	for _, other := range views[:min(len(views), mostViews)] {
		if other.View == q.View || other.View.Source != q.View.Source {
			continue
		}
		ports := facts.PortsOf(f.Claimants(other))
		if len(ports) != 1 || ports[0] == hw || facts.Virtual(ports[0]) {
			continue
		}
		here, _ := q.WaysBack(hw)
		there, _ := other.WaysBack(ports[0])
		if here[0].IsZero() || there[0].IsZero() || f.SameHost(hw, ports[0]) {
			return other, ports[0]
		}
	}
	return nil, evidence.HWAddr{}
}
