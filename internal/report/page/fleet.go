package page

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"

	"github.com/arpflux/arpflux/diagnose"
	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/list"
	"github.com/arpflux/arpflux/internal/words/nodeset"
)

// host is a named host. With an empty name, it is the addresses that one machine is seen to answer for.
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

// compareHosts puts named hosts first, and the others in the order of their addresses.
func compareHosts(a, b *host) int {
	switch {
	case a.name != "" && b.name != "":
		// The name of a missing node may lack its domain.
		return nodeset.Compare(nodeset.Short(a.name), nodeset.Short(b.name))
	case a.name == "" && b.name == "":
		return a.addresses[0].Compare(b.addresses[0].Addr)
	}
	return cmp.Compare(b.name, a.name)
}

// fleet is a report rearranged by host.
type fleet struct {
	hosts     []*host // in the order of compareHosts
	byKey     map[hostKey]*host
	byAddress map[netip.Addr][]*address           // several where hosts share an address
	names     map[evidence.HWAddr]port            // the host and name of each port that has them
	machines  map[evidence.HWAddr]evidence.HWAddr // see machineOf
}

func newFleet(r diagnose.Report) *fleet {
	f := &fleet{
		byKey:     map[hostKey]*host{},
		byAddress: map[netip.Addr][]*address{},
		names:     map[evidence.HWAddr]port{},
		machines:  map[evidence.HWAddr]evidence.HWAddr{},
	}
	f.placeAddresses(r)
	for _, h := range f.hosts {
		slices.SortFunc(h.addresses, func(a, b *address) int { return a.Compare(b.Addr) })
		for _, a := range h.addresses {
			a.state = a.baseline()
		}
	}
	for _, finding := range r.Findings {
		f.mark(finding)
	}
	f.doubt(r)
	for _, h := range f.hosts {
		for _, a := range h.addresses {
			h.state = max(h.state, a.state)
		}
		h.state = cmp.Or(h.state, untested)
	}
	slices.SortStableFunc(f.hosts, compareHosts)
	return f
}

// subjects are the addresses that a finding counts against. If it blames another host, there are none.
func (f *fleet) subjects(finding diagnose.Finding) []*address {
	return list.Filter(f.byAddress[finding.Address], func(a *address) bool {
		return finding.Host == "" || finding.Host == a.host.name || finding.ID == diagnose.DuplicateIP
	})
}

// mark lets a finding worsen the state of its addresses and hosts.
func (f *fleet) mark(finding diagnose.Finding) {
	s := stateOf(finding)
	if s == absent {
		return
	}
	for _, a := range f.subjects(finding) {
		a.state = max(a.state, s)
		if finding.ID == diagnose.DuplicateIP {
			a.duplicate = true
		}
		a.host.mark(finding.ID, s)
	}
	// The fault is the proxy's, but the address is not healthy either.
	if finding.ID == diagnose.ProxyARP {
		for _, a := range f.byAddress[finding.Address] {
			a.state = max(a.state, warning)
		}
	}
	if finding.Host != "" {
		f.host(hostKey{name: finding.Host}).mark(finding.ID, s)
	}
}

func (h *host) mark(id diagnose.ID, s state) {
	h.state = max(h.state, s)
	if !slices.Contains(h.findings, id) {
		h.findings = append(h.findings, id)
	}
}

// doubt takes the green from hosts that the verdict does not vouch for.
func (f *fleet) doubt(r diagnose.Report) {
	f.doubtNodes(r.Nodes.Missing, missing)
	f.doubtNodes(r.Nodes.Inconclusive, unsure)
	if stateOfVerdict(r.Verdict) != unsure {
		return
	}
	if slices.ContainsFunc(f.hosts, func(h *host) bool { return h.state == missing || h.state == unsure }) {
		return
	}
	// No host accounts for the open verdict, so the run was cut short, and any host may be at fault.
	for _, h := range f.hosts {
		h.doubt(unsure)
	}
}

func (f *fleet) doubtNodes(names []string, s state) {
	for _, name := range names {
		if h, ok := f.byKey[hostKey{name: name}]; ok {
			h.doubt(s)
		}
	}
}

func (h *host) doubt(s state) {
	h.state = max(h.state, s)
	for _, a := range h.addresses {
		if a.state.Green() {
			a.state = s
		}
	}
}
