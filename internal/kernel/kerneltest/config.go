// Package kerneltest asks the real kernel what package kernel only predicts. It builds a host in the
// lab, sends ARP requests to it and datagrams from it, and reports the frames that its ports transmit.
// The tests of the model and of the fix both take it as their judge.
package kerneltest

import (
	"fmt"
	"net/netip"
	"strings"
)

// Config describes the host to build.
type Config struct {
	All   map[string]int // the sysctls of conf/all that are not at the kernel's default
	VRFs  []VRF
	Ports []Port
	// Routing has lines of ip(8). They run while every port is up and has its addresses.
	Routing []string
}

// VRF is a VRF device and its routing table.
type VRF struct {
	Name  string
	Table int
}

// Port is a port of the host, with a cable to the switch.
type Port struct {
	Name    string
	Segment string // empty for the one on which the peer asks
	VRF     string // empty for the default one
	// Addresses has the arguments of 'ip address add', such as "10.0.0.1/24 scope link".
	Addresses []string
	Sysctls   map[string]int
	State     State
}

// State says what keeps a port from working. It is empty if nothing does.
type State string

// The states. At least one port on the peer's segment must work.
const (
	Down      State = "down"
	NoARP     State = "arp off"
	NoCarrier State = "no carrier"
)

// String describes the host for the message of a failed test.
func (c Config) String() string {
	lines := []string{fmt.Sprintf("conf/all %v, VRFs %v", c.All, c.VRFs)}
	for _, p := range c.Ports {
		lines = append(lines, fmt.Sprintf("%+v", p))
	}
	for _, line := range c.Routing {
		lines = append(lines, "ip "+line)
	}
	return strings.Join(lines, "\n")
}

// Question is an ARP request from the peer, or a datagram from the host.
type Question struct {
	From netip.Addr // for a datagram it may be zero, and then the kernel picks it
	To   netip.Addr
	VRF  string // the one that a datagram's socket is bound to, if any
}

// Observation is what the host did about each question.
type Observation struct {
	// Replies has, for each request, the ports that answered, in order of name.
	Replies    map[Question][]string
	Departures map[Question]Departure
}

// Departure is what became of a datagram. A field is zero if no frame showed it.
type Departure struct {
	Refused   bool // the kernel would not send it
	Port      string
	NextHop   netip.Addr
	Source    netip.Addr
	Announced netip.Addr // the sender address of the ARP request for the next hop
}

// String words the departure for the message of a failed test.
func (d Departure) String() string {
	return fmt.Sprintf("refused %t, port %q, next hop %s, source %s, announced %s",
		d.Refused, d.Port, d.NextHop, d.Source, d.Announced)
}
