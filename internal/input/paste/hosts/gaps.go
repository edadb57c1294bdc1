package hosts

import (
	"fmt"
	"maps"
	"slices"

	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/input/crosscheck"
	"github.com/arpflux/arpflux/internal/input/paste/listing"
	"github.com/arpflux/arpflux/internal/input/paste/word"
	"github.com/arpflux/arpflux/internal/kernel"
	"github.com/arpflux/arpflux/internal/list"
)

// isVirtual reports whether a port is of a kind that comes and goes with containers and guests, and
// shares no segment with the host's own ports.
func isVirtual(name string) bool {
	return isInternal(name) || word.HasAnyPrefix(name,
		"veth", "tap", "tun", "vnet", "flannel", "cilium", "vxlan", "genev", "ovs-", "dummy", "wg", "sit0", "ip6")
}

// fillPortGaps records what shows that the host may have ports or addresses beyond those that it was
// given. restored has the ports that got an address from the routes.
func (f *fleet) fillPortGaps(m *machine, h *evidence.Host, restored []string) {
	if !m.describesItself() {
		return
	}
	census := m.addressCensus(restored)
	hasLocalTable := m.isVouchedFor(h, evidence.TableLocal)
	hasEveryAddress := census != nil || hasLocalTable

	var gaps []evidence.Gap
	if !f.hasMasks() {
		gaps = m.unheldAddresses(h, hasEveryAddress)
	}
	isMissing := m.missingTest(h, census, restored)
	gaps = append(gaps, m.namedPorts(h, isMissing)...)
	if m.addressAddedAt > 0 {
		sign := fmt.Sprintf("line %d adds an address, and no list of ports follows it", m.addressAddedAt)
		gaps = append(gaps, evidence.Gap{List: evidence.ListPorts, Sign: sign})
	}
	if len(gaps) > 0 {
		h.Read.Ports = false
	}
	if !hasEveryAddress && !m.namesEveryPort && !m.isVouchedFor(h, evidence.TableMain) {
		// A report tells of the first gap, and a cut says more than the name of a port that it hides.
		place := len(gaps)
		if m.latestPorts != nil && m.latestPorts.Truncated() {
			place = 0
		}
		gaps = slices.Insert(gaps, place, evidence.Gap{List: evidence.ListPorts, Sign: m.whyPortsArePartial()})
	}
	h.Gaps = append(gaps, h.Gaps...)
}

// describesItself is false for a machine that only tells of others, as by its neighbour table.
func (m *machine) describesItself() bool {
	main := m.tables[evidence.TableMain]
	return len(m.ports) > 0 || len(m.settings) > 0 || (main != nil && !main.from.CommandOrZero().Lookup)
}

// addressCensus gives the listing that has every address of the machine. It is nil if none has, or if
// the routes show that it has not.
func (m *machine) addressCensus(restored []string) *listing.Listing {
	l := m.everyAddress
	if l == nil {
		return nil
	}
	// ifconfig rightly leaves out all but the first address of a port.
	belies := func(name string) bool { return m.portByName[name] == nil || !m.portByName[name].onlyIfconfig }
	mayGoOn := !l.Closed && l == m.latest
	if slices.ContainsFunc(restored, belies) || (mayGoOn && !l.ShowsBarePorts() && m.namesOtherPort()) {
		return nil
	}
	return l
}

// namesOtherPort reports whether the settings name a port that no listing of ports has.
func (m *machine) namesOtherPort() bool {
	for key := range m.settings {
		if key.isOfPort() && m.portByName[key.port] == nil && !isVirtual(key.port) {
			return true
		}
	}
	return false
}

// missingTest tells whether a port that is named at a line may have addresses that are not known.
func (m *machine) missingTest(h *evidence.Host, census *listing.Listing, restored []string) func(string, int) bool {
	hasLocalTable := m.isVouchedFor(h, evidence.TableLocal)
	hasMainTable := m.isVouchedFor(h, evidence.TableMain)
	isRestored := map[string]bool{}
	for _, name := range restored {
		isRestored[name] = true
	}
	byName := map[string]*evidence.Port{}
	for _, p := range list.Pointers(h.Ports) {
		byName[p.Name] = p
	}
	inCensus := map[string]bool{}
	if census != nil {
		for _, p := range census.Ports {
			inCensus[p.Name] = true
		}
	}
	return func(name string, line int) bool {
		p := byName[name]
		listed := m.portByName[name]
		switch {
		case name == "", isVirtual(name), p != nil && (kernel.Dead(p) || p.NoARP || p.Master != ""):
			return false
		case isRestored[name]: // The local table does not show in which subnet an address is.
			return hasStrayAddress(p) || (!hasMainTable && !hasLocalTable && census == nil)
		case hasLocalTable, listed != nil && listed.hasAllAddresses:
			return false
		case census != nil:
			mayBeCut := listed != nil && listed.endsListing == census && census == m.latest
			return mayBeCut || (!inCensus[name] && census.ShowsBarePorts() && line > m.renewedAt)
		}
		return p == nil || !crosscheck.HasSubnet(p) || !hasMainTable
	}
}

// hasStrayAddress reports whether the port has a /32 that lies in none of its first subnets.
func hasStrayAddress(p *evidence.Port) bool {
	addresses := ipv4.of(p.Addresses)
	return slices.ContainsFunc(addresses, func(single evidence.Address) bool {
		covers := func(a evidence.Address) bool {
			return !a.Prefix.IsSingleIP() && a.Prefix.Contains(single.Prefix.Addr())
		}
		return single.Prefix.IsSingleIP() && !slices.ContainsFunc(addresses[:min(len(addresses), maxSearched)], covers)
	})
}

// namedPorts gives a gap for each missing port that any listing names.
func (m *machine) namedPorts(h *evidence.Host, isMissing func(string, int) bool) []evidence.Gap {
	gaps := crosscheck.Mentions(h, isMissing)
	given := map[string]bool{}
	for _, gap := range gaps {
		given[gap.Port] = true
	}
	mention := func(port, source string, line int) {
		if !given[port] && isMissing(port, line) {
			given[port] = true
			gaps = append(gaps, crosscheck.Named(port, source, line))
		}
	}
	for _, p := range m.ports {
		mention(p.Name, "the list of ports", p.Line)
	}
	for _, r := range h.RDMA {
		if r.State != evidence.StateDown {
			mention(r.Netdev, "the list of RDMA devices", r.Line)
		}
		for _, gid := range r.GIDs {
			mention(gid.Netdev, "a GID", r.Line)
		}
	}
	if !h.Read.Ports { // A rule outlives its port.
		for _, r := range h.Rules {
			mention(r.In, "a rule", r.Line)
			mention(r.Out, "a rule", r.Line)
		}
	}
	byLine := func(a, b settingKey) int { return m.settings[a].line - m.settings[b].line }
	for _, key := range slices.SortedFunc(maps.Keys(m.settings), byLine) {
		if key.isOfPort() {
			mention(key.port, "a setting", m.settings[key].line)
		}
	}
	return gaps
}

// unheldAddresses gives a gap for each address that a listing has for the machine's own, and no port.
func (m *machine) unheldAddresses(h *evidence.Host, hasEveryAddress bool) []evidence.Gap {
	held := crosscheck.HeldBy(h.Ports)
	var gaps []evidence.Gap
	for _, id := range slices.Sorted(maps.Keys(m.tables)) {
		if t := m.tables[id]; !m.isOutdated(t.from) {
			gaps = append(gaps, crosscheck.UnheldSources(t.routes, held)...)
		}
	}
	// Rules and GIDs may outlive an address, or be a container's, so a list of all addresses overrules them.
	if hasEveryAddress {
		return gaps
	}
	for _, r := range h.Rules {
		if r.From.IsSingleIP() && held.Lacks(r.From.Addr()) {
			gaps = append(gaps, crosscheck.Unheld(r.From.Addr(), "", "a rule", r.Line))
		}
	}
	for _, r := range h.RDMA {
		for _, gid := range r.GIDs {
			if held.Lacks(gid.Address) {
				gaps = append(gaps, crosscheck.Unheld(gid.Address, gid.Netdev, "a GID", r.Line))
			}
		}
	}
	return gaps
}

// whyPortsArePartial words why no listing is known to have every port.
func (m *machine) whyPortsArePartial() string {
	l := m.latestPorts
	switch {
	case l == nil:
		return "no list of them is shown"
	case l.Truncated():
		return fmt.Sprintf("the list at line %d is cut", l.First)
	case l.Filtered():
		return fmt.Sprintf("the list at line %d has only the part that its command asks for", l.First)
	case !l.NamesLoopback:
		return fmt.Sprintf("the list at line %d lacks lo, so it is not whole", l.First)
	}
	return fmt.Sprintf("the list at line %d does not show every address", l.First)
}
