package diagnose

import (
	"fmt"
	"net/netip"
	"reflect"
	"slices"

	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/kernel"
)

// host is one whose configuration was read.
type host struct {
	*evidence.Host
	judged  bool // not only inventory
	self    *evidence.SelfTest
	version *host // the same host with other settings, which is the one indexed

	model       *kernel.Model
	predictions []kernel.Prediction
}

// place is a port of a known host.
type place struct {
	host *host
	port *evidence.Port
}

// known indexes the hosts.
type known struct {
	all       []*host
	byHWAddr  map[evidence.HWAddr][]place
	byAddress map[netip.Addr][]place
}

func newKnown(ev evidence.Evidence) known {
	k := known{byHWAddr: map[evidence.HWAddr][]place{}, byAddress: map[netip.Addr][]place{}}
	seen := map[string]*host{}
	for group, hosts := range [][]evidence.Host{ev.Hosts, ev.Inventory} {
		for i := range hosts {
			h := &host{Host: &hosts[i], judged: group == 0}
			// Namespaces of one machine share its name, so only the ports tell a host given twice.
			id := h.identity()
			if first := seen[id]; first != nil {
				if h.judged && !first.sameSettings(h) {
					h.version, k.all = first, append(k.all, h)
				}
				continue
			}
			seen[id] = h
			for j, test := range ev.SelfTests {
				if test.Host == h.Name && test.Source == h.Source {
					h.self = &ev.SelfTests[j]
				}
			}
			k.add(h)
		}
	}
	return k
}

func (h *host) identity() string {
	id := []byte(h.Name)
	for _, p := range h.Ports {
		id = append(append(id, p.Name...), p.HWAddr.Bytes()...)
		for _, a := range p.Addresses {
			id = a.Prefix.AppendTo(id)
		}
	}
	return string(id)
}

func (h *host) sameSettings(o *host) bool {
	return reflect.DeepEqual([]any{h.All, h.Ports, h.Routes, h.Rules, h.Neighbors}, []any{o.All, o.Ports, o.Routes, o.Rules, o.Neighbors})
}

func (k *known) add(h *host) {
	k.all = append(k.all, h)
	for i := range h.Ports {
		p := &h.Ports[i]
		if p.HWAddr.IsUnicast() {
			k.byHWAddr[p.HWAddr.Port()] = append(k.byHWAddr[p.HWAddr.Port()], place{h, p})
		}
		for _, a := range p.Addresses {
			if a.Scope != evidence.ScopeHost && !a.Prefix.Addr().IsLoopback() {
				k.byAddress[a.Prefix.Addr()] = append(k.byAddress[a.Prefix.Addr()], place{h, p})
			}
		}
	}
}

// oneHost returns the places unless they are on several hosts, as a container bridge's are.
func oneHost(places []place) []place {
	if slices.ContainsFunc(places, func(p place) bool { return p.host != places[0].host }) {
		return nil
	}
	return places
}

// portOf is the port that has hw: of a stack that shares it, the one with addresses.
func (k *known) portOf(hw evidence.HWAddr) (place, bool) {
	places := oneHost(k.byHWAddr[hw.Port()])
	if len(places) == 0 {
		return place{}, false
	}
	return places[max(0, slices.IndexFunc(places, func(p place) bool { return len(p.port.Addresses) > 0 }))], true
}

// holder is the port that has the address, if one host does.
func (k *known) holder(address netip.Addr) (place, bool) {
	places := oneHost(k.byAddress[address])
	if len(places) == 0 {
		return place{}, false
	}
	return places[0], true
}

// standing is what a host's configuration says of one of its ports and one of its addresses.
type standing uint8

const (
	notListed standing = iota
	listedHere
	listedElsewhere
)

func (k *known) standing(address netip.Addr, hw evidence.HWAddr) standing {
	at, ok := k.portOf(hw)
	if !ok {
		return notListed
	}
	result := notListed
	for _, holder := range k.byAddress[address] {
		switch {
		case holder.host != at.host:
		case holder.port.HWAddr.Port() == hw.Port() || at.host.carries(at.port, holder.port):
			return listedHere
		case !holder.port.NoARP && holder.port.Link != evidence.LinkLoopback: // any port may answer for a loopback's
			result = listedElsewhere
		}
	}
	return result
}

// carries reports whether member belongs to the bond or bridge that p is, or is a VLAN of.
func (h *host) carries(member, p *evidence.Port) bool {
	if member.Master == "" || (member.Master != p.Name && member.Master != p.Parent) {
		return false
	}
	return !slices.ContainsFunc(h.Ports, func(m evidence.Port) bool { return m.Name == member.Master && m.Kind == "vrf" })
}

// predict runs the model once, on the wiring that a self-test found.
func (h *host) predict() []kernel.Prediction {
	if h.model == nil {
		h.model = kernel.New(h.Host)
		h.predictions = h.model.Survey(h.wiring()).Predict()
	}
	return h.predictions
}

func (h *host) wiring() kernel.Wiring {
	if h.self == nil {
		return nil
	}
	w := kernel.Wiring{}
	for i, name := range h.self.Ports {
		w[name] = -1 - i
	}
	for i, segment := range h.self.Segments {
		for _, name := range segment {
			w[name] = i
		}
	}
	// A macvlan and its parent never hear each other, though peers reach both.
	for _, p := range h.Ports {
		if parent, ok := w[p.Parent]; ok && p.Kind == "macvlan" {
			old, wired := w[p.Name]
			for name, n := range w {
				if wired && n == old {
					w[name] = parent
				}
			}
			w[p.Name] = parent
		}
	}
	return w
}

// at words a line of pasted text; it is empty for anything else.
func at(line int) string {
	if line == 0 {
		return ""
	}
	return fmt.Sprintf(" (line %d)", line)
}

// displaced reports whether only strangers answer for an address that a known host was read to have.
func (f *facts) displaced(address netip.Addr) bool {
	holder, ok := f.known.holder(address)
	if !ok || !holder.host.Read.Ports || holder.port.HWAddr.IsZero() {
		return false
	}
	strangers := false
	for _, q := range f.byAddress[address] {
		for _, r := range q.Responders {
			if slices.ContainsFunc(f.known.byHWAddr[r.HWAddr.Port()], func(p place) bool { return p.host == holder.host }) {
				return false
			}
			strangers = strangers || !f.routers[r.HWAddr]
		}
	}
	return strangers
}

// learn names what was observed after the known hosts, and groups their ports.
func (f *facts) learn() {
	first := map[*host]evidence.HWAddr{}
	see := func(hw evidence.HWAddr) {
		if p, ok := f.known.portOf(hw); ok {
			f.portLabels[hw] = evidence.Label{HWAddr: hw, Host: p.host.Name, Port: p.port.Name}
			if first[p.host].IsZero() {
				first[p.host] = hw
			}
			f.hosts.join(first[p.host], hw)
		}
	}
	name := func(address netip.Addr) {
		if p, ok := f.known.holder(address); ok && !f.displaced(address) {
			f.addressLabels[address] = evidence.Label{Address: address, Host: p.host.Name, Port: p.port.Name}
		}
	}
	if len(f.known.all) == 0 {
		return
	}
	for _, q := range f.queries {
		name(q.Address)
		for _, hw := range slices.Concat(q.ports(), q.Hidden, []evidence.HWAddr{q.cached}) {
			see(hw)
		}
	}
	for _, a := range f.ev.Announcements {
		see(f.spell(a.HWAddr))
	}
	for _, c := range f.ev.Conflicts {
		see(f.spell(c.Prober))
		see(f.spell(c.Holder))
	}
	for _, c := range f.connections {
		name(c.Server)
	}
}
