package target

import (
	"hash/fnv"
	"net/netip"
	"slices"

	"github.com/arpflux/arpflux/evidence"
)

// Node is one host's targets.
type Node struct {
	Name      string
	Addresses []netip.Addr
	Self      bool
}

// Peers lists the hosts of an inventory with those of their IPv4 addresses that self can ask for
// from the named ports, or from any. Addresses that several hosts have are each one's own business.
func Peers(inventory []evidence.Host, self evidence.Host, ports []string) []Node {
	var subnets []netip.Prefix
	for _, p := range self.Ports {
		for _, a := range p.Addresses {
			if asks(p) && (len(ports) == 0 || slices.Contains(ports, p.Name)) && !slices.Contains(subnets, a.Prefix.Masked()) {
				subnets = append(subnets, a.Prefix.Masked())
			}
		}
	}
	own, holders := ownAddresses(self), map[netip.Addr]int{}
	for _, h := range inventory {
		for a := range ownAddresses(h) {
			holders[a]++
		}
	}
	var nodes []Node
	for _, h := range inventory {
		n := Node{Name: h.Name}
		for _, p := range h.Ports {
			for _, a := range p.Addresses {
				address := a.Prefix.Addr()
				onLink := slices.ContainsFunc(subnets, func(s netip.Prefix) bool { return s.Contains(address) })
				if private := holders[address] > 1 && own[address]; asks(p) && address.Is4() && !address.IsLinkLocalUnicast() && onLink && !private {
					n.Addresses, n.Self = append(n.Addresses, address), n.Self || own[address]
				}
			}
		}
		if len(n.Addresses) > 0 {
			nodes = append(nodes, n)
		}
	}
	return nodes
}

func asks(p evidence.Port) bool {
	return p.State == evidence.StateUp && !p.NoARP && (p.Link == evidence.LinkEthernet || p.Link == evidence.LinkInfiniBand)
}

func ownAddresses(h evidence.Host) map[netip.Addr]bool {
	own := map[netip.Addr]bool{}
	for _, p := range h.Ports {
		for _, a := range p.Addresses {
			own[a.Prefix.Addr()] = true
		}
	}
	return own
}

// Group makes nodes of targets, by the inventory or else by their labels. A target of which
// neither tells is a node alone.
func Group(targets []netip.Addr, labels []evidence.Label, inventory []evidence.Host, self evidence.Host) []Node {
	names := map[netip.Addr]string{}
	for _, l := range labels {
		names[l.Address] = l.Host
	}
	for _, h := range inventory {
		for a := range ownAddresses(h) {
			names[a] = h.Name + "\x00" + h.Source
		}
	}
	own, index := ownAddresses(self), map[string]int{}
	var nodes []Node
	for _, a := range targets {
		name, ok := names[a]
		if !ok {
			name = a.String()
		}
		i, ok := index[name]
		if !ok {
			i, index[name], nodes = len(nodes), len(nodes), append(nodes, Node{Name: name})
		}
		nodes[i].Addresses, nodes[i].Self = append(nodes[i].Addresses, a), nodes[i].Self || own[a]
	}
	return nodes
}

// Sample picks the addresses of n peers, or of all if n is 0. Nodes stand in a ring and each takes
// the same steps from its own place, so in one rotation each is also asked by exactly n. Successive
// rotations go round the ring. A prober that is not among the nodes takes a place by its seed.
func Sample(nodes []Node, n int, rotation uint64, seed string) []netip.Addr {
	nodes = slices.Clone(nodes)
	slices.SortStableFunc(nodes, func(a, b Node) int { return a.Addresses[0].Compare(b.Addresses[0]) })
	place := slices.IndexFunc(nodes, func(n Node) bool { return n.Self })
	nodes = slices.DeleteFunc(nodes, func(n Node) bool { return n.Self })
	if place < 0 {
		h := fnv.New32a()
		h.Write([]byte(seed))
		place = int(h.Sum32() >> 1)
	}
	if n == 0 || n > len(nodes) {
		n = len(nodes)
	}
	var addresses []netip.Addr
	for k := range uint64(n) {
		size := uint64(len(nodes))
		addresses = append(addresses, nodes[(uint64(place)+rotation%size*uint64(n)+k)%size].Addresses...)
	}
	return addresses
}
