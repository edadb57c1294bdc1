package diagnose

import (
	"fmt"
	"slices"

	"github.com/arpflux/arpflux/evidence"
)

// judgeAnnouncements reports hosts whose own requests teach peers the wrong port.
func judgeAnnouncements(t *trial) {
	for _, a := range t.ev.Announcements {
		hw := t.spell(a.HWAddr)
		q := t.byKey[queryKey{a.View, a.Address}]
		if q == nil || !t.misannounced(q, a, hw) {
			continue
		}
		host := t.hostName(a.Address, hw)
		lines := []string{fmt.Sprintf("on %s, its request paired %s with %s", t.via(a.View), a.Address, t.port(hw)), t.heard(q)}
		if a.Provoked {
			lines = append(lines, "the probe provoked this broadcast: hosts that had an entry for the address may now hold the wrong port",
				"a second probe soon after will not show it, as the target now knows this host. Probing all of its addresses together provokes nothing")
		}
		f := Finding{
			ID: WrongAnnounce, Address: a.Address, Host: host, HWAddrs: []evidence.HWAddr{hw}, Evidence: lines,
			Summary: fmt.Sprintf("%s announces %s from a port that does not hold it", hostOr(host), a.Address),
		}
		if !t.foreign(q, hw) && t.owner(q).IsZero() { // the announcer may be a muted owner
			f.HWAddrs = append(f.HWAddrs, portsOf(t.claimants(q))...)
			f.Summary = fmt.Sprintf("%s announces %s from one port and answers for it from another", hostOr(host), a.Address)
		}
		t.report(f)
	}
}

func (f *facts) misannounced(q *query, a evidence.Announcement, hw evidence.HWAddr) bool {
	if ports := q.ports(); len(ports) > 0 && !slices.ContainsFunc(ports, func(p evidence.HWAddr) bool { return !virtual(p) }) {
		return false // a VRRP master may ask from its own MAC
	}
	if f.foreign(q, hw) {
		// A balance-alb bond refreshes its entries by unicast from any member.
		return a.Broadcast || q.answeredBy(hw)
	}
	if !a.OtherTable || f.known.standing(q.Address, hw) == listedHere || q.answeredBy(hw) || f.holds[claim{q.Address, hw}] || slices.Contains(q.Hidden, hw) {
		return false
	}
	// If the port that answered is itself wrong, this one may be the owner.
	return slices.ContainsFunc(f.claimants(q), func(r evidence.Responder) bool { return f.role(q, r) != RoleWrongPort })
}

// judgeEgress reports replies that left by a port that does not hold their source address.
func judgeEgress(t *trial) {
	for _, test := range t.ev.Tests {
		from := t.spell(test.From)
		q := t.byKey[queryKey{test.View, test.Address}]
		if q == nil || from.IsZero() || test.Reaction == evidence.ReactionExpired {
			continue
		}
		i, announced := t.index[findingKey{WrongAnnounce, test.Address}]
		if !t.foreign(q, from) && (!announced || !slices.Equal(t.findings[i].HWAddrs, []evidence.HWAddr{from})) {
			continue
		}
		t.report(Finding{
			ID: WrongEgress, Severity: SeverityWarning, Address: q.Address, Host: t.hostName(q.Address, from),
			HWAddrs:  []evidence.HWAddr{from},
			Summary:  fmt.Sprintf("traffic from %s leaves by a port that does not hold it", q.Address),
			Evidence: []string{fmt.Sprintf("its reply came from %s", t.port(from))},
		})
	}
}
