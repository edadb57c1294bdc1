package diagnose

import (
	"cmp"
	"fmt"
	"math"
	"net/netip"
	"slices"
	"strings"

	"github.com/arpflux/arpflux/evidence"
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
		holder, held := t.holderFor(s)
		if s.Kind == evidence.SymptomRejected || s.Kind == evidence.SymptomUnanswered || s.Kind == evidence.SymptomUnresolved {
			if f.Host = ""; held { // these are about the other end
				f.Host = holder.host.Name
			}
		}
		switch s.Kind {
		case evidence.SymptomNoDevice:
			t.blameRoute(&f, s, subject)
		case evidence.SymptomUnresolved:
			f.ID, f.Summary = NoAnswer, "nothing answered ARP for "+subject
			if _, said := t.index[findingKey{SilentPort, s.Address}]; said {
				f.ID = SilentPort
			}
		case evidence.SymptomRejected:
			f.ID, f.Summary = CMRejected, "a connection to "+subject+" was rejected"
			f.Evidence = append(f.Evidence, t.suspicion(s, "with no listener on that port, or one bound to another address, it looks the same")...)
		case evidence.SymptomUnanswered:
			f.ID, f.Summary = CMUnanswered, "a connection request to "+subject+" got no reply"
			f.Evidence = append(f.Evidence, t.suspicion(s, "a firewall on UDP 4791 or a missing GID looks the same")...)
		case evidence.SymptomPortMismatch:
			f.ID, f.Summary = CMPortMismatch, "a connection arrived on one port of an adapter, and was accepted on another"
			f.Evidence = append(f.Evidence, "on InfiniBand that happens when the other port answered ARP, so flux is likely but unproven")
		case evidence.SymptomProtection:
			f.ID, f.Summary = LocalProtectionError, "a completion failed on a local memory key"
			f.Evidence = append(f.Evidence, t.protectionCause())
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
			if t.unknownToItsPeer(s) {
				effect := Finding{ID: IBACMUnknownSource, Address: s.Address, Evidence: []string{"so nothing answers a peer that asks for it: " + f.Evidence[0]}}
				vague = append(vague, func() { t.report(effect, s.Ref) })
			} else if !t.reportDetour(s) {
				t.unsettled = true
				t.untested = merge(t.untested[:min(len(t.untested), maxUntested)], "the cause of "+f.Evidence[0])
			}
			continue
		}
		if other := addressed[s.Kind]; !s.Address.IsValid() && len(other) == 1 { // the same failure, told twice
			f.Address, f.Evidence = other[0], f.Evidence[:1]
			vague = append(vague, func() { t.report(f, s.Ref) })
			continue
		}
		t.report(f, s.Ref)
	}
	for _, report := range vague {
		report()
	}
}

// holderFor is the port that has a symptom's address. Unrelated posts may show one private address
// on several hosts; then the one shown nearest to the error is meant.
func (t *trial) holderFor(s evidence.Symptom) (place, bool) {
	places := t.known.byAddress[s.Address]
	if p, ok := t.known.holder(s.Address); ok || s.Ref.Line == 0 || len(places) == 0 {
		return p, ok
	}
	distance := func(p place) int {
		if p.host.Source != s.Ref.Source {
			return math.MaxInt
		}
		if s.Kind == evidence.SymptomUnknownSource && p.host.Name == s.Host {
			return 0
		}
		return max(p.port.Line-s.Ref.Line, s.Ref.Line-p.port.Line)
	}
	nearest := slices.MinFunc(places, func(a, b place) int { return cmp.Compare(distance(a), distance(b)) })
	return nearest, distance(nearest) < math.MaxInt
}

// suspicion words whether a port that does not hold the address could have answered for it.
func (t *trial) suspicion(s evidence.Symptom, otherwise string) []string {
	holder, held := t.holderFor(s)
	_, open := t.index[findingKey{SharedSubnet, s.Address}]
	switch {
	case s.Kind == evidence.SymptomRejected && slices.ContainsFunc(t.ev.Symptoms, func(o evidence.Symptom) bool { return o.Kind == evidence.SymptomPortMismatch }):
		return []string{"a listener that finds a port mismatch rejects the request, so this may be the same failure seen from the client"}
	case open && s.Address.IsValid():
		return []string{"that host has several ports in the subnet, so flux is likely but unproven: " + otherwise}
	case held && len(holder.host.openIPoIB()) > 1:
		return []string{fmt.Sprintf("that host has %s on InfiniBand, where ports hear each other's ARP whatever their subnets, so flux is possible but unproven: %s",
			and(portNames(holder.host.openIPoIB())), otherwise)}
	case !held && slices.ContainsFunc(t.findings, func(f Finding) bool { return f.ID == SharedSubnet && t.mayBePeer(f.Address, s.Address) }):
		return []string{"a host that is shown has several ports in one subnet; if the server does too, flux is likely but unproven: " + otherwise}
	}
	return nil
}

// mayBePeer reports whether nothing shows that two addresses are in different subnets.
func (t *trial) mayBePeer(shown, other netip.Addr) bool {
	holder, held := t.known.holder(shown)
	return !held || !other.IsValid() || slices.ContainsFunc(holder.port.Addresses, func(a evidence.Address) bool { return a.Prefix.Contains(other) })
}

// openIPoIB lists the addressed IPoIB ports that are not known to answer only for themselves.
func (h *host) openIPoIB() []*evidence.Port {
	var ports []*evidence.Port
	for _, p := range h.predict() {
		if p.Port.Link == evidence.LinkInfiniBand && p.Port.Parent == "" && max(h.All[evidence.ARPIgnore], p.Port.Settings[evidence.ARPIgnore]) == 0 {
			ports = merge(ports, p.Port)
		}
	}
	return ports
}

// protectionCause words how far the hosts bear out memory on the wrong device.
func (t *trial) protectionCause() string {
	const cure = "That is not ARP flux, and no ARP setting cures it"
	if !slices.ContainsFunc(t.known.all, func(h *host) bool { return len(h.RDMA) > 1 || len(h.predict()) > 1 }) {
		return "the memory may be registered on another device than the connection's, but no host is shown with two. " +
			"A wrong length or access right, or GPU memory that the adapter cannot reach, gives the same error. " + cure
	}
	return "the memory was probably registered on another device than the connection's: between two ports of one host, " +
		"a connection with no source address takes the destination's device. " + cure
}

// unknownToItsPeer reports whether ibacm failed to resolve an address that its own host's ibacm lacks.
func (t *trial) unknownToItsPeer(s evidence.Symptom) bool {
	return s.Address.IsValid() && strings.Contains(s.Detail, "ibacm") && slices.ContainsFunc(t.ev.Symptoms, func(o evidence.Symptom) bool {
		return o.Kind == evidence.SymptomUnknownSource && o.Address == s.Address
	})
}
