package diagnose

import (
	"fmt"
	"net/netip"
	"slices"

	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/kernel"
)

// judgeSymptoms reports what RDMA stacks complained of. None of it proves flux.
func judgeSymptoms(t *trial) {
	judgeBareRoutes(t)
	addressed := map[evidence.SymptomKind][]netip.Addr{}
	for _, s := range t.ev.Symptoms {
		if s.Address.IsValid() && len(addressed[s.Kind]) < 2 {
			addressed[s.Kind] = merge(addressed[s.Kind], s.Address)
		}
	}
	var vague []func()
	for _, s := range t.ev.Symptoms {
		subject := "the peer"
		if s.Address.IsValid() {
			subject = s.Address.String()
		}
		f := Finding{Address: s.Address, Host: s.Host, Evidence: []string{s.Detail + at(s.Ref.Line)}}
		holder, held := t.known.holder(s.Address)
		if s.Kind == evidence.SymptomRejected || s.Kind == evidence.SymptomUnanswered || s.Kind == evidence.SymptomUnresolved {
			if f.Host = ""; held { // these are about the other end
				f.Host = holder.host.Name
			}
		}
		switch s.Kind {
		case evidence.SymptomNoDevice:
			port, why := t.routeOut(s)
			f.ID, f.Evidence = NonRDMARoute, append(f.Evidence, why...)
			f.Summary = fmt.Sprintf("the route to %s leaves by %s, which has no RDMA device", subject, port)
			if port == "" {
				f.Summary = "the route to " + subject + " probably leaves by a port with no RDMA device"
			}
		case evidence.SymptomUnresolved:
			f.ID, f.Summary = NoAnswer, "nothing answered ARP for "+subject
			if _, said := t.index[findingKey{SilentPort, s.Address}]; said {
				f.ID = SilentPort
			}
		case evidence.SymptomRejected:
			f.ID, f.Summary = CMRejected, "a connection to "+subject+" was rejected"
			f.Evidence = append(f.Evidence, t.suspicion(s.Address, "with no listener on that port, or one bound to another address, it looks the same")...)
		case evidence.SymptomUnanswered:
			f.ID, f.Summary = CMUnanswered, "a connection request to "+subject+" got no reply"
			f.Evidence = append(f.Evidence, t.suspicion(s.Address, "a firewall on UDP 4791 or a missing GID looks the same")...)
		case evidence.SymptomPortMismatch:
			f.ID, f.Summary = CMPortMismatch, "a connection arrived on one port of an adapter, and was accepted on another"
			f.Evidence = append(f.Evidence, "on InfiniBand that happens when the other port answered ARP, so flux is likely but unproven")
		case evidence.SymptomProtection:
			f.ID, f.Summary = LocalProtectionError, "a completion failed on a local memory key"
			f.Evidence = append(f.Evidence, "the memory was probably registered on another device than the connection's. "+
				"That is not ARP flux, and no ARP setting cures it")
		case evidence.SymptomUnknownSource:
			f.ID, f.Summary = IBACMUnknownSource, "ibacm has no endpoint for its own source address"
			if s.Address.IsValid() {
				f.Summary += ", " + subject
			}
			if held && f.Host == "" {
				f.Host = holder.host.Name
			}
			if held && len(holder.host.Endpoints) > 0 && !slices.ContainsFunc(holder.host.Endpoints, func(e evidence.Endpoint) bool { return e.Name == subject }) {
				f.Evidence = append(f.Evidence, "its ibacm_addr.cfg"+at(holder.host.Endpoints[0].Line)+" does not list the address")
			}
			f.Evidence = append(f.Evidence, "this is ibacm's own table, and not ARP flux")
		default:
			t.unsettled = true
			t.untested = merge(t.untested[:min(len(t.untested), maxUntested)], "the cause of "+f.Evidence[0])
			continue
		}
		if other := addressed[s.Kind]; !s.Address.IsValid() && len(other) == 1 { // the same failure, told twice
			f.Address = other[0]
			vague = append(vague, func() { t.report(f, s.Ref) })
			continue
		}
		t.report(f, s.Ref)
	}
	for _, report := range vague {
		report()
	}
}

// suspicion words whether the address's host could have answered from the wrong port.
func (t *trial) suspicion(address netip.Addr, otherwise string) []string {
	if _, open := t.index[findingKey{SharedSubnet, address}]; !open {
		return nil
	}
	return []string{"that host has several ports in the subnet, so flux is likely but unproven: " + otherwise}
}

// routeOut finds the port by which a complaining host reaches the address. If the text does not say
// which host complained, all that could have must agree.
func (t *trial) routeOut(s evidence.Symptom) (port string, why []string) {
	if s.Port != "" || s.Address.Is6() {
		return s.Port, nil
	}
	hosts := t.known.all
	if i := slices.IndexFunc(hosts, func(h *host) bool { return h.Name == s.Host }); i >= 0 {
		hosts = hosts[i : i+1]
	} else if s.Host != "" || len(hosts) > maxSuspects {
		return "", nil
	}
	holder, held := t.known.holder(s.Address)
	for _, h := range hosts {
		if held && holder.host == h {
			continue
		}
		path := mainRoute(h, s.Address)
		if !path.Known || path.Route == nil {
			continue
		}
		route := fmt.Sprintf("%s reaches it by %s%s", hostOr(h.Name), path.Words(), at(path.Route.Line))
		if i := slices.IndexFunc(h.Ports, func(p evidence.Port) bool { return p.Name == path.Port }); i >= 0 && hasRDMA(&h.Ports[i]) {
			return "", []string{route + ", an RDMA port; if that was so when the error came, look for a missing GID or driver instead"}
		}
		if port != "" && port != path.Port {
			return "", nil
		}
		port, why = path.Port, append(why, route)
	}
	return port, why
}

const maxSuspects = 8

// mainRoute is the host's way to the address, or else to the peers of its first RDMA port. It goes
// by the main table if the rules were not read.
func mainRoute(of *host, to netip.Addr) kernel.Path {
	for _, p := range of.predict() {
		if !to.IsValid() && hasRDMA(p.Port) {
			to = p.Peer
		}
	}
	if !to.IsValid() {
		return kernel.Path{}
	}
	h := *of.Host
	if !h.Read.Rules {
		h.Read.Rules, h.Rules = true, []evidence.Rule{{Action: evidence.ActionLookup, Table: evidence.TableMain}}
	}
	return kernel.New(&h).Egress(netip.Addr{}, to)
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
