package kernel

import (
	"net/netip"
	"slices"
	"sort"

	"github.com/arpflux/arpflux/evidence"
)

// Wiring numbers the segment of each port for which it is known. Two ports of which it lacks
// either are taken to share a segment if they share a subnet.
type Wiring map[string]int

// Survey asks a Model about every address of its host, on behalf of the peers that may ask for it.
// It is not safe for concurrent use.
type Survey struct {
	// Model is the one that is asked. Its sysctls may be changed between questions.
	Model *Model

	*topology
}

// topology says which ports share a subnet or a segment, and who may ask for their addresses.
// It does not depend on the sysctls, so the clones of a Survey share it.
type topology struct {
	live     []portAddress // the addresses that peers can ask for, in the host's order
	stranded []portAddress // the addresses of ports that pass no traffic

	subnets       map[netip.Prefix]*group // of the live addresses
	subnetLengths []int                   // the prefix lengths of those, ascending
	placements    []placement             // by port.index
	// duplicates has the live ports of each address that several ports hold.
	duplicates map[netip.Addr][]*port

	peers  peerPicker
	beyond *destinations // nil until detours are first asked for
}

// portAddress is a port with one of its addresses.
type portAddress struct {
	port   *port
	prefix netip.Prefix // the address, with the length that Reach gives it
	askers []netip.Addr // the peers that may ask for it; nil for a stranded address
}

// group is the live ports of one subnet or one segment, in the host's order.
type group struct{ members []member }

// member is a port in a group. A port is in it once, however many of its addresses are there, so
// that thousands of addresses on a few ports cost no more than the ports.
type member struct {
	port      *port
	addresses []netip.Addr // those in the group's subnet, ascending; nil if the group is a segment
}

// hasAddressIn reports whether the member has an address in a subnet. A member of a segment counts
// in every subnet.
func (m member) hasAddressIn(subnet netip.Prefix) bool {
	if m.addresses == nil {
		return true
	}
	start := subnet.Masked().Addr()
	i := sort.Search(len(m.addresses), func(i int) bool { return !m.addresses[i].Less(start) })
	return i < len(m.addresses) && subnet.Contains(m.addresses[i])
}

// Survey prepares for questions about all of the host's addresses. The wiring may be nil.
func (m *Model) Survey(wiring Wiring) *Survey {
	s := &Survey{Model: m, topology: &topology{
		live:       make([]portAddress, 0, len(m.addresses.entries)),
		subnets:    map[netip.Prefix]*group{},
		duplicates: map[netip.Addr][]*port{},
		peers:      newPeerPicker(m.host),
	}}
	s.placeWiredPorts(wiring)
	for i := range m.ports {
		s.addAddresses(&m.ports[i])
	}
	for subnet, g := range s.subnets {
		s.subnetLengths = append(s.subnetLengths, subnet.Bits())
		for _, member := range g.members {
			slices.SortFunc(member.addresses, netip.Addr.Compare)
		}
	}
	slices.Sort(s.subnetLengths)
	s.subnetLengths = slices.Compact(s.subnetLengths)

	s.inferSegments()
	for i, own := range s.live {
		s.live[i].askers = s.askers(own)
	}
	return s
}

// Clone gives a survey whose Model has sysctls of its own, so that other values can be tried.
// Everything else is shared, which makes a clone far cheaper than a new Survey.
func (s *Survey) Clone() *Survey {
	model := *s.Model
	model.confPorts = slices.Clone(model.confPorts)
	return &Survey{Model: &model, topology: s.topology}
}

// addAddresses sorts the IPv4 addresses of a port into the live and the stranded ones.
func (s *Survey) addAddresses(p *port) {
	live := s.Model.Live(p.Port)
	stranded := Dead(p.Port) && !p.NoARP && p.Link != evidence.LinkLoopback
	for _, a := range p.Addresses {
		if !isIPv4(a.Prefix) {
			continue
		}
		own := portAddress{port: p, prefix: s.Model.Reach(p.Port, a)}
		// Link-local subnets repeat on unrelated ports, such as that of a management controller.
		unrelated := a.Prefix.Addr().IsLinkLocalUnicast() && p.RDMA == ""
		switch {
		case live && a.Scope != evidence.ScopeHost && !unrelated:
			s.addLive(own)
		case stranded:
			s.stranded = append(s.stranded, own)
		}
	}
}

func (s *Survey) addLive(own portAddress) {
	s.live = append(s.live, own)
	address := own.prefix.Addr()

	g := s.subnets[own.prefix.Masked()]
	if g == nil {
		g = &group{}
		s.subnets[own.prefix.Masked()] = g
	}
	// Addresses are added port by port, so a port that is already a member is the last one.
	if len(g.members) == 0 || g.members[len(g.members)-1].port != own.port {
		g.members = append(g.members, member{port: own.port})
	}
	last := &g.members[len(g.members)-1]
	last.addresses = append(last.addresses, address)

	// A routed guest's link often borrows the uplink's address as a /32, and is a segment of its own.
	borrowed := own.prefix.IsSingleIP() && !s.placements[own.port.index].wired
	if !borrowed && len(s.Model.holders(address)) > 1 && len(s.duplicates[address]) <= maxListed {
		s.duplicates[address] = append(s.duplicates[address], own.port)
	}
}

// subnetAround gives the subnet of this length that has a.
func subnetAround(a netip.Addr, length int) netip.Prefix {
	return netip.PrefixFrom(a, length).Masked()
}
