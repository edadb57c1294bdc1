package diagnose

import (
	"fmt"

	"github.com/arpflux/arpflux/evidence"
)

// judgeConflicts reports addresses that one port tested for itself and found in use.
func judgeConflicts(t *trial) {
	var scanned []string
	for _, c := range t.ev.Conflicts {
		prober, holder := t.spell(c.Prober), t.spell(c.Holder)
		f := Finding{
			ID: DuplicateIP, Address: c.Address, HWAddrs: []evidence.HWAddr{prober, holder},
			Summary: fmt.Sprintf("a second port tried to take %s", c.Address),
			Evidence: []string{fmt.Sprintf("%s tested the address in %s, and %s answered in %s that it has it",
				t.port(prober), t.frame(c.Refs[0]), t.port(holder), t.frame(c.Refs[1]))},
		}
		_, flux := t.index[findingKey{ARPFlux, c.Address}]
		switch {
		case flux || t.hosts.same(prober, holder):
		case c.Alternating:
			f.ID, f.Summary = MultipleResponders, fmt.Sprintf("two ports keep announcing %s in turn", c.Address)
			f.Evidence = []string{fmt.Sprintf("%s and %s take it from each other, from %s on: two hosts with one address, "+
				"a failover that flaps, or one host that announces from the wrong port", t.port(prober), t.port(holder), t.frame(c.Refs[0]))}
			t.report(f, c.Refs...)
		case c.Address.Is6(): // where only a port that has an address answers for it
			t.report(f, c.Refs...)
		case c.Claimed:
			f.ID = MultipleResponders
			f.Evidence = append(f.Evidence, "both used it: they are two hosts with one address, unless they are ports of one host that answers for itself")
			t.report(f, c.Refs...)
		default:
			scanned = merge(scanned[:min(len(scanned), maxEvidence)], c.Address.String())
		}
	}
	if len(scanned) > 0 {
		t.notes = append(t.notes, fmt.Sprintf("A host tested whether %s was free, was answered, and did not use it. "+
			"Scanners and DHCP clients do that.", and(scanned)))
	}
}
