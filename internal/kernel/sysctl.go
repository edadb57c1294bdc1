package kernel

import (
	"fmt"

	"github.com/arpflux/arpflux/evidence"
)

// The values of arp_ignore, which say for which targets a port answers. The kernel treats 4 to 7 as 0.
const (
	IgnoreUnlessOnPort   = 1 // the port must hold the target
	IgnoreUnlessInSubnet = 2 // and the sender must be in the target's subnet
	IgnoreHostScope      = 3 // some port must hold the target beyond host scope
	IgnoreAll            = 8
)

// The values of arp_announce, which say when a request may carry the source of the packet that caused it.
const (
	AnnounceIfInSubnet = 1 // only if one subnet of the port has both that source and the next hop
	AnnouncePrimary    = 2 // never: it carries the port's primary address
)

// The values of rp_filter, which say what the route back to a packet's source must be.
const (
	RPFilterOff    = 0
	RPFilterStrict = 1 // it must leave by the port that the packet came in on
	RPFilterLoose  = 2 // it must exist
)

// combination is how the kernel combines conf/all with a port's own value.
type combination uint8

const (
	portOnly combination = iota // IN_DEV_CONF_GET
	greater                     // IN_DEV_MAXCONF
	either                      // IN_DEV_ORCONF
)

// sysctlRule is what the model knows of one sysctl.
type sysctlRule struct {
	slot        int // where a devconf keeps it
	combination combination
	// decisive is the value that settles the sysctl, whatever the one that it is combined with.
	decisive int
}

// unmodelledSlot follows the slots of the sysctls that the model knows. It counts as never read.
const unmodelledSlot = 10

func ruleFor(name evidence.Sysctl) sysctlRule {
	switch name {
	case evidence.ARPIgnore:
		return sysctlRule{0, greater, IgnoreAll}
	case evidence.ARPAnnounce:
		return sysctlRule{1, greater, AnnouncePrimary}
	case evidence.RPFilter:
		return sysctlRule{2, greater, RPFilterLoose}
	case evidence.ARPFilter:
		return sysctlRule{3, either, 1}
	case evidence.AcceptLocal:
		return sysctlRule{4, either, 1}
	case evidence.ProxyARP:
		return sysctlRule{5, either, 1}
	case evidence.ProxyARPPVLAN:
		return sysctlRule{6, either, 1}
	case evidence.IgnoreLinkDown:
		return sysctlRule{7, either, 1}
	case evidence.MediumID:
		return sysctlRule{8, portOnly, 0}
	case evidence.Forwarding:
		return sysctlRule{9, portOnly, 0}
	}
	return sysctlRule{slot: unmodelledSlot}
}

// devconf holds the sysctls of one folder of net/ipv4/conf, like the kernel's ipv4_devconf.
// In the zero value nothing was read. A value that was not read is 0.
type devconf struct {
	values [unmodelledSlot + 1]int
	read   uint16 // a bit for each slot
}

func newDevconf(settings evidence.Settings) devconf {
	var d devconf
	for name, value := range settings {
		d.set(name, value)
	}
	return d
}

func (d *devconf) get(slot int) (value int, read bool) {
	return d.values[slot], d.read&(1<<slot) != 0
}

func (d *devconf) set(name evidence.Sysctl, value int) {
	if slot := ruleFor(name).slot; slot != unmodelledSlot {
		d.values[slot] = value
		d.read |= 1 << slot
	}
}

func (d *devconf) unset(name evidence.Sysctl) {
	slot := ruleFor(name).slot
	d.values[slot] = 0
	d.read &^= 1 << slot
}

// Set changes a port's own value in the model, and not in the host. It ignores a port that the host lacks.
func (m *Model) Set(port string, name evidence.Sysctl, value int) {
	if p := m.byName[port]; p != nil {
		m.confPorts[p.index].set(name, value)
	}
}

// SetAll changes the value of conf/all in the model, and not in the host.
func (m *Model) SetAll(name evidence.Sysctl, value int) { m.confAll.set(name, value) }

// MoveAllToPorts gives each port its effective value as its own, and then sets conf/all to 0.
// After that, Set can give a port any effective value without changing that of another.
func (m *Model) MoveAllToPorts(name evidence.Sysctl) {
	for i := range m.ports {
		if value, known := m.effective(&m.ports[i], name); known {
			m.confPorts[i].set(name, value)
		} else {
			m.confPorts[i].unset(name)
		}
	}
	m.SetAll(name, 0)
}

// Effective gives the value by which the kernel acts. If that is not known, it gives the least
// that it can be.
func (m *Model) Effective(port string, name evidence.Sysctl) (value int, known bool) {
	return m.effective(m.byName[port], name)
}

// effective is Effective for a port that has been looked up. A nil port has no value of its own.
func (m *Model) effective(p *port, name evidence.Sysctl) (value int, known bool) {
	rule := ruleFor(name)
	own, ownRead := m.ownValue(p, rule.slot)
	if rule.combination == portOnly {
		return own, ownRead
	}
	all, allRead := m.confAll.get(rule.slot)
	value = max(own, all)
	if rule.combination == either && (own != 0 || all != 0) {
		value = 1
	}
	return value, (ownRead && allRead) || value >= rule.decisive
}

func (m *Model) ownValue(p *port, slot int) (value int, read bool) {
	if p == nil {
		return 0, false
	}
	return m.confPorts[p.index].get(slot)
}

// isOn is for the rarely changed sysctls, which count as off if they were not read.
func (m *Model) isOn(p *port, name evidence.Sysctl) bool {
	value, _ := m.effective(p, name)
	return value != 0
}

// Value is a port's sysctl, combined with conf/all as the kernel does.
type Value struct {
	Effective int    // the least that it can be, unless it is Known
	Known     bool   // enough was read to settle it
	Words     string // such as "eth1 has arp_ignore=1, but all=3 overrides it"
}

// Setting is Effective, with words that say where the value comes from.
func (m *Model) Setting(port string, name evidence.Sysctl) Value {
	var v Value
	v.Effective, v.Known = m.Effective(port, name)

	rule := ruleFor(name)
	own, ownRead := m.ownValue(m.byName[port], rule.slot)
	all, allRead := m.confAll.get(rule.slot)
	overridden := (rule.combination == greater && all > own) || (rule.combination == either && own == 0 && all != 0)
	switch {
	case !ownRead && (!allRead || rule.combination == portOnly):
		v.Words = fmt.Sprintf("%s of %s was not read", name, port)
	case !ownRead && v.Known:
		v.Words = fmt.Sprintf("%s has %s=%d through all", port, name, all)
	case !ownRead:
		v.Words = fmt.Sprintf("all has %s=%d, but conf/%s/%[1]s was not read", name, all, port)
	case !v.Known:
		v.Words = fmt.Sprintf("%s has %s=%d, but conf/all/%[2]s was not read", port, name, own)
	case overridden:
		v.Words = fmt.Sprintf("%s has %s=%d, but all=%d overrides it", port, name, own, all)
	default:
		v.Words = fmt.Sprintf("%s has %s=%d", port, name, own)
	}
	return v
}
