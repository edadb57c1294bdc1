package observe

import (
	"net/netip"

	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/wire"
)

type testKey struct {
	claimKey
	question evidence.Question
}

// token ties a reaction to its question, using only what an ICMP error is sure to quote.
type token struct {
	asker, address netip.Addr
	question       evidence.Question
	id             uint32 // a CM question's UDP source port, or an echo's ID and sequence number
}

type sentTest struct {
	test *evidence.Test
	tid  uint64
}

func echoID(m wire.ICMP) uint32 { return uint32(m.ID)<<16 | uint32(m.Seq) }

// tokenOf identifies a question, whole or as quoted.
func tokenOf(ip wire.IP) (token, bool) {
	if udp, ok := wire.ParseUDP(ip.Payload); ok && ip.Proto == wire.ProtoUDP {
		return token{ip.Src, ip.Dst, evidence.QuestionCM, uint32(udp.SrcPort)}, udp.DstPort == wire.RoCEPort
	}
	m, ok := wire.ParseICMP(ip)
	return token{ip.Src, ip.Dst, evidence.QuestionEcho, echoID(m)}, ok && m.Kind == wire.ICMPEchoRequest
}

func (c *Collector) ip(p *packet, ip wire.IP) {
	if m, ok := wire.ParseICMP(ip); ok {
		c.icmp(p, ip, m)
		return
	}
	udp, ok := wire.ParseUDP(ip.Payload)
	if !ok || ip.Proto != wire.ProtoUDP || udp.DstPort != wire.RoCEPort {
		return
	}
	m, ok := wire.ParseCM(udp.Payload)
	if !ok {
		return
	}
	c.coverage.CM++
	switch {
	case m.Attr == wire.AttrSIDRReq && p.outgoing:
		c.ask(p, ip, m.TID)
	case m.Attr == wire.AttrSIDRRep:
		sent := c.tokens[token{ip.Dst, ip.Src, evidence.QuestionCM, uint32(wire.SourcePort(m.TID))}]
		if sent.tid == m.TID {
			sent.react(p, ip, evidence.ReactionAnswer)
		}
	}
}

func (c *Collector) icmp(p *packet, ip wire.IP, m wire.ICMP) {
	switch m.Kind {
	case wire.ICMPEchoRequest:
		if p.outgoing {
			c.ask(p, ip, 0)
		}
	case wire.ICMPEchoReply:
		c.tokens[token{ip.Dst, ip.Src, evidence.QuestionEcho, echoID(m)}].react(p, ip, evidence.ReactionAnswer)
	case wire.ICMPPortUnreachable, wire.ICMPTimeExceeded:
		quoted, ok := wire.ParseIP(m.Body)
		if !ok {
			return
		}
		tok, ok := tokenOf(quoted)
		switch {
		case !ok:
		case m.Kind == wire.ICMPTimeExceeded:
			c.tokens[tok].react(p, ip, evidence.ReactionExpired)
		case ip.Src == quoted.Dst: // from anyone else it is a firewall on the way
			c.tokens[tok].react(p, ip, evidence.ReactionUnreachable)
		}
	case wire.ICMPOther:
	}
}

func (c *Collector) ask(p *packet, ip wire.IP, tid uint64) {
	tok, ok := tokenOf(ip)
	if !ok {
		return
	}
	t, fresh := c.tests.row(testKey{claimKey{queryKey{p.view, ip.Dst}, p.dst}, tok.question})
	if fresh {
		*t = evidence.Test{
			View: p.view, Address: ip.Dst, HWAddr: p.dst, Question: tok.question,
			Reaction: evidence.ReactionNone, Refs: []evidence.Ref{p.ref},
		}
		if tok.question == evidence.QuestionCM {
			t.Method = evidence.MethodRaw
		}
	}
	t.Sent++
	c.tokens[tok] = sentTest{t, tid}
	c.asked[ip.Dst] = true
}

// react keeps the first reaction, or the first answer.
func (s sentTest) react(p *packet, ip wire.IP, reaction evidence.Reaction) {
	t := s.test
	if t == nil || t.Reaction == evidence.ReactionAnswer ||
		(t.Reaction != evidence.ReactionNone && reaction != evidence.ReactionAnswer) {
		return
	}
	t.Reaction, t.From, t.Refs = reaction, evidence.HWAddr{}, []evidence.Ref{t.Refs[0], p.ref}
	if t.Question == evidence.QuestionEcho && reaction == evidence.ReactionAnswer {
		t.Serial, t.At = ip.ID, p.time.UTC()
	}
	if p.src.IsUnicast() && (p.src == t.HWAddr || !routed(ip.TTL)) {
		t.From = p.src
	}
}

// routed reports whether a TTL is below one that hosts start from. The source of such a frame
// may be a router's port, which two different hosts would have in common.
func routed(ttl uint8) bool { return ttl != 64 && ttl != 128 && ttl != 255 }
