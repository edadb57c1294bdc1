package simtest

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"

	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/probe"
	"github.com/arpflux/arpflux/sim"
	"github.com/arpflux/arpflux/sim/internal/neigh"
)

// gather probes from the prober, in batches if the machine's neighbour table is too small.
func gather(ctx context.Context, lab *sim.Lab, s *sim.Scenario, targets []netip.Addr, o Options) (evidence.Evidence, error) {
	cfg := probe.Config{
		Targets: targets, Labels: s.Labels(), Notes: []string{notes[o.Lab.RDMA]}, Capture: o.Capture, Supersedes: o.probed,
		CM: probe.CMRaw, // a veth hides no reply, whatever the outer machine's /sys says of its own eth0
	}
	for _, name := range s.Hosts()[1:] {
		if s.Inventory {
			h, err := lab.Snapshot(name)
			if err != nil {
				return evidence.Evidence{}, fmt.Errorf("cannot take a snapshot of %s: %w", name, err)
			}
			cfg.Inventory = append(cfg.Inventory, h)
		}
	}
	var e evidence.Evidence
	err := lab.Do("", func() error {
		room, err := measure(targets)
		if err != nil {
			return err
		}
		schedule, err := probe.Plan(cfg)
		if err != nil {
			return err
		}
		batches, err := room.divide(groups(cfg, schedule), o.Capture == nil)
		if err != nil {
			return err
		}
		if len(batches) > 1 {
			e, err = inBatches(ctx, lab, s.Hosts(), cfg, batches)
		} else {
			e, err = probe.Run(ctx, cfg)
		}
		// Half a probe can neither meet an expectation nor refute it.
		return errors.Join(ctx.Err(), err, room.overflowed())
	})
	return e, err
}

// inBatches runs in the prober. After each batch it removes the entries that the batch made.
func inBatches(ctx context.Context, lab *sim.Lab, hosts []string, cfg probe.Config, batches [][]netip.Addr) (evidence.Evidence, error) {
	before := make([]map[neigh.Entry]bool, len(hosts))
	for i, name := range hosts {
		if err := lab.Do(name, func() (err error) { before[i], err = neigh.List(); return err }); err != nil {
			return evidence.Evidence{}, err
		}
	}
	labels := cfg.Labels
	cfg.Labels = nil
	cfg.Notes = append(cfg.Notes, fmt.Sprintf("The targets were probed in %d batches, to stay within %s.", len(batches), neigh.Sysctl(cfg.Targets[0])))
	var parts []evidence.Evidence
	for _, cfg.Targets = range batches {
		part, err := probe.Run(ctx, cfg)
		for i, name := range hosts {
			err = errors.Join(err, lab.Do(name, func() error { return neigh.Clear(before[i]) }))
		}
		if err := errors.Join(ctx.Err(), err); err != nil {
			return evidence.Evidence{}, err
		}
		parts = append(parts, part)
	}
	e := evidence.Merge(parts...)
	e.Labels, e.Coverage.Notes, e.Coverage.Untested = labels, distinct(e.Coverage.Notes), distinct(e.Coverage.Untested)
	return e, nil
}

func distinct(texts []string) (once []string) {
	for _, text := range texts {
		if !slices.Contains(once, text) {
			once = append(once, text)
		}
	}
	return once
}
