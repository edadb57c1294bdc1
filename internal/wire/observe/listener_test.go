package observe_test

import (
	"encoding/binary"
	"fmt"
	"net/netip"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/arpflux/arpflux/diagnose"
	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/wire"
	"github.com/arpflux/arpflux/internal/wire/observe"
)

func hw(name string) evidence.HWAddr { return evidence.HWAddrFrom([]byte{2, 0, 0, 0, 0, name[0]}) }
func ip(name string) netip.Addr      { return netip.AddrFrom4([4]byte{10, 0, 0, name[0]}) }

var client, clientHW = ip("C"), hw("c")

const attrAt, bodyAt = 28 + wire.AttrOffset, 28 + 44

var (
	fromClient = map[string]wire.Attr{
		"req": wire.AttrREQ, "rtu": wire.AttrRTU, "quit": wire.AttrREJ, "refuse": wire.AttrREJ, "end": wire.AttrDREQ, "ask": wire.AttrSIDRReq,
	}
	fromServer = map[string]wire.Attr{"rep": wire.AttrREP, "routed": wire.AttrREP, "rej": wire.AttrREJ, "mra": wire.AttrMRA}
)

// message builds a CM message by changing the attribute and body of a SIDR_REQ.
func message(src, dst netip.Addr, ttl byte, attr wire.Attr, local, remote uint32) []byte {
	b := wire.SIDRRequest(src, dst, uint64(max(local, remote)))
	b[8] = ttl
	binary.BigEndian.PutUint16(b[attrAt:], uint16(attr))
	body := b[bodyAt:]
	binary.BigEndian.PutUint64(body, uint64(local)<<32|uint64(remote))
	binary.BigEndian.PutUint64(body[8:], 8<<32) // a reject's reason
	if attr == wire.AttrREQ {
		binary.BigEndian.PutUint64(body[8:], 0x0106<<16|7000)
		body[141] = 4 << 4
		copy(body[156:], src.AsSlice())
		copy(body[172:], dst.AsSlice())
	}
	return b
}

// play overhears a script, one step to a semicolon. Port c at address C is the client.
//
//	who A            it asks for A
//	is A b           port b replies
//	tell A b C       b broadcasts a request from A for C
//	req A b 1        it sends connection request 1 for A to b; likewise rtu and quit
//	rep A b 1        b replies; likewise rej, mra, and routed for a reply through a router
//	ask A b 1        it sends a look-up; found A b 1 is the reply
//	end A b 1        it disconnects; likewise refuse, for a reject of the server's reply
//	icmp A b 1       b quotes request 1 in a port-unreachable error
//	free A b         b tests whether A is free; defend A b d is b's answer to d
//	port 7001        of the requests that follow
//	cooked           frames from here on have no destination
//	on eth1, vlan 7, out, in, wait 2s
func play(t *testing.T, script string) diagnose.Report {
	l := observe.NewListener("x.pcap")
	base := observe.Packet{Time: time.Unix(1e9, 0)}
	port, cooked := 7000, false
	for step := range strings.SplitSeq(script, ";") {
		step = strings.TrimSpace(step)
		w := strings.Fields(step)
		base.Time = base.Time.Add(time.Millisecond)
		p := base
		p.Type, p.Src, p.Dst = wire.TypeARP, clientHW, clientHW
		switch w[0] {
		case "on":
			base.Interface = w[1]
		case "vlan":
			base.Path = step
		case "mirror":
			base.Path, base.Carrier = step, len(step)
		case "port":
			port, _ = strconv.Atoi(w[1])
		case "cooked":
			cooked = true
		case "free":
			p.Broadcast, p.Payload = true, wire.ARP{SenderHW: hw(w[2]), Sender: netip.IPv4Unspecified(), Target: ip(w[1])}.Marshal()
		case "defend":
			p.Payload = wire.ARP{Reply: true, SenderHW: hw(w[2]), Sender: ip(w[1]), TargetHW: hw(w[3]), Target: ip(w[1])}.Marshal()
		case "found":
			id, _ := strconv.Atoi(w[3])
			p.Type, p.Src, p.Payload = wire.TypeIPv4, hw(w[2]), message(ip(w[1]), client, 64, wire.AttrSIDRRep, uint32(id), 0)
		case "icmp":
			id, _ := strconv.Atoi(w[3])
			quote := append([]byte{3, 3, 7: 0}, message(client, ip(w[1]), 64, wire.AttrREQ, uint32(id), 0)...)
			p.Type, p.Src, p.Payload = wire.TypeIPv4, hw(w[2]), wire.IP{Src: ip(w[1]), Dst: client, Proto: wire.ProtoICMP, TTL: 64, Payload: quote}.Marshal()
		case "out":
			base.Direction = observe.Outbound
		case "in":
			base.Direction = observe.Inbound
		case "wait":
			d, _ := time.ParseDuration(w[1])
			base.Time = base.Time.Add(d)
			l.Until(base.Time)
		case "who":
			p.Broadcast, p.Payload = true, wire.ARP{SenderHW: clientHW, Sender: client, Target: ip(w[1])}.Marshal()
		case "is":
			p.Payload = wire.ARP{Reply: true, SenderHW: hw(w[2]), Sender: ip(w[1]), TargetHW: clientHW, Target: client}.Marshal()
		case "tell":
			p.Broadcast, p.Payload = true, wire.ARP{SenderHW: hw(w[2]), Sender: ip(w[1]), Target: ip(w[3])}.Marshal()
		default:
			id, _ := strconv.Atoi(w[3])
			p.Type = wire.TypeIPv4
			if attr, ok := fromClient[w[0]]; ok {
				p.Dst, p.Payload = hw(w[2]), message(client, ip(w[1]), 64, attr, uint32(id), map[string]uint32{"refuse": 1}[w[0]])
				if attr == wire.AttrREQ {
					binary.BigEndian.PutUint16(p.Payload[bodyAt+14:], uint16(port))
				}
			} else if attr, ok := fromServer[w[0]]; ok {
				p.Src, p.Payload = hw(w[2]), message(ip(w[1]), client, map[bool]byte{true: 63, false: 64}[w[0] == "routed"], attr, 0, uint32(id))
			} else {
				t.Fatalf("unknown step %q", step)
			}
		}
		if cooked {
			p.Dst = evidence.HWAddr{}
		}
		if p.Payload != nil {
			base.Frame++
			p.Frame = base.Frame
			l.Add(&p)
		}
	}
	return diagnose.Judge(l.Evidence())
}

func summary(r diagnose.Report) string {
	words := []string{string(r.Verdict)}
	for _, f := range r.Findings {
		words = append(words, fmt.Sprintf("%s@%c", f.ID, f.Address.As4()[3]))
	}
	for _, c := range r.Connections {
		words = append(words, string(c.Outcome))
	}
	return strings.Join(words, " ")
}

func TestOverheard(t *testing.T) {
	for _, c := range []struct{ name, script, want string }{
		{"requests alone", "who A; who A", "inconclusive"},
		{"repeats", "who A; is A a; is A a", "ok"},
		{"rivals", "who A; is A a; is A b", "fault multiple-responders@A"},
		{"rivals whose request was not captured", "is A a; is A b", "fault multiple-responders@A"},
		{"a mirror of both ports", "who A; is A a; who A; is A b", "fault multiple-responders@A"},
		{"announced in turn", "tell A a A; tell A b A; tell A a A; tell A b A; tell A a A", "fault multiple-responders@A"},
		{"a failover and its return", "tell A a A; tell A b A; tell A b A; tell A a A", "inconclusive"},
		{"own requests on two VLAN interfaces", "out; on v1; who A; on v2; who A; in; is A b; on v1; is A a", "ok"},
		{"a reject alone", "rej A a 1", "fault cm-rejected@A"},
		{"failover", "who A; is A a; wait 1s; tell A b A; tell A b C; who A; is A b", "ok"},
		{"late failover without an announcement", "who A; is A a; wait 9s; tell A b C", "ok"},
		{"a second neighbour table", "who A; is A a; tell A b C", "fault wrong-announce@A"},
		{"two VLANs", "vlan 1; who A; is A a; vlan 2; who A; is A b", "ok"},
		{"two interfaces, asked in turn", "on e0; who A; is A a; wait 200ms; on e1; who A; is A b", "ok"},
		{"one request on two interfaces", "on e0; who A; on e1; who A; out; is A b; on e0; is A a", "fault arp-flux@A"},
		{"two guests of the capturing host", "on v0; who A; on v1; who A; in; is A b; on v0; is A a; out; is A b; on v1; is A a", "fault multiple-responders@A"},
		{"two containers behind one uplink", "on e0; who A; out; is A a; is A b", "fault multiple-responders@A"},
		{"retries fold", "req A a 1; wait 4s; req A a 1; rep A a 1; rtu A a 1", "ok established"},
		{"one direction", "who A; is A a; who B; is B a; req A a 1; rep A a 1; rtu A a 1; req B a 2; rtu B a 2; wait 5s", "ok established established"},
		{"cut off", "req A a 1", "inconclusive incomplete"},
		{"stalled", "who A; is A a; req A a 1; mra A a 1; wait 9s", "inconclusive incomplete"},
		{"the client gives up", "req A a 1; quit A a 1", "fault cm-unanswered@A unanswered"},
		{"rejected", "req A a 1; rej A a 1", "fault cm-rejected@A rejected"},
		{
			"wrong port", "who A; is A a; who B; is B a; req A a 1; rep A a 1; rtu A a 1; req B a 2; wait 4s",
			"fault wrong-port@B cm-misdirected@B established unanswered",
		},
		{
			"a dead host behind a proxy", "who A; is A r; who B; is B r; req A r 1; routed A r 1; rtu A r 1; req B r 2; wait 4s",
			"fault cm-unanswered@B established unanswered",
		},
		{"own request through a bridge", "out; on br; who A; on e0; who A; in; is A a; on br; is A a; on e0; is A b; on br; is A b", "fault multiple-responders@A"},
		{"replies on two members of a bond", "on e0; who A; is A a; on e1; is A b", "fault multiple-responders@A"},
		{"a late reply on an interface that asked earlier", "on v1; who A; wait 200ms; on v2; who A; is A a; wait 200ms; on v1; is A b", "ok"},
		{"a mirror session for each port", "mirror 1; who A; is A a; mirror 2; who A; is A b", "fault multiple-responders@A"},
		{"two ports' captures joined end to end", "on e0; who A; is A a; wait 9s; who B; wait -9s; on e1; who A; is A b", "fault multiple-responders@A"},
		{"a reply written before its request", "is A a; who A; is A b", "fault multiple-responders@A"},
		{"a failover tells a peer", "who A; is A a; wait 500ms; tell A b A; is A b", "ok"},
		{"an announcement is answered", "tell A b A; defend A a b", "fault multiple-responders@A"},
		{"a test answered at another place", "on tx; free A b; on rx; defend A a b; on tx; tell A b A", "fault multiple-responders@A"},
		{"a test on another VLAN", "vlan 1; free A b; vlan 2; defend A a b; vlan 1; tell A b A", "inconclusive"},
		{"cut off after ARP", "who A; is A a; req A a 1", "inconclusive incomplete"},
		{"cut off among others", "req A a 1; rep A a 1; rtu A a 1; req A a 2", "ok established incomplete"},
		{"cut off after the clock stepped back", "req A a 1; rep A a 1; rtu A a 1; wait -1h; req A a 2", "ok established incomplete"},
		{"quick retries", "req A a 1; wait 70ms; req A a 1; wait 70ms; req A a 1", "fault cm-unanswered@A unanswered"},
		{"copies are no retries", "req A a 1; req A a 1; req A a 1", "inconclusive incomplete"},
		{"an ICMP error ends the wait", "req A a 1; icmp A a 1", "fault cm-unanswered@A unanswered"},
		{"the client refuses a reply that was not captured", "req A a 1; refuse A a 1", "inconclusive incomplete"},
		{"a confirmation alone", "rtu A a 1", "inconclusive"},
		{"a disconnect without a reply", "req A a 1; end A a 1; wait 4s", "fault cm-unanswered@A unanswered"},
		{"one ID for two servers", "req A a 1; req B b 1; rep A a 1; rtu A a 1; rej B b 1", "fault cm-rejected@B established rejected"},
		{"an ID used again for another port", "req A a 1; rep A a 1; rtu A a 1; port 9; req A a 1; rej A a 1", "fault cm-rejected@A established rejected"},
		{"an ID used again after the end", "req A a 1; rep A a 1; rtu A a 1; end A a 1; wait 9s; req A a 1; wait 4s", "fault cm-unanswered@A established unanswered"},
		{"an ID used again after a reject", "req A a 1; rej A a 1; wait 1s; req A a 1; rep A a 1; rtu A a 1", "fault cm-rejected@A rejected established"},
		{"a retry after a lost reject", "req A a 1; rej A a 1; wait 4s; req A a 1; rej A a 1", "fault cm-rejected@A rejected"},
		{"one ID on two VLANs", "vlan 1; req A a 1; vlan 2; req A a 1; rep A a 1; rtu A a 1; wait 4s", "fault cm-unanswered@A unanswered established"},
		{"one request with and without its tag", "req A a 1; vlan 2; req A a 1; rep A a 1; rtu A a 1; wait 4s", "ok established"},
		{"a stale entry, then ARP", "req A b 1; wait 9s; who A; is A a; req A a 2; rep A a 2; rtu A a 2", "fault cm-misdirected@A unanswered established"},
		{"by a gateway, and back directly", "who A; is A a; wait 100ms; is A r; req A r 1; rep A a 1; rtu A r 1", "fault multiple-responders@A established"},
		{"a look-up", "who A; is A a; ask A a 1; found A a 1; wait 4s", "ok"},
		{"a look-up in vain", "who A; is A a; ask A a 1; wait 4s", "fault cm-unanswered@A"},
		{"a look-up whose reply would not be seen", "ask A a 1; wait 4s", "inconclusive"},
		{"a look-up cut off", "who A; is A a; who B; is B a; ask A a 1; found A a 1; ask B a 2", "inconclusive"},
		{
			"tcpdump -i any on the client", "cooked; out; who A; in; is A b; is A a; out; req A b 1; wait 4s; who B; in; is B b; is B a; out; req B b 2; in; rep B b 2; out; rtu B b 2",
			"fault arp-flux@A arp-flux@B cm-misdirected@A unanswered established",
		},
		{
			"the same, where the second reply was kept", "cooked; out; who A; in; is A b; is A a; out; req A a 1; in; rep A a 1; out; rtu A a 1; wait 4s",
			"fault multiple-responders@A established",
		},
		{"a mirror rewrites sources", "who A; is A a; req A a 1; rep A x 1; rtu A a 1; who B; is B b; req B b 2; rep B x 2; rtu B b 2", "ok established established"},
	} {
		t.Run(c.name, func(t *testing.T) {
			if got := summary(play(t, c.script)); got != c.want {
				t.Errorf("%s\n got: %s\nwant: %s", c.script, got, c.want)
			}
		})
	}
}

func TestTheChainIsTold(t *testing.T) {
	r := play(t, "who A; is A b; is A a; req A b 1; who B; is B b; is B a; req B b 2; rep B b 2; wait 4s")
	text := fmt.Sprint(r.Findings)
	for _, want := range []string{"frame 2 gave 10.0.0.67 the wrong port", "request in frame 4 went unanswered", "frame.number in {2, 4}"} {
		if !strings.Contains(text, want) {
			t.Errorf("%q is missing from %s", want, text)
		}
	}
}

func TestRewrittenDestinationIsNoOwner(t *testing.T) {
	if r := play(t, "who A; is A a; req A x 1; rep A y 1; rtu A x 1"); r.Verdict != diagnose.VerdictOK || !r.Answers[0].Owner.IsZero() {
		t.Errorf("%s with %+v", r.Verdict, r.Answers)
	}
}

func TestAnycastIsNoContest(t *testing.T) {
	asker, address := netip.MustParseAddr("fd00::20"), netip.MustParseAddr("fd00::")
	for deferring, want := range map[bool]diagnose.Verdict{true: diagnose.VerdictOK, false: diagnose.VerdictFault} {
		l := observe.NewListener("x.pcap")
		for i, a := range []wire.ARP{
			{SenderHW: clientHW, Sender: asker, Target: address},
			{Reply: true, SenderHW: hw("a"), Sender: address, Target: asker, Deferring: true},
			{Reply: true, SenderHW: hw("b"), Sender: address, Target: asker, Deferring: deferring},
		} {
			l.Add(&observe.Packet{Frame: i + 1, Time: time.Unix(1e9, 0), Type: wire.TypeIPv6, Payload: a.MarshalND()})
		}
		if got := diagnose.Judge(l.Evidence()).Verdict; got != want {
			t.Errorf("deferring %t: got %s, want %s", deferring, got, want)
		}
	}
}

func TestInfiniBandRejectIsTiedToARP(t *testing.T) {
	port := func(n byte) evidence.HWAddr { return evidence.HWAddrFrom([]byte{0x80, 0, 0, n, 0xfe, 0x80, 19: n}) }
	request := message(client, ip("A"), 64, wire.AttrREQ, 1, 0)
	copy(request[bodyAt+72:], port(3).Bytes()[4:])
	reply := func(n byte) []byte {
		return wire.ARP{Reply: true, SenderHW: port(n), Sender: ip("A"), TargetHW: port(1), Target: client}.Marshal()
	}
	l := observe.NewListener("x.pcap")
	for i, p := range []observe.Packet{
		{Type: wire.TypeARP, Payload: wire.ARP{SenderHW: port(1), Sender: client, Target: ip("A")}.Marshal()},
		{Type: wire.TypeARP, Payload: reply(3)},
		{Type: wire.TypeARP, Payload: reply(2)},
		{Type: observe.TypeInfiniBand, Payload: request[28:], SrcLID: 1, DstLID: 3},
		{Type: observe.TypeInfiniBand, Payload: message(ip("A"), client, 64, wire.AttrREJ, 0, 1)[28:], SrcLID: 3, DstLID: 1},
	} {
		p.Frame, p.Time = i+1, time.Unix(1e9, 0)
		l.Add(&p)
	}
	want := fmt.Sprintf("it went to %s, which frame 2 had named, and not to %s", port(3), port(2))
	if text := fmt.Sprint(diagnose.Judge(l.Evidence()).Findings); !strings.Contains(text, want) {
		t.Errorf("%q is missing from %s", want, text)
	}
}

func TestRequestsOutliveAFloodOfOthers(t *testing.T) {
	l, at := observe.NewListener("x.pcap"), time.Unix(1e9, 0)
	add := func(a wire.ARP) { l.AddResolution(&observe.Packet{Frame: 1, Time: at}, a) }
	for round := range 5 {
		at = at.Add(time.Second)
		address := netip.AddrFrom4([4]byte{10, 1, 0, byte(round)})
		add(wire.ARP{SenderHW: clientHW, Sender: client, Target: address})
		for i, port := range []string{"a", "b"} {
			for n := range 5000 {
				add(wire.ARP{SenderHW: clientHW, Sender: client, Target: netip.AddrFrom4([4]byte{11 + byte(round), byte(i), byte(n >> 8), byte(n)})})
			}
			add(wire.ARP{Reply: true, SenderHW: hw(port), Sender: address, TargetHW: clientHW, Target: client})
		}
	}
	if r := diagnose.Judge(l.Evidence()); len(r.Findings) != 5 {
		t.Errorf("%d findings", len(r.Findings))
	}
}

func TestManyPortsOfOneHost(t *testing.T) {
	script := "who A; out"
	for port := '0'; port < '0'+40; port++ {
		if port != ';' {
			script += fmt.Sprintf("; is A %c", port)
		}
	}
	if r := play(t, script); summary(r) != "fault arp-flux@A" || len(r.Findings[0].HWAddrs) != 39 {
		t.Errorf("%+v", r.Findings)
	}
}

func TestLimitsAreNamedAndFaultsOutliveThem(t *testing.T) {
	var script strings.Builder
	for id := 1; id < 20000; id++ {
		fmt.Fprintf(&script, "req A a %d; rep A a %[1]d; rtu A a %[1]d;", id)
	}
	r := play(t, script.String()+"req B b 1000000; rej B b 1000000")
	if r.Verdict != diagnose.VerdictFault || len(r.Connections) > 16384 || !strings.Contains(fmt.Sprint(r.Notes), "limit of 16384") {
		t.Errorf("%s with %d connections and notes %q", r.Verdict, len(r.Connections), r.Notes)
	}
}

// The input is packets, each after two bytes: its kind and place, and half its length.
func FuzzObserve(f *testing.F) {
	var seed []byte
	for i, p := range [][]byte{
		wire.ARP{SenderHW: clientHW, Sender: client, Target: ip("A")}.Marshal(),
		wire.ARP{Reply: true, SenderHW: hw("a"), Sender: ip("A"), TargetHW: clientHW, Target: client}.Marshal(),
		wire.ARP{Reply: true, SenderHW: hw("b"), Sender: ip("A"), TargetHW: clientHW, Target: client}.Marshal(),
		message(client, ip("A"), 64, wire.AttrREQ, 1, 0), message(ip("A"), client, 64, wire.AttrREP, 0, 1),
		append(wire.Echo(client, ip("A"), 1, 1), 0),
	} {
		seed = append(append(seed, byte(min(i/3, 1)), byte(len(p)/2)), p...)
	}
	f.Add(seed)
	f.Fuzz(func(t *testing.T, b []byte) {
		l, c := observe.NewListener("x"), observe.NewProbe("x")
		types := []wire.EtherType{wire.TypeARP, wire.TypeIPv4, wire.TypeIPv6, observe.TypeInfiniBand}
		frames := 0
		for ; len(b) >= 2; frames++ {
			kind, n := b[0], min(2*int(b[1]), len(b)-2)
			p := observe.Packet{
				Frame: frames + 1, Time: time.Unix(int64(frames/8), 0), Type: types[kind&3], Payload: b[2 : 2+n], Src: hw("a"), Dst: hw("b"),
				Interface: strconv.Itoa(int(kind >> 2 & 1)), Direction: observe.Direction(kind >> 3 & 3), Broadcast: kind>>5&1 == 1,
			}
			l.Add(&p)
			if p.Broadcast {
				p.Dst = wire.Broadcast
			}
			c.Add(observe.Frame{Port: p.Interface, Link: wire.LinkEthernet, Time: p.Time, Outgoing: p.Direction == observe.Outbound, Data: wire.Ethernet(p.Dst, p.Src, p.Type, p.Payload)})
			b = b[2+n:]
		}
		for _, ev := range []evidence.Evidence{l.Evidence(), c.Evidence(observe.Journal{})} {
			if r := diagnose.Judge(ev); r.Coverage.ARP+r.Coverage.CM > frames || r.Coverage.ARP+r.Coverage.ND+r.Coverage.CM == 0 && r.Verdict != diagnose.VerdictInconclusive {
				t.Errorf("%d frames gave %s with %+v", frames, r.Verdict, r.Coverage)
			}
		}
	})
}
