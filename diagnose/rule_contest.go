package diagnose

import (
	"fmt"
	"slices"

	"github.com/arpflux/arpflux/evidence"
)

// judgeContests decides what it means that several ports answer for one address.
func judgeContests(t *trial) {
	var takingTurns []string
	for _, q := range t.queries {
		claimants := t.claimants(q)
		if len(claimants) < 2 {
			continue
		}
		// A failover or a balance-alb bond shows one port at a time, and each holds the address.
		if !slices.ContainsFunc(claimants, func(r evidence.Responder) bool { return t.competes(q, r, claimants) }) {
			takingTurns = merge(takingTurns, q.Address.String())
			continue
		}
		t.contest(q, portsOf(claimants))
	}
	if len(takingTurns) > 0 {
		t.notes = append(t.notes, fmt.Sprintf("Different ports answered for %s, but never the same request. "+
			"A failover or a balance-alb bond does that; it is not flux.", and(takingTurns)))
	}
}

// claimants are the responders that are not proxies.
func (f *facts) claimants(q *query) []evidence.Responder {
	return slices.DeleteFunc(slices.Clone(q.Responders), func(r evidence.Responder) bool { return f.role(q, r) == RoleProxy })
}

func (f *facts) competes(q *query, r evidence.Responder, among []evidence.Responder) bool {
	return f.role(q, r) == RoleWrongPort ||
		slices.ContainsFunc(among, func(o evidence.Responder) bool { return slices.Contains(r.Rivals, o.HWAddr) })
}

func (t *trial) contest(q *query, ports []evidence.HWAddr) {
	proof := slices.Concat([]string{t.heard(q)}, t.cmProof(q, ports), t.echoProof(q, ports))
	groups := t.hosts.split(ports)

	var apart []evidence.HWAddr
	for i, a := range groups {
		for _, b := range groups[i+1:] {
			if q.groupsApart(a, b) || t.listedOn(q, a) && t.listedOn(q, b) {
				apart = merge(apart, slices.Concat(a, b)...)
			}
		}
	}
	if len(apart) > 0 {
		t.report(Finding{
			ID: DuplicateIP, Address: q.Address, HWAddrs: apart, Evidence: proof,
			Summary: fmt.Sprintf("%d different hosts claim %s", len(t.hosts.split(apart)), q.Address),
		})
	}

	for _, g := range groups {
		if len(g) < 2 {
			continue
		}
		host := t.hostName(q.Address, g...)
		lines := slices.Clone(proof)
		switch {
		case t.listedOn(q, g):
			lines = append(lines, "the host's configuration lists these ports")
		case q.echoesInStep(g[0], g[1]) || q.echoesInStep(g[1], g[0]):
			lines = append(lines, "echoes sent to them came back numbered by one counter, so they are ports of one host")
		case slices.ContainsFunc(t.ev.Siblings, func(s evidence.Siblings) bool { return slices.Contains(g, t.spell(s.A)) }):
			lines = append(lines, "the capturing host sent these replies itself, so they are its ports")
		case len(t.echoProof(q, g)) != 1:
			lines = append(lines, "their answers for other addresses show that they are ports of one host")
		}
		t.report(Finding{
			ID: ARPFlux, Address: q.Address, Host: host, HWAddrs: g, Evidence: lines,
			Summary: fmt.Sprintf("%d ports of %s answer for %s", len(g), hostOr(host), q.Address),
		})
	}

	if len(groups) > 1 && len(apart) < len(ports) {
		why := "whether they are one host (flux) or several (a duplicate) is unproven: " +
			"an ICMP echo sent to each would tell, if the target lets it in, and so would `ip address` there"
		if q.Address.Is6() {
			why = "one may be a proxy, or a second host: `ip address` and `ip neigh show proxy` there would tell"
		}
		if slices.ContainsFunc(ports, virtual) {
			why = "one is a virtual address of VRRP, HSRP or GLBP: look for a second master, or a real port that answers beside it"
		}
		t.report(Finding{
			ID: MultipleResponders, Address: q.Address, HWAddrs: ports, Evidence: append(proof, why),
			Summary: fmt.Sprintf("%d hardware addresses answer for %s", len(ports), q.Address),
		})
	}
}

// listedOn reports whether the configuration of the ports' host has the address.
func (f *facts) listedOn(q *query, ports []evidence.HWAddr) bool {
	return slices.ContainsFunc(ports, func(hw evidence.HWAddr) bool { return f.known.standing(q.Address, hw) != notListed })
}

func (q *query) groupsApart(a, b []evidence.HWAddr) bool {
	return slices.ContainsFunc(a, func(x evidence.HWAddr) bool {
		return slices.ContainsFunc(b, func(y evidence.HWAddr) bool { return q.echoesApart(x, y) })
	})
}
