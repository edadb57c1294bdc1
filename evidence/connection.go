package evidence

import (
	"net/netip"
	"time"
)

// Connection is one CM connection request, with its retries and what followed. A step that is false was
// not seen, which does not prove that it never happened. A zero Port, To or Ref is unknown, and Reason
// is 0 unless either end sent a reject.
type Connection struct {
	View           View
	Client, Server netip.Addr // zero where the request names no IP address
	Port           uint16
	ID             uint32 // the client's communication ID
	Transaction    uint64
	To             HWAddr        // the port that the request was sent to, if the link tells
	Requests       int           // 0 if only the answer was seen
	Waited         time.Duration // from the first request to the end of the capture

	Acknowledged bool // the server asked for more time
	Accepted     bool // the server replied
	Confirmed    bool // the client went on to use it
	Rejected     bool // by the server
	Abandoned    bool // the client sent a reject
	Reason       uint16

	// Taught is the ARP reply that gave the client To, and Reply what settled the request.
	Taught, Request, Reply Ref
}
