package diagnose

import (
	"cmp"
	"fmt"
	"maps"
	"net/netip"
	"slices"

	"github.com/arpflux/arpflux/internal/words/nodeset"
)

// nodeWith names the host that has an address, by a snapshot or else by its own report.
func (t *trial) nodeWith(address netip.Addr) string {
	if holder, ok := t.known.holder(address); ok {
		return holder.host.Name
	}
	return t.fleet.holder(address)
}

// judgeReports takes over the findings of saved reports, laying each at the door of the host that
// has the fault.
func judgeReports(t *trial) {
	silences := t.newSilences()
	duplicated := map[netip.Addr]bool{}
	for _, a := range t.fleet.sightings {
		if a.ID == DuplicateIP {
			duplicated[a.Address] = true
		}
	}
	// The first finding on an address sets its wording, so what was seen goes before what was predicted.
	for _, seen := range []bool{true, false} {
		for _, a := range t.fleet.sightings {
			if (a.Basis == BasisObserved) == seen {
				t.takeOver(*a, silences, duplicated[a.Address])
			}
		}
	}
	silences.blameWitnesses()
	t.judgeOffers()
}

func (t *trial) takeOver(a adopted, silences *silences, duplicated bool) {
	a.Evidence, a.Citations = a.Evidence[:max(0, len(a.Evidence)-len(a.Citations))], nil
	if a.Host = t.blamed(a.Finding, duplicated); a.silence() && !silences.weigh(&a) {
		return
	}
	if a.ID == WrongNeighbor {
		t.stale[a.nodes[0]] = append(t.stale[a.nodes[0]], a.Address)
	}
	if len(a.nodes) > 1 || a.nodes[0] != a.Host {
		a.Evidence = append([]string{"reported by " + nodeset.Fold(a.nodes)}, a.Evidence...)
	}
	// Adopted findings carry no proof of their own that ports share a host.
	if a.ID == ARPFlux {
		for _, hw := range a.HWAddrs {
			t.hosts.join(a.HWAddrs[0], hw)
		}
	}
	t.report(a.Finding)
}

// blamed names the host of a saved finding. Its ports tell best, since two hosts may have its address.
func (t *trial) blamed(f Finding, duplicated bool) string {
	if f.ID == NonRDMARoute || f.ID == DuplicateIP || f.ID == MultipleResponders {
		return f.Host
	}
	if slices.Contains([]ID{ARPFlux, WrongPort, WrongAnnounce, WrongEgress, ProxyARP}, f.ID) {
		var hosts []string
		for _, hw := range f.HWAddrs {
			if p, ok := t.known.portOf(hw); ok {
				hosts = merge(hosts, p.host.Name)
			}
		}
		if len(hosts) == 1 && hosts[0] != "" {
			return hosts[0]
		}
		if duplicated || f.ID == ProxyARP {
			return f.Host
		}
	}
	return cmp.Or(t.nodeWith(f.Address), f.Host)
}

// offer is a port that would answer for an address, by its node's report from settings alone.
type offer struct{ node, port string }

// judgeOffers predicts duplicates from such reports, as judgeSharedAddresses does from snapshots.
// They have no subnets, so a port of that name must have an address of its own nearby on another node.
func (t *trial) judgeOffers() {
	type place struct {
		port string
		near netip.Prefix
	}
	placeOf := func(c offer, a netip.Addr) place { return place{c.port, netip.PrefixFrom(a, a.BitLen()-8).Masked()} }
	f, common := t.fleet, map[place]bool{}
	for address, offers := range f.checked {
		if f.predicted[address] != "" {
			common[placeOf(offers[0], address)] = true
		}
	}
	for _, address := range slices.SortedFunc(maps.Keys(f.checked), netip.Addr.Compare) {
		a := f.checked[address][0]
		for _, b := range f.checked[address] {
			if f.ownNames[a.node] != f.ownNames[b.node] && common[placeOf(a, address)] && !f.probed[address] && len(t.known.byAddress[address]) < 2 {
				t.report(Finding{
					ID: DuplicateIP, Basis: BasisPredicted, Address: address, Summary: fmt.Sprintf("different hosts have %s", address),
					Evidence: []string{fmt.Sprintf("predicted: it is on %s of %s, and on %s of %s", a.port, a.node, b.port, b.node)},
				})
			}
		}
	}
}

// nameTheRest notes the hosts that have the same fault on the same address as another. A finding is
// listed once for each address, and names one host.
func (t *trial) nameTheRest() {
	var rest []string
	for _, h := range t.known.all {
		for _, p := range h.predictions {
			if !h.judged || h.version != nil || h.Name == "" || len(t.known.byAddress[p.Address]) < 2 {
				continue
			}
			f, wrong := h.answering(p)
			if i, listed := t.index[findingKey{f.ID, p.Address}]; wrong && listed && t.findings[i].Basis == BasisPredicted && t.findings[i].Host != h.Name {
				rest = append(rest, h.Name)
			}
		}
	}
	if len(rest) > 0 {
		t.notes = append(t.notes, "The findings hold for "+nodeset.Fold(rest)+" too: they have the same addresses as the hosts named, and each address is listed once.")
	}
}

// blameHolders moves a wrong neighbour entry to the account of the host that has it, where the
// address's own host is sound and the entry is only left over.
func blameHolders(t *trial) {
	t.nameTheRest()
	holders := map[netip.Addr][]string{}
	for name, addresses := range t.stale {
		for _, a := range addresses {
			holders[a] = append(holders[a], name)
		}
	}
	for address, names := range holders {
		i, found := t.index[findingKey{WrongNeighbor, address}]
		if found && !slices.ContainsFunc([]ID{ARPFlux, WrongPort, WrongAnnounce, SharedSubnet, MultipleResponders}, func(id ID) bool {
			_, cause := t.index[findingKey{id, address}]
			return cause
		}) {
			if t.findings[i].Host = ""; len(nodeset.Sort(names)) == 1 {
				t.findings[i].Host = names[0]
			}
		}
	}
}
