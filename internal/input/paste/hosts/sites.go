package hosts

import (
	"iter"
	"net/netip"

	"github.com/arpflux/arpflux/evidence"
)

// network is a subnet on one kind of link, as one author has it. Other people use the same private
// subnets at sites of their own.
type network struct {
	subnet netip.Prefix
	link   evidence.Link
	author string
}

// separateSites leaves each subnet the MTUs of one author's machines, so that no two sites are compared.
// That author is one whose own MTUs disagree, or else the first.
func (f *fleet) separateSites(hosts []evidence.Host) {
	mtus := map[network]int{}
	chosen := map[netip.Prefix]string{}
	for n, p := range f.networks(hosts) {
		mtu, shown := mtus[n]
		_, hasAuthor := chosen[n.subnet]
		if !hasAuthor || (shown && mtu != p.MTU) {
			chosen[n.subnet] = n.author
		}
		mtus[n] = p.MTU
	}
	for n, p := range f.networks(hosts) {
		kept := network{subnet: n.subnet, link: n.link, author: chosen[n.subnet]}
		if n != kept && p.MTU != mtus[kept] {
			p.MTU = 0
			f.note("different people show machines in %s; they are taken to be on different networks.", n.subnet)
		}
	}
}

// networks gives each port whose MTU is known, once for each IPv4 network that it is on. The hosts are
// those of f.machines, in the same order.
func (f *fleet) networks(hosts []evidence.Host) iter.Seq2[network, *evidence.Port] {
	return func(yield func(network, *evidence.Port) bool) {
		for i, m := range f.machines {
			for j := range hosts[i].Ports {
				p := &hosts[i].Ports[j]
				for _, a := range ipv4.of(p.Addresses) {
					if p.MTU <= 0 || isInternal(p.Name) {
						break
					}
					if !yield(network{subnet: a.Prefix.Masked(), link: p.Link, author: m.author}, p) {
						return
					}
				}
			}
		}
	}
}
