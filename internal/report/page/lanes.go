package page

import (
	"cmp"
	"slices"

	"github.com/arpflux/arpflux/diagnose"
	"github.com/arpflux/arpflux/evidence"
)

// lanesOf gives the ports that a finding is about. There are none if it is not about a path.
func lanesOf(f diagnose.Finding, a *address, names map[evidence.HWAddr]part) []lane {
	wire := a.observed() && (f.Basis == diagnose.BasisObserved || len(a.predictions) == 0)
	parts := a.parts(wire)
	// A finding about one port's deed is drawn beside the owner, whoever else answers ARP.
	deed := func(sends, gets string) (lanes []lane) {
		blamed := blamedParts(f, a, parts, names)
		for _, p := range blamed {
			if f.ID == diagnose.WrongAnnounce && len(blamed) > 1 && p.replies > 0 { // either may be the owner
				lanes = append(lanes, newLane(p, unsure, "◂ answers "+arpWords(a, p), ""))
			} else {
				lanes = append(lanes, newLane(p, stateOf(f), sends, gets))
			}
		}
		for _, p := range parts {
			if p.role == diagnose.RoleOwner && len(blamed) > 0 && blamed[0].label() != "" && !slices.Contains(blamed, p) {
				lanes = append(lanes, newLane(p, untested, "", ""))
			}
		}
		return lanes
	}
	switch f.ID {
	case diagnose.ARPFlux, diagnose.WrongPort, diagnose.SilentPort, diagnose.NoAnswer, diagnose.SharedSubnet,
		diagnose.DuplicateIP, diagnose.MultipleResponders, diagnose.ProxyARP:
		return answerLanes(f, a, parts)
	case diagnose.WrongAnnounce:
		return deed("◂ announces the address", "peers may cache this port")
	case diagnose.WrongEgress:
		return deed("◂ traffic from the address", "leaves by this port")
	case diagnose.WrongNeighbor:
		return deed("the neighbour entry leads here", "CM is sent to this port")
	case diagnose.CMMisdirected:
		return deed("CM request ▸", "went to the wrong port")
	case diagnose.CMUnanswered:
		return deed("CM request ▸", "got no reply")
	case diagnose.CMRejected:
		return deed("CM request ▸", "was rejected")
	case diagnose.GIDMissing:
		return deed("no RoCEv2 GID for the address", "CM would die here")
	default:
		return nil
	}
}

// blamedParts names the finding's ports as well as the report can: predictions have no hardware addresses.
func blamedParts(f diagnose.Finding, a *address, parts []part, names map[evidence.HWAddr]part) (blamed []part) {
	if len(a.predictions) == 1 {
		p := a.predictions[0]
		name := ""
		switch {
		case f.ID == diagnose.GIDMissing:
			name = p.Port
		case f.Basis == diagnose.BasisPredicted && (f.ID == diagnose.WrongEgress || f.ID == diagnose.WrongAnnounce):
			name = p.Egress
		}
		if i := slices.IndexFunc(parts, func(q part) bool { return q.name == name }); name != "" && i >= 0 {
			return parts[i : i+1]
		} else if name != "" {
			return []part{{host: p.Host, name: name}}
		}
	}
	for _, hw := range f.HWAddrs {
		p := names[hw.Port()]
		p.hw = hw
		if i := slices.IndexFunc(parts, func(q part) bool { return q.hw.Port() == hw.Port() }); i >= 0 {
			p = parts[i]
		}
		blamed = append(blamed, p)
	}
	if len(blamed) == 0 && (f.ID == diagnose.CMUnanswered || f.ID == diagnose.CMRejected) {
		return []part{{}}
	}
	return blamed
}

func answerLanes(f diagnose.Finding, a *address, parts []part) (lanes []lane) {
	rivals := len(slices.DeleteFunc(slices.Clone(parts), func(p part) bool { return p.replies == 0 }))
	for _, p := range parts {
		c := newCell(a, p)
		sends, gets := c.Text, ""
		switch {
		case p.replies > 0 && p.first > 0 && rivals > 1:
			sends = "◂ answers " + sends + ", first"
			if p.first < p.replies {
				sends += " at times"
			}
		case p.replies > 0:
			sends = "◂ answers " + sends
		case p.would:
			sends = "◂ would answer " + protocol(a)
		case p.might:
			sends = "◂ may answer " + protocol(a)
		case !p.heard:
			sends = "no " + protocol(a) + " reply"
		}
		switch {
		case p.role == diagnose.RoleProxy:
			gets = "a proxy, for another host"
		case p.cm == diagnose.CMAnswered:
			gets = "CM is answered"
		case p.cm == diagnose.CMSilent:
			gets = "CM dies here"
		case p.role == diagnose.RoleWrongPort:
			gets = "wrong port for RDMA"
		case p.replies > 0:
			gets = "CM not tested"
		}
		switch {
		case f.ID == diagnose.ProxyARP && p.role == diagnose.RoleProxy, f.ID == diagnose.SilentPort && p.role == diagnose.RoleOwner:
			c.State = stateOf(f)
		case c.State == fault:
			c.State = max(warning, stateOf(f))
		}
		lanes = append(lanes, newLane(p, c.State, sends, gets))
	}
	switch {
	case len(lanes) == 0 && (f.ID == diagnose.NoAnswer || f.ID == diagnose.SilentPort):
		return []lane{newLane(part{}, stateOf(f), "no "+protocol(a)+" reply", "so CM is never sent")}
	case len(lanes) < 2 && (f.ID == diagnose.ARPFlux || f.ID == diagnose.DuplicateIP || f.ID == diagnose.MultipleResponders):
		// The rivals were seen elsewhere than in the answers that the report kept.
		lanes = nil
		for _, hw := range f.HWAddrs {
			lanes = append(lanes, newLane(part{hw: hw}, stateOf(f), "◂ claims the address", ""))
		}
	}
	return lanes
}

func newLane(p part, s state, sends, gets string) lane {
	l := lane{State: s, Port: cmp.Or(p.label(), "port unknown"), Sends: sends, Gets: gets, part: p}
	switch p.role {
	case diagnose.RoleOwner:
		l.Detail = "holds the address"
	case diagnose.RoleWrongPort:
		l.Detail = "does not hold it"
	default:
	}
	return l
}
