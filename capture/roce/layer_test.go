package roce_test

import (
	"bytes"
	"math/rand/v2"
	"net/netip"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/layers"

	"github.com/arpflux/arpflux/capture/roce"
	tf "github.com/arpflux/arpflux/internal/testlab/testframe"
	"github.com/arpflux/arpflux/internal/wire"
)

var (
	everyOption = gopacket.SerializeOptions{FixLengths: true, ComputeChecksums: true}
	fieldsOnly  = cmp.Options{
		cmpopts.IgnoreTypes(layers.BaseLayer{}),
		cmpopts.IgnoreUnexported(roce.BTH{}),
		cmpopts.EquateComparable(netip.Addr{}),
		cmpopts.EquateEmpty(),
	}
)

func serialize(t testing.TB, options gopacket.SerializeOptions, stack ...gopacket.SerializableLayer) []byte {
	t.Helper()
	// The buffer starts with old bytes in it, which must not show in the result.
	buffer := gopacket.NewSerializeBufferExpectedSize(512, 512)
	before, _ := buffer.PrependBytes(512)
	after, _ := buffer.AppendBytes(512)
	copy(before, bytes.Repeat([]byte{0xff}, 512))
	copy(after, before)
	if err := gopacket.SerializeLayers(buffer, options, stack...); err != nil {
		t.Fatal(err)
	}
	return buffer.Bytes()
}

// outerLayers returns the IP and UDP layers of a packet from src to the next address.
func outerLayers(t testing.TB, src string) (gopacket.SerializableLayer, *layers.UDP) {
	from := netip.MustParseAddr(src).AsSlice()
	to := netip.MustParseAddr(src).Next().AsSlice()
	var ip interface {
		gopacket.NetworkLayer
		gopacket.SerializableLayer
	}
	ip = &layers.IPv4{Version: 4, TTL: 64, Protocol: layers.IPProtocolUDP, SrcIP: from, DstIP: to}
	if len(from) == 16 {
		ip = &layers.IPv6{Version: 6, HopLimit: 64, NextHeader: layers.IPProtocolUDP, SrcIP: from, DstIP: to}
	}
	udp := &layers.UDP{SrcPort: 0xc001, DstPort: roce.UDPPort}
	if err := udp.SetNetworkLayerForChecksum(ip); err != nil {
		t.Fatal(err)
	}
	return ip, udp
}

// cmPacket builds an IP packet around a CM message.
func cmPacket(t testing.TB, src string, attribute roce.Attribute, message ...gopacket.SerializableLayer) []byte {
	ip, udp := outerLayers(t, src)
	bth := &roce.BTH{Opcode: roce.OpcodeUDSendOnly, PKey: roce.DefaultPKey, DestQP: roce.GSIQP}
	bth.SetLayersForICRC(ip, udp)
	deth := &roce.DETH{QKey: roce.GSIQKey, SrcQP: roce.GSIQP}
	mad := &roce.MAD{BaseVersion: 1, Class: roce.ClassCM, ClassVersion: 2, Method: roce.MethodSend, Attribute: attribute}
	return serialize(t, everyOption, append([]gopacket.SerializableLayer{ip, udp, bth, deth, mad}, message...)...)
}

// transportStart is where the BTH is in an IPv4 packet, and messageStart where its CM message is.
const (
	transportStart = 28
	messageStart   = transportStart + 44
)

// randomPackets returns IPv4 packets of every CM message, with noise in every field that does not
// choose the next layer. Real traffic leaves most fields at zero, where a wrong offset cannot show.
func randomPackets(t testing.TB) [][]byte {
	random := rand.NewChaCha8([32]byte{1})
	var packets [][]byte
	for round := range 16 {
		for attribute := roce.AttrREQ; attribute <= roce.AttrSIDRRep; attribute++ {
			packet := cmPacket(t, "192.0.2.1", attribute, &roce.RTU{})
			for _, span := range [][2]int{{1, 5}, {8, 12}, {16, 20}, {24, 36}, {38, 280}} {
				_, _ = random.Read(packet[transportStart+span[0] : transportStart+span[1]])
			}
			packet[transportStart+1] &= 0xcf // no padding
			message := packet[messageStart:]
			if attribute == roce.AttrREQ && round%4 != 0 {
				copy(message[8:], []byte{0, 0, 0, 0, 1, 6}) // a TCP service, so an IP CM header follows
				message[140] = 0
				message[141] = []byte{0x40, 0x60}[round%2]
			}
			if attribute == roce.AttrREJ {
				message[9] %= 2 * 72
			}
			packets = append(packets, packet)
		}
	}
	return packets
}

// decode returns a packet's layers from the BTH on.
func decode(transport []byte) gopacket.Packet {
	return gopacket.NewPacket(transport, roce.LayerTypeBTH, gopacket.DecodeOptions{SkipDecodeRecovery: true})
}

// encode is the inverse of decode.
func encode(t testing.TB, packet gopacket.Packet) []byte {
	var stack []gopacket.SerializableLayer
	for _, layer := range packet.Layers() {
		stack = append(stack, layer.(gopacket.SerializableLayer))
	}
	return serialize(t, gopacket.SerializeOptions{}, stack...)
}

// transportOf returns a captured frame from its BTH on, or nil if it is not RoCE.
func transportOf(frame tf.Captured) []byte {
	const grhLen = 40
	if frame.Type == wire.TypeRoCEv1 {
		return frame.Packet[grhLen:]
	}
	first := layers.EthernetType(frame.Type).LayerType()
	layer := gopacket.NewPacket(frame.Packet, first, gopacket.Default).Layer(layers.LayerTypeUDP)
	if udp, ok := layer.(*layers.UDP); ok && udp.DstPort == roce.UDPPort {
		return udp.Payload
	}
	return nil
}

func TestRealPacketsComeBackByteForByte(t *testing.T) {
	tf.ForEachRoCECapture(t, func(t *testing.T, file string) {
		compared := 0
		for _, frame := range tf.ReadCapture(t, file) {
			transport := transportOf(frame)
			if transport == nil {
				continue
			}
			compared++
			packet := decode(transport)
			if failure := packet.ErrorLayer(); failure != nil {
				t.Fatalf("frame %d: %v", frame.Number, failure.Error())
			}
			// Some adapters leave old bytes in the padding.
			padding := int(packet.Layers()[0].(*roce.BTH).PadCount)
			clear(transport[len(transport)-4-padding : len(transport)-4])
			if got := encode(t, packet); !bytes.Equal(got, transport) {
				t.Fatalf("frame %d:\n got %x\nwant %x", frame.Number, got, transport)
			}
		}
		if compared == 0 {
			t.Error("no RoCE frame")
		}
	})
}

// FuzzRoundTrip wants no panic, and the same fields from a packet that was decoded and built again.
func FuzzRoundTrip(f *testing.F) {
	for _, packet := range randomPackets(f) {
		f.Add(packet[transportStart:])
	}
	f.Fuzz(func(t *testing.T, transport []byte) {
		first := decode(transport)
		if first.ErrorLayer() != nil {
			return
		}
		second := decode(encode(t, first))
		if diff := cmp.Diff(first.Layers(), second.Layers(), fieldsOnly); diff != "" {
			t.Error(diff)
		}
	})
}

// tshark does not dissect these fields, and the captures leave most of them at zero.
// The offsets are those of Linux's include/rdma/ibta_vol1_c12.h.
func TestLayoutsThatTsharkLacks(t *testing.T) {
	for _, c := range []struct {
		message gopacket.SerializableLayer
		want    []byte
	}{
		{
			&roce.MRA{LocalCommID: 1, RemoteCommID: 2, Subject: roce.SubjectREP, ServiceTimeout: 3},
			[]byte{3: 1, 7: 2, 8: 0x40, 9: 0x18, 231: 0},
		},
		{
			&roce.SIDRReq{RequestID: 1, PKey: 2, ServiceID: 3},
			[]byte{3: 1, 5: 2, 15: 3, 231: 0},
		},
		{
			&roce.SIDRRep{RequestID: 1, Status: 2, VendorID: 0x030405, QPN: 6, ServiceID: 7, QKey: 8, Info: []byte{9}},
			[]byte{3: 1, 4: 2, 5: 1, 6: 3, 7: 4, 10: 6, 11: 5, 19: 7, 23: 8, 24: 9, 231: 0},
		},
		{&roce.REQ{Primary: roce.Path{FlowLabel: 0x12345, PacketRate: 6}}, []byte{88: 0x12, 0x34, 0x50, 6, 231: 0}},
		{&roce.REQ{VendorID: 0x010203}, []byte{5: 1, 6: 2, 7: 3, 231: 0}},
		{&roce.REP{VendorID: 0x010203}, []byte{15: 1, 19: 2, 23: 3, 231: 0}},
	} {
		if got := serialize(t, everyOption, c.message); !bytes.Equal(got, c.want) {
			t.Errorf("%s:\n got %x\nwant %x", c.message.LayerType(), got, c.want)
		}
	}
}

func newParser() *gopacket.DecodingLayerParser {
	return gopacket.NewDecodingLayerParser(layers.LayerTypeIPv4,
		&layers.IPv4{}, &layers.UDP{}, &roce.BTH{}, &roce.DETH{}, &roce.MAD{},
		&roce.REQ{}, &roce.MRA{}, &roce.REJ{}, &roce.REP{}, &roce.RTU{}, &roce.DREQ{}, &roce.DREP{},
		&roce.SIDRReq{}, &roce.SIDRRep{}, &roce.IPCM{}, &gopacket.Payload{})
}

func TestDecodingDoesNotAllocate(t *testing.T) {
	parser := newParser()
	packets := randomPackets(t)
	seen := map[gopacket.LayerType]bool{}
	var decoded []gopacket.LayerType
	allocations := testing.AllocsPerRun(10, func() {
		for _, packet := range packets {
			if err := parser.DecodeLayers(packet, &decoded); err != nil {
				t.Fatal(err)
			}
			for _, typ := range decoded {
				seen[typ] = true
			}
		}
	})
	if allocations != 0 || len(seen) != 16 {
		t.Errorf("%v allocations in decoding %v; want none, and every layer of the parser", allocations, seen)
	}
}

func TestACutPacketIsTruncated(t *testing.T) {
	for _, packet := range randomPackets(t)[:9] {
		transport := packet[transportStart:]
		for n := 1; n < len(transport); n++ {
			cut := decode(transport[:n])
			// gopacket stops without an error where a cut leaves a layer no payload at all.
			atBoundary := slices.Contains([]int{16, 24, 48}, n)
			if !atBoundary && (cut.ErrorLayer() == nil || !cut.Metadata().Truncated) {
				t.Fatalf("%d bytes gave %v", n, cut)
			}
		}
	}
}

func TestWhatCannotBeBuiltIsAnError(t *testing.T) {
	for name, stack := range map[string][]gopacket.SerializableLayer{
		"too much private data":   {&roce.REQ{}, gopacket.Payload(make([]byte, 93))},
		"too much information":    {&roce.REJ{Info: make([]byte, 73)}},
		"mixed address families":  {&roce.IPCM{Src: netip.IPv4Unspecified(), Dst: netip.IPv6Unspecified()}},
		"an ICRC without IP":      {&roce.BTH{}},
		"a SIDR_REP's long info":  {&roce.SIDRRep{Info: make([]byte, 73)}},
		"a header with no source": {&roce.IPCM{Dst: netip.IPv6Unspecified()}},
	} {
		if err := gopacket.SerializeLayers(gopacket.NewSerializeBuffer(), everyOption, stack...); err == nil {
			t.Errorf("%s: no error", name)
		}
	}
}

func TestRejectReasonsInWords(t *testing.T) {
	for reason, want := range map[roce.RejectReason]string{
		roce.RejectStaleConnection: "stale connection",
		0:                          "unknown reason 0",
		34:                         "unknown reason 34",
		36:                         "unknown reason 36",
	} {
		if got := reason.String(); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
