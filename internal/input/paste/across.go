package paste

import (
	"net/netip"

	"github.com/arpflux/arpflux/evidence"
)

// partSites leaves each subnet the MTUs of one author's machines: those that disagree, or else the
// first. Other people use the same private subnets on networks of their own.
func (f *fleet) partSites(hosts []evidence.Host) {
	type site struct {
		subnet netip.Prefix
		author string
	}
	each := func(visit func(site, *evidence.Port)) {
		for i, m := range f.machines {
			for j := range hosts[i].Ports {
				p := &hosts[i].Ports[j]
				for _, a := range family(p.Addresses, true) {
					if p.MTU > 0 && !private(p.Name) {
						visit(site{a.Prefix.Masked(), m.author}, p)
					}
				}
			}
		}
	}
	type medium struct {
		site
		link evidence.Link
	}
	mtus, kept := map[medium]int{}, map[netip.Prefix]string{}
	each(func(s site, p *evidence.Port) {
		mtu, shown := mtus[medium{s, p.Link}]
		if _, taken := kept[s.subnet]; !taken || shown && mtu != p.MTU {
			kept[s.subnet] = s.author
		}
		mtus[medium{s, p.Link}] = p.MTU
	})
	each(func(s site, p *evidence.Port) {
		if other := (site{s.subnet, kept[s.subnet]}); other != s && mtus[medium{other, p.Link}] != p.MTU {
			p.MTU = 0
			f.note("different people show machines in %s; they are taken to be on different networks.", s.subnet)
		}
	})
}

// restoreIPoIB gives a port of ifconfig the whole address that a neighbour entry has for it. Its
// link-local address is made from the same GUID.
func restoreIPoIB(hosts []evidence.Host) {
	const universal = 2 // the bit that a link-local address sets
	byGUID := map[[8]byte]evidence.HWAddr{}
	for _, h := range hosts {
		for _, n := range h.Neighbors {
			if n.HWAddr.IsInfiniBand() {
				guid := [8]byte(n.HWAddr.Bytes()[12:])
				guid[0] |= universal
				byGUID[guid] = n.HWAddr
			}
		}
	}
	for _, h := range hosts {
		for i := range h.Ports {
			if p := &h.Ports[i]; p.Link == evidence.LinkInfiniBand && p.HWAddr.IsZero() {
				p.HWAddr = byGUID[serial(p.Addresses)]
			}
		}
	}
}
