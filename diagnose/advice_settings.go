package diagnose

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"

	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/fix"
	"github.com/arpflux/arpflux/internal/kernel"
	"github.com/arpflux/arpflux/internal/words/safe"
)

// culprit is a host whose ARP settings are to blame.
type culprit struct {
	name      string
	addresses []netip.Addr
	ports     []evidence.HWAddr
	heard     bool // on the wire
	muted     bool // a filter keeps the right port from answering
	missing   bool // the right port was not heard at all
	apart     bool // its ports are on different segments
	plan      fix.Plan
}

func (t *trial) culprits() []*culprit {
	type key struct {
		name string
		root evidence.HWAddr
	}
	var all []*culprit
	index := map[key]*culprit{}
	for _, f := range t.findings {
		if f.ID != ARPFlux && f.ID != WrongPort && f.ID != WrongAnnounce && f.ID != SilentPort || !f.Address.IsValid() {
			continue
		}
		k := key{name: f.Host}
		if k.name == "" && len(f.HWAddrs) > 0 {
			k.root = t.hosts.root(f.HWAddrs[0])
		}
		c := index[k]
		if c == nil {
			c = &culprit{name: f.Host}
			index[k], all = c, append(all, c)
		}
		c.addresses, c.ports = append(c.addresses, f.Address), append(c.ports, f.HWAddrs...)
		c.heard = c.heard || f.Basis == BasisObserved
		c.muted = c.muted || f.ID == SilentPort || f.ID == WrongPort && f.Basis == BasisPredicted
		for _, q := range t.byAddress[f.Address] {
			if f.ID == WrongPort && len(q.Responders) > 0 && !q.answeredBy(t.owner(q)) {
				switch {
				case t.elsewhere(q) != nil:
					c.apart = true
				case slices.Contains(q.Hidden, t.owner(q)):
					c.muted = true
				default:
					c.missing = true
				}
			}
		}
	}
	for _, c := range all {
		slices.SortFunc(c.addresses, netip.Addr.Compare)
		slices.SortFunc(c.ports, evidence.HWAddr.Compare)
		c.addresses, c.ports = slices.Compact(c.addresses), slices.Compact(c.ports)
	}
	inParallel(all, t.search)
	return all
}

// search finds the fix of a host whose configuration is known. Ports that the wire showed to be at
// fault share a segment, whatever their subnets.
func (f *facts) search(c *culprit) {
	holder, ok := f.known.holder(c.addresses[0])
	if !ok {
		return
	}
	h := holder.host
	wiring := h.wiring()
	if wiring == nil && c.heard && !c.apart {
		wiring = kernel.Wiring{holder.port.Name: 0}
		for _, hw := range c.ports {
			if p, ok := f.known.portOf(hw); ok && p.host == h {
				wiring[p.port.Name] = 0
			}
		}
	}
	c.plan = fix.Search(h.Host, fix.Options{Wiring: wiring})
}

func (t *trial) planAdvice(c *culprit) []Advice {
	holder, ok := t.known.holder(c.addresses[0])
	if !ok {
		return nil
	}
	h := holder.host
	where := cmp.Or(h.Name, "the host with "+addressList(c.addresses))
	var out []Advice
	for _, address := range c.addresses {
		if at, ok := t.known.holder(address); ok && stateWords[at.port.State] != "" {
			out = append(out, Advice{Where: where, Commands: []string{"ip -br link show dev " + safe.Shell(at.port.Name)},
				Why: fmt.Sprintf("%s is %s: bring its link up, or take %s off it", at.port.Name, stateWords[at.port.State], address)})
		}
	}
	if len(out) == len(c.addresses) {
		return out
	}
	plan := c.plan
	for _, what := range plan.Cautions {
		out = append(out, Advice{Where: where, Why: "mind this before the next step. " + what, Commands: []string{}})
	}
	if !plan.Empty() {
		out = append(out, Advice{Where: where, Commands: plan.Commands(),
			Why: "let each port answer for and announce only its own addresses. This lasts until reboot; 'arpflux fix --help' tells how to make it last"})
	}
	for _, what := range plan.Manual {
		out = append(out, Advice{Where: where, Why: what, Commands: []string{}})
	}
	modelled := slices.ContainsFunc(h.predict(), func(p kernel.Prediction) bool { return slices.Contains(c.addresses, p.Address) })
	if len(out) == 0 && !plan.Unsure && modelled {
		out = append(out, Advice{Where: where, Commands: []string{"arpflux check"},
			Why: "its settings, as they were read, do not explain this: check them again, and look at its cabling and ARP firewall"})
	}
	return out
}

func (t *trial) settingsAdvice(c *culprit) []Advice {
	if planned := t.planAdvice(c); len(planned) > 0 {
		return planned
	}
	if own := t.fleet.advice[c.name]; len(own) > 0 {
		return own
	}
	remedy := fix.Remedy{Addresses: c.addresses, Unmute: c.muted || c.missing}
	for _, hw := range c.ports {
		name := t.portLabels[hw].Port
		if p, ok := t.known.portOf(hw); ok {
			name = p.port.Name
		}
		remedy.Ports = append(remedy.Ports, fix.Port{Name: name, HWAddr: hw})
	}
	for _, address := range c.addresses {
		if p, ok := t.known.holder(address); ok {
			remedy.Ports = append(remedy.Ports, fix.Port{Name: p.port.Name, Address: address})
		} else if l := t.addressLabels[address]; l.Port != "" && l.Host == c.name {
			remedy.Ports = append(remedy.Ports, fix.Port{Name: l.Port, Address: address})
		}
	}
	why := "let each port answer for and announce only its own addresses"
	if c.muted {
		why += ", and lift the filter that mutes the owner"
	}
	why += ". This lasts until reboot, and addresses on lo will no longer be answered"
	if c.missing {
		why += ". The owner was not heard: if it is not on this segment, move the address first, or nothing will answer for it"
	}
	if c.apart {
		why += ". Peers must reach each address by the rail that it is on"
	}
	return []Advice{{Where: cmp.Or(c.name, "the host with "+addressList(c.addresses)), Why: why, Commands: remedy.Commands()}}
}
