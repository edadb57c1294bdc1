package evidence

import "net/netip"

// SelfTest is a host's ports asking each other, with requests that have no sender address. Those skip
// arp_filter and rp_filter, so their replies are not yet what a peer would get. Segments is empty if no
// port heard another. Spare is zero if no such queries were sent.
type SelfTest struct {
	Host     string        `json:"host"`
	Source   string        `json:"-"`        // as in its Host
	Ports    []string      `json:"ports"`    // that listened
	Segments [][]string    `json:"segments"` // of ports that heard each other; a lone port is in none
	Requests []SelfRequest `json:"requests"`
	// Spare is the sender address of this host's Queries, which show what a peer gets.
	Spare netip.Addr `json:"spare,omitzero"`
}

// SelfRequest is a request for one of the host's own addresses. The port that sends it cannot answer.
// Answered is empty if no other port did.
type SelfRequest struct {
	Port     string     `json:"port"`
	Address  netip.Addr `json:"address"`
	Answered []HWAddr   `json:"answered"`
	// Unsettled means that a port which is not in Answered may have answered, and its replies been lost.
	Unsettled bool `json:"-"`
}
