package simtest

import (
	"fmt"
	"net/netip"
	"slices"

	"github.com/arpflux/arpflux/probe"
	"github.com/arpflux/arpflux/sim/internal/neigh"
)

// group is the targets of one host. They stay together, since each is a control for the others.
type group struct {
	targets []netip.Addr
	entries int // the most that probing them adds to the neighbour table
}

// groups reckons with flux at both ends: each port of a target may learn each address that asks,
// and each port that asks may learn each target.
func groups(cfg probe.Config, schedule probe.Schedule) []group {
	hostOf, ports := map[netip.Addr]string{}, map[string]int{}
	for _, l := range cfg.Labels {
		if l.Address.IsValid() {
			hostOf[l.Address] = l.Host
		} else {
			ports[l.Host]++
		}
	}
	askers := map[netip.Addr][]netip.Addr{}
	for _, p := range schedule.Ports {
		for _, a := range p.Asks {
			target := a.Target.WithZone("")
			askers[target] = append(askers[target], a.Source)
		}
	}
	var all []group
	place, learnt := map[string]int{}, map[string][]netip.Addr{}
	for _, target := range cfg.Targets {
		host := hostOf[target] // "" for those of no host, or of several
		if _, ok := place[host]; !ok {
			place[host], all = len(all), append(all, group{})
		}
		g := &all[place[host]]
		g.targets = append(g.targets, target)
		g.entries += len(askers[target])
		for _, source := range askers[target] {
			if !slices.Contains(learnt[host], source) {
				learnt[host] = append(learnt[host], source)
				g.entries += max(ports[host], 2)
			}
		}
	}
	return all
}

// room is the state, before a probe, of the tables that it will add to, by a target of each.
type room map[netip.Addr]neigh.Table

func measure(targets []netip.Addr) (r room, err error) {
	r = room{}
	for _, family := range []func(netip.Addr) bool{netip.Addr.Is4, netip.Addr.Is6} {
		if i := slices.IndexFunc(targets, family); i >= 0 {
			if r[targets[i]], err = neigh.Read(targets[i]); err != nil {
				return nil, err
			}
		}
	}
	return r, nil
}

// divide makes batches that leave a quarter of the free entries to the rest of the machine.
func (r room) divide(all []group, maySplit bool) (batches [][]netip.Addr, err error) {
	var tightest netip.Addr
	free := func(a netip.Addr) int { return (r[a].Limit - r[a].Entries) * 3 / 4 }
	for a := range r {
		if !tightest.IsValid() || free(a) < free(tightest) {
			tightest = a
		}
	}
	total, largest, used := 0, 0, 0
	for _, g := range all {
		total, largest = total+g.entries, max(largest, g.entries)
		if used += g.entries; len(batches) == 0 || used > free(tightest) {
			batches, used = append(batches, nil), g.entries
		}
		batches[len(batches)-1] = append(batches[len(batches)-1], g.targets...)
	}
	t, what := r[tightest], "probing one host"
	if !maySplit {
		largest, what = total, "a probe that saves a capture"
	}
	if largest > free(tightest) {
		return nil, fmt.Errorf("%s may take %d neighbour entries, and this machine, which shares its table with the lab, uses %d of %d\n%s",
			what, largest, t.Entries, t.Limit, raise(tightest, t.Limit+2*total))
	}
	return batches, nil
}

// overflowed catches what no estimate can, such as other labs: a full table silences ARP, which
// would pass for a fault.
func (r room) overflowed() error {
	for a, before := range r {
		if now, err := neigh.Read(a); err != nil {
			return err
		} else if now.Overflows != before.Overflows {
			return fmt.Errorf("the neighbour table, which all of this machine shares, was full during the probe, "+
				"so its result cannot be trusted\n%s", raise(a, 4*now.Limit))
		}
	}
	return nil
}

func raise(a netip.Addr, to int) string {
	return fmt.Sprintf("Raise the limit, outside any container: sudo sysctl -w %s=%d", neigh.Sysctl(a), to)
}
