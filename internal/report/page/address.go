package page

import (
	"cmp"
	"net/netip"
	"slices"

	"github.com/arpflux/arpflux/diagnose"
	"github.com/arpflux/arpflux/evidence"
)

// address is all that a report says of one address of one host.
type address struct {
	netip.Addr
	host        *host
	answers     []*diagnose.Answer
	predictions []*diagnose.Prediction
	state       state
	duplicate   bool
}

// part is what one port does about an address, summed over the local ports that asked.
type part struct {
	host, name        string
	hw                evidence.HWAddr
	role              diagnose.Role
	cm                diagnose.CMState
	replies, requests int
	first             int
	heard             bool // on the wire, or in a neighbour table
	would, might      bool // answer, by its settings
}

func (p part) label() string { return cmp.Or(p.name, p.hw.String()) }

// port names the port that holds the address, if that is known.
func (a *address) port() string {
	if len(a.predictions) > 0 {
		return a.predictions[0].Port
	}
	for _, answer := range a.answers {
		for _, r := range answer.Responders {
			if r.Role == diagnose.RoleOwner && r.Port != "" && r.Host == a.host.name {
				return r.Port
			}
		}
	}
	return ""
}

// observed reports whether the wire was heard. It then has the last word over the settings.
func (a *address) observed() bool {
	return slices.ContainsFunc(a.answers, func(x *diagnose.Answer) bool { return x.Requests > 0 || len(x.Responders) > 0 })
}

// parts lists the ports that answer, or by their settings would, and the one that holds the address.
func (a *address) parts(wire bool) []part {
	var parts []part
	find := func(host, name string, hw evidence.HWAddr) *part {
		i := slices.IndexFunc(parts, func(p part) bool {
			if !hw.IsZero() && !p.hw.IsZero() {
				return p.hw.Port() == hw.Port()
			}
			return name != "" && p.name == name && p.host == host
		})
		if i < 0 {
			i, parts = len(parts), append(parts, part{host: host, name: name, hw: hw, role: diagnose.RoleUnknown, cm: diagnose.CMUntested})
		}
		return &parts[i]
	}
	if !wire {
		for _, p := range a.predictions {
			for _, name := range p.Answering {
				q := find(p.Host, name, evidence.HWAddr{})
				q.would, q.role = true, diagnose.RoleWrongPort
			}
			for _, name := range p.Unsure {
				find(p.Host, name, evidence.HWAddr{}).might = true
			}
		}
		for _, p := range a.predictions {
			find(p.Host, p.Port, evidence.HWAddr{}).role = diagnose.RoleOwner
		}
		return parts
	}
	for _, answer := range a.answers {
		for _, r := range answer.Responders {
			p := find(r.Host, r.Port, r.HWAddr)
			p.heard, p.replies, p.requests, p.first = true, p.replies+r.Replies, p.requests+answer.Requests, p.first+r.First
			if p.role == diagnose.RoleUnknown || r.Role == diagnose.RoleOwner {
				p.role = r.Role
			}
			if p.cm == diagnose.CMUntested || r.CM == diagnose.CMAnswered {
				p.cm = r.CM
			}
		}
	}
	for _, answer := range a.answers {
		if !answer.Owner.IsZero() {
			p := find("", "", answer.Owner)
			if p.role = diagnose.RoleOwner; !p.heard && len(a.predictions) == 1 {
				p.host, p.name = a.predictions[0].Host, a.predictions[0].Port
			}
		}
	}
	if len(a.predictions) == 1 && !slices.ContainsFunc(parts, func(p part) bool { return p.role == diagnose.RoleOwner || p.name == "" }) {
		find(a.predictions[0].Host, a.predictions[0].Port, evidence.HWAddr{}).role = diagnose.RoleOwner
	}
	return parts
}

// baseline is the address's state before findings. It is green only on positive evidence.
func (a *address) baseline() state {
	wire := a.observed()
	var answering []part
	for _, p := range a.parts(wire) {
		if p.might {
			return unsure
		}
		if p.would || p.replies > 0 && p.role != diagnose.RoleProxy {
			answering = append(answering, p)
		}
	}
	switch {
	case len(answering) == 0:
		return untested
	case len(answering) > 1 || answering[0].role == diagnose.RoleWrongPort || answering[0].cm == diagnose.CMSilent:
		return unsure
	case !wire:
		return foreseen
	case answering[0].cm == diagnose.CMAnswered && !answering[0].hw.IsInfiniBand(): // there a wrong port answers too
		return proven
	}
	return sound
}
