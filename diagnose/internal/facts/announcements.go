package facts

import (
	"slices"

	"github.com/arpflux/arpflux/evidence"
)

// Misannouncement is an announcement that teaches peers the wrong port for an address.
type Misannouncement struct {
	evidence.Announcement
	// Query is who answers for the address in the same view. It is nil if nobody was heard to ask.
	Query *Query
	// Port is the announcer, in its one spelling.
	Port evidence.HWAddr
	// Rivals are the ports that answer, if it is not proven whether they or the announcer are wrong.
	// The announcer may be an owner that a filter mutes.
	Rivals []evidence.HWAddr
}

func (f *Facts) findMisannouncements() []Misannouncement {
	var found []Misannouncement
	for _, a := range f.Evidence.Announcements {
		hw := f.Spell(a.HWAddr)
		q := f.Query(a.View, a.Address)
		if q == nil && f.listedOnAnotherPort(a, hw) {
			found = append(found, Misannouncement{Announcement: a, Port: hw})
		}
		if q == nil || !f.misannounces(q, a, hw) {
			continue
		}
		wrong := Misannouncement{Announcement: a, Query: q, Port: hw}
		if !f.ProvenWrong(q, hw) && f.Owner(q).IsZero() {
			wrong.Rivals = PortsOf(f.Claimants(q))
		}
		found = append(found, wrong)
	}
	return found
}

// listedOnAnotherPort reports whether a host's configuration alone shows a broadcast to be wrong.
func (f *Facts) listedOnAnotherPort(a evidence.Announcement, hw evidence.HWAddr) bool {
	holder, ok := f.Hosts.Holder(a.Address)
	return ok && a.Broadcast && !Virtual(holder.Port.HWAddr) && f.Hosts.Listing(a.Address, hw) == ListedElsewhere
}

func (f *Facts) misannounces(q *Query, a evidence.Announcement, hw evidence.HWAddr) bool {
	isReal := func(r evidence.Responder) bool { return !Virtual(r.HWAddr) }
	if len(q.Responders) > 0 && !slices.ContainsFunc(q.Responders, isReal) {
		return false // A VRRP master may ask from its own hardware address.
	}
	if f.ProvenWrong(q, hw) {
		// A balance-alb bond refreshes its entries by unicast from any member.
		return a.Broadcast || q.AnsweredBy(hw)
	}
	mayHold := f.Hosts.Listing(q.Address, hw) == ListedHere || q.AnsweredBy(hw) || f.Holds(hw, q.Address) || q.Hides(hw)
	if mayHold || !a.OtherTable {
		return false
	}
	// If the port that answered is itself wrong, the announcer may be the owner.
	return slices.ContainsFunc(f.Claimants(q), func(r evidence.Responder) bool { return f.Role(q, r) != RoleWrongPort })
}
