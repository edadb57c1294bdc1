package diagnose

import (
	"fmt"
	"slices"

	"github.com/arpflux/arpflux/evidence"
)

// judgeCachedPorts reports neighbour entries that lead CM to a port that ignores it. Where that
// port answers ARP too, the entry is only an effect, and other rules name the cause.
func judgeCachedPorts(t *trial) {
	for _, q := range t.queries {
		hw, only := q.cachedOnly()
		switch {
		case !only:
			t.judgeEntry(q)
		case t.cm(q, hw) == CMSilent:
			t.report(Finding{
				ID: WrongNeighbor, Address: q.Address, HWAddrs: []evidence.HWAddr{hw},
				Summary: fmt.Sprintf("this host's neighbour entry for %s holds a port that does not hold the address", q.Address),
				Evidence: append([]string{fmt.Sprintf("on %s, the entry is %s", t.via(q.View), t.port(hw))},
					t.cmProof(q, []evidence.HWAddr{hw})...),
			})
		case len(q.Responders) > 0 && t.cm(q, hw) != CMAnswered:
			t.report(Finding{
				ID: WrongNeighbor, Severity: SeverityWarning, Address: q.Address, HWAddrs: []evidence.HWAddr{hw},
				Summary:  fmt.Sprintf("this host's neighbour entry for %s holds a port that does not answer for it", q.Address),
				Evidence: []string{fmt.Sprintf("the entry is %s, from which no answer was heard", t.port(hw)), t.heard(q)},
			})
		}
	}
}

// judgeEntry reports the prober's own entry if it leads to a live port that does not answer for
// the address, as is usual just after a host was fixed.
func (t *trial) judgeEntry(q *query) {
	hw, owner := t.spell(q.Entry), t.owner(q)
	listed := t.known.standing(q.Address, hw)
	if hw.IsZero() || !q.Complete || len(q.Responders) == 0 || q.answeredBy(hw) || hw == owner || t.holds[claim{q.Address, hw}] ||
		slices.Contains(q.Hidden, hw) || listed == listedHere || (t.history(q.View, hw).addresses == 0 && listed == notListed) {
		return
	}
	f := Finding{
		ID: WrongNeighbor, Address: q.Address, Host: t.hostName(q.Address, q.ports()...), HWAddrs: []evidence.HWAddr{hw},
		Summary:  fmt.Sprintf("this host's neighbour entry for %s holds a port that does not answer for it", q.Address),
		Evidence: []string{fmt.Sprintf("the entry is %s, and the probe has left it so", t.port(hw)), t.heard(q)},
	}
	if owner.IsZero() { // it may be another member of a bond
		f.Severity = SeverityWarning
	}
	t.report(f)
}

// judgeNeighbors reports entries that pair a known host's address with another of its ports.
func judgeNeighbors(t *trial) {
	for _, h := range t.known.all {
		if !h.judged {
			continue
		}
		t.judgeTwinEntries(h)
		for _, n := range h.Neighbors {
			if n.Proxy || n.State == "failed" || t.known.standing(n.Address, n.HWAddr) != listedElsewhere {
				continue
			}
			wrong, _ := t.known.portOf(n.HWAddr)
			holders := t.known.byAddress[n.Address]
			holder := holders[slices.IndexFunc(holders, func(p place) bool { return p.host == wrong.host })]
			t.stale[h.Name] = append(t.stale[h.Name], n.Address)
			f := Finding{
				ID: WrongNeighbor, Address: n.Address, Host: wrong.host.Name, HWAddrs: []evidence.HWAddr{n.HWAddr},
				Summary: fmt.Sprintf("%s is on %s, but is cached with the hardware address of %s", n.Address, holder.port.Name, wrong.port.Name),
				Evidence: []string{fmt.Sprintf("%s has it at %s%s, which is %s of %s%s",
					hostOr(h.Name), n.HWAddr, at(n.Line), wrong.port.Name, hostOr(wrong.host.Name), at(wrong.port.Line))},
			}
			if _, open := t.index[findingKey{SharedSubnet, n.Address}]; open && n.State != "permanent" {
				f.Evidence = append(f.Evidence, "that is the mark of ARP flux: "+wrong.port.Name+" answered for the address, or announced it")
			}
			t.report(f)
		}
	}
}

// judgeTwinEntries weighs pasted entries that give two addresses one hardware address, where the
// text does not show whose that is.
func (t *trial) judgeTwinEntries(h *host) {
	first, noted := map[evidence.HWAddr]evidence.Neighbor{}, false
	for _, n := range h.Neighbors {
		if n.Line == 0 || n.Proxy || !n.Address.Is4() || n.HWAddr.IsZero() || virtual(n.HWAddr) || len(t.known.byHWAddr[n.HWAddr.Port()]) > 0 {
			continue
		}
		twin, seen := first[n.HWAddr]
		if !seen {
			first[n.HWAddr] = n
		}
		if !seen || twin.Address == n.Address {
			continue
		}
		both := fmt.Sprintf("%s has both %s%s and %s%s at %s", hostOr(h.Name), twin.Address, at(twin.Line), n.Address, at(n.Line), n.HWAddr)
		a, heldA := t.known.holder(twin.Address)
		b, heldB := t.known.holder(n.Address)
		switch {
		case heldA && heldB && a.host == b.host && a.port != b.port && a.port.Parent+b.port.Parent == "" && a.port.HWAddr.IsZero() && b.port.HWAddr.IsZero():
			t.unsettled = true
			t.report(Finding{
				ID: WrongNeighbor, Severity: SeverityWarning, Address: n.Address, Host: b.host.Name, HWAddrs: []evidence.HWAddr{n.HWAddr},
				Summary:  fmt.Sprintf("%s on %s and %s on %s are cached with one hardware address", twin.Address, a.port.Name, n.Address, b.port.Name),
				Evidence: []string{both, "unless the two ports share that address, one entry is wrong; 'ip -br link' on " + hostOr(b.host.Name) + " shows which"},
			})
		case !heldA && !heldB && !noted:
			noted = true
			t.untested = merge(t.untested[:min(len(t.untested), maxUntested)],
				"why "+both+": that is ARP flux if they are on different ports, which 'ip address' on their host shows")
		}
	}
}
