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
	"github.com/arpflux/arpflux/internal/observe"
	"github.com/arpflux/arpflux/internal/wire"
)

func hw(name string) evidence.HWAddr { return evidence.HWAddrFrom([]byte{2, 0, 0, 0, 0, name[0]}) }
func ip(name string) netip.Addr      { return netip.AddrFrom4([4]byte{10, 0, 0, name[0]}) }

var client, clientHW = ip("C"), hw("c")

// message builds a CM message by changing the attribute and body of a SIDR_REQ.
func message(src, dst netip.Addr, ttl byte, attr wire.Attr, local, remote uint32) []byte {
	const attrAt, bodyAt = 28 + wire.AttrOffset, 28 + 44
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
//	on eth1, vlan 7, out, in, wait 2s
func play(t *testing.T, script string) diagnose.Report {
	l := observe.NewListener("x.pcap")
	base := observe.Packet{Time: time.Unix(1e9, 0)}
	for step := range strings.SplitSeq(script, ";") {
		w := strings.Fields(step)
		base.Time = base.Time.Add(time.Millisecond)
		p := base
		p.Type, p.Src, p.Dst = wire.TypeARP, clientHW, clientHW
		switch w[0] {
		case "on":
			base.Interface = w[1]
		case "vlan":
			base.Path = step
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
			if attr, ok := map[string]wire.Attr{"req": wire.AttrREQ, "rtu": wire.AttrRTU, "quit": wire.AttrREJ}[w[0]]; ok {
				p.Dst, p.Payload = hw(w[2]), message(client, ip(w[1]), 64, attr, uint32(id), 0)
			} else if attr, ok := map[string]wire.Attr{"rep": wire.AttrREP, "routed": wire.AttrREP, "rej": wire.AttrREJ, "mra": wire.AttrMRA}[w[0]]; ok {
				p.Src, p.Payload = hw(w[2]), message(ip(w[1]), client, map[bool]byte{true: 63, false: 64}[w[0] == "routed"], attr, 0, uint32(id))
			} else {
				t.Fatalf("unknown step %q", step)
			}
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
