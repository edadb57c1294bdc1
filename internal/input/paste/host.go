package paste

import (
	"cmp"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"

	"github.com/arpflux/arpflux/evidence"
)

func (f *fleet) hosts() []evidence.Host {
	var hosts []evidence.Host
	taken := map[string]bool{}
	for i, m := range f.machines {
		h := evidence.Host{Name: cmp.Or(m.name, m.label), Source: f.source, Boot: m.bootSettings()}
		if h.Name == "" {
			h.Name = fmt.Sprintf("host %d (line %d)", i+1, m.line)
		} else if taken[h.Name] {
			h.Name = fmt.Sprintf("%s (line %d)", h.Name, m.line)
		}
		if taken[h.Name] = true; m.doubted && m.name == "" {
			f.note("the text does not say which host %s is; it is kept apart from the others. Paste the prompts too.", h.Name)
		}
		m.fillPorts(&h)
		f.fillRoutes(m, &h)
		m.addressesFromRoutes(&h)
		if f.names.masked == 0 {
			m.hiddenAddresses(&h)
		}
		f.fillNeighbors(m, &h)
		f.fillRDMA(m, &h)
		if m.rules != nil && m.rules.rulesWhole() {
			h.Rules, h.Read.Rules = m.rules.rules, true
		} else if m.rules != nil {
			h.Rules = m.rules.rules
		}
		if m.endpoints != nil {
			h.Endpoints = m.endpoints.endpoints
		}
		hosts = append(hosts, h)
	}
	if f.names.masked > 0 {
		f.standIn(hosts)
	}
	f.partSites(hosts)
	restoreIPoIB(hosts)
	return hosts
}

// rulesWhole needs the first and last rules that every host has.
func (l *listing) rulesWhole() bool {
	return l.complete() && slices.ContainsFunc(l.rules, func(r evidence.Rule) bool { return r.Table == evidence.TableLocal }) &&
		slices.ContainsFunc(l.rules, func(r evidence.Rule) bool { return r.Table == evidence.TableMain && r.Priority == 32766 })
}

// bootSettings keeps the last value of each setting.
func (m *machine) bootSettings() []evidence.BootSetting {
	var boot []evidence.BootSetting
	at := map[settingKey]int{}
	for _, b := range m.boot {
		if i, ok := at[settingKey{b.Port, b.Name}]; !ok {
			at[settingKey{b.Port, b.Name}], boot = len(boot), append(boot, b)
		} else if boot[i].Value != b.Value {
			boot[i] = b
		}
	}
	return boot
}

func (m *machine) fillPorts(h *evidence.Host) {
	settings := map[string]evidence.Settings{}
	for key, v := range m.settings {
		if v.line > m.settings[settingKey{"*", key.name}].line {
			if settings[key.port] == nil {
				settings[key.port] = evidence.Settings{}
			}
			settings[key.port][key.name] = v.value
		}
	}
	h.All, h.Default, h.Read.Ports = settings["all"], settings["default"], m.portsWhole
	for _, held := range m.order {
		p := held.Port
		p.Settings, p.Addresses = settings[p.Name], slices.Clone(p.Addresses)
		// Only plain ip says which addresses are secondary, but the kernel's rule is simple.
		subnets := map[netip.Prefix]bool{}
		for i, a := range p.Addresses {
			if subnet := a.Prefix.Masked(); subnet.Addr().Is4() && !a.Peer.IsValid() {
				p.Addresses[i].Secondary, subnets[subnet] = a.Secondary || subnets[subnet], true
			}
		}
		h.Ports = append(h.Ports, p)
	}
	// Settings may name ports that are not listed.
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		if m.ports[name] == nil && name != "all" && name != "default" && !m.portsWhole {
			h.Ports = append(h.Ports, evidence.Port{Name: name, Settings: settings[name]})
		}
	}
}

func (f *fleet) fillRoutes(m *machine, h *evidence.Host) {
	h.Read.Routes = m.allTables
	for _, id := range slices.Sorted(maps.Keys(m.tables)) {
		t := m.tables[id]
		whole := t.from.complete()
		connected := map[string]bool{}
		for i, r := range t.routes {
			unlisted := slices.ContainsFunc(r.Hops, func(hop evidence.Hop) bool { return m.ports[hop.Port] == nil })
			// The last line may have lost its end.
			if m.contradicts(r, f.names) || unlisted && m.portsWhole && i == len(t.routes)-1 && !t.from.closed {
				whole = false
				continue
			}
			h.Read.Ports = h.Read.Ports && !unlisted
			h.Routes = append(h.Routes, r)
			for _, hop := range r.Hops {
				connected[hop.Port+" "+r.To.String()] = true
			}
		}
		if id == evidence.TableMain && (!t.from.closed || t.from.command == nil) {
			whole = whole && hasSubnets(h.Ports, connected)
		}
		if whole {
			h.Read.Tables = append(h.Read.Tables, id)
		}
		h.Read.Routes = h.Read.Routes && whole
	}
	if h.Read.Routes {
		h.Read.Tables = nil
	}
}

// addressesFromRoutes gives ports that were not listed the addresses that the kernel's own routes show.
func (m *machine) addressesFromRoutes(h *evidence.Host) {
	t := m.tables[evidence.TableMain]
	if t == nil || m.addressed {
		return
	}
	at := map[string]int{}
	for i, p := range h.Ports {
		at[p.Name] = i
	}
	for _, r := range t.routes {
		if !t.from.seen["kernel "+routeKey(r)] || len(r.Hops) != 1 || r.Scope != evidence.ScopeLink || !r.To.Contains(r.Source) {
			continue
		}
		hop := r.Hops[0]
		if _, ok := at[hop.Port]; !ok {
			at[hop.Port], h.Ports = len(h.Ports), append(h.Ports, evidence.Port{Name: hop.Port})
		}
		p := &h.Ports[at[hop.Port]]
		if p.Line = cmp.Or(p.Line, r.Line); hop.LinkDown {
			p.State = evidence.StateNoCarrier
		}
		p.Addresses = append(p.Addresses, evidence.Address{Prefix: netip.PrefixFrom(r.Source, r.To.Bits())})
	}
}

// hiddenAddresses adds those that ifconfig leaves out, and the local routing table shows.
func (m *machine) hiddenAddresses(h *evidence.Host) {
	local, main := m.tables[evidence.TableLocal], m.tables[evidence.TableMain]
	if local == nil || main == nil || len(local.routes)+len(main.routes) > maxNodes || len(h.Ports) > maxNodes {
		return
	}
	for _, r := range local.routes {
		if r.Type != evidence.RouteLocal || !r.To.IsSingleIP() || len(r.Hops) != 1 || !local.from.seen["kernel "+routeKey(r)] {
			continue
		}
		name, address := r.Hops[0].Port, r.To.Addr()
		i := slices.IndexFunc(h.Ports, func(p evidence.Port) bool { return p.Name == name })
		if held := m.ports[name]; held == nil || !held.first ||
			slices.ContainsFunc(h.Ports[i].Addresses, func(a evidence.Address) bool { return a.Prefix.Addr() == address }) {
			continue
		}
		a := evidence.Address{Prefix: r.To, Secondary: r.Source != address}
		for _, own := range main.routes {
			if own.Source == r.Source && own.To.Contains(address) && own.Scope == evidence.ScopeLink && len(own.Hops) == 1 && own.Hops[0].Port == name {
				a.Prefix = netip.PrefixFrom(address, own.To.Bits())
			}
		}
		h.Ports[i].Addresses = append(h.Ports[i].Addresses, a)
	}
}

// hasSubnets reports whether every live port has the route that the kernel gives it.
func hasSubnets(ports []evidence.Port, connected map[string]bool) bool {
	for _, p := range ports {
		for _, a := range p.Addresses {
			if a.Prefix.Addr().Is4() && !a.Prefix.IsSingleIP() && !a.Peer.IsValid() && p.State == evidence.StateUp && p.Master == "" && !private(p.Name) &&
				!connected[p.Name+" "+a.Prefix.Masked().String()] {
				return false
			}
		}
	}
	return true
}

// byAge puts quoted listings first.
func byAge(listings []*listing) []*listing {
	return slices.SortedStableFunc(slices.Values(listings), func(a, b *listing) int { return cmp.Compare(b.depth, a.depth) })
}

func (f *fleet) fillNeighbors(m *machine, h *evidence.Host) {
	type key struct {
		address netip.Addr
		port    string
		proxy   bool
	}
	at := map[key]int{}
	for _, l := range byAge(m.neighbors) {
		h.Read.Neighbors = h.Read.Neighbors || l.complete() && l.command != nil && !l.command.ipv6
		for _, n := range l.neighbors {
			switch i, ok := at[key{n.Address, n.Port, n.Proxy}]; {
			case f.movedSince(n):
				h.Read.Neighbors = false
			case !ok:
				at[key{n.Address, n.Port, n.Proxy}], h.Neighbors = len(h.Neighbors), append(h.Neighbors, n)
			case n.HWAddr.IsZero() && n.State == "": // cut short
			default:
				if old := h.Neighbors[i]; old.HWAddr == n.HWAddr {
					n.Line, n.State = min(n.Line, old.Line), cmp.Or(n.State, old.State)
				} else if !old.HWAddr.IsZero() {
					f.noteChange(m, "neighbours", l.first)
				}
				h.Neighbors[i] = n
			}
		}
	}
}

// movedSince reports whether the entry's address moved later, on the machine that it leads to if that is known.
func (f *fleet) movedSince(n evidence.Neighbor) bool {
	owners := f.marked[mark{hw: n.HWAddr.Port()}]
	if n.HWAddr.IsZero() || len(owners) == 0 {
		owners = []*machine{nil}
	}
	return slices.ContainsFunc(owners, func(m *machine) bool { return n.Line < f.moved[move{n.Address, m}] })
}

func (f *fleet) fillRDMA(m *machine, h *evidence.Host) {
	at, serves := map[string]int{}, map[string]string{}
	for _, l := range byAge(m.rdma) {
		mapped := l.form != formDevice && l.complete() && (l.command != nil && l.closed || l.form == formGIDs && l.rdma[0].GIDsRead)
		for _, r := range l.rdma {
			name := fmt.Sprintf("%s/%d", r.Device, r.Number)
			i, ok := at[name]
			if !ok {
				i, at[name], h.RDMA = len(h.RDMA), len(h.RDMA), append(h.RDMA, r)
			}
			old := &h.RDMA[i]
			old.Link, old.State, old.Netdev = cmp.Or(r.Link, old.Link), cmp.Or(r.State, old.State), cmp.Or(old.Netdev, r.Netdev)
			if old.IWARP = old.IWARP || r.IWARP; r.GIDs != nil && (r.GIDsRead || !old.GIDsRead) {
				old.GIDs, old.GIDsRead, old.Line = r.GIDs, r.GIDsRead && f.names.masked == 0, r.Line
			}
			serves[r.Netdev] = name
			for _, g := range r.GIDs {
				serves[g.Netdev] = name
			}
		}
		h.Read.RDMA = h.Read.RDMA || mapped
	}
	delete(serves, "")
	for i := range h.Ports {
		p := &h.Ports[i]
		if p.RDMA = serves[p.Name]; p.RDMA != "" && p.Link == "" {
			p.Link = h.RDMA[at[p.RDMA]].Link
		}
	}
	// A VLAN, bond or bridge may be on an RDMA port without the text showing it.
	masters := map[string]bool{}
	for _, p := range h.Ports {
		masters[p.Master] = true
	}
	h.Read.RDMA = h.Read.RDMA && !slices.ContainsFunc(h.Ports, func(p evidence.Port) bool {
		stacked := p.Parent != "" || masters[p.Name] || strings.Contains(p.Name, ".") ||
			slices.ContainsFunc([]string{"bond", "team", "br", "vlan", "ib"}, func(prefix string) bool { return strings.HasPrefix(p.Name, prefix) })
		return stacked && p.RDMA == "" && p.Link != evidence.LinkInfiniBand && len(p.Addresses) > 0 && !private(p.Name)
	})
}

// standIn makes masked addresses differ. Those with a hidden host part get a free one; those that
// only look equal are dropped, as the hidden octets may be what tells them apart.
func (f *fleet) standIn(hosts []evidence.Host) {
	count := map[netip.Addr]int{}
	for _, h := range hosts {
		for _, p := range h.Ports {
			for _, a := range p.Addresses {
				count[a.Prefix.Addr()]++
			}
		}
		for _, n := range h.Neighbors {
			count[n.Address] += 0
		}
	}
	for i := range hosts {
		h := &hosts[i]
		for j := range h.Ports {
			p := &h.Ports[j]
			var kept []evidence.Address
			for _, a := range p.Addresses {
				if f.names.hostHidden(a.Prefix) {
					a.Prefix = freeAddress(a.Prefix, count)
				} else if f.names.standIns[a.Prefix.Addr()] && count[a.Prefix.Addr()] > 1 {
					a.Prefix = netip.Prefix{}
				}
				if !a.Prefix.IsValid() {
					h.Read.Ports = false
					f.note("the masked address of %s (line %d) cannot be told from another, and is not used.", p.Name, p.Line)
					continue
				}
				kept = append(kept, a)
			}
			p.Addresses = kept
		}
	}
}

func freeAddress(subnet netip.Prefix, used map[netip.Addr]int) netip.Prefix {
	b := subnet.Addr().As4()
	for b[3] = 254; b[3] > 0; b[3]-- {
		if _, ok := used[netip.AddrFrom4(b)]; !ok {
			used[netip.AddrFrom4(b)] = 1
			return netip.PrefixFrom(netip.AddrFrom4(b), subnet.Bits())
		}
	}
	return netip.Prefix{}
}
