package unwrap

import (
	"bytes"
	"cmp"
	"encoding/hex"
	"fmt"
	"net/netip"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/testlab"
	tf "github.com/arpflux/arpflux/internal/testlab/testframe"
	"github.com/arpflux/arpflux/internal/wire"
	"github.com/arpflux/arpflux/internal/wire/observe"
)

func x(text string, rest ...[]byte) []byte {
	b, err := hex.DecodeString(strings.ReplaceAll(text, " ", ""))
	if err != nil {
		panic(err)
	}
	return append(b, slices.Concat(rest...)...)
}

func ethernet(text string, rest ...[]byte) []byte {
	return x("020000000002 020000000001"+text, rest...)
}

func udp(port uint16, text string, rest ...[]byte) []byte {
	return tf.IPv4(9, 8, wire.ProtoUDP, tf.UDP(port, x(text, rest...)))
}

func gre(text string, rest ...[]byte) []byte { return tf.IPv4(9, 8, protoGRE, x(text, rest...)) }

func ipv6(proto wire.Proto, payload ...[]byte) []byte {
	src, dst := netip.MustParseAddr("2001:db8::1"), netip.MustParseAddr("2001:db8::2")
	return wire.IP{Src: src, Dst: dst, Proto: proto, TTL: 64, Payload: slices.Concat(payload...)}.Marshal()
}

func lrh(next byte, dlid uint16, body []byte) []byte {
	return x(fmt.Sprintf("00%02x %04x %04x 0007", next, dlid, (lrhLen+len(body))/4), body, []byte{0, 0})
}

func erf(typ string, body []byte) []byte {
	head := x("0000000000f15365" + typ[:2] + "04 0000 0000 0000" + typ[2:])
	be.PutUint16(head[10:], uint16(len(head)+len(body)))
	be.PutUint16(head[14:], uint16(len(body)))
	return append(head, body...)
}

type sample struct {
	name   string
	link   wire.LinkType // zero for Ethernet
	frame  []byte
	kind   Kind
	want   string // the packet, as describe words it
	tshark string // a filter that the frame must match; empty where tshark 4.0 cannot read it
}

func (s sample) linkType() wire.LinkType { return cmp.Or(s.link, wire.LinkEthernet) }

func samples() []sample {
	const (
		both  = "02:00:00:00:00:01>02:00:00:00:00:02"
		ends  = "198.18.0.8-198.18.0.9"
		isARP = "arp.src.proto_ipv4==198.18.0.1"
		isREQ = "infiniband.cm.req.ip_cm.dip4==198.18.0.2"
		gid1  = "20:01:0d:b8:00:00:00:00:00:00:00:00:00:00:00:01"
		gid2  = "20:01:0d:b8:00:00:00:00:00:00:00:00:00:00:00:02"
	)
	frame, req := tf.Reply(1, 2), tf.CM(wire.AttrREQ, 5, 1, 2)
	arp, roce := frame[14:], tf.RoCE(1, 2, req)
	long := evidence.HWAddrFrom(x("80000048" + strings.ReplaceAll(gid1, ":", "")))
	longARP := wire.ARP{SenderHW: long, Sender: tf.Addr(1), Target: tf.Addr(2)}.Marshal()
	ipoib := tf.Transport(wire.OpcodeUDSend, 0xffffff, x("00000b1b 00000048 08060000", longARP))
	partitioned := x("6400 8012", req[4:])
	nd := wire.ARP{SenderHW: tf.MAC(1), Sender: netip.MustParseAddr("2001:db8::1"), Target: netip.MustParseAddr("2001:db8::2")}.MarshalND()
	deep := frame
	for range MaxDepth + 1 {
		deep = udp(portVXLAN, "08000000 00000100", deep)
	}
	return []sample{
		{"plain", 0, frame, ARP, both, isARP},
		{"broadcast", 0, tf.Request(1, 2), ARP, "02:00:00:00:00:01>ff:ff:ff:ff:ff:ff group", isARP},
		{"vlan", 0, ethernet("8100 600c 0806", arp), ARP, both + " vlan 12", isARP + " && vlan.id==12"},
		{"priority tag", 0, ethernet("8100 6000 0800", roce[14:]), CM, both, isREQ + " && vlan.id==0"},
		{"qinq", 0, ethernet("88a8 0005 8100 000c 0806", arp), ARP, both + " vlan 5/vlan 12", isARP + " && ieee8021ad.id==5"},
		{"snap", 0, ethernet("8100 000c 0024 aaaa03000000 0806", arp), ARP, both + " vlan 12", isARP + " && llc"},
		{"vendor snap", 0, ethernet("0024 aaaa0300000c 0806", arp), Other, "", "llc.oui==12"},
		{"nd", 0, ethernet("86dd", nd), ICMP, both, "icmpv6.type==135"},
		{"cooked", linkCooked, x("0004 0001 0006 0200000000010000 0806", arp), ARP, "02:00:00:00:00:01> way 2", isARP + " && sll.pkttype==4"},
		{"cooked vlan", linkCooked, x("0003 0001 0006 0200000000010000 8100 000c 0806", arp), ARP, "02:00:00:00:00:01> way 3 vlan 12", isARP},
		{"cooked llc", linkCooked, x("0000 0001 0006 0200000000010000 0004 aaaa03000000 0806", arp), ARP, "02:00:00:00:00:01> way 1", isARP},
		{"cooked2 ipoib", linkCooked2, x("0806 0000 00000003 0020 01 14 8000004820010db8", longARP), ARP, "> group way 1 index 3", isARP + " && sll.ifindex==3"},
		{"cooked tunnel", linkCooked2, x("0800 0000 00000003 0001 04 06 0200000000090000", udp(portVXLAN, "08000000 00000700", frame)[14:]), ARP, both + " index 3 vxlan 7", isARP},
		{"ipoib", wire.LinkIPoIB, wire.IPoIB(long, wire.TypeARP, longARP), ARP, ">00:00:00:48:" + gid1, isARP},
		{"raw ip", linkRaw, roce[14:], CM, ">", isREQ},
		{"vxlan", 0, udp(portVXLAN, "08000000 00000700", ethernet("8100 000c 0806", arp)), ARP, both + " vxlan 7/vlan 12", isARP + " && vxlan.vni==7"},
		{"geneve", 0, udp(portGeneve, "0200 6558 00000700 ffff0101 00000000", roce), CM, both + " geneve 7", isREQ + " && geneve.vni==7"},
		{"geneve bare", 0, udp(portGeneve, "0000 0806 00000700", arp), ARP, "> geneve 7", isARP},
		{"gre", 0, gre("0000 6558", frame), ARP, both + " gre " + ends, isARP},
		{"gre fields", 0, gre("b000 6558 00000000 00000009 00000001", frame), ARP, both + " gre " + ends + " key 9", isARP + " && gre.key==9"},
		{"gre ipv6", 0, ethernet("86dd", ipv6(60, x("2f00 040104 010100 0000 6558", frame))), ARP, both + " gre 2001:db8::1-2001:db8::2", isARP},
		{"erspan 1", 0, gre("0000 88be", frame), ARP, both + " erspan 0 from 198.18.0.9", isARP + " && erspan"},
		{"erspan 2", 0, gre("1000 88be 00000001 100c 1003 00000000", roce), CM, both + " erspan 3 from 198.18.0.9/vlan 12", isREQ + " && erspan.spanid==3 && erspan.vlan==12"},
		{"erspan 2 tagged", 0, gre("1000 88be 00000001 100c 1803 00000000", ethernet("8100 000c 0806", arp)), ARP, both + " erspan 3 from 198.18.0.9/vlan 12", isARP},
		{"erspan 3", 0, gre("1000 22eb 00000001 2000 0003 00000000 00000001 0c00000000000000", frame), ARP, both + " erspan 3 from 198.18.0.9", isARP + " && erspan.spanid==3"},
		{"mirror that truncates", 0, gre("0000 88be", roce[:128]), Cut, "", "infiniband.bth.destqp==1"},
		{"rocev2 ipv6", 0, ethernet("86dd", ipv6(wire.ProtoUDP, tf.UDP(wire.RoCEPort, req))), CM, both, isREQ},
		{"rocev1", 0, ethernet("8915", ipv6(0x1b, req)), CM, both, isREQ},
		{"rdma write", 0, tf.RoCE(1, 2, tf.Transport(0x0a, 1, make([]byte, 300))), RDMA, "", "infiniband.bth.opcode==10"},
		{"other datagram", 0, tf.RoCE(1, 2, x("6400ffff 00000011", req[8:])), RDMA, "", "infiniband.bth.destqp==17"},
		{"infiniband", linkInfiniBand, lrh(nextBTH, 9, req), CM, "> lids 7>9", ""},
		{"erf infiniband", linkERF, erf("15", lrh(nextBTH, 9, partitioned)), CM, "> lids 7>9 pkey 0x8012", isREQ + " && infiniband.lrh.slid==7 && infiniband.bth.p_key==0x8012"},
		{"erf ipoib", linkERF, erf("15", lrh(nextGRH, 0xc000, ipv6(0x1b, ipoib))), ARP, "00:00:00:48:" + gid1 + ">00:ff:ff:ff:" + gid2 + " group lids 7>49152", isARP},
		{"erf ethernet", linkERF, erf("82 0500000000000000 0000", frame), ARP, both, isARP},
		{"erf atm", linkERF, erf("03", frame), Unsupported, "", "erf"},
		{"radiotap", 127, frame, Unsupported, "", ""},
		{"short arp", 0, frame[:30], Malformed, "", "_ws.malformed"},
		{"too deep", 0, deep, TooDeep, "", isARP},
	}
}

func describe(u *Unwrapper) string {
	var p observe.Packet
	u.Fill(&p)
	text := p.Src.String() + ">" + p.Dst.String()
	add := func(when bool, words string) {
		if when {
			text += " " + words
		}
	}
	add(p.Broadcast, "group")
	add(p.Direction != 0, fmt.Sprint("way ", p.Direction))
	add(u.Index() != 0, fmt.Sprint("index ", u.Index()))
	add(p.SrcLID != 0, fmt.Sprintf("lids %d>%d", p.SrcLID, p.DstLID))
	add(p.Path != "", p.Path)
	return text
}

// heard counts the ARP, ND and CM messages that a listener finds in the last packet.
func heard(u *Unwrapper) int {
	var p observe.Packet
	u.Fill(&p)
	l := observe.NewListener("")
	l.Add(&p)
	c := l.Evidence().Coverage
	return c.ARP + c.ND + c.CM
}

func TestPeel(t *testing.T) {
	var u Unwrapper // one for all, so that anything left over from a frame shows
	for _, s := range samples() {
		if kind := u.Peel(s.linkType(), s.frame, false); kind != s.kind {
			t.Errorf("%s: kind %d, want %d", s.name, kind, s.kind)
		} else if kind >= ARP && (describe(&u) != s.want || heard(&u) != 1) {
			t.Errorf("%s: %d messages in %q, want one in %q", s.name, heard(&u), describe(&u), s.want)
		}
	}
}

func TestNoSnapLengthHidesAMessage(t *testing.T) {
	var u Unwrapper
	for _, s := range samples() {
		for n := 0; s.kind >= ARP && n < len(s.frame); n++ {
			if kind := u.Peel(s.linkType(), s.frame[:n], true); kind != Cut && (kind != s.kind || heard(&u) != 1) {
				t.Errorf("%s cut to %d bytes: kind %d", s.name, n, kind)
			}
		}
	}
}

func TestPlainDataAgreesWithPeel(t *testing.T) {
	var u Unwrapper
	plain := tf.RoCE(1, 2, tf.Transport(0x11, 1, make([]byte, 4)))
	for _, frame := range [][]byte{plain, ethernet("8100 600c", plain[12:])} {
		if !PlainData(frame) {
			t.Fatalf("no short cut for %x", frame)
		}
		for change := range 256 * len(frame) {
			b := slices.Clone(frame)
			if b[change/256] = byte(change); PlainData(b) && u.Peel(wire.LinkEthernet, b, false) != RDMA {
				t.Fatalf("they disagree on %x", b)
			}
		}
	}
}

func TestSamplesAgreeWithTshark(t *testing.T) {
	tshark := testlab.Tool(t, "tshark")
	file := tf.Section()
	var names, filters []string
	for _, s := range samples() {
		if s.tshark != "" {
			file = slices.Concat(file, tf.Interface(s.linkType()), tf.Packet(uint32(len(names)), 0, s.frame))
			names = append(names, s.name)
			filters = append(filters, fmt.Sprintf("(frame.number==%d && %s)", len(names), s.tshark))
		}
	}
	cmd := exec.Command(tshark, "-nr", "-", "-Y", strings.Join(filters, " || "), "-T", "fields", "-e", "frame.number")
	var stderr bytes.Buffer
	cmd.Stdin, cmd.Stderr = bytes.NewReader(file), &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%v: %s", err, &stderr)
	}
	for i, name := range names {
		if !slices.Contains(strings.Fields(string(out)), fmt.Sprint(i+1)) {
			t.Errorf("%s does not match %s", name, filters[i])
		}
	}
}

func FuzzPeel(f *testing.F) {
	for _, s := range samples() {
		f.Add(uint16(s.linkType()), s.frame, false)
	}
	earlier := samples()
	f.Fuzz(func(t *testing.T, link uint16, frame []byte, cut bool) {
		var fresh, used Unwrapper
		s := earlier[len(frame)%len(earlier)]
		used.Peel(s.linkType(), s.frame, !cut)
		kind := fresh.Peel(wire.LinkType(link), slices.Clip(frame), cut)
		if again := used.Peel(wire.LinkType(link), frame, cut); again != kind || (kind >= ARP && describe(&fresh) != describe(&used)) {
			t.Fatalf("the result depends on the frame before, %s", s.name)
		}
		if PlainData(frame) && used.Peel(wire.LinkEthernet, frame, cut) != RDMA {
			t.Fatal("the short cut disagrees")
		}
		if kind >= ARP && heard(&fresh) > 1 {
			t.Fatal("one packet held several messages")
		}
	})
}
