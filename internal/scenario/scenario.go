// Package scenario is the one model of a lab: its hosts, their ports and routes, and what probing
// it should find. It reads that model from YAML and writes it as YAML.
//
// Package sim builds labs from the model, and package convert makes one from real hosts. The model
// is internal so that it can grow: only the YAML is a promise.
package scenario

import (
	"net/netip"
	"slices"
	"time"

	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/list"
)

// Schema is the version of the YAML format.
const Schema = "arpflux.scenario/1"

// defaultSegment is the one segment of a scenario that names none.
const defaultSegment = "lan"

// Scenario describes a lab, and what probing it should find. Every Line in it counts in the file
// that it was read from, and is zero if it was made in code.
type Scenario struct {
	Description string
	Segments    []string // The names of the broadcast domains; there is at least one.
	Hosts       []Host   // The first host is the prober.
	Seed        uint64   // It decides which frames the impaired cables lose and duplicate.
	// Targets is nil if the scenario leaves them to the default, which ProbeTargets gives.
	Targets []netip.Addr
	// Inventory gives each probe a snapshot of every other host, taken just before it.
	Inventory bool
	// Expect is for the lab as built. It is zero if the first probe is left to the steps.
	Expect Expectation
	Steps  []Step
}

// Expectation is what the report of a probe should say, in the words of package diagnose.
type Expectation struct {
	Verdict  string    // It is empty if any verdict will do.
	Findings []Finding // It is the exact set, or nil if any findings will do.
	Implied  bool      // The scenario expects nothing of its own, so Verdict is the default.
}

// IsZero reports whether e expects nothing, so that no probe is called for.
func (e Expectation) IsZero() bool {
	return e.Verdict == "" && e.Findings == nil
}

// Finding is one expected finding.
type Finding struct {
	ID      string
	Address netip.Addr // It is zero for a finding that is not about an address.
	Line    int
}

// String gives the form that scenarios use, id@address.
func (f Finding) String() string {
	if !f.Address.IsValid() {
		return f.ID
	}
	return f.ID + "@" + f.Address.String()
}

// Step is something done to a built lab, and what probing should then find. It has a Command or a
// Change, or neither if it only probes.
type Step struct {
	Name    string // It is empty if the step goes by its number alone.
	Line    int
	Command *Command
	Change  *PortChange
	Expect  Expectation  // It is zero if no probe follows the step.
	Targets []netip.Addr // It is nil for the scenario's targets.
}

// AnyFailure is the Status of a command that must fail, whatever its exit status.
const AnyFailure = -1

// Command is a shell script that a step runs in some hosts at once.
type Command struct {
	Script     string
	Hosts      []string
	Status     int    // The exit status that it must have, or AnyFailure.
	Output     string // Text that it must print; empty if any output will do.
	Timeout    time.Duration
	Background bool // The step goes on once Output is printed, and the command lasts as long as the lab.
}

// PortChange puts a port in a new state.
type PortChange struct {
	Port  PortRef
	State evidence.State
}

// PortRef names a port of one of the scenario's hosts.
type PortRef struct {
	Host, Port string
}

// String gives the form that scenarios use, HOST/PORT.
func (r PortRef) String() string {
	return r.Host + "/" + r.Port
}

// HostNames names the hosts, starting with the prober.
func (s *Scenario) HostNames() []string {
	return list.Map(s.Hosts, func(h Host) string { return h.Name })
}

// ImpairedPorts lists the ports whose cables are not perfect.
func (s *Scenario) ImpairedPorts() []Port {
	var impaired []Port
	for _, h := range s.Hosts {
		impaired = append(impaired, list.Filter(h.Ports, func(p Port) bool { return !p.Impairment.IsZero() })...)
	}
	return impaired
}

// HWAddr gives the hardware address of a port, by its host's index and its own. Unless the
// scenario chose one, the address spells those indexes, so that a person can read a capture.
func (s *Scenario) HWAddr(host, port int) evidence.HWAddr {
	if chosen := s.Hosts[host].Ports[port].HWAddr; !chosen.IsZero() {
		return chosen
	}
	return evidence.HWAddrFrom([]byte{2, 0, 0, byte(host >> 8), byte(host), byte(port)})
}

// NeighborHWAddr gives the hardware address that a neighbour entry holds.
func (s *Scenario) NeighborHWAddr(n Neighbor) evidence.HWAddr {
	if !n.HWAddr.IsZero() {
		return n.HWAddr
	}
	host := slices.IndexFunc(s.Hosts, func(h Host) bool { return h.Name == n.HWAddrOf.Host })
	port := slices.Index(s.Hosts[host].portNames(), n.HWAddrOf.Port)
	return s.HWAddr(host, port)
}

// Labels names every port by its hardware address and by its IP addresses. An address that several
// ports hold is left unnamed, since a probe must work out who answers for it.
func (s *Scenario) Labels() []evidence.Label {
	var all []evidence.Label
	for i, h := range s.Hosts {
		for j, p := range h.Ports {
			all = append(all, evidence.Label{HWAddr: s.HWAddr(i, j), Host: h.Name, Port: p.Name})
			for _, a := range p.Addresses {
				all = append(all, evidence.Label{Address: a.Prefix.Addr(), Host: h.Name, Port: p.Name})
			}
		}
	}
	type key struct {
		hwaddr  evidence.HWAddr
		address netip.Addr
	}
	holders := map[key]int{}
	for _, label := range all {
		holders[key{label.HWAddr, label.Address}]++
	}
	return slices.DeleteFunc(all, func(label evidence.Label) bool {
		return holders[key{label.HWAddr, label.Address}] > 1
	})
}

// ProbeTargets gives the Targets or, by default, every address of the other hosts that lies in a
// subnet of the prober.
func (s *Scenario) ProbeTargets() []netip.Addr {
	if s.Targets != nil {
		return s.Targets
	}
	own := s.Hosts[0].prefixes()
	seen := map[netip.Addr]bool{}
	for _, a := range own {
		seen[a.Addr()] = true
	}
	var targets []netip.Addr
	for _, h := range s.Hosts[1:] {
		for _, a := range h.prefixes() {
			if !seen[a.Addr()] && inAnySubnet(own, a.Addr()) {
				targets = append(targets, a.Addr())
			}
			seen[a.Addr()] = true
		}
	}
	return targets
}

func inAnySubnet(subnets []netip.Prefix, a netip.Addr) bool {
	return slices.ContainsFunc(subnets, func(subnet netip.Prefix) bool { return subnet.Contains(a) })
}
