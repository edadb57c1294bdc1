package twin

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"

	"github.com/arpflux/arpflux/diagnose"
	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/probe"
	"github.com/arpflux/arpflux/sim"
)

// departure is what a host transmits when it sends a packet to a peer that it does not know.
type departure struct {
	port   string     // empty if nothing left
	sender netip.Addr // of its ARP request, if it made one
}

// observe probes the twin of one host, and then has it send from each of its addresses.
func (t *Twin) observe(ctx context.Context, lab *sim.Lab, egress bool) (*State, error) {
	r := t.hosts[0]
	inventory, err := r.snapshot(lab)
	if err != nil {
		return nil, err
	}
	state := &State{}
	if state.Report, err = t.probe(ctx, lab, inventory, t.targets, probe.CMRaw); err != nil {
		return nil, err
	}
	for _, p := range r.ports {
		for _, a := range r.subnets(p) {
			peer := p.segment.source(a.Addr())
			if p.State != evidence.StateUp || !peer.IsValid() {
				continue
			}
			row := newRow(state.Report, p.Name, a.Addr())
			if a.Addr().Is4() {
				if err := lab.Do(r.name, func() error { return r.send(&row, p, peer, egress) }); err != nil {
					return nil, fmt.Errorf("cannot send from %s in the twin: %w", a.Addr(), err)
				}
			}
			state.Rows = append(state.Rows, row)
		}
	}
	return state, t.askFromAfar(ctx, lab, inventory, state.Rows)
}

func (t *Twin) probe(ctx context.Context, lab *sim.Lab, inventory evidence.Host, targets []netip.Addr, cm probe.CMMode) (diagnose.Report, error) {
	var ev evidence.Evidence
	if err := lab.Do(t.prober, func() (err error) {
		ev, err = probe.Run(ctx, probe.Config{Targets: targets, Inventory: []evidence.Host{inventory}, Labels: t.Scenario.Labels(), CM: cm})
		return errors.Join(ctx.Err(), err)
	}); err != nil {
		return diagnose.Report{}, fmt.Errorf("cannot probe the twin: %w", err)
	}
	if ev.Coverage.Partial {
		return diagnose.Report{}, fmt.Errorf("the probe of the twin lost frames, so it proves nothing (%s): run it again", few(ev.Coverage.Untested))
	}
	t.keepExpected(&ev)
	return diagnose.Judge(ev), nil
}

// send sends from the row's address to a peer, and then to the places beyond its subnet that were
// predicted to be reached by a wrong port. The row shows the first datagram that goes wrong.
func (r *replica) send(row *Row, p *port, peer netip.Addr, egress bool) error {
	const most = 8
	left, err := depart(row.Address, peer, p.vrf)
	if err != nil {
		return err
	}
	row.add(left, r.port(left.port), egress)
	shown := slices.Contains(row.Faults, diagnose.WrongAnnounce) || slices.Contains(row.Faults, diagnose.WrongEgress)
	detours := r.detours[row.Address]
	for _, d := range detours[:min(len(detours), most)] {
		if left, err = depart(row.Address, d.Peer, p.vrf); err != nil {
			return err
		}
		far := Row{Address: row.Address}
		far.add(left, r.port(left.port), egress && d.Gateway.IsValid())
		if len(far.Faults) > 0 && !shown {
			row.Leaves, row.Announces, row.Toward, shown = far.Leaves, far.Announces, d.Peer, true
		}
		for _, id := range far.Faults {
			row.fault(id)
		}
	}
	return forget(nil) // or the unanswered requests would be repeated during the next probe
}

// keepExpected drops the questions that the prober put on a segment only because the subnet there
// contains a smaller one, as an uplink's may a container bridge's. The model takes no peer to ask them.
func (t *Twin) keepExpected(ev *evidence.Evidence) {
	segments := map[string]*segment{}
	for i, s := range t.probed() {
		segments[proberPort(i)] = s
	}
	stray := func(view evidence.View, target netip.Addr) bool {
		s := segments[view.Port]
		return s != nil && !s.expects(t.hosts[0], target)
	}
	ev.Queries = slices.DeleteFunc(ev.Queries, func(q evidence.Query) bool { return stray(q.View, q.Address) })
	ev.Tests = slices.DeleteFunc(ev.Tests, func(q evidence.Test) bool { return stray(q.View, q.Address) })
}

// expects reports whether target is on the segment, or in a subnet that it shares within one VRF.
func (s *segment) expects(r *replica, target netip.Addr) bool {
	for _, holder := range r.ports {
		for _, a := range r.subnets(holder) {
			if a.Addr() == target && slices.ContainsFunc(s.plugs, func(p plug) bool {
				return p.port.vrf == holder.vrf && slices.ContainsFunc(r.subnets(p.port), func(b netip.Prefix) bool {
					return a.Contains(b.Addr()) && b.Contains(target)
				})
			}) {
				return true
			}
		}
	}
	return false
}

func newRow(report diagnose.Report, port string, address netip.Addr) Row {
	row := Row{Address: address, Port: port, ARP: []string{}, CM: []string{}, Faults: []diagnose.ID{}}
	for _, answer := range report.Answers {
		for _, responder := range answer.Responders {
			if answer.Address != address {
				break
			}
			if row.ARP = append(row.ARP, responder.Port); responder.CM == diagnose.CMAnswered {
				row.CM = append(row.CM, responder.Port)
			}
		}
	}
	slices.Sort(row.ARP)
	for _, f := range report.Findings {
		if f.Address == address && f.Severity == diagnose.SeverityFault {
			row.fault(f.ID)
		}
	}
	if len(row.ARP) == 0 && len(row.Faults) == 0 { // hearing nothing is never health
		row.fault(diagnose.SilentPort)
	}
	return row
}

func (row *Row) add(left departure, by *port, egress bool) {
	wrong := by == nil || !by.holds(row.Address)
	if row.Leaves = left.port; left.sender == row.Address {
		if row.Announces = left.port; wrong {
			row.fault(diagnose.WrongAnnounce)
		}
	}
	if egress && wrong {
		row.fault(diagnose.WrongEgress)
	}
}

func (row *Row) fault(id diagnose.ID) {
	if !slices.Contains(row.Faults, id) {
		row.Faults = append(row.Faults, id)
	}
}
