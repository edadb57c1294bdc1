package page

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"

	"github.com/arpflux/arpflux/diagnose"
	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/words/nodeset"
)

// host is a named host, or else the addresses that one machine is seen to answer for.
type host struct {
	name      string
	addresses []*address
	findings  []diagnose.ID
	state     state
}

func (h *host) label() string {
	switch {
	case h.name != "" || len(h.addresses) == 0:
		return h.name
	case len(h.addresses) == 1:
		return h.addresses[0].String()
	}
	return fmt.Sprintf("%s +%d", h.addresses[0], len(h.addresses)-1)
}

// fleet is a report rearranged by host.
type fleet struct {
	hosts     []*host // in the order of their names, then of their addresses
	byKey     map[hostKey]*host
	byAddress map[netip.Addr][]*address
	names     map[evidence.HWAddr]part
	sibling   map[evidence.HWAddr]evidence.HWAddr // one port for all that a finding puts on one host
}

// hostKey has one field set.
type hostKey struct {
	name    string
	port    evidence.HWAddr
	address netip.Addr
}

func newFleet(r diagnose.Report) *fleet {
	f := &fleet{
		byKey: map[hostKey]*host{}, byAddress: map[netip.Addr][]*address{},
		names: map[evidence.HWAddr]part{}, sibling: map[evidence.HWAddr]evidence.HWAddr{},
	}
	f.place(r)
	for _, h := range f.hosts {
		slices.SortFunc(h.addresses, func(a, b *address) int { return a.Compare(b.Addr) })
		for _, a := range h.addresses {
			a.state = a.baseline()
		}
	}
	for _, finding := range r.Findings {
		f.blame(finding)
	}
	f.doubt(r)
	for _, h := range f.hosts {
		for _, a := range h.addresses {
			h.state = max(h.state, a.state)
		}
		h.state = cmp.Or(h.state, untested)
	}
	slices.SortStableFunc(f.hosts, func(a, b *host) int {
		switch {
		case a.name != "" && b.name != "":
			return nodeset.Compare(nodeset.Short(a.name), nodeset.Short(b.name)) // a missing node may lack its domain
		case a.name == "" && b.name == "":
			return a.addresses[0].Compare(b.addresses[0].Addr)
		}
		return cmp.Compare(b.name, a.name)
	})
	return f
}

func (f *fleet) host(key hostKey) *host {
	if f.byKey[key] == nil {
		f.byKey[key] = &host{name: key.name}
		f.hosts = append(f.hosts, f.byKey[key])
	}
	return f.byKey[key]
}

func (f *fleet) address(key hostKey, addr netip.Addr) *address {
	if key == (hostKey{}) {
		key.address = addr
	}
	h := f.host(key)
	if i := slices.IndexFunc(f.byAddress[addr], func(a *address) bool { return a.host == h }); i >= 0 {
		return f.byAddress[addr][i]
	}
	a := &address{Addr: addr, host: h}
	h.addresses, f.byAddress[addr] = append(h.addresses, a), append(f.byAddress[addr], a)
	return a
}

func (f *fleet) machine(hw evidence.HWAddr) evidence.HWAddr {
	return cmp.Or(f.sibling[hw.Port()], hw.Port())
}

// place gives each address to its host: by name where any part of the report has one.
func (f *fleet) place(r diagnose.Report) {
	keys := map[netip.Addr]hostKey{}
	for _, finding := range r.Findings {
		if finding.ID == diagnose.ARPFlux && len(finding.HWAddrs) > 0 {
			first := f.machine(finding.HWAddrs[0])
			for _, hw := range finding.HWAddrs {
				f.sibling[hw.Port()] = first
			}
		}
		if finding.Host != "" && !namesAnother(finding.ID) {
			keys[finding.Address] = hostKey{name: finding.Host}
		}
	}
	for i, p := range r.Predictions {
		a := f.address(hostKey{name: cmp.Or(p.Host, "the host")}, p.Address)
		a.predictions = append(a.predictions, &r.Predictions[i])
	}
	for _, a := range r.Answers {
		if a.Host != "" && !slices.ContainsFunc(a.Responders, func(r diagnose.Responder) bool { return r.Role == diagnose.RoleProxy && r.Host == a.Host }) {
			keys[a.Address] = hostKey{name: a.Host}
		} else if keys[a.Address] == (hostKey{}) {
			keys[a.Address] = hostKey{port: f.answerer(a)}
		}
	}
	for _, answer := range r.Answers {
		for _, r := range answer.Responders {
			if r.Host != "" {
				f.names[r.HWAddr.Port()] = part{host: r.Host, name: r.Port}
			}
			// A duplicate has several holders, and so no host of its own.
			if r.Host != "" && r.Role == diagnose.RoleOwner && keys[answer.Address].name == "" {
				f.address(hostKey{name: r.Host}, answer.Address)
			}
		}
	}
	for i, answer := range r.Answers {
		if len(f.byAddress[answer.Address]) == 0 {
			f.address(keys[answer.Address], answer.Address)
		}
		for _, a := range f.byAddress[answer.Address] {
			a.answers = append(a.answers, &r.Answers[i])
		}
	}
	for _, finding := range r.Findings {
		if finding.Address.IsValid() && len(f.byAddress[finding.Address]) == 0 && stateOf(finding) != absent && (finding.Host == "" || !namesAnother(finding.ID)) {
			f.address(keys[finding.Address], finding.Address)
		}
	}
	for _, name := range slices.Concat(r.Nodes.Reported, r.Nodes.Inconclusive, r.Nodes.Missing) {
		if name != "" {
			f.host(hostKey{name: name})
		}
	}
}

// namesAnother reports whether such a finding may name a host that does not have its address.
func namesAnother(id diagnose.ID) bool {
	return id == diagnose.ProxyARP || id == diagnose.NonRDMARoute || id == diagnose.WrongNeighbor
}

// answerer stands for the one machine that answered; it is zero if none or several did.
func (f *fleet) answerer(a diagnose.Answer) (machine evidence.HWAddr) {
	for _, r := range a.Responders {
		if r.Role == diagnose.RoleProxy {
			continue
		}
		if !machine.IsZero() && machine != f.machine(r.HWAddr) {
			return evidence.HWAddr{}
		}
		machine = f.machine(r.HWAddr)
	}
	return machine
}

// subjects are the addresses that a finding counts against. If it blames another host, there are none.
func (f *fleet) subjects(finding diagnose.Finding) []*address {
	return slices.DeleteFunc(slices.Clone(f.byAddress[finding.Address]), func(a *address) bool {
		return finding.Host != "" && finding.Host != a.host.name && finding.ID != diagnose.DuplicateIP
	})
}

func (f *fleet) blame(finding diagnose.Finding) {
	s := stateOf(finding)
	if s == absent {
		return
	}
	charge := func(h *host) {
		if h.state = max(h.state, s); !slices.Contains(h.findings, finding.ID) {
			h.findings = append(h.findings, finding.ID)
		}
	}
	for _, a := range f.subjects(finding) {
		a.state, a.duplicate = max(a.state, s), a.duplicate || finding.ID == diagnose.DuplicateIP
		charge(a.host)
	}
	if finding.ID == diagnose.ProxyARP { // the fault is the proxy's, but the address is not sound
		for _, a := range f.byAddress[finding.Address] {
			a.state = max(a.state, warning)
		}
	}
	if finding.Host != "" {
		charge(f.host(hostKey{name: finding.Host}))
	}
}

// doubt takes the green from hosts that the verdict does not vouch for.
func (f *fleet) doubt(r diagnose.Report) {
	lower := func(h *host, s state) {
		if h == nil {
			return
		}
		h.state = max(h.state, s)
		for _, a := range h.addresses {
			if a.state.Green() {
				a.state = s
			}
		}
	}
	for _, name := range r.Nodes.Missing {
		lower(f.byKey[hostKey{name: name}], missing)
	}
	for _, name := range r.Nodes.Inconclusive {
		lower(f.byKey[hostKey{name: name}], unsure)
	}
	// Where no host accounts for an open verdict, the run was cut short, and any host may be at fault.
	if r.Verdict != diagnose.VerdictOK && r.Verdict != diagnose.VerdictFault &&
		!slices.ContainsFunc(f.hosts, func(h *host) bool { return h.state == missing || h.state == unsure }) {
		for _, h := range f.hosts {
			lower(h, unsure)
		}
	}
}
