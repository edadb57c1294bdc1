package observe

import (
	"net/netip"
	"time"

	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/wire"
)

const (
	// maxSharingID bounds the connections of one client and ID among which a message is placed.
	maxSharingID = 8
	// persistence is how many tries show silence, however short the client's timeout.
	persistence = 3
)

// connectionKey is a communication ID at the host that chose it. It leaves out the place, since
// the two directions may be seen at different ones.
type connectionKey struct {
	client netip.Addr
	id     uint64
}

type connection struct {
	evidence.Connection
	key     connectionKey
	peer    netip.Addr // the server, as the packets address it
	place   *place
	earlier *connection // with the same key

	content wire.RequestID
	ttl     uint8
	first   moment
	latest  time.Time      // of its requests
	again   int            // the frame of a request that followed the reject
	test    *overheardTest // of the latest request

	disconnected bool
	refused      bool // by an ICMP error
}

// cm takes a packet whose payload starts at the base transport header.
func (l *Listener) cm(p *Packet, ip *wire.IP) {
	m, ok := wire.ParseCM(ip.Payload)
	if !ok {
		return
	}
	l.coverage.CM++
	switch m.Attr {
	case wire.AttrREQ:
		l.connect(p, ip, m)
	case wire.AttrSIDRReq:
		t := l.askCM(p, ip, l.destination(p))
		if l.lookups.put(connectionKey{ip.Src, uint64(m.LocalID)}, t); t != nil && m.ServiceID == wire.ProbeService {
			t.Method = evidence.MethodRaw
		}
	case wire.AttrSIDRRep:
		if t := l.lookups.get(connectionKey{ip.Dst, uint64(m.LocalID)}); t != nil {
			l.react(*t, p, ip, evidence.ReactionAnswer)
		} else {
			l.unaskedAnswer(p, ip)
		}
	case wire.AttrMRA, wire.AttrREP, wire.AttrREJ, wire.AttrRTU, wire.AttrDREQ, wire.AttrLAP:
		l.follow(p, ip, m)
	case wire.AttrDREP, wire.AttrAPR: // which tell no more than what they answer
	}
}

// follow takes a message about a connection that was asked for earlier.
func (l *Listener) follow(p *Packet, ip *wire.IP, m wire.CM) {
	toClient, fromClient := connectionKey{ip.Dst, uint64(m.RemoteID)}, connectionKey{ip.Src, uint64(m.LocalID)}
	if m.Attr != wire.AttrRTU {
		if c := l.find(p, toClient, ip.Src); c != nil {
			if m.Attr == wire.AttrREP && c.again > 0 {
				c = l.reopen(c)
			}
			l.react(c.test, p, ip, evidence.ReactionAnswer)
			c.fromServer(m, l.ref(p))
			return
		}
	}
	if m.Attr != wire.AttrREP {
		if c := l.find(p, fromClient, ip.Dst); c != nil {
			c.fromClient(m, l.ref(p))
			return
		}
	}
	// The request went another way, perhaps into another file.
	switch {
	case m.Attr == wire.AttrREP, m.Attr == wire.AttrREJ && m.RemoteID != 0 && wire.RejectsRequest(ip.Payload):
		if c := l.orphan(p, m, toClient, ip.Src); c != nil {
			c.fromServer(m, l.ref(p))
		}
		l.unaskedAnswer(p, ip)
	case m.Attr == wire.AttrRTU:
		if c := l.orphan(p, m, fromClient, ip.Dst); c != nil {
			c.fromClient(m, l.ref(p))
		}
	}
}

// find gives the latest connection with a key and a server, on this segment if there is one.
func (l *Listener) find(p *Packet, key connectionKey, peer netip.Addr) (best *connection) {
	for c := l.open[key]; c != nil; c = c.earlier {
		switch {
		case c.peer == peer && c.place.segment == l.here.segment:
			return c
		case best == nil && (c.peer == peer || p.Type == TypeInfiniBand): // where a port may have several LIDs
			best = c
		}
	}
	return best
}

func (l *Listener) orphan(p *Packet, m wire.CM, key connectionKey, peer netip.Addr) *connection {
	c := l.begin(p, m, key, peer)
	if c != nil && p.Type != TypeInfiniBand {
		c.Client, c.Server = key.client, peer
	}
	return c
}

// begin is nil if there is no room.
func (l *Listener) begin(p *Packet, m wire.CM, key connectionKey, peer netip.Addr) *connection {
	if !l.makeRoom() {
		return nil
	}
	c := l.blank()
	c.key, c.peer, c.place, c.first = key, peer, l.here, moment{p.Time, l.era}
	c.View, c.ID, c.Transaction = l.here.view, uint32(key.id), m.TID
	l.list(c)
	return c
}

func (l *Listener) blank() *connection {
	last := len(l.spare) - 1
	if last < 0 {
		return &connection{}
	}
	c := l.spare[last]
	*c, l.spare = connection{}, l.spare[:last]
	return c
}

func (l *Listener) list(c *connection) {
	c.earlier = l.open[c.key]
	l.open[c.key], l.connections = c, append(l.connections, c)
	for n := 1; c.earlier != nil; n++ {
		if c = c.earlier; n == maxSharingID {
			c.earlier = nil
		}
	}
}

// reopen parts a rejected connection from the same request made anew, which was no retry after all.
func (l *Listener) reopen(rejected *connection) *connection {
	if !l.makeRoom() {
		return rejected
	}
	c := l.blank()
	*c = *rejected
	c.Request, c.Reply, c.Requests, c.Rejected, c.Reason, c.again = l.at(c.again), evidence.Ref{}, 1, false, 0, 0
	rejected.Requests, rejected.again = rejected.Requests-1, 0
	l.list(c)
	return c
}

// repeats reports whether a request is a retry or a copy of c's. Linux derives the transaction
// from the ID, so only the content tells a new use of the ID.
func (l *Listener) repeats(c *connection, p *Packet, ip *wire.IP, m wire.CM, to evidence.HWAddr) bool {
	if c.Requests == 0 || c.Transaction != m.TID || c.content != wire.IdentifyRequest(ip.Payload) ||
		c.disconnected && p.Time.Sub(c.latest) > wire.Patience {
		return false
	}
	a, b := c.place.segment, l.here.segment
	return a == b || c.ttl != ip.TTL || (a.within(b) || b.within(a)) && (c.To == to || c.To.IsZero() || to.IsZero())
}

func (l *Listener) connect(p *Packet, ip *wire.IP, m wire.CM) {
	key, to := connectionKey{ip.Src, uint64(m.LocalID)}, l.destination(p)
	if p.Type == TypeInfiniBand {
		to = wire.RequestedPort(ip.Payload)
	}
	if c := l.find(p, key, ip.Dst); c != nil && c.peer == ip.Dst && l.repeats(c, p, ip, m, to) {
		c.retry(l, p, ip, to)
		return
	}
	c := l.begin(p, m, key, ip.Dst)
	if c == nil {
		return
	}
	c.Client, c.Server, c.Port = wire.Endpoints(ip.Payload)
	c.Request, c.Requests, c.latest, c.content, c.ttl = l.ref(p), 1, p.Time, wire.IdentifyRequest(ip.Payload), ip.TTL
	x := l.answered(c.Client, c.Server)
	// A cooked header has no destination. A host that has just resolved an address keeps the first reply.
	presumed := to.IsZero() && (p.Direction == Outbound || p.Direction == Overheard) && x != nil && x.frame > 0 &&
		p.Time.Sub(x.at).Abs() < promptly
	if presumed {
		to, l.presumed = x.replies[0].hw, l.presumed || len(x.replies) > 1
	}
	if c.To, c.test = to, l.askCM(p, ip, to); presumed && c.test != nil {
		c.test.presumed = true
	}
	if x != nil && x.replyOf(to) > 0 {
		c.Taught = l.at(x.replyOf(to))
	}
}

func (c *connection) retry(l *Listener, p *Packet, ip *wire.IP, to evidence.HWAddr) {
	if ip.TTL != c.ttl { // the same request, on the other side of a router
		if ip.TTL < c.ttl && c.test != nil {
			c.test.relayed = true
		}
		return
	}
	if c.place != l.here {
		// Of a bridge and its member, only one may tell the destination.
		if c.To.IsZero() && !to.IsZero() {
			c.View, c.place, c.To, c.test = l.here.view, l.here, to, l.askCM(p, ip, to)
		}
		return
	}
	if near(p.Time, c.latest, copyOfFrame) {
		return
	}
	if c.Requests, c.latest = c.Requests+1, p.Time; c.Rejected {
		c.again = p.Frame
	}
	if !to.IsZero() {
		c.test = l.askCM(p, ip, to)
	}
	if c.Requests >= persistence {
		c.test.settle()
	}
}

func (c *connection) fromServer(m wire.CM, ref evidence.Ref) {
	switch {
	case m.Attr == wire.AttrMRA:
		c.Acknowledged = true
	case m.Attr == wire.AttrREP && !c.Accepted && !c.Rejected:
		if c.Accepted = true; !c.Abandoned {
			c.Reply = ref
		}
	case m.Attr == wire.AttrREJ && !c.Confirmed && !c.Rejected && !c.Abandoned:
		c.Rejected, c.Reason, c.Reply = true, m.Status, ref
	case m.Attr == wire.AttrDREQ || m.Attr == wire.AttrLAP:
		c.Confirmed, c.disconnected = c.Confirmed || c.Accepted && !c.Abandoned, c.disconnected || m.Attr == wire.AttrDREQ
	}
}

func (c *connection) fromClient(m wire.CM, ref evidence.Ref) {
	switch {
	case m.Attr == wire.AttrRTU, m.Attr == wire.AttrDREQ && !c.Abandoned && (c.Accepted || m.RemoteID != 0):
		c.Confirmed, c.disconnected = !c.Rejected, c.disconnected || m.Attr == wire.AttrDREQ
	case m.Attr == wire.AttrMRA: // of the server's reply
		c.Accepted = true
	case m.Attr == wire.AttrREJ && !c.Confirmed && !c.Rejected && !c.Abandoned:
		c.Abandoned, c.Reason, c.Reply = true, m.Status, ref
		c.Accepted = c.Accepted || m.RemoteID != 0 && m.Status != wire.RejectTimeout
		c.test.settle()
	}
	// A capture of one direction shows the server's answer only by what the client does next.
	if (c.Confirmed || c.Accepted) && c.test != nil && c.test.Reaction == evidence.ReactionNone {
		c.test.unheard = true
	}
}

// makeRoom forgets established connections when there are too many, as the others are the news.
func (l *Listener) makeRoom() bool {
	if len(l.connections) < maxConnections {
		return true
	}
	if l.crowded {
		l.full = true
		return false
	}
	all, forgotten := l.connections, 0
	l.connections = l.connections[:0]
	clear(l.open)
	for _, c := range all {
		if !c.Confirmed && (c.Requests > 0 || c.Rejected) || forgotten == maxConnections/2 {
			l.list(c)
		} else {
			forgotten, l.spare = forgotten+1, append(l.spare, c)
		}
	}
	l.omitted += forgotten
	l.crowded = forgotten < maxConnections/16 // or each new one would cost a pass over all
	l.full = l.full || forgotten == 0
	return forgotten > 0
}

func (l *Listener) finishConnections() []evidence.Connection {
	all := make([]evidence.Connection, len(l.connections))
	for i, c := range l.connections {
		all[i] = c.Connection
		if all[i].Waited = l.since(c.first); c.refused || c.Requests >= persistence {
			all[i].Waited = max(all[i].Waited, wire.Patience) // waiting longer would show no more
		}
	}
	return all
}
