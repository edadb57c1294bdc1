package diagnose

import (
	"cmp"
	"maps"
	"net/netip"
	"slices"
	"strings"

	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/fix"
	"github.com/arpflux/arpflux/internal/list"
	"github.com/arpflux/arpflux/internal/words/nodeset"
)

func (t *trial) advice() []Advice {
	var out []Advice
	var stale []netip.Addr
	for _, c := range t.culprits() {
		stale, out = append(stale, c.addresses...), append(out, t.settingsAdvice(c)...)
	}
	faulty := func(id ID) (addresses []netip.Addr, ports []evidence.HWAddr) {
		for _, f := range t.findings {
			if f.ID == id && f.Severity == SeverityFault {
				addresses, ports = append(addresses, f.Address), append(ports, f.HWAddrs...)
			}
		}
		slices.SortFunc(ports, evidence.HWAddr.Compare)
		return addresses, slices.Compact(ports)
	}
	for _, f := range t.findings {
		if f.ID == NoAnswer && f.Host != "" && !f.Address.IsValid() && t.fleet.verdicts[f.Host] != "" {
			out = append(out, Advice{Where: f.Host, Why: "check its own ports, cables and switch ports", Commands: []string{"ip -br link", "arpflux check"}})
		}
	}
	out = foldAdvice(out)
	duplicates, _ := faulty(DuplicateIP)
	stale, out = append(stale, duplicates...), append(out, t.duplicateAdvice()...)
	if addresses, ports := faulty(ProxyARP); len(addresses) > 0 {
		stale = append(stale, addresses...)
		out = append(out, Advice{Where: "the router with " + t.portList(ports), Commands: []string{},
			Why: "turn proxy ARP off on that port, or correct the route that makes it look for " + addressList(addresses) + " elsewhere"})
	}
	if addresses, ports := faulty(MultipleResponders); len(addresses) > 0 {
		out = append(out, Advice{Where: "the host that should have " + addressList(addresses), Commands: []string{"ip -br link"},
			Why: "see whether " + t.portList(ports) + " are all its own: if so this is flux, and otherwise a duplicate"})
	}
	if addresses, _ := faulty(NoAnswer); slices.ContainsFunc(addresses, netip.Addr.IsValid) || len(addresses) > 0 && t.fleet.reports == 0 {
		out = append(out, Advice{Where: "the host that should have " + addressList(addresses),
			Why:      "check that the address is on a port that is up and on this segment, and that no ARP filter mutes it",
			Commands: fix.Inspect()})
	}
	if addresses, _ := faulty(CMUnanswered); len(addresses) > 0 {
		out = append(out, Advice{Where: "the client", Commands: []string{"arpflux probe " + addressOr(addresses[len(addresses)-1], "ADDRESS")},
			Why: "probe all of the server's addresses, which tells a wrong port from a firewall or a missing GID"})
	}
	misdirected, _ := faulty(CMMisdirected)
	stale = append(stale, misdirected...)
	if addresses, _ := faulty(NonRDMARoute); len(addresses) > 0 {
		out = append(out, Advice{Where: cmp.Or(t.blamedFor(NonRDMARoute), "the client"), Commands: []string{"ip route get " + addressOr(addresses[len(addresses)-1], "ADDRESS"), "rdma link"},
			Why: "route " + addressList(addresses) + " through an RDMA port, give the RDMA ports a subnet of their own, " +
				"or have the application bind an RDMA port's address; arp_ignore alone would not cure this"})
	}
	if addresses, _ := faulty(GIDMissing); len(addresses) > 0 {
		out = append(out, Advice{Where: cmp.Or(t.blamedFor(GIDMissing), "this host"), Commands: []string{"rdma link"},
			Why: "check that RoCE is enabled and that the GID table has room, then remove and add " + addressList(addresses) + " again"})
	}
	if addresses, _ := faulty(WrongNeighbor); len(addresses) > 0 && addresses[0].IsValid() {
		out = append(out, Advice{Where: cmp.Or(nodeset.Fold(slices.Collect(maps.Keys(t.stale))), "this host"), Commands: fix.Flush(addresses),
			Why: "drop the wrong entries. They come back as long as the address's host answers or announces from the wrong port"})
	}
	out = slices.Concat(out, t.symptomAdvice(), t.settleAdvice())
	if addresses, _ := faulty(CMRejected); len(addresses) > 0 {
		out = append(out, Advice{Where: "the host with " + addressList(addresses), Commands: []string{"rdma resource show cm_id"},
			Why: "check that the service listens on that port, at that address or on all"})
	}
	if stale = slices.DeleteFunc(stale, func(a netip.Addr) bool { return !a.IsValid() }); len(stale) > 0 {
		out = append(out, Advice{Where: "every peer", Commands: fix.Flush(stale),
			Why: "then drop the entries that may hold the wrong port, and restart the RDMA connections that used them"})
	}
	return out
}

// duplicateAdvice gives a step for each set of hosts that share addresses.
func (t *trial) duplicateAdvice() []Advice {
	var places []string
	shared := map[string][]netip.Addr{}
	for _, f := range t.findings {
		if f.ID != DuplicateIP || f.Severity != SeverityFault {
			continue
		}
		where := "the hosts with " + t.portList(f.HWAddrs)
		if shared[where] == nil {
			places = append(places, where)
		}
		shared[where] = append(shared[where], f.Address)
	}
	return list.Map(places, func(where string) Advice {
		return Advice{Where: where, Commands: []string{},
			Why: "take " + addressList(shared[where]) + " off all but one of them; no ARP setting cures a duplicate"}
	})
}

// blamedFor names the hosts that have findings of one kind.
func (t *trial) blamedFor(id ID) string {
	var names []string
	for _, f := range t.findings {
		if f.ID == id && f.Host != "" {
			names = append(names, f.Host)
		}
	}
	return nodeset.Fold(names)
}

// foldAdvice makes one step of those that are alike on several hosts.
func foldAdvice(all []Advice) []Advice {
	var out []Advice
	var hosts [][]string
	index := map[string]int{}
	for _, a := range all {
		key := strings.Join(append([]string{a.Why}, a.Commands...), "\n")
		i, seen := index[key]
		if !seen {
			i, index[key], out, hosts = len(out), len(out), append(out, a), append(hosts, nil)
		}
		hosts[i] = append(hosts[i], a.Where)
	}
	for i := range out {
		out[i].Where = nodeset.Fold(hosts[i])
	}
	return out
}

func addressList(addresses []netip.Addr) string {
	if len(addresses) > 1 { // a finding with no address adds nothing beside one that has it
		addresses = slices.DeleteFunc(slices.Clone(addresses), func(a netip.Addr) bool { return !a.IsValid() })
	}
	return and(list.Map(addresses, func(a netip.Addr) string { return addressOr(a, "the peer's address") }))
}

func addressOr(a netip.Addr, unknown string) string {
	if !a.IsValid() {
		return unknown
	}
	return a.String()
}
