package fix

import (
	"fmt"
	"maps"
	"net/netip"
	"slices"

	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/kernel"
)

// The names in net/ipv4/conf that are not ports.
const (
	All     = "all"
	Default = "default"
)

// Options adjusts Search.
type Options struct {
	Egress bool // also make each address leave by its own port
	Wiring kernel.Wiring
}

// Plan is the smallest change that gives every address exactly its own port.
type Plan struct {
	Host *evidence.Host // before the change
	// Tables are set up first, and then the Settings, in an order that never silences an address.
	Tables   []Table
	Settings []Setting
	// Flush is the addresses for which peers may hold a wrong port.
	Flush []netip.Addr
	// Manual says, in words, what no setting cures.
	Manual []string
	// Remains is the addresses that are still at fault after the steps.
	Remains []netip.Addr
	// Cautions says, in words, what the change will break.
	Cautions []string
	// Unsure means that settings which matter were not read. Such a plan has no steps.
	Unsure bool
}

// Setting is one sysctl to change.
type Setting struct {
	Port     string // or All or Default
	Name     evidence.Sysctl
	From, To int
	// Keeps means that it only keeps the effective value of a port that is not at fault, while All is lowered.
	Keeps bool
	// Forced is the value of All, where that overrode From.
	Forced int
}

// Table is a new routing table that leads out of one port, with the rules that choose it.
type Table struct {
	Port   string  `json:"port"`
	Number uint32  `json:"number"`
	Routes []Route `json:"routes"`
	Rules  []Rule  `json:"rules"`
}

// Route is an entry of a Table: a subnet of the port, a way through a gateway, or an exception.
type Route struct {
	To     netip.Prefix `json:"to"`
	Source netip.Addr   `json:"source,omitzero"` // for a subnet, except in a VRF or with a lease
	Via    netip.Addr   `json:"via,omitzero"`
	Throw  bool         `json:"throw,omitempty"` // leave it to the later rules, as before
}

// Rule sends traffic from one address to a Table.
type Rule struct {
	From     netip.Addr `json:"from"`
	Priority uint32     `json:"priority"`
}

// Empty reports whether the plan changes nothing.
func (p Plan) Empty() bool { return len(p.Tables)+len(p.Settings) == 0 }

// Search finds the plan for h with the model of the kernel.
func Search(h *evidence.Host, o Options) Plan {
	plan := Plan{Host: h}
	m := kernel.New(h)
	before := m.Survey(o.Wiring).PredictEach()
	plan.Manual = unroutable(h, m, before)
	if m.Survey(o.Wiring).Blame().Unsure || o.Egress && !routingRead(h) {
		plan.Unsure = true
		return plan
	}
	detours := m.Survey(o.Wiring).Detours()
	var overtaken []string
	if o.Egress {
		plan.Tables, overtaken = sourceRouting(h, m, before, reroutable(detours))
	}
	routed := plan.Apply()
	if plan.Settings, plan.Unsure = searchSettings(routed, o.Wiring); plan.Unsure {
		plan.Tables = nil
		return plan
	}

	flushed := map[netip.Addr]bool{}
	for _, p := range before {
		if !flushed[p.Address] && (!p.Right() || p.Misannounced || slices.ContainsFunc(detours[p.Address], func(d kernel.Detour) bool { return d.Misannounced })) {
			plan.Flush, flushed[p.Address] = append(plan.Flush, p.Address), true
		}
	}

	after := plan.Apply()
	healed := kernel.New(after)
	remaining, told := healed.Survey(o.Wiring).Detours(), map[netip.Addr]bool{}
	for _, p := range healed.Survey(o.Wiring).PredictEach() {
		if told[p.Address] {
			continue
		}
		if what := obstacle(healed, p, remaining[p.Address], o.Egress); what != "" {
			if plan.Remains, told[p.Address] = append(plan.Remains, p.Address), true; len(plan.Manual) < maxManual {
				plan.Manual = append(plan.Manual, what)
			}
		}
	}
	plan.Cautions = slices.Concat(plan.muted(m, healed, before), plan.unfixed(healed, before), plan.unmuted(m, healed), plan.shadows(), plan.leases(), overtaken)
	if len(before) == 0 {
		plan.Cautions = append(plan.Cautions, "No address was judged, as no port that is up is known to have an IPv4 subnet. "+
			"'arpflux probe ADDRESS' on a peer tests one, and prints a fix.")
	}
	return plan
}

const maxManual = 8

// obstacle words what is still wrong with an address of the healed host, if anything is.
func obstacle(healed *kernel.Model, p kernel.Prediction, detours []kernel.Detour, egress bool) string {
	announced := p
	if i := slices.IndexFunc(detours, func(d kernel.Detour) bool { return d.Misannounced }); i >= 0 && !p.Misannounced {
		announced = detours[i].Prediction
	}
	routed := slices.IndexFunc(detours, func(d kernel.Detour) bool { return d.Gateway.IsValid() })
	switch {
	case len(p.Twins) > 0:
		return fmt.Sprintf("%s is on both %s and %s: take it off one, or bond them.", p.Address, p.Port.Name, p.Twins[0].Name)
	case p.Own != kernel.Unknown && !p.Right():
		return fmt.Sprintf("No setting makes %s alone answer for %s: %s.", p.Port.Name, p.Address, healed.WhyReply(p.Port.Name, p.Peer, p.Address))
	case egress && p.Via != nil:
		return fmt.Sprintf("No new rule can safely come before the one that sends %s out of %s: change %s.", p.Address, p.Via.Name, p.Egress.Words())
	case egress && p.Tunnel != nil:
		return fmt.Sprintf("Traffic from %s to %s leaves by %s, which may be a tunnel, and so is left alone. If that is not meant, change %s.",
			p.Address, p.Subnet, p.Tunnel.Name, p.Egress.Words())
	case egress && p.Egress.Known && p.Egress.Port == "":
		return fmt.Sprintf("No route leads from %s to its peers in %s: add one out of %s, or remove what blocks it.", p.Address, p.Subnet, p.Port.Name)
	case egress && routed >= 0:
		d := detours[routed]
		return fmt.Sprintf("Traffic from %s through the gateway %s still leaves by %s: change %s.", p.Address, d.Gateway, d.Via.Name, d.Egress.Words())
	case announced.Misannounced: // as when the port has no address of its own to give
		return fmt.Sprintf("No setting keeps %s from announcing %s: give it an address of its own, or change %s.",
			announced.Via.Name, p.Address, announced.Egress.Words())
	default:
		return ""
	}
}

// Apply returns a copy of the host as it will be.
func (p Plan) Apply() *evidence.Host {
	h := *p.Host
	h.All, h.Default, h.Ports = maps.Clone(h.All), maps.Clone(h.Default), slices.Clone(h.Ports)
	changes := map[string][]Setting{}
	for _, s := range p.Settings {
		changes[s.Port] = append(changes[s.Port], s)
	}
	change := func(port string, old evidence.Settings) evidence.Settings {
		if len(changes[port]) == 0 {
			return old
		}
		fresh := evidence.Settings{}
		maps.Copy(fresh, old)
		for _, s := range changes[port] {
			fresh[s.Name] = s.To
		}
		return fresh
	}
	h.All, h.Default = change(All, h.All), change(Default, h.Default)
	for i, port := range h.Ports {
		h.Ports[i].Settings = change(port.Name, port.Settings)
	}
	addTables(&h, p.Tables)
	return &h
}

// unroutable words the subnets in which the route chooses a port that RDMA cannot use, or might.
func unroutable(h *evidence.Host, m *kernel.Model, predictions []kernel.Prediction) []string {
	ports := map[string]*evidence.Port{}
	for i := range h.Ports {
		ports[h.Ports[i].Name] = &h.Ports[i]
	}
	var lines []string
	said := map[netip.Prefix]bool{}
	for _, p := range predictions {
		infiniBand := p.Port.Link == evidence.LinkInfiniBand
		if said[p.Subnet] || len(lines) == maxManual || (p.Port.RDMA == "" && !infiniBand) {
			continue
		}
		out := ports[m.Egress(netip.Addr{}, p.Peer).Port]
		switch {
		case infiniBand && p.Sharer != nil && p.Sharer.Link == evidence.LinkEthernet:
			lines = append(lines, fmt.Sprintf("%s (IPoIB) and %s (Ethernet) are different networks in one subnet, %s, and no setting cures that. "+
				"Renumber one of them, or route each InfiniBand peer through %[1]s.", p.Port.Name, p.Sharer.Name, p.Subnet))
		case out != nil && h.Read.RDMA && out.RDMA == "" && out.Link != evidence.LinkInfiniBand && m.VRF(p.Port.Name) == "":
			lines = append(lines, fmt.Sprintf("The route to %s leaves by %s, which has no RDMA device, and no setting cures that. "+
				"Renumber %[2]s, or reroute the RDMA peers through %s.", p.Subnet, out.Name, p.Port.Name))
		default:
			continue
		}
		said[p.Subnet] = true
	}
	return lines
}
