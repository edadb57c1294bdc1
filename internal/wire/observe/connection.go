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

// connection is one CM request with its retries, and all that followed from it.
type connection struct {
	key     connectionKey
	peer    netip.Addr     // the server, as the packets address it
	place   *place         // where the request was seen
	earlier *connection    // the one before it with the same key, or nil
	test    *overheardTest // of the latest request; nil if the port that it went to is unknown

	evidence.Connection

	content       requestContent
	ttl           uint8
	first         moment
	latestRequest time.Time
	// afterReject is the frame of a request that followed the reject, or zero. It was a retry, unless
	// the server goes on to accept it.
	afterReject int

	disconnected bool
	refused      bool // by an ICMP error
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
func (c *connection) undecided() bool { return !c.Confirmed && !c.Rejected && !c.Abandoned }

func (c *connection) addServerMessage(m *wire.CM, ref evidence.Ref) {
	switch m.Attr {
	case roce.AttrMRA:
		c.Acknowledged = true
	case roce.AttrREP:
		if c.Accepted || c.Rejected {
			return
		}
		c.Accepted = true
		if !c.Abandoned {
			c.Reply = ref
		}
	case roce.AttrREJ:
		if c.undecided() {
			c.Rejected = true
			c.Reason = m.Status
			c.Reply = ref
		}
	case roce.AttrDREQ, roce.AttrLAP: // Only an established connection has these.
		if c.Accepted && !c.Abandoned {
			c.Confirmed = true
		}
		if m.Attr == roce.AttrDREQ {
			c.disconnected = true
		}
	default:
	}
}

func (c *connection) addClientMessage(m *wire.CM, ref evidence.Ref) {
	// A client learns the server's ID only from its reply.
	heardServer := m.RemoteID != 0
	switch m.Attr {
	case roce.AttrRTU:
		c.Confirmed = !c.Rejected
	case roce.AttrDREQ:
		if !c.Abandoned && (c.Accepted || heardServer) {
			c.Confirmed = !c.Rejected
			c.disconnected = true
		}
	case roce.AttrMRA: // It acknowledges the server's reply.
		c.Accepted = true
	case roce.AttrREJ:
		if !c.undecided() {
			break
		}
		c.Abandoned = true
		c.Reason = m.Status
		c.Reply = ref
		if heardServer && roce.RejectReason(m.Status) != roce.RejectTimeout {
			c.Accepted = true
		}
		c.test.settle()
	default:
	}
	// A capture of one direction shows the server's answer only by what the client does next.
	answered := c.Confirmed || c.Accepted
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
	return !c.Confirmed && (c.Requests > 0 || c.Rejected)
}
