package diagnose

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/arpflux/arpflux/evidence"
)

// judgeGIDs reports addresses that RoCEv2 cannot use.
func judgeGIDs(t *trial) {
	for _, h := range t.known.all {
		if !h.judged {
			continue
		}
		for _, r := range h.RDMA {
			if r.IWARP || r.Link == evidence.LinkInfiniBand {
				continue
			}
			name := fmt.Sprintf("%s/%d", r.Device, r.Number)
			for i := range h.Ports {
				if p := &h.Ports[i]; p.RDMA == name && p.Master == "" && (p.State == evidence.StateUp || p.State == "") {
					t.checkGIDs(h, p, r)
				}
			}
		}
	}
}

func (t *trial) checkGIDs(h *host, p *evidence.Port, r evidence.RDMAPort) {
	for _, a := range p.Addresses {
		address := a.Prefix.Addr()
		switch {
		case a.Tentative || address.Is6() && address.IsLinkLocalUnicast():
		case !r.GIDsRead:
			t.untested = merge(t.untested[:min(len(t.untested), maxUntested)], "GIDs of "+p.RDMA+": its table was not read")
		case !slices.ContainsFunc(r.GIDs, func(g evidence.GID) bool { return g.RoCEv2 && g.Address == address }):
			t.report(Finding{
				ID: GIDMissing, Address: address, Host: h.Name, HWAddrs: hwAddrs(p),
				Summary:  fmt.Sprintf("%s has no RoCEv2 GID for %s", p.RDMA, address),
				Evidence: []string{fmt.Sprintf("the address is on %s, and none of the %d GIDs of %s%s is it", p.Name, len(r.GIDs), p.RDMA, at(r.Line))},
			})
		}
	}
}

func hasRDMA(p *evidence.Port) bool { return p.RDMA != "" || p.Link == evidence.LinkInfiniBand }

// judgeRDMARoutes reports routes to an RDMA subnet that leave by a port without RDMA.
func judgeRDMARoutes(t *trial) {
	peers := map[netip.Prefix][]netip.Addr{} // a few RDMA addresses of each subnet
	for _, h := range t.known.all {
		for i := range h.Ports {
			for _, a := range h.Ports[i].Addresses {
				if subnet := a.Prefix.Masked(); hasRDMA(&h.Ports[i]) && len(peers[subnet]) < 2 {
					peers[subnet] = append(peers[subnet], a.Prefix.Addr())
				}
			}
		}
	}
	for _, h := range t.known.all {
		if !h.judged || !h.Read.RDMA || !slices.ContainsFunc(h.Ports, func(p evidence.Port) bool { return hasRDMA(&p) }) {
			continue
		}
		served := map[netip.Prefix]bool{}
		for _, p := range h.predict() {
			served[p.Subnet] = served[p.Subnet] || hasRDMA(p.Port)
		}
		for _, p := range h.predict() {
			about, to := p.Address, p.Peer
			if !hasRDMA(p.Port) {
				if served[p.Subnet] || len(peers[p.Subnet]) == 0 {
					continue
				}
				// In pasted text, that peer may be on somebody else's network.
				if to = peers[p.Subnet][0]; p.Port.Line > 0 && !slices.ContainsFunc(h.Neighbors, func(n evidence.Neighbor) bool { return n.Address == to }) {
					continue
				}
			}
			path := h.model.Egress(netip.Addr{}, to)
			i := slices.IndexFunc(h.Ports, func(o evidence.Port) bool { return o.Name == path.Port })
			if !path.Known || i < 0 || hasRDMA(&h.Ports[i]) || h.model.VRF(p.Port.Name) != "" {
				continue
			}
			f := Finding{
				ID: NonRDMARoute, Basis: BasisPredicted, Address: about, Host: h.Name, HWAddrs: hwAddrs(&h.Ports[i]),
				Summary:  fmt.Sprintf("the route to RDMA peers in %s leaves by %s, which has no RDMA device", p.Subnet, path.Port),
				Evidence: []string{"predicted: " + path.Words()},
			}
			if !hasRDMA(p.Port) { // it may be a management network whose ports are RDMA-capable by chance
				f.Severity = SeverityWarning
				f.Evidence = append(f.Evidence, fmt.Sprintf("%s is on an RDMA port, and this host has none in that subnet", to))
			}
			t.report(f)
		}
	}
}

// judgeMTUs reports ports whose MTU is not that of the rest of their subnet.
func judgeMTUs(t *trial) {
	type segment struct {
		subnet netip.Prefix
		link   evidence.Link
	}
	type member struct {
		place
		address netip.Addr
	}
	var order []segment
	members := map[segment][]member{}
	for _, h := range t.known.all {
		if !h.judged {
			continue
		}
		for _, p := range h.predict() {
			// An address that many hosts have is on a private bridge of each.
			if key := (segment{p.Subnet, p.Port.Link}); p.Port.MTU > 0 && oneHost(t.known.byAddress[p.Address]) != nil {
				if members[key] == nil {
					order = append(order, key)
				}
				members[key] = append(members[key], member{place{h, p.Port}, p.Address})
			}
		}
	}
	for _, key := range order {
		counts := map[int]int{}
		usual := members[key][0]
		for _, m := range members[key] {
			counts[m.port.MTU]++
		}
		for _, m := range members[key] {
			if a, b := counts[m.port.MTU], counts[usual.port.MTU]; a > b || a == b && m.port.MTU > usual.port.MTU {
				usual = m
			}
		}
		for _, m := range members[key] {
			if m.port.MTU != usual.port.MTU {
				t.report(Finding{
					ID: MTUMismatch, Severity: SeverityWarning, Basis: BasisPredicted, Address: m.address, Host: m.host.Name, HWAddrs: hwAddrs(m.port),
					Summary: fmt.Sprintf("%s has an MTU of %d, and others in %s have %d", m.port.Name, m.port.MTU, key.subnet, usual.port.MTU),
					Evidence: []string{strings.TrimSpace(fmt.Sprintf("%s %s%s has %d, as %d of the subnet's %d ports do",
						usual.host.Name, usual.port.Name, at(usual.port.Line), usual.port.MTU, counts[usual.port.MTU], len(members[key])))},
				})
			}
		}
	}
}
