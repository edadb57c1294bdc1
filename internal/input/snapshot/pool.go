package snapshot

import (
	"hash/maphash"
	"maps"

	"github.com/arpflux/arpflux/evidence"
)

var poolSeed = maphash.MakeSeed()

// Pool lets many hosts share their equal parts. The nodes of a cluster have the same settings and
// the same next hops on port after port, and those are almost half of what a host takes in memory.
// The zero value is ready to use.
type Pool struct {
	settings map[uint64]evidence.Settings // by hashOf
	hops     map[evidence.Hop][]evidence.Hop
}

// Share replaces parts of h by equal ones that the pool has seen. From then on nobody may change the
// settings or the next hops of h in place.
func (p *Pool) Share(h *evidence.Host) {
	if p.settings == nil {
		p.settings = map[uint64]evidence.Settings{}
		p.hops = map[evidence.Hop][]evidence.Hop{}
	}
	h.All = p.sharedSettings(h.All)
	h.Default = p.sharedSettings(h.Default)
	for i := range h.Ports {
		h.Ports[i].Settings = p.sharedSettings(h.Ports[i].Settings)
	}
	for i := range h.Routes {
		h.Routes[i].Hops = p.sharedHops(h.Routes[i].Hops)
	}
}

func (p *Pool) sharedSettings(s evidence.Settings) evidence.Settings {
	hash := hashOf(s)
	if known, ok := p.settings[hash]; ok && maps.Equal(known, s) {
		return known
	}
	p.settings[hash] = s
	return s
}

// hashOf is a sum, so that the order of the map does not matter.
func hashOf(s evidence.Settings) uint64 {
	type setting struct {
		name  evidence.Sysctl
		value int
	}
	var sum uint64
	for name, value := range s {
		sum += maphash.Comparable(poolSeed, setting{name, value})
	}
	return sum
}

// sharedHops leaves multipath routes alone, which are few.
func (p *Pool) sharedHops(hops []evidence.Hop) []evidence.Hop {
	if len(hops) != 1 {
		return hops
	}
	if known, ok := p.hops[hops[0]]; ok {
		return known
	}
	p.hops[hops[0]] = hops
	return hops
}
