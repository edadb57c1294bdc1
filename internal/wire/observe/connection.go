package observe

import (
	"net/netip"
	"time"

	"github.com/arpflux/arpflux/capture/roce"
	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/wire"
)

// connectionKey is a communication ID at the host that chose it. It leaves out the place, because
// the two directions may be seen at different ones.
type connectionKey struct {
	client netip.Addr
	id     uint32
}

func (k connectionKey) hash() uint32 { return hashAddress(k.client, uint64(k.id)) }

// connection is one CM request with its retries, and all that followed from it. It holds frames by
// their numbers, unlike the evidence.Connection that it becomes, because a busy capture makes millions.
type connection struct {
	key     connectionKey
	earlier *connection // the one before it with the same key, or nil

	acknowledged bool // the server asked for more time
	accepted     bool // the server replied
	confirmed    bool // the client went on to use it
	rejected     bool // by the server
	abandoned    bool // the client sent a reject
	disconnected bool
	refused      bool // by an ICMP error
	reason       uint16

	requests int             // zero if only the answer was seen
	peer     netip.Addr      // the server, as the packets address it
	place    *place          // where the request was seen
	to       evidence.HWAddr // the port that it was sent to; zero if the link does not tell
	test     *overheardTest  // of the latest request; nil if its port is unknown

	// These fields are from the first request.
	ttl            uint8
	port           uint16
	client, server netip.Addr // zero where it names no IP address
	transaction    uint64
	content        requestContent
	first          moment

	latestRequest time.Time

	// These are numbers of frames, and zero where there is none.
	taughtFrame  int // the ARP reply that named the port
	requestFrame int
	replyFrame   int
	// afterReject is a request that followed the reject. It was a retry, unless the server goes on
	// to accept it.
	afterReject int
}

// requestContent is what a REQ shares with its retries, and not with a later REQ that has the same
// communication ID.
type requestContent struct {
	service  roce.ServiceID
	qpn, psn uint32
}

func contentOf(m *wire.CM) requestContent {
	return requestContent{service: m.ServiceID, qpn: m.Request.QPN, psn: m.Request.PSN}
}

// undecided reports whether a reject can still decide the outcome.
func (c *connection) undecided() bool { return !c.confirmed && !c.rejected && !c.abandoned }

func (c *connection) addServerMessage(m *wire.CM, frame int) {
	switch m.Attr {
	case roce.AttrMRA:
		c.acknowledged = true
	case roce.AttrREP:
		if c.accepted || c.rejected {
			return
		}
		c.accepted = true
		if !c.abandoned {
			c.replyFrame = frame
		}
	case roce.AttrREJ:
		if c.undecided() {
			c.rejected = true
			c.reason = m.Status
			c.replyFrame = frame
		}
	case roce.AttrDREQ, roce.AttrLAP: // Only an established connection has these.
		if c.accepted && !c.abandoned {
			c.confirmed = true
		}
		if m.Attr == roce.AttrDREQ {
			c.disconnected = true
		}
	default:
	}
}

func (c *connection) addClientMessage(m *wire.CM, frame int) {
	// A client learns the server's ID only from its reply.
	heardServer := m.RemoteID != 0
	switch m.Attr {
	case roce.AttrRTU:
		c.confirmed = !c.rejected
	case roce.AttrDREQ:
		if !c.abandoned && (c.accepted || heardServer) {
			c.confirmed = !c.rejected
			c.disconnected = true
		}
	case roce.AttrMRA: // It acknowledges the server's reply.
		c.accepted = true
	case roce.AttrREJ:
		if !c.undecided() {
			break
		}
		c.abandoned = true
		c.reason = m.Status
		c.replyFrame = frame
		if heardServer && roce.RejectReason(m.Status) != roce.RejectTimeout {
			c.accepted = true
		}
		c.test.settle()
	default:
	}
	// A capture of one direction shows the server's answer only by what the client does next.
	answered := c.confirmed || c.accepted
	if answered && c.test != nil && c.test.Reaction == evidence.ReactionNone {
		c.test.answeredElsewhere = true
	}
}

// connectionTable holds at most maxConnections. Its zero value is empty.
type connectionTable struct {
	all    []*connection // oldest first
	latest index[connectionKey, connection]

	spare     []*connection // forgotten ones, whose memory is used again
	forgotten int
	// exhausted means that few of the connections can be forgotten. Trying again for each new one
	// would cost a pass over all.
	exhausted bool
}

// add lists a new, empty connection. It returns nil if the table is full of failures.
func (t *connectionTable) add(key connectionKey) *connection {
	if len(t.all) == maxConnections && !t.exhausted {
		t.forgetEstablished()
	}
	if len(t.all) == maxConnections {
		return nil
	}
	var c *connection
	if last := len(t.spare) - 1; last >= 0 {
		c = t.spare[last]
		t.spare = t.spare[:last]
		*c = connection{}
	} else {
		c = &connection{}
	}
	c.key = key
	t.list(c)
	return c
}

// list makes c the latest connection with its key.
func (t *connectionTable) list(c *connection) {
	t.all = append(t.all, c)
	c.earlier = t.latest.put(c.key, c)
	for sharing := 1; c.earlier != nil; sharing++ {
		c = c.earlier
		if sharing == maxSharingID {
			c.earlier = nil
		}
	}
}

// forgetEstablished drops the oldest connections that are no news, up to half of the table.
func (t *connectionTable) forgetEstablished() {
	old := t.all
	t.all = t.all[:0]
	t.latest.reset()
	dropped := 0
	for _, c := range old {
		if dropped == maxConnections/2 || c.mayHaveFailed() {
			t.list(c)
			continue
		}
		dropped++
		t.spare = append(t.spare, c)
	}
	t.forgotten += dropped
	t.exhausted = dropped < maxConnections/16
}

func (c *connection) mayHaveFailed() bool {
	return !c.confirmed && (c.requests > 0 || c.rejected)
}
