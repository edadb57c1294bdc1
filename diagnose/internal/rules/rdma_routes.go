package rules

import (
	"fmt"
	"net/netip"
	"slices"

	"github.com/arpflux/arpflux/diagnose/internal/facts"
	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/finding"
	"github.com/arpflux/arpflux/internal/list"
)

func init() { register("RDMA routes", rankTables+30, rdmaRoutes) }

// rdmaRoutes reports routes to an RDMA subnet that leave by a port without RDMA.
func rdmaRoutes(f *facts.Facts) (r Result) {
	peers := rdmaPeers(f)
	for _, h := range f.Hosts.Judged {
		if !h.Read.RDMA || !slices.ContainsFunc(list.Pointers(h.Ports), facts.HasRDMA) {
			continue
		}
		predictions := list.Pointers(h.Predictions())
		served := map[netip.Prefix]bool{}
		for _, p := range predictions {
			served[p.Subnet] = served[p.Subnet] || facts.HasRDMA(p.Port)
		}
		for _, p := range predictions {
			to := p.Peer
			if !facts.HasRDMA(p.Port) {
				to = peers[p.Subnet]
				if served[p.Subnet] || !to.IsValid() || !isKnownPeer(h, p.Port, to) {
					continue
				}
			}
			path := h.Model().Egress(netip.Addr{}, to)
			out := h.Port(path.Port)
			if !path.Known || out == nil || facts.HasRDMA(out) || h.Model().VRF(p.Port.Name) != "" {
				continue
			}
			found := finding.Finding{
				ID: finding.NonRDMARoute, Basis: finding.Predicted, Address: p.Address, Host: h.Name,
				Summary:  fmt.Sprintf("the route to RDMA peers in %s leaves by %s, which has no RDMA device", p.Subnet, out.Name),
				Evidence: []string{"predicted: " + path.Words()}, HWAddrs: facts.HWAddrs(out),
			}
			if !facts.HasRDMA(p.Port) { // It may be a management network whose ports can do RDMA by chance.
				found.Severity = finding.Warning
				found.Evidence = append(found.Evidence, to.String()+" is on an RDMA port, and this host has none in that subnet")
			}
			r.report(found)
		}
	}
	return r
}

// rdmaPeers gives, for each subnet, the first address that a known host has on an RDMA port.
func rdmaPeers(f *facts.Facts) map[netip.Prefix]netip.Addr {
	peers := map[netip.Prefix]netip.Addr{}
	for _, h := range f.Hosts.All {
		for i := range h.Ports {
			for _, a := range h.Ports[i].Addresses {
				if facts.HasRDMA(&h.Ports[i]) && !peers[a.Prefix.Masked()].IsValid() {
					peers[a.Prefix.Masked()] = a.Prefix.Addr()
				}
			}
		}
	}
	return peers
}

// isKnownPeer reports whether an address in a port's subnet is on its network. In pasted text it may be
// on somebody else's, unless the host has it as a neighbour.
func isKnownPeer(h *facts.Host, port *evidence.Port, peer netip.Addr) bool {
	return port.Line == 0 || slices.ContainsFunc(h.Neighbors, func(n evidence.Neighbor) bool { return n.Address == peer })
}
