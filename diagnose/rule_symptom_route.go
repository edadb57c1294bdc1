package diagnose

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/kernel"
)

// way is the port by which a host reaches an address, as far as pasted text shows it.
type way struct {
	port       string
	rdma, sure bool
	tied       bool // an RDMA port has as good a claim
	words      string
}

const maxSuspects = 8

// blameRoute words ADDR_ERROR -19. If the host that complained is not shown under its name, all
// that could be it must agree.
func (t *trial) blameRoute(f *Finding, s evidence.Symptom, subject string) {
	w := way{port: s.Port, sure: true}
	var proof []string
	if s.Port == "" && !s.Address.Is6() {
		hosts, named := t.suspects(s)
		for _, h := range hosts {
			next := h.wayTo(s.Address)
			if next.port == "" {
				continue
			}
			if w.port != "" && (w.port != next.port || w.rdma != next.rdma) {
				w, proof = way{}, nil
				break
			}
			next.sure = next.sure && w.sure && (named || s.Host == "")
			w, proof = next, append(proof, next.words)
			if len(hosts) == 1 && s.Host == "" && s.Address.IsValid() && w.sure && !w.rdma {
				f.Host = h.Name
			}
		}
	}
	f.ID, f.Evidence = NonRDMARoute, append(f.Evidence, proof...)
	switch {
	case w.port == "" || w.rdma && !w.sure:
		f.Summary = "the route to " + subject + " probably leaves by a port with no RDMA device"
	case w.rdma:
		f.Severity, t.unsettled = SeverityWarning, true
		f.Summary = fmt.Sprintf("RDMA CM found no device for %s, though the route that is shown leaves by %s, an RDMA port", subject, w.port)
		f.Evidence = append(f.Evidence, "if that was so when the error came, look for a missing GID or driver instead")
	case w.sure:
		f.Summary = fmt.Sprintf("the route to %s leaves by %s, which has no RDMA device", subject, w.port)
	default:
		f.Summary = fmt.Sprintf("the route to %s probably leaves by %s, which has no RDMA device", subject, w.port)
	}
}

// suspects are the hosts that may have given an error.
func (t *trial) suspects(s evidence.Symptom) (hosts []*host, named bool) {
	all := t.known.all
	if i := slices.IndexFunc(all, func(h *host) bool { return h.Name == s.Host }); i >= 0 {
		return all[i : i+1], true
	}
	if len(all) > maxSuspects {
		return nil, false
	}
	for _, h := range all {
		holds := slices.ContainsFunc(t.known.byAddress[s.Address], func(p place) bool { return p.host == h })
		near := !s.Address.IsValid() || len(h.predict()) == 0 || slices.ContainsFunc(h.predict(), func(p kernel.Prediction) bool { return p.Subnet.Contains(s.Address) })
		if !holds && near {
			hosts = append(hosts, h)
		}
	}
	return hosts, false
}

// wayTo finds the way to the address, or else to the peers of the host's first RDMA port. It goes
// by the main table if the rules were not read.
func (h *host) wayTo(to netip.Addr) way {
	for _, p := range h.predict() {
		if !to.IsValid() && hasRDMA(p.Port) {
			to = p.Peer
		}
	}
	if !to.IsValid() {
		return way{}
	}
	main := *h.Host
	if !main.Read.Rules {
		main.Read.Rules, main.Rules = true, []evidence.Rule{{Action: evidence.ActionLookup, Table: evidence.TableMain}}
	}
	path := kernel.New(&main).Egress(netip.Addr{}, to)
	if !path.Known || path.Route == nil {
		return h.likelyWay(to)
	}
	return way{
		port: path.Port, rdma: h.isRDMA(path.Port), sure: true,
		words: fmt.Sprintf("%s reaches it by %s%s", hostOr(h.Name), path.Words(), at(path.Route.Line)),
	}
}

func (h *host) isRDMA(port string) bool {
	return slices.ContainsFunc(h.Ports, func(p evidence.Port) bool { return p.Name == port && hasRDMA(&p) })
}

// likelyWay takes the longest match among the routes that are shown, and those that the ports' addresses bring.
func (h *host) likelyWay(to netip.Addr) way {
	var w way
	bits := 0
	for _, r := range h.Routes {
		if r.Table == evidence.TableMain && len(r.Hops) == 1 && r.To.Contains(to) && r.To.Bits() > bits {
			port := r.Hops[0].Port
			w, bits = way{port: port, rdma: h.isRDMA(port), sure: r.To.IsSingleIP()}, r.To.Bits()
			w.words = fmt.Sprintf("%s has a route to %s on %s%s", hostOr(h.Name), r.To, port, at(r.Line))
		}
	}
	var plain, rdma *kernel.Prediction
	for i, p := range h.predict() {
		best := &plain
		if hasRDMA(p.Port) {
			best = &rdma
		}
		if p.Subnet.Contains(to) && p.Subnet.Bits() > bits && (*best == nil || p.Subnet.Bits() > (*best).Subnet.Bits()) {
			*best = &h.predictions[i]
		}
	}
	if plain == nil || rdma == nil || rdma.Subnet.Bits() > plain.Subnet.Bits() {
		return w
	}
	w = way{port: plain.Port.Name, tied: rdma.Subnet == plain.Subnet}
	w.words = fmt.Sprintf("%s has %s on %s%s and %s on %s%s; ", hostOr(h.Name), plain.Subnet, w.port, at(plain.Port.Line), rdma.Subnet, rdma.Port.Name, at(rdma.Port.Line))
	if w.tied {
		w.words += "the port that came up first gets the traffic"
	} else {
		w.words += "the longer prefix wins"
	}
	return w
}

// reportDetour explains an error about an IPoIB address that the complaining host reaches by Ethernet. Some
// tools print ADDR_ERROR without the status that would say so.
func (t *trial) reportDetour(s evidence.Symptom) bool {
	holder, held := t.holderFor(s)
	hosts, named := t.suspects(s)
	if !strings.Contains(s.Detail, "ADDR_ERROR") || !held || !named || holder.port.Link != evidence.LinkInfiniBand || holder.host == hosts[0] {
		return false
	}
	h := hosts[0]
	w := h.wayTo(s.Address)
	if w.tied || w.rdma || !slices.ContainsFunc(h.Ports, func(p evidence.Port) bool { return p.Name == w.port && p.Link == evidence.LinkEthernet }) {
		return false
	}
	t.report(Finding{
		ID: NonRDMARoute, Basis: BasisPredicted, Address: s.Address, Host: h.Name,
		Summary:  fmt.Sprintf("%s is on InfiniBand, and the route to it leaves by %s, which is Ethernet", s.Address, w.port),
		Evidence: []string{s.Detail + at(s.Ref.Line), w.words},
	}, s.Ref)
	return true
}

// judgeBareRoutes reports ports that share a subnet on hosts whose routes are shown, but no address.
func judgeBareRoutes(t *trial) {
	for _, h := range t.known.all {
		if !h.judged || h.Read.Ports || slices.ContainsFunc(h.Ports, func(p evidence.Port) bool { return len(p.Addresses) > 0 }) {
			continue
		}
		first := map[netip.Prefix]string{}
		for _, r := range h.Routes {
			if r.Table != evidence.TableMain || r.Scope != evidence.ScopeLink || len(r.Hops) != 1 || r.Hops[0].LinkDown ||
				r.To.IsSingleIP() || !r.To.Addr().IsGlobalUnicast() {
				continue
			}
			if port, other := r.Hops[0].Port, first[r.To]; other == "" {
				first[r.To] = port
			} else if other != port {
				t.report(Finding{
					ID: SharedSubnet, Severity: SeverityWarning, Basis: BasisPredicted, Host: h.Name,
					Summary:  fmt.Sprintf("%s shares %s with %s, and their addresses are not shown", other, r.To, port),
					Evidence: []string{fmt.Sprintf("%s has a route to it on each%s", hostOr(h.Name), at(r.Line))},
				})
			}
		}
	}
}
