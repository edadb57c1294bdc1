// Package evidence is what arpflux has gathered and not yet judged: plain data that a probe or
// a capture produces and package diagnose consumes. Its structs gain fields over time, so build
// them with field names.
package evidence

import "net/netip"

// Evidence is everything that one verdict rests on.
type Evidence struct {
	Queries       []Query
	Announcements []Announcement
	Tests         []Test
	Conflicts     []Conflict
	Siblings      []Siblings
	Connections   []Connection
	Symptoms      []Symptom
	Hosts         []Host // to be judged
	Inventory     []Host // only to tell whose ports and addresses the observations are about
	SelfTests     []SelfTest
	Labels        []Label
	Coverage      Coverage
}

// View is a place from which one segment was seen. Two views may or may not be one segment.
type View struct {
	Source string `json:"source,omitempty"` // the file it was read from; empty for a live probe
	Port   string `json:"port"`
	Path   string `json:"path,omitempty"` // VLANs and tunnels, as in "vxlan 7/vlan 12"
}

// Ref points at the frame or line that an observation came from, counting from 1.
type Ref struct {
	Source string `json:"source,omitempty"`
	Frame  int    `json:"frame,omitempty"`
	Line   int    `json:"line,omitempty"`
}

// Label names the host, and perhaps the port, behind an address or a hardware address.
// Labels only word a report: they are never proof.
type Label struct {
	Address netip.Addr `json:"address,omitzero"`
	HWAddr  HWAddr     `json:"hwaddr,omitzero"`
	Host    string     `json:"host"`
	Port    string     `json:"port,omitempty"`
}

// Coverage says how far the evidence reaches.
type Coverage struct {
	Frames int // every packet sent or read
	ARP    int // ARP requests and replies
	ND     int // IPv6 neighbour solicitations and advertisements
	CM     int // CM messages, leaving out those quoted in ICMP errors
	Drops  int // frames that the kernel discarded before they could be read

	// Partial means that gathering was cut short or lost data, so finding nothing proves nothing.
	Partial bool
	// Untested lists, in words, what could not be looked at.
	Untested []string
	// Notes says how the evidence was gathered, and what gathering it changed.
	Notes []string
}
