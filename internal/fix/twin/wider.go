package twin

import (
	"context"
	"errors"
	"net/netip"
	"slices"

	"github.com/arpflux/arpflux/diagnose"
	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/list"
	"github.com/arpflux/arpflux/probe"
)

// widerQuestion is a row's address, to be asked for from another of the prober's addresses.
type widerQuestion struct {
	row   *Row
	asker netip.Addr
}

// portAddress is an address of one of the prober's ports.
type portAddress struct {
	port   string
	prefix netip.Prefix
}

// askFromWiderSubnets asks again from each wider IPv4 subnet that a segment has, because the route
// back to a peer there may be another port's.
func (v *verifier) askFromWiderSubnets(ctx context.Context, inventory evidence.Host, rows []Row) error {
	for bits := 31; bits > 0; bits-- {
		questions := v.widerQuestions(rows, bits)
		if len(questions) == 0 {
			continue
		}
		targets := list.Map(questions, func(q widerQuestion) netip.Addr { return q.row.Address })
		report, err := v.probeFrom(ctx, bits, inventory, targets)
		if err != nil {
			return err
		}
		for _, q := range questions {
			q.row.merge(newRow(report, q.row.Port, q.row.Address), q.asker)
		}
	}
	return nil
}

// widerQuestions lists what can be asked from subnets of this length, and was first asked from a narrower one.
func (v *verifier) widerQuestions(rows []Row, bits int) []widerQuestion {
	var questions []widerQuestion
	for _, row := range list.Pointers(rows) {
		segment := v.host.Port(row.Port).On
		for _, source := range segment.Sources {
			canAsk := row.Address.Is4() && source.Bits() == bits && source.Contains(row.Address)
			if canAsk && source.Addr() != segment.SourceFor(row.Address) {
				questions = append(questions, widerQuestion{row: row, asker: source.Addr()})
			}
		}
	}
	return questions
}

// probeFrom probes by ARP from subnets of this length. A probe asks from the narrowest subnet, so
// the prober gives up its narrower ones meanwhile.
func (v *verifier) probeFrom(
	ctx context.Context, bits int, inventory evidence.Host, targets []netip.Addr,
) (diagnose.Report, error) {
	var narrower []portAddress
	for _, s := range v.twin.Segments {
		for _, source := range s.Sources {
			if source.Addr().Is4() && source.Bits() > bits {
				narrower = append(narrower, portAddress{port: s.ProberPort, prefix: source})
			}
		}
	}
	err := v.lab.Do(v.twin.Prober(), func() error { return removeAddresses(narrower) })
	if err != nil {
		return diagnose.Report{}, err
	}
	report, probeErr := v.probe(ctx, inventory, targets, probe.CMOff)
	restoreErr := v.lab.Do(v.twin.Prober(), func() error { return addAddresses(narrower) })
	return report, errors.Join(probeErr, restoreErr)
}

// merge adds the wrong answers that another asker got. The row shows the first that are wrong.
func (row *Row) merge(other Row, asker netip.Addr) {
	faults := list.Filter(other.Faults, func(id diagnose.ID) bool {
		return id == diagnose.ARPFlux || id == diagnose.WrongPort || id == diagnose.SilentPort
	})
	row.addFaults(faults...)
	if len(faults) > 0 && slices.Equal(row.ARP, []string{row.Port}) {
		row.ARP = other.ARP
		row.Asker = asker
	}
}
