package twin

import (
	"context"
	"errors"
	"net/netip"
	"slices"

	"github.com/arpflux/arpflux/diagnose"
	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/probe"
	"github.com/arpflux/arpflux/sim"
)

// askFromAfar asks again from each wider subnet that a segment has, as the route back to a peer there
// may be another port's. A probe asks from the narrowest, so the prober gives those up for the time.
func (t *Twin) askFromAfar(ctx context.Context, lab *sim.Lab, inventory evidence.Host, rows []Row) error {
	for bits := 31; bits > 0; bits-- {
		var targets []netip.Addr
		askers, narrower := map[int]netip.Addr{}, map[string][]netip.Prefix{}
		for i, row := range rows {
			s := t.hosts[0].port(row.Port).segment
			for _, peer := range s.peers {
				if peer.Bits() == bits && peer.Contains(row.Address) && row.Address.Is4() && peer.Addr() != s.source(row.Address) {
					askers[i], targets = peer.Addr(), append(targets, row.Address)
				}
			}
		}
		if len(targets) == 0 {
			continue
		}
		for i, s := range t.probed() {
			narrower[proberPort(i)] = slices.DeleteFunc(slices.Clone(s.peers), func(p netip.Prefix) bool { return p.Addr().Is6() || p.Bits() <= bits })
		}
		if err := lab.Do(t.prober, func() error { return hold(narrower, false) }); err != nil {
			return err
		}
		report, err := t.probe(ctx, lab, inventory, targets, probe.CMOff)
		if err := errors.Join(err, lab.Do(t.prober, func() error { return hold(narrower, true) })); err != nil {
			return err
		}
		for i, asker := range askers {
			rows[i].merge(newRow(report, rows[i].Port, rows[i].Address), asker)
		}
	}
	return nil
}

// merge adds what another asker heard. The row shows the first answers that are wrong.
func (row *Row) merge(far Row, asker netip.Addr) {
	for _, id := range far.Faults {
		if !slices.Contains([]diagnose.ID{diagnose.ARPFlux, diagnose.WrongPort, diagnose.SilentPort}, id) {
			continue
		}
		if row.fault(id); slices.Equal(row.ARP, []string{row.Port}) {
			row.ARP, row.Asker = far.ARP, asker
		}
	}
}
