package hosts

import (
	"cmp"
	"net/netip"
	"slices"

	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/input/paste/listing"
)

// port is what all of a machine's listings show of one interface.
type port struct {
	evidence.Port
	depth        int  // of the least quoted listing that has it
	onlyIfconfig bool // no other tool showed it, so only its first IPv4 address is known
}

func (f *fleet) applyPorts(m *machine, l *listing.Listing) {
	hasEveryPort := l.HasEveryPort()
	changed := false
	for i, shown := range l.Ports {
		known := m.portByName[shown.Name]
		if known == nil {
			known = &port{Port: evidence.Port{Name: shown.Name, Line: shown.Line}, depth: l.Depth, onlyIfconfig: true}
			m.portByName[shown.Name] = known
			m.ports = append(m.ports, known)
		}
		m.hasAddresses = m.hasAddresses || len(shown.Addresses) > 0
		if l.Depth > known.depth && len(known.Addresses) > 0 {
			if !within(ipv4.of(shown.Addresses), known.Addresses) {
				f.renumbered = true
				f.noteOlderQuote(m, "ports", l, known.Line)
			}
			continue
		}

		// Only ip shows every address, and the text may end in the middle of the last port.
		isEnded := l.Closed || i < len(l.Ports)-1
		if f.applyAddresses(m, known, shown, hasEveryPort && l.Tool != listing.Ifconfig && isEnded) {
			changed = true
		}
		known.applyLink(shown)
		known.depth = min(known.depth, l.Depth)
		known.onlyIfconfig = known.onlyIfconfig && l.Tool == listing.Ifconfig
	}
	m.hasEveryPort = m.hasEveryPort || hasEveryPort
	if changed {
		f.noteChange(m, "ports", l.First)
		m.forgetDerived()
	}
}

// applyAddresses reports whether the port's IPv4 addresses changed. Unless the listing shows all of
// them, one that it lacks is taken to be still there.
func (f *fleet) applyAddresses(m *machine, known *port, shown *listing.Port, showsAll bool) (changed bool) {
	var all []evidence.Address
	for _, family := range families {
		was := family.of(known.Addresses)
		latest := family.of(shown.Addresses)
		showsRemoval := showsAll && family == ipv4 && len(latest) != len(was)
		switch {
		case within(latest, was) && !showsRemoval:
			latest = was
		case shown.Alias:
			latest = append(was, latest...)
		case !within(was, latest):
			changed = changed || family == ipv4
			known.Line = shown.Line
			f.recordMoves(m, slices.Concat(was, latest), shown.Line)
		case len(was) == 0 && family == ipv4:
			known.Line = shown.Line
		}
		all = append(all, latest...)
	}
	known.Addresses = all
	return changed
}

// recordMoves makes the neighbour entries for those addresses, above that line, out of date.
func (f *fleet) recordMoves(m *machine, addresses []evidence.Address, line int) {
	f.renumbered = true
	for _, a := range addresses {
		f.moves[move{address: a.Prefix.Addr(), machine: m}] = line
		f.moves[move{address: a.Prefix.Addr()}] = line
	}
}

// applyLink takes all but the addresses. What the listing does not show stays as it was.
func (p *port) applyLink(shown *listing.Port) {
	p.Link = cmp.Or(shown.Link, p.Link)
	p.Kind = cmp.Or(shown.Kind, p.Kind)
	p.Master = cmp.Or(shown.Master, p.Master)
	p.Parent = cmp.Or(shown.Parent, p.Parent)
	p.VLAN = cmp.Or(shown.VLAN, p.VLAN)
	p.Table = cmp.Or(shown.Table, p.Table)
	p.HWAddr = cmp.Or(shown.HWAddr, p.HWAddr)
	p.State = cmp.Or(shown.State, p.State)
	p.MTU = cmp.Or(shown.MTU, p.MTU)
	p.NoARP = p.NoARP || shown.NoARP
}

// fillPorts gives the host the machine's ports, in their order.
func (m *machine) fillPorts(h *evidence.Host) {
	h.Read.Ports = m.hasEveryPort
	for _, known := range m.ports {
		p := known.Port
		p.Addresses = slices.Clone(p.Addresses)
		markSecondaries(p.Addresses)
		h.Ports = append(h.Ports, p)
	}
}

// markSecondaries marks each IPv4 address after the first of its subnet, as the kernel does. Only plain
// ip prints that.
func markSecondaries(addresses []evidence.Address) {
	taken := map[netip.Prefix]bool{}
	for i, a := range addresses {
		subnet := a.Prefix.Masked()
		if !subnet.Addr().Is4() || a.Peer.IsValid() {
			continue
		}
		if taken[subnet] {
			addresses[i].Secondary = true
		}
		taken[subnet] = true
	}
}

// fillAddressesFromRoutes gives a host that lists no address those that the kernel's own routes show.
func (m *machine) fillAddressesFromRoutes(h *evidence.Host) {
	main := m.tables[evidence.TableMain]
	if main == nil || m.hasAddresses {
		return
	}
	index := map[string]int{}
	for i, p := range h.Ports {
		index[p.Name] = i
	}
	for _, r := range main.routes {
		if !isSubnetRoute(r) || !main.isKernels(r) {
			continue
		}
		hop := r.Hops[0]
		if _, listed := index[hop.Port]; !listed {
			index[hop.Port] = len(h.Ports)
			h.Ports = append(h.Ports, evidence.Port{Name: hop.Port})
		}
		p := &h.Ports[index[hop.Port]]
		p.Line = cmp.Or(p.Line, r.Line)
		if hop.LinkDown {
			p.State = evidence.StateNoCarrier
		}
		p.Addresses = append(p.Addresses, evidence.Address{Prefix: netip.PrefixFrom(r.Source, r.To.Bits())})
	}
}

// fillHiddenAddresses adds those that ifconfig leaves out, and the local routing table shows.
func (m *machine) fillHiddenAddresses(h *evidence.Host) {
	local := m.tables[evidence.TableLocal]
	main := m.tables[evidence.TableMain]
	if local == nil || main == nil || len(local.routes)+len(main.routes) > maxSearched || len(h.Ports) > maxSearched {
		return
	}
	for _, r := range local.routes {
		if r.Type != evidence.RouteLocal || !r.To.IsSingleIP() || len(r.Hops) != 1 || !local.isKernels(r) {
			continue
		}
		i := slices.Index(m.ports, m.portByName[r.Hops[0].Port])
		if i < 0 || !m.ports[i].onlyIfconfig {
			continue
		}
		p := &h.Ports[i]
		address := r.To.Addr()
		if slices.ContainsFunc(p.Addresses, func(a evidence.Address) bool { return a.Prefix.Addr() == address }) {
			continue
		}
		p.Addresses = append(p.Addresses, evidence.Address{Prefix: main.prefixOf(r), Secondary: r.Source != address})
	}
}
