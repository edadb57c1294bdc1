package unwrap

import (
	"cmp"
	"encoding/hex"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/arpflux/arpflux/capture/roce"
	"github.com/arpflux/arpflux/evidence"
	tf "github.com/arpflux/arpflux/internal/testlab/testframe"
	"github.com/arpflux/arpflux/internal/wire"
)

var (
	firstIPv6  = netip.MustParseAddr("2001:db8::1")
	secondIPv6 = netip.MustParseAddr("2001:db8::2")
)

// unhex returns the bytes that text spells, and then the rest. The other builders end the same way.
func unhex(text string, rest ...[]byte) []byte {
	b, err := hex.DecodeString(strings.ReplaceAll(text, " ", ""))
	if err != nil {
		panic(err)
	}
	return append(b, slices.Concat(rest...)...)
}

func ethernet(text string, rest ...[]byte) []byte {
	return unhex("020000000002 020000000001"+text, rest...)
}

func udp(port uint16, text string, rest ...[]byte) []byte {
	return tf.IPv4(9, 8, wire.ProtoUDP, tf.UDP(port, unhex(text, rest...)))
}

func gre(text string, rest ...[]byte) []byte { return tf.IPv4(9, 8, protoGRE, unhex(text, rest...)) }

func ipv6(proto wire.Proto, payload []byte) []byte {
	return wire.IP{Src: firstIPv6, Dst: secondIPv6, Proto: proto, TTL: 64, Payload: payload}.Marshal()
}

func lrh(next byte, dlid uint16, body []byte) []byte {
	return unhex(fmt.Sprintf("00%02x %04x %04x 0007", next, dlid, (lrhLen+len(body))/4), body, []byte{0, 0})
}

// erf takes a record's type, followed by any extension headers and padding.
func erf(typ string, body []byte) []byte {
	head := unhex("0000000000f15365" + typ[:2] + "04 0000 0000 0000" + typ[2:])
	be.PutUint16(head[10:], uint16(len(head)+len(body)))
	be.PutUint16(head[erfWireLenAt:], uint16(len(body)))
	return append(head, body...)
}

// sample is a frame, and what must be found in it.
type sample struct {
	name   string
	link   wire.LinkType // zero for Ethernet
	frame  []byte
	kind   wire.Kind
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
	frame := tf.Reply(1, 2)
	arp := frame[wire.EthernetLen:]
	req := tf.CM(roce.AttrREQ, 5, 1, 2)
	overUDP := tf.RoCE(1, 2, req)
	long := evidence.HWAddrFrom(unhex("80000048" + strings.ReplaceAll(gid1, ":", "")))
	longARP := wire.ARP{SenderHW: long, Sender: tf.Addr(1), Target: tf.Addr(2)}.Marshal()
	ipoib := tf.Transport(roce.OpcodeUDSendOnly, 0xffffff, unhex("00000b1b 00000048 08060000", longARP))
	partitioned := unhex("6400 8012", req[4:])
	nd := wire.ARP{SenderHW: tf.MAC(1), Sender: firstIPv6, Target: secondIPv6}.MarshalND()
	deep := frame
	for range MaxDepth + 1 {
		deep = udp(portVXLAN, "08000000 00000100", deep)
	}
	return []sample{
		{"plain", 0, frame, wire.KindARP, both, isARP},
		{"broadcast", 0, tf.Request(1, 2), wire.KindARP, "02:00:00:00:00:01>ff:ff:ff:ff:ff:ff group", isARP},
		{"vlan", 0, ethernet("8100 600c 0806", arp), wire.KindARP, both + " vlan 12", isARP + " && vlan.id==12"},
		{"priority tag", 0, ethernet("8100 6000 0800", overUDP[14:]), wire.KindCM, both, isREQ + " && vlan.id==0"},
		{
			"qinq", 0, ethernet("88a8 0005 8100 000c 0806", arp),
			wire.KindARP, both + " vlan 5/vlan 12", isARP + " && ieee8021ad.id==5",
		},
		{
			"snap", 0, ethernet("8100 000c 0024 aaaa03000000 0806", arp),
			wire.KindARP, both + " vlan 12", isARP + " && llc",
		},
		{"vendor snap", 0, ethernet("0024 aaaa0300000c 0806", arp), wire.KindOther, "", "llc.oui==12"},
		{"empty llc", 0, ethernet("0000", arp), wire.KindOther, "", ""},
		{"nd", 0, ethernet("86dd", nd), wire.KindND, both, "icmpv6.type==135"},
		{
			"cooked", linkCooked, unhex("0004 0001 0006 0200000000010000 0806", arp),
			wire.KindARP, "02:00:00:00:00:01> way 2", isARP + " && sll.pkttype==4",
		},
		{
			"cooked vlan", linkCooked, unhex("0003 0001 0006 0200000000010000 8100 000c 0806", arp),
			wire.KindARP, "02:00:00:00:00:01> way 3 vlan 12", isARP,
		},
		{
			"cooked llc", linkCooked, unhex("0000 0001 0006 0200000000010000 0004 aaaa03000000 0806", arp),
			wire.KindARP, "02:00:00:00:00:01> way 1", isARP,
		},
		{
			"cooked2 ipoib", linkCooked2, unhex("0806 0000 00000003 0020 01 14 8000004820010db8", longARP),
			wire.KindARP, "> group way 1 index 3", isARP + " && sll.ifindex==3",
		},
		{
			"cooked tunnel", linkCooked2,
			unhex("0800 0000 00000003 0001 04 06 0200000000090000", udp(portVXLAN, "08000000 00000700", frame)[14:]),
			wire.KindARP, both + " index 3 vxlan 7", isARP,
		},
		{"ipoib", wire.LinkIPoIB, wire.IPoIB(long, wire.TypeARP, longARP), wire.KindARP, ">00:00:00:48:" + gid1, isARP},
		{"raw ip", linkRaw, overUDP[14:], wire.KindCM, ">", isREQ},
		{
			"vxlan", 0, udp(portVXLAN, "08000000 00000700", ethernet("8100 000c 0806", arp)),
			wire.KindARP, both + " vxlan 7/vlan 12", isARP + " && vxlan.vni==7",
		},
		{
			"geneve", 0, udp(portGeneve, "0200 6558 00000700 ffff0101 00000000", overUDP),
			wire.KindCM, both + " geneve 7", isREQ + " && geneve.vni==7",
		},
		{"geneve bare", 0, udp(portGeneve, "0000 0806 00000700", arp), wire.KindARP, "> geneve 7", isARP},
		{"gre", 0, gre("0000 6558", frame), wire.KindARP, both + " gre " + ends, isARP},
		{
			"gre fields", 0, gre("b000 6558 00000000 00000009 00000001", frame),
			wire.KindARP, both + " gre " + ends + " key 9", isARP + " && gre.key==9",
		},
		{
			"gre ipv6", 0, ethernet("86dd", ipv6(60, unhex("2f00 040104 010100 0000 6558", frame))),
			wire.KindARP, both + " gre 2001:db8::1-2001:db8::2", isARP,
		},
		{
			"erspan 1", 0, gre("0000 88be", frame),
			wire.KindARP, both + " erspan 0 from 198.18.0.9", isARP + " && erspan",
		},
		{
			"erspan 2", 0, gre("1000 88be 00000001 100c 1003 00000000", overUDP),
			wire.KindCM, both + " erspan 3 from 198.18.0.9/vlan 12", isREQ + " && erspan.spanid==3 && erspan.vlan==12",
		},
		{
			"erspan 2 tagged", 0, gre("1000 88be 00000001 100c 1803 00000000", ethernet("8100 000c 0806", arp)),
			wire.KindARP, both + " erspan 3 from 198.18.0.9/vlan 12", isARP,
		},
		{
			"erspan 3", 0, gre("1000 22eb 00000001 2000 0003 00000000 00000001 0c00000000000000", frame),
			wire.KindARP, both + " erspan 3 from 198.18.0.9", isARP + " && erspan.spanid==3",
		},
		{"mirror that truncates", 0, gre("0000 88be", overUDP[:128]), wire.KindCut, "", "infiniband.bth.destqp==1"},
		{"rocev2 ipv6", 0, ethernet("86dd", ipv6(wire.ProtoUDP, tf.UDP(roce.UDPPort, req))), wire.KindCM, both, isREQ},
		{"rocev1", 0, ethernet("8915", ipv6(0x1b, req)), wire.KindCM, both, isREQ},
		{
			"rdma write", 0, tf.RoCE(1, 2, tf.Transport(0x0a, 1, make([]byte, 300))),
			wire.KindRDMA, "", "infiniband.bth.opcode==10",
		},
		{
			"other datagram", 0, tf.RoCE(1, 2, unhex("6400ffff 00000011", req[8:])),
			wire.KindRDMA, "", "infiniband.bth.destqp==17",
		},
		{"infiniband", linkInfiniBand, lrh(nextBTH, 9, req), wire.KindCM, "> lids 7>9", ""},
		{
			"erf infiniband", linkERF, erf("15", lrh(nextBTH, 9, partitioned)),
			wire.KindCM, "> lids 7>9 pkey 0x8012",
			isREQ + " && infiniband.lrh.slid==7 && infiniband.bth.p_key==0x8012",
		},
		{
			"erf ipoib", linkERF, erf("15", lrh(nextGRH, 0xc000, ipv6(0x1b, ipoib))),
			wire.KindARP, "00:00:00:48:" + gid1 + ">00:ff:ff:ff:" + gid2 + " group lids 7>49152", isARP,
		},
		{"erf ethernet", linkERF, erf("82 0500000000000000 0000", frame), wire.KindARP, both, isARP},
		{"erf atm", linkERF, erf("03", frame), wire.KindUnsupported, "", "erf"},
		{"radiotap", 127, frame, wire.KindUnsupported, "", ""},
		{"short arp", 0, frame[:30], wire.KindMalformed, "", "_ws.malformed"},
		{"too deep", 0, deep, wire.KindTooDeep, "", isARP},
	}
}
