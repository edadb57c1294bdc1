package diagnose

import (
	"fmt"
	"net/netip"
	"slices"

	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/kernel"
)

// judgeUnpredicted covers the addresses for which the model can imagine no peer, as for a /32.
// Only a self-test can tell who answers for those.
func (t *trial) judgeUnpredicted(h *host) {
	predicted := map[netip.Addr]bool{}
	for _, p := range h.predict() {
		predicted[p.Address] = true
	}
	var left []netip.Addr
	for i := range h.Ports {
		port := &h.Ports[i]
		for _, a := range port.Addresses {
			address := a.Prefix.Addr()
			if !address.Is4() || !a.Prefix.IsSingleIP() || predicted[address] || address.IsLinkLocalUnicast() || a.Scope == evidence.ScopeHost || !h.model.Live(port) {
				continue
			}
			predicted[address] = true
			if h.self == nil || !t.witnessRivals(h, kernel.Prediction{Port: port, Address: address}) {
				left = append(left, address)
			}
		}
	}
	if len(left) > 0 && len(h.predictions) > 0 && len(t.untested) < maxUntested {
		t.untested = merge(t.untested, fmt.Sprintf("who answers for %s: a /32 has no subnet to predict from; a probe from a peer tells", addressList(left)))
	}
}

// witnessRivals reports the other ports that the self-test saw answer for an address, if there are any.
func (t *trial) witnessRivals(h *host, p kernel.Prediction) bool {
	segment := slices.IndexFunc(h.self.Segments, func(s []string) bool { return slices.Contains(s, p.Port.Name) })
	if segment < 0 {
		return false
	}
	f := Finding{ID: SharedSubnet, Severity: SeverityWarning, Address: p.Address, Host: h.Name}
	ports := []*evidence.Port{p.Port}
	own, _ := h.replied(p, p.Port)
	for i := range h.Ports {
		port := &h.Ports[i]
		if !slices.Contains(h.self.Segments[segment], port.Name) {
			continue
		}
		if answered, _ := h.replied(p, port); answered && port.HWAddr != p.Port.HWAddr && !h.carries(port, p.Port) {
			ports = append(ports, port)
			f.Evidence = append(f.Evidence, answeredSelf(port))
			// Even a loose rp_filter mutes a port that has no address.
			if own && h.unfiltered(p.Port) && h.unfiltered(port) && len(port.Addresses) > 0 {
				f.ID, f.Severity = ARPFlux, SeverityFault
			}
		}
	}
	if len(ports) == 1 {
		return false
	}
	f.HWAddrs, f.Summary = hwAddrs(ports...), fmt.Sprintf("%s answer for %s", and(portNames(ports)), p.Address)
	if f.ID == SharedSubnet {
		f.Summary = fmt.Sprintf("%s may answer for %s, which is on %s; a probe from a peer tells", and(portNames(ports[1:])), p.Address, p.Port.Name)
	}
	t.report(f)
	return true
}
