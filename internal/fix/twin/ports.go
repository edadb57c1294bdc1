package twin

import (
	"cmp"
	"net/netip"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/arpflux/arpflux/evidence"
)

const (
	loopback = "lo"
	// loopbackStandIn holds the addresses of lo, which a scenario cannot configure.
	loopbackStandIn = "lo-addresses"
	defaultMTU      = 1500
)

func (r *replica) copyPorts() {
	h := r.filled
	needed := r.neededPorts()
	hasRDMA := slices.ContainsFunc(h.Ports, func(p evidence.Port) bool { return p.RDMA != "" })
	if !hasRDMA {
		r.notes.add("no RDMA device is known; every port of the twin answers CM all the same, so that a probe can prove who holds an address")
	}
	for i, source := range h.Ports {
		p := &port{Port: source, rdma: source.RDMA != "" || source.Link == evidence.LinkInfiniBand || !hasRDMA, vrf: r.model.VRF(source.Name)}
		p.Addresses = r.copyAddresses(source)
		member := source.Master != "" && p.vrf == ""
		switch idle := len(p.Addresses) == 0 && !needed[p.Name]; {
		case source.Link == evidence.LinkLoopback || source.Name == loopback:
			if len(p.Addresses) > 0 {
				r.notes.add("the addresses of lo are on " + loopbackStandIn + ", a port without ARP")
				p.Name, p.NoARP, p.rdma, p.MTU = loopbackStandIn, true, false, 0
				r.ports = append(r.ports, p)
			}
			continue
		case !nameable(p.Name):
			r.notes.add("left out, as a lab cannot have such a name", p.Name)
			continue
		case source.Kind == "vrf":
			r.vrfs = append(r.vrfs, &h.Ports[i])
			for _, a := range p.Addresses {
				r.notes.add("left out: the addresses of a VRF itself", a.Prefix.String())
			}
			continue
		case idle && member:
			r.notes.add("left out, as their bond or bridge stands for them", p.Name)
			continue
		case idle && (source.Kind != "" || source.Link == evidence.LinkOther):
			r.notes.add("left out, as virtual ports with no address", p.Name)
			continue
		case source.Link == evidence.LinkInfiniBand:
			r.notes.add("IPoIB in the host, and Ethernet in the twin", p.Name)
		case source.Kind != "" && source.Kind != "veth":
			r.notes.add("plain ports in the twin", p.Name+" ("+source.Kind+")")
		}
		p.NoARP = p.NoARP || member || source.Link == evidence.LinkOther
		r.ports = append(r.ports, p)
	}
	for _, p := range r.ports {
		least := 68
		if slices.ContainsFunc(p.Addresses, func(a evidence.Address) bool { return a.Prefix.Addr().Is6() }) {
			least = 1280
		}
		p.MTU = min(max(cmp.Or(p.MTU, defaultMTU), least), 65535)
	}
}

// neededPorts names the ports that matter even with no address, because traffic for a peer may take them.
func (r *replica) neededPorts() map[string]bool {
	needed := map[string]bool{}
	for _, route := range r.filled.Routes {
		if route.To.IsSingleIP() { // as to a pod; the prober keeps clear of these
			continue
		}
		for _, p := range r.asked {
			if route.To.Overlaps(p.Subnet) {
				for _, hop := range route.Hops {
					needed[hop.Port] = true
				}
				break
			}
		}
	}
	for _, rule := range r.filled.Rules {
		if rule.Not {
			needed[rule.In], needed[rule.Out] = true, true
		}
	}
	return needed
}

func (r *replica) copyAddresses(p evidence.Port) []evidence.Address {
	var kept []evidence.Address
	for _, a := range p.Addresses {
		switch addr := a.Prefix.Addr(); {
		case addr.IsLoopback(), addr.Is6() && addr.IsLinkLocalUnicast(): // the lab's kernel makes its own
		case !unicast(addr), a.Tentative, slices.ContainsFunc(kept, func(k evidence.Address) bool { return k.Prefix.Addr() == addr }):
			r.notes.add("left out, as tentative, repeated or not unicast", a.Prefix.String()+" of "+p.Name)
		default:
			if addr.Is6() || !unicast(a.Peer.Addr()) {
				a.Peer = netip.Prefix{}
			}
			if addr.Is6() || a.Scope != evidence.ScopeLink && a.Scope != evidence.ScopeHost {
				a.Scope = evidence.ScopeGlobal
			}
			kept = append(kept, a)
		}
	}
	return kept
}

func (r *replica) port(name string) *port {
	if i := slices.IndexFunc(r.ports, func(p *port) bool { return p.Name == name }); i >= 0 {
		return r.ports[i]
	}
	return nil
}

func (r *replica) holds(a netip.Addr) bool {
	return slices.ContainsFunc(r.ports, func(p *port) bool { return p.holds(a) })
}

func (p *port) holds(a netip.Addr) bool {
	return slices.ContainsFunc(p.Addresses, func(own evidence.Address) bool { return own.Prefix.Addr() == a })
}

func (p *port) hasIPv6() bool {
	return slices.ContainsFunc(p.Addresses, func(a evidence.Address) bool { return a.Prefix.Addr().Is6() })
}

func unicast(a netip.Addr) bool {
	return (a.IsGlobalUnicast() || a.IsLinkLocalUnicast()) && !a.Is4In6() && a.Zone() == ""
}

// nameable is the kernel's rule, dev_valid_name, within what YAML can hold. To the kernel, the byte 0xa0 is a space.
func nameable(name string) bool {
	return len(name) <= 15 && utf8.ValidString(name) && !slices.Contains([]string{"", ".", "..", "all", "default"}, name) &&
		!strings.ContainsAny(name, "/:% \t\n\v\f\r\x00") && !strings.Contains(name, "\xa0")
}
