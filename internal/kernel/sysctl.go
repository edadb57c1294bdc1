package kernel

import (
	"fmt"

	"github.com/arpflux/arpflux/evidence"
)

// Value is a port's setting, combined with conf/all as the kernel does.
type Value struct {
	Effective int
	Known     bool
	Words     string // such as "eth1 has arp_ignore=1, but all=3 overrides it"
}

// combination is how conf/all joins a port's own value.
type combination uint8

const (
	portOnly combination = iota
	greater
	either
)

// combining also gives the value that settles a setting whatever the other one is.
func combining(name evidence.Sysctl) (how combination, top int) {
	switch name {
	case evidence.ARPIgnore:
		return greater, 8
	case evidence.ARPAnnounce, evidence.RPFilter:
		return greater, 2
	case evidence.ARPFilter, evidence.AcceptLocal, evidence.ProxyARP, evidence.ProxyARPPVLAN, evidence.IgnoreLinkDown:
		return either, 1
	case evidence.MediumID, evidence.Forwarding:
	}
	return portOnly, 0
}

// Effective gives the value by which the kernel acts. If that is not known, it gives the least
// that it can be.
func (m *Model) Effective(port string, name evidence.Sysctl) (value int, known bool) {
	return m.effective(m.byName[port], name)
}

func (m *Model) effective(p *port, name evidence.Sysctl) (value int, known bool) {
	own, ownRead := p.own(name)
	how, top := combining(name)
	if how == portOnly {
		return own, ownRead
	}
	all, allRead := m.host.All[name]
	if value = max(own, all); how == either && (own != 0 || all != 0) {
		value = 1
	}
	return value, ownRead && allRead || value >= top
}

func (p *port) own(name evidence.Sysctl) (value int, read bool) {
	if p != nil {
		value, read = p.Settings[name]
	}
	return value, read
}

// on is for the rarely changed settings, which count as off if they were not read.
func (m *Model) on(p *port, name evidence.Sysctl) bool {
	value, _ := m.effective(p, name)
	return value != 0
}

// Setting is Effective, with words that say where the value comes from.
func (m *Model) Setting(port string, name evidence.Sysctl) Value {
	var v Value
	v.Effective, v.Known = m.Effective(port, name)
	own, ownRead := m.byName[port].own(name)
	all, allRead := m.host.All[name]
	how, _ := combining(name)
	switch {
	case !ownRead && (!allRead || how == portOnly):
		v.Words = fmt.Sprintf("%s of %s was not read", name, port)
	case !ownRead && v.Known:
		v.Words = fmt.Sprintf("%s has %s=%d through all", port, name, all)
	case !ownRead:
		v.Words = fmt.Sprintf("all has %s=%d, but that of %s was not read", name, all, port)
	case !v.Known:
		v.Words = fmt.Sprintf("%s has %s=%d, but that of all was not read", port, name, own)
	case how == greater && all > own, how == either && own == 0 && all != 0:
		v.Words = fmt.Sprintf("%s has %s=%d, but all=%d overrides it", port, name, own, all)
	default:
		v.Words = fmt.Sprintf("%s has %s=%d", port, name, own)
	}
	return v
}
