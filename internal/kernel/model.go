// Package kernel models how Linux answers ARP and routes IPv4, from a host's configuration alone.
// docs/model.md says what it covers, and what it assumes of things that were not read.
package kernel

import (
	"net/netip"
	"slices"

	"github.com/arpflux/arpflux/evidence"
)

const loopback = "lo"

// Model answers questions about one host, which must not change while the Model is in use.
type Model struct {
	host    *evidence.Host
	ports   []port
	byName  map[string]*port
	holders map[netip.Addr][]*port
	proxied map[proxyEntry]bool
	tables  map[uint32]*table
	links   map[string]*link
	rules   ruleIndex
	// stock means that the rules are the three that every host starts with, for which the kernel
	// takes short cuts.
	stock bool
	// anyIP means that a route makes local an address that no port holds.
	anyIP bool
}

type port struct {
	*evidence.Port
	vrf      *port // a VRF is in itself
	enslaved bool  // to a bond or bridge, which takes its frames
	unplaced bool  // it has a master that may or may not be a VRF
}

type proxyEntry struct {
	port    string // empty for any
	address netip.Addr
}

// New indexes a host, in time linear in its size.
func New(h *evidence.Host) *Model {
	m := &Model{
		host: h, ports: make([]port, len(h.Ports)), byName: make(map[string]*port, len(h.Ports)),
		holders: make(map[netip.Addr][]*port, len(h.Ports)), proxied: map[proxyEntry]bool{}, tables: map[uint32]*table{},
	}
	for i := range h.Ports {
		p := &m.ports[i]
		p.Port = &h.Ports[i]
		m.byName[p.Name] = p
		for _, a := range p.Addresses {
			if addr := a.Prefix.Addr(); addr.Is4() {
				m.holders[addr] = append(m.holders[addr], p)
			}
		}
	}
	for i := range m.ports {
		m.place(&m.ports[i])
	}
	for _, n := range h.Neighbors {
		if n.Proxy {
			m.proxied[proxyEntry{n.Port, n.Address}] = true
		}
	}
	m.indexRoutes()
	m.indexLinks()
	m.indexRules()
	return m
}

func (m *Model) place(p *port) {
	switch master := m.byName[p.Master]; {
	case p.Kind == "vrf":
		p.vrf = p
	case p.Master == "":
	case master == nil || master.Kind == "":
		p.unplaced = true
	case master.Kind == "vrf":
		p.vrf = master
	default:
		p.enslaved = true
	}
}

// VRF names the VRF that a port is in. It is empty for the default one.
func (m *Model) VRF(port string) string {
	if p := m.byName[port]; p != nil && p.vrf != nil {
		return p.vrf.Name
	}
	return ""
}

// localTable is where the kernel lists the port's addresses; 0 if that is unknown.
func (p *port) localTable() uint32 {
	switch {
	case p.unplaced:
		return 0
	case p.vrf != nil:
		return p.vrf.Table
	}
	return evidence.TableLocal
}

func (p *port) isLoopback() bool { return p.Link == evidence.LinkLoopback || p.Name == loopback }

// subnet is what an address puts on-link: for a point-to-point address, the far end.
func subnet(a evidence.Address) netip.Prefix {
	if a.Peer.IsValid() {
		return a.Peer
	}
	return a.Prefix
}

func (p *port) numbered() bool {
	return slices.ContainsFunc(p.Addresses, func(a evidence.Address) bool { return a.Prefix.Addr().Is4() })
}

// holds reports whether the port has addr, with a scope at least as wide as scope.
func (p *port) holds(addr netip.Addr, scope evidence.Scope) bool {
	return slices.ContainsFunc(p.Addresses, func(a evidence.Address) bool { return a.Prefix.Addr() == addr && a.Scope <= scope })
}

// joins reports whether one subnet of the port has both x and y.
func (p *port) joins(x, y netip.Addr) bool {
	return slices.ContainsFunc(p.Addresses, func(a evidence.Address) bool { return subnet(a).Contains(x) && subnet(a).Contains(y) })
}

// truth is the answer to a question that unread things may leave open.
type truth uint8

const (
	maybe truth = iota
	yes
	no
)

func truthOf(b bool) truth {
	if b {
		return yes
	}
	return no
}
