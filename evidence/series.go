package evidence

import "net/netip"

// Series is the broadcast requests that one probe made for one address, with how many of them each port
// answered. A port that answers one request answers them all, so the difference measures loss. A probe
// leaves none if it did not listen for its whole window, and need not if it lost nothing.
type Series struct {
	View    View
	Address netip.Addr
	// Senderless means that the requests had no sender address. Ports is then empty unless a host was
	// testing itself, because no other probe waits for all of those replies.
	Senderless bool
	Requests   int
	// Ports is empty if none answered.
	Ports []SeriesPort
	// Contested means that two ports answered one and the same request.
	Contested bool
}

// SeriesPort is one port's part in a Series.
type SeriesPort struct {
	HWAddr   HWAddr
	Answered int // requests, so a reply that came twice counts once
}
