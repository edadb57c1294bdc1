package evidence

import (
	"net/netip"
	"time"
)

// Silence is one asker's requests for one address that drew no reply in one view. Unlike a Complete Query
// it proves nothing by itself, since the replies may have passed elsewhere. The view's Vantage tells
// whether they could have.
type Silence struct {
	View    View
	Address netip.Addr // zero if a tool's output was cut so that it does not say
	Asker   netip.Addr // zero if unknown
	// Report words what a tool said of its own requests. It is empty if the requests were captured.
	Report string

	// These counts are 0 if there is a Report.
	Requests   int
	Broadcasts int // those of the requests that are not known to have gone to one port
	Streak     int // the most that followed each other as an asker's retries do

	First, Last Ref       // of the requests, or of the tool's lines
	From, Until time.Time // of the same; zero if there is a Report
	// Ended is the first reply to the asker that followed in the view. It is zero if none did.
	Ended Ref
}

// Vantage is what a source tells of where a View was captured, or where a tool ran. An empty field is
// unknown, and a flag that is false was not shown.
type Vantage struct {
	View       View
	Host, Port string
	// Asks means that the view is a run of a tool that sends the requests, such as arping.
	Asks bool
	// AllPorts means that the capture covers every port of its host, as `tcpdump -i any` does.
	AllPorts bool
	// Lossy means that a filter or dropped frames may have kept replies out of the capture.
	Lossy bool
	// Sent lists the addresses from which the capturing host itself sent.
	Sent []netip.Addr
	// Ends lists the one or two parties that sent or got every reply, and so may be the capturing port.
	// Of files that may be different hosts' captures, it lists those of each.
	Ends []Party
	// Claims lists who answered a run that asks whether an address is taken, as `arping -D` does.
	Claims []Party
	// Mirrored means that there are replies, and no party had a part in all of them.
	Mirrored bool
	// From and Until are the times of the earliest and the latest request or reply.
	From, Until time.Time
}

// Party is the sender or the receiver of an ARP reply. Its HWAddr is zero if it was not printed.
type Party struct {
	Address netip.Addr
	HWAddr  HWAddr
}
