package probe

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/arpflux/arpflux/evidence"
)

// Schedule is which port will ask for which address.
type Schedule struct {
	Ports   []PortPlan `json:"ports"`
	Skipped []string   `json:"skipped"` // what is left out and why, in words
	// Further is what else may be sent, depending on the replies, in words.
	Further []string `json:"-"`

	all []*localPort // chosen or not
}

// PortPlan is one local port's share of a Schedule.
type PortPlan struct {
	Name   string          `json:"name"`
	HWAddr evidence.HWAddr `json:"hwaddr"`
	Asks   []Ask           `json:"asks"`

	port *localPort
}

// Ask is one address to ask for, and the port's own address to ask from.
type Ask struct {
	Target netip.Addr `json:"target"`
	Source netip.Addr `json:"source"`
}

// localPort is an interface of this host.
type localPort struct {
	name      string
	index     int
	hw        evidence.HWAddr
	broadcast evidence.HWAddr
	vrf       int            // the index of its VRF; 0 for none
	unusable  string         // why it cannot ask, with the remedy; empty if it can
	addresses []netip.Prefix // primary ones first
	direct    []directRoute
}

// directRoute leads to addresses that need no gateway.
type directRoute struct {
	to     netip.Prefix
	source netip.Addr // the one that it prefers, if any
}

// Plan works out what Run would ask, in the network namespace of the calling thread. It needs no
// privilege and sends nothing.
func Plan(cfg Config) (Schedule, error) {
	cfg, err := cfg.withDefaults()
	if err != nil {
		return Schedule{}, err
	}
	ports, err := localPorts()
	if err != nil {
		return Schedule{}, err
	}
	s, err := plan(ports, cfg)
	s.Further = further(cfg)
	return s, err
}

func further(cfg Config) []string {
	var lines []string
	if cfg.Self != nil {
		lines = append(lines, "the same requests from a second port on each segment")
		if !cfg.From.IsValid() {
			return lines
		}
		lines = append(lines, fmt.Sprintf("if nobody has %s, the requests again from that address", cfg.From))
	}
	switch cfg.CM {
	case CMOff:
	case CMKernel:
		lines = append(lines, "before the requests, a few RDMA CM SIDR_REQs per address, sent by the kernel")
	default:
		lines = append(lines, "a few RDMA CM SIDR_REQs (UDP 4791) per address, to each MAC that answered")
	}
	return append(lines,
		"a few ICMP echoes per MAC, for an address with several or late responders",
		"ARP requests with sender 0.0.0.0, for an address whose only responder CM does not prove")
}

func plan(all []*localPort, cfg Config) (Schedule, error) {
	switch {
	case cfg.Self != nil:
		return planSelf(all, cfg)
	case cfg.From.IsValid():
		return Schedule{}, errors.New("--from is for a host that tests itself; leave out the targets")
	case len(cfg.Targets) == 0:
		return Schedule{}, errors.New("no target: name the addresses to ask for")
	}
	chosen, err := choose(all, cfg.Ports)
	if err != nil {
		return Schedule{}, err
	}
	skip := unaskable(all)

	s := Schedule{Ports: make([]PortPlan, len(chosen)), Skipped: []string{}, all: all}
	for i, p := range chosen {
		s.Ports[i] = PortPlan{Name: p.name, HWAddr: p.hw, port: p}
	}
	seen := make(map[netip.Addr]bool, len(cfg.Targets))
	for _, target := range cfg.Targets {
		if target = target.Unmap(); seen[target] {
			continue
		}
		seen[target] = true
		onLink, skipped := false, ""
		for i, p := range chosen {
			ask := Ask{Target: target.WithZone("")}
			if why := skip[scoped{p.vrf, ask.Target}]; why != "" {
				skipped = why
			} else if source, ok := p.source(target, len(cfg.Ports) > 0); ok {
				ask.Source, onLink = source, true
				if target.Zone() == "" || !seen[ask.Target] {
					s.Ports[i].Asks = append(s.Ports[i].Asks, ask)
				}
			}
		}
		switch {
		case onLink:
		case skipped != "":
			s.Skipped = append(s.Skipped, fmt.Sprintf("%s: %s", target, skipped))
		default:
			return Schedule{}, offLink(target, all, chosen)
		}
	}

	for _, p := range s.Ports {
		if len(p.Asks) == 0 && len(cfg.Ports) > 0 {
			s.Skipped = append(s.Skipped, fmt.Sprintf("from %s: no target is on-link there", p.Name))
		}
	}
	s.Ports = slices.DeleteFunc(s.Ports, func(p PortPlan) bool { return len(p.Asks) == 0 })
	if len(s.Ports) == 0 {
		return Schedule{}, fmt.Errorf("nothing to ask (%s); give another host's address, or no target to have this host test itself", s.Skipped[0])
	}
	for _, p := range all {
		if p.unusable != "" && len(cfg.Ports) == 0 && slices.ContainsFunc(cfg.Targets, p.reaches) {
			s.Skipped = append(s.Skipped, fmt.Sprintf("from %s, which %s", p.name, p.unusable))
		}
	}
	return s, nil
}

// scoped is an address within a VRF.
type scoped struct {
	vrf     int
	address netip.Addr
}

// unaskable says why each address must not be asked for: a host ignores requests for its own
// addresses from itself, unless a VRF parts them.
func unaskable(all []*localPort) map[scoped]string {
	why := map[scoped]string{}
	for _, p := range all {
		for _, a := range p.addresses {
			if last, ok := broadcastAddress(a); ok {
				why[scoped{p.vrf, last}] = "the broadcast address of " + a.Masked().String()
			}
			why[scoped{p.vrf, a.Addr()}] = "this host's own address, on " + p.name
		}
	}
	return why
}

// choose gives the named ports, or else all that can ask.
func choose(all []*localPort, names []string) ([]*localPort, error) {
	usable := slices.DeleteFunc(slices.Clone(all), func(p *localPort) bool {
		return p.unusable != "" || len(p.addresses) == 0
	})
	if len(names) == 0 {
		return usable, nil
	}
	var chosen []*localPort
	for _, name := range names {
		i := slices.IndexFunc(all, func(p *localPort) bool { return p.name == name })
		switch {
		case i < 0:
			return nil, fmt.Errorf("there is no port %q; %s", name, describe(usable))
		case all[i].unusable != "":
			return nil, fmt.Errorf("port %s %s", name, all[i].unusable)
		case len(all[i].addresses) == 0:
			return nil, fmt.Errorf("port %s has no address to ask from; %s", name, describe(usable))
		case !slices.Contains(chosen, all[i]):
			chosen = append(chosen, all[i])
		}
	}
	return chosen, nil
}

// source picks the port's address in the narrowest subnet that holds target, or else the one that
// a direct route to it prefers. A default route would make every typing error a target, so it
// counts only on a port that the user named.
func (p *localPort) source(target netip.Addr, named bool) (netip.Addr, bool) {
	if zone := target.Zone(); zone != "" && zone != p.name && zone != strconv.Itoa(p.index) {
		return netip.Addr{}, false
	}
	target = target.WithZone("")
	var best, first netip.Prefix
	for _, a := range p.addresses {
		if a.Contains(target) && a.Bits() > best.Bits() {
			best = a
		}
		if !first.IsValid() && a.Addr().Is4() == target.Is4() && (target.Is4() || a.Addr().IsLinkLocalUnicast() == target.IsLinkLocalUnicast()) {
			first = a
		}
	}
	if best.IsValid() {
		return best.Addr(), true
	}
	var route directRoute
	for _, r := range p.direct {
		if r.to.Contains(target) && r.to.Bits() > route.to.Bits() && (named || r.to.Bits() > 0) {
			route = r
		}
	}
	if slices.ContainsFunc(p.addresses, func(a netip.Prefix) bool { return a.Addr() == route.source }) {
		return route.source, true
	}
	return first.Addr(), first.IsValid() && route.to.IsValid()
}

func (p *localPort) reaches(target netip.Addr) bool {
	_, ok := p.source(target, false)
	return ok
}

func broadcastAddress(subnet netip.Prefix) (netip.Addr, bool) {
	if !subnet.Addr().Is4() || subnet.Bits() > 30 {
		return netip.Addr{}, false
	}
	b := subnet.Addr().As4()
	for bit := subnet.Bits(); bit < 32; bit++ {
		b[bit/8] |= 0x80 >> (bit % 8)
	}
	return netip.AddrFrom4(b), true
}

func offLink(target netip.Addr, all, chosen []*localPort) error {
	for _, p := range all {
		switch {
		case !p.reaches(target):
		case p.unusable != "":
			return fmt.Errorf("%s is on-link only on %s, which %s", target, p.name, p.unusable)
		default:
			return fmt.Errorf("%s is not on-link on any chosen port; add -I %s", target, p.name)
		}
	}
	for _, p := range all {
		if _, ok := p.source(target, true); ok && p.unusable == "" {
			return fmt.Errorf("%s is on-link only by the default route of %s; if it really is on that segment, add -I %[2]s", target, p.name)
		}
	}
	return fmt.Errorf("%s is not on-link, and neither ARP nor neighbour discovery crosses a router; probe from a host in its subnet (%s)",
		target, describe(chosen))
}

func describe(ports []*localPort) string {
	const most = 8
	if len(ports) == 0 {
		return "no port here is up and has an address"
	}
	var list []string
	for _, p := range ports[:min(len(ports), most)] {
		list = append(list, p.name+" "+p.addresses[0].String())
	}
	if len(ports) > most {
		list = append(list, "...")
	}
	return "ports that can ask: " + strings.Join(list, ", ")
}
