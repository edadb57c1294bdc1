package diagnose

import (
	"slices"

	"github.com/arpflux/arpflux/evidence"
)

// cm says what hw did with the CM question. Silence counts only beside a positive control heard
// on the same local port, which shows that such questions get there and their answers get back.
func (f *facts) cm(q *query, hw evidence.HWAddr) CMState {
	t := q.cmTests[hw]
	switch {
	case reaction(t) == evidence.ReactionAnswer:
		return CMAnswered
	case t == nil || !t.Complete || hw.IsInfiniBand() || f.holds[claim{q.Address, hw}]:
		return CMUntested
	case len(q.cmAnswerers()) > 0:
		return CMSilent
	case t.Reaction == evidence.ReactionNone && f.history(q.View, hw).held.IsValid():
		// Not after an ICMP error: that comes from something behind the port that has the
		// address and no RDMA, such as an ipvlan container.
		return CMSilent
	}
	return CMUntested
}

func (q *query) cmAnswerers() []evidence.HWAddr {
	var ports []evidence.HWAddr
	for hw, t := range q.cmTests {
		if t.Reaction == evidence.ReactionAnswer && !hw.IsInfiniBand() {
			ports = append(ports, hw)
		}
	}
	slices.SortFunc(ports, evidence.HWAddr.Compare)
	return ports
}

// owner is the one port proven to hold the address, in this view or else in any; zero if there
// are none or several.
func (f *facts) owner(q *query) evidence.HWAddr {
	owners := q.cmAnswerers()
	if len(owners) == 0 {
		owners = f.holders[q.Address]
	}
	if holder, ok := f.known.holder(q.Address); ok && len(owners) == 0 && !f.displaced(q.Address) {
		return f.spell(holder.port.HWAddr)
	}
	if len(owners) != 1 {
		return evidence.HWAddr{}
	}
	return owners[0]
}

func (f *facts) role(q *query, r evidence.Responder) Role {
	switch cm, listed := f.cm(q, r.HWAddr), f.known.standing(q.Address, r.HWAddr); {
	case cm == CMAnswered && !r.HWAddr.IsInfiniBand():
		return RoleOwner
	case listed == listedHere:
		return RoleOwner
	case listed == listedElsewhere:
		return RoleWrongPort
	case f.proxyProof(q, r) != "":
		return RoleProxy
	case cm == CMSilent && !f.otherHost(q, r.HWAddr):
		return RoleWrongPort
	}
	return RoleUnknown
}

// otherHost reports whether hw may hold the address although it is silent to CM, by being a
// second host that has no RDMA.
func (f *facts) otherHost(q *query, hw evidence.HWAddr) bool {
	return slices.ContainsFunc(q.cmAnswerers(), func(owner evidence.HWAddr) bool {
		return q.answeredBy(owner) && !f.hosts.same(hw, owner)
	})
}

// foreign reports whether hw is proven to be a port that does not hold the address.
func (f *facts) foreign(q *query, hw evidence.HWAddr) bool {
	if listed := f.known.standing(q.Address, hw); f.holds[claim{q.Address, hw}] || listed != notListed {
		return !f.holds[claim{q.Address, hw}] && listed == listedElsewhere
	}
	if slices.Contains(q.Hidden, hw) {
		return false
	}
	if q.answeredBy(hw) {
		return f.cm(q, hw) == CMSilent && !f.otherHost(q, hw)
	}
	// It answers for other addresses but leaves this one to a sibling.
	return q.Complete && f.history(q.View, hw).addresses > 0 && slices.ContainsFunc(q.Responders, func(r evidence.Responder) bool {
		return f.hosts.same(hw, r.HWAddr) && f.role(q, r) != RoleWrongPort
	})
}
