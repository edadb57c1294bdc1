package observe

import (
	"net/netip"
	"slices"
	"time"

	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/wire"
)

// connectionKey is a communication ID at the host that chose it.
type connectionKey struct {
	path   string
	client netip.Addr
	id     uint32
}

type connection struct {
	evidence.Connection
	key   connectionKey
	first time.Time
	test  *overheardTest // of the latest request
}

// cm takes a packet whose payload starts at the base transport header.
func (l *Listener) cm(p *Packet, ip wire.IP) {
	m, ok := wire.ParseCM(ip.Payload)
	if !ok {
		return
	}
	l.coverage.CM++
	fromClient, toClient := connectionKey{p.Path, ip.Src, m.LocalID}, connectionKey{p.Path, ip.Dst, m.RemoteID}
	switch m.Attr {
	case wire.AttrREQ:
		l.connect(p, ip, m, fromClient)
	case wire.AttrSIDRReq:
		l.lookups.put(fromClient, l.askCM(p, ip))
	case wire.AttrSIDRRep:
		if t := l.lookups.get(connectionKey{p.Path, ip.Dst, m.LocalID}); t != nil {
			l.react(*t, p, ip, evidence.ReactionAnswer)
		}
	case wire.AttrMRA, wire.AttrREP, wire.AttrREJ, wire.AttrRTU, wire.AttrDREQ, wire.AttrDREP, wire.AttrLAP, wire.AttrAPR:
		if c := l.open[toClient]; c != nil {
			l.react(c.test, p, ip, evidence.ReactionAnswer)
			c.fromServer(m, l.ref(p))
		} else if c := l.open[fromClient]; c != nil {
			c.fromClient(m, l.ref(p))
			// A capture of one direction shows the server's answer only by what the client does next.
			if c.Confirmed && c.test != nil && c.test.Reaction == evidence.ReactionNone {
				c.test.relayed = true
			}
		} else if m.Attr == wire.AttrREP || m.Attr == wire.AttrREJ && m.RemoteID != 0 && wire.RejectsRequest(ip.Payload) {
			l.orphan(p, ip, m, toClient)
		}
	}
}

// orphan keeps a server's answer whose request went another way, perhaps into another file.
func (l *Listener) orphan(p *Packet, ip wire.IP, m wire.CM, key connectionKey) {
	if !l.makeRoom() {
		return
	}
	c := &connection{key: key, first: p.Time}
	if c.View, c.ID, c.Transaction = l.view(p), m.RemoteID, m.TID; p.Type != TypeInfiniBand {
		c.Client, c.Server = ip.Dst, ip.Src
	}
	c.fromServer(m, l.ref(p))
	l.open[key], l.connections = c, append(l.connections, c)
}

func (l *Listener) askCM(p *Packet, ip wire.IP) *overheardTest {
	t := l.question(p, ip.Dst, evidence.QuestionCM)
	if t != nil {
		l.lastAsked.put(flow{ip.Src, ip.Dst}, t)
	}
	return t
}

func (l *Listener) connect(p *Packet, ip wire.IP, m wire.CM, key connectionKey) {
	c := l.open[key]
	if c == nil || c.Transaction != m.TID || c.Requests == 0 {
		if !l.makeRoom() {
			return
		}
		c = &connection{key: key, first: p.Time}
		c.View, c.ID, c.Transaction, c.Request = l.view(p), m.LocalID, m.TID, l.ref(p)
		c.Client, c.Server, c.Port = wire.Endpoints(ip.Payload)
		c.To = l.destination(p)
		c.Taught = l.taught(p.Path, c.Client, c.Server, c.To)
		l.open[key], l.connections = c, append(l.connections, c)
	}
	if c.View == l.view(p) {
		c.Requests++
		c.test = l.askCM(p, ip)
	}
}

func (c *connection) fromServer(m wire.CM, ref evidence.Ref) {
	switch {
	case m.Attr == wire.AttrMRA:
		c.Acknowledged = true
	case m.Attr == wire.AttrREP && !c.Accepted:
		c.Accepted, c.Reply = true, ref
	case m.Attr == wire.AttrREJ && !c.Confirmed && !c.Rejected && !c.Abandoned:
		c.Rejected, c.Reason, c.Reply = true, m.Status, ref
	case m.Attr == wire.AttrDREQ || m.Attr == wire.AttrLAP:
		c.Confirmed = c.Confirmed || c.Accepted && !c.Abandoned
	}
}

func (c *connection) fromClient(m wire.CM, ref evidence.Ref) {
	switch {
	case m.Attr == wire.AttrRTU, m.Attr == wire.AttrDREQ && c.Accepted:
		c.Confirmed = !c.Rejected
	case m.Attr == wire.AttrREJ && !c.Confirmed && !c.Rejected && !c.Abandoned:
		c.Abandoned, c.Reason, c.Reply = true, m.Status, ref
	}
}

// makeRoom forgets established connections when there are too many, as the others are the news.
func (l *Listener) makeRoom() bool {
	if len(l.connections) < maxConnections {
		return true
	}
	if l.full {
		return false
	}
	forgotten := 0
	l.connections = slices.DeleteFunc(l.connections, func(c *connection) bool {
		if !c.Confirmed && (c.Requests > 0 || c.Rejected) || forgotten == maxConnections/2 {
			return false
		}
		if forgotten++; l.open[c.key] == c {
			delete(l.open, c.key)
		}
		return true
	})
	l.omitted += forgotten
	l.full = forgotten < maxConnections/16 // or each new one would cost a pass over all
	return forgotten > 0
}

func (l *Listener) finishConnections() []evidence.Connection {
	all := make([]evidence.Connection, len(l.connections))
	for i, c := range l.connections {
		all[i] = c.Connection
		all[i].Waited = l.end.Sub(c.first)
	}
	return all
}
