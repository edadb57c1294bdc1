package diagnose

import (
	"fmt"
	"slices"

	"github.com/arpflux/arpflux/evidence"
)

// judgeWrongPorts looks at addresses with one responder, which no duplicate detector does.
func judgeWrongPorts(t *trial) {
	for _, q := range t.queries {
		claimants := t.claimants(q)
		if len(claimants) != 1 {
			continue
		}
		ports := portsOf(claimants)
		host := t.hostName(q.Address, ports...)
		if t.role(q, claimants[0]) == RoleWrongPort {
			t.report(Finding{
				ID: WrongPort, Address: q.Address, Host: host, HWAddrs: ports,
				Summary:  fmt.Sprintf("the only port that answers for %s does not hold it", q.Address),
				Evidence: slices.Concat([]string{t.heard(q)}, t.cmProof(q, ports), t.whereOwnerIs(q)),
			})
		} else if t.cm(q, ports[0]) == CMSilent && t.known.standing(q.Address, ports[0]) == listedHere {
			t.report(Finding{
				ID: CMUnanswered, Address: q.Address, Host: host, HWAddrs: ports, Evidence: t.cmProof(q, ports),
				Summary: fmt.Sprintf("the port that holds %s ignores CM for it, as it would without a GID", q.Address),
			})
		} else if muted := t.unexplained(q); len(muted) > 0 {
			t.report(Finding{
				ID: SharedSubnet, Severity: SeverityWarning, Address: q.Address, Host: host, HWAddrs: slices.Concat(ports, muted),
				Summary: fmt.Sprintf("one of several ports answers for %s, and it is not proven to be the right one", q.Address),
				Evidence: []string{
					t.heard(q),
					t.portList(muted) + " replied only to a request without a sender address, as under arp_filter or rp_filter",
					"no probed address was answered from there: if the host has one on such a port and it was probed, the wrong port answered for it",
				},
			})
		} else if other, rival := t.rivalElsewhere(q, ports[0]); other != nil {
			both := []evidence.HWAddr{ports[0], rival}
			lines := []string{t.heard(q), t.heard(other), "on separate segments, a port of one host answers for the others' addresses; a balance-alb bond looks alike"}
			if t.hosts.same(ports[0], rival) {
				lines = append(lines, "what was sent to one of them came back from the other, so they are ports of one host")
			}
			t.report(Finding{
				ID: SharedSubnet, Severity: SeverityWarning, Address: q.Address, Host: t.hostName(q.Address, both...), HWAddrs: both, Evidence: lines,
				Summary: fmt.Sprintf("the port that answers for %s depends on where it is asked from, and none is proven to hold it", q.Address),
			})
		}
	}
}

func (f *facts) whereOwnerIs(q *query) []string {
	owner := f.owner(q)
	if slices.Contains(q.Hidden, owner) {
		return []string{"the owner replies only to a request without a sender address, so arp_filter or rp_filter mutes it"}
	}
	if other := f.elsewhere(q); other != nil {
		return []string{fmt.Sprintf("its owner, %s, answers only on %s, which seems to be another segment", f.port(owner), f.via(other.View))}
	}
	if holder, ok := f.known.holder(q.Address); ok {
		return []string{fmt.Sprintf("%s has the address on %s%s", hostOr(holder.host.Name), holder.port.Name, at(holder.port.Line))}
	}
	return nil
}

// elsewhere finds another view in which the owner does answer.
func (f *facts) elsewhere(q *query) *query {
	for _, other := range f.byAddress[q.Address] {
		if other != q && other.answeredBy(f.owner(q)) {
			return other
		}
	}
	return nil
}

// unexplained lists hidden ports that might be the address's owner: CM told nothing, and they
// answer for no address of their own.
func (f *facts) unexplained(q *query) []evidence.HWAddr {
	if f.settled(q) {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(q.Hidden), func(hw evidence.HWAddr) bool { return f.answering[hw] })
}

// settled reports whether CM or a host's configuration shows which port holds the address.
func (f *facts) settled(q *query) bool {
	return len(f.holders[q.Address]) > 0 || f.listedOn(q, q.ports())
}

// rivalElsewhere finds another local port of the same probe, on which a port other than hw answers
// alone for the address. Only one of the two can hold it, unless they are on different hosts.
func (f *facts) rivalElsewhere(q *query, hw evidence.HWAddr) (*query, evidence.HWAddr) {
	if !q.Complete || f.settled(q) || virtual(hw) || q.echoes[hw] == nil && q.cmTests[hw] == nil {
		return nil, evidence.HWAddr{}
	}
	views := f.byAddress[q.Address]
	for _, other := range views[:min(len(views), maxCompared)] {
		ports := portsOf(f.claimants(other))
		if other.View == q.View || other.View.Source != q.View.Source || len(ports) != 1 || ports[0] == hw || virtual(ports[0]) {
			continue
		}
		here, _ := q.wayBack(hw)
		there, _ := other.wayBack(ports[0])
		if apart := !here(hw).IsZero() && !there(ports[0]).IsZero() && !f.hosts.same(hw, ports[0]); q.Address.Is4() && !apart {
			return other, ports[0]
		}
	}
	return nil, evidence.HWAddr{}
}
