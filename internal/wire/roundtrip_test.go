package wire_test

import (
	"bytes"
	"math/rand/v2"
	"net/netip"
	"reflect"
	"testing"

	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/layers"

	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/wire"
)

var someAddr = netip.MustParseAddr("192.0.2.1")

// source draws seeded values, all of one address family.
type source struct {
	*rand.ChaCha8
	addrLen int
}

func (s source) bytes(n int) []byte {
	b := make([]byte, n)
	_, _ = s.Read(b)
	return b
}

func (s source) addr() netip.Addr {
	addr, _ := netip.AddrFromSlice(s.bytes(s.addrLen))
	return addr
}

func forRandomInputs(check func(source)) {
	random := rand.NewChaCha8([32]byte{1})
	for range 500 {
		check(source{random, 4})
		check(source{random, 16})
	}
}

// checksumsHold has gopacket, which we did not write, check every checksum in an IP packet.
func checksumsHold(t *testing.T, packet []byte) {
	t.Helper()
	first := layers.LayerTypeIPv4
	if packet[0]>>4 == 6 {
		first = layers.LayerTypeIPv6
	}
	p := gopacket.NewPacket(packet, first, gopacket.Default)
	for _, layer := range p.Layers() {
		if l, ok := layer.(interface {
			SetNetworkLayerForChecksum(gopacket.NetworkLayer) error
		}); ok {
			if err := l.SetNetworkLayerForChecksum(p.NetworkLayer()); err != nil {
				t.Fatal(err)
			}
		}
	}
	if err, wrong := p.VerifyChecksums(); err != nil || len(wrong) > 0 {
		t.Fatalf("checksums of %x: %v %+v", packet, err, wrong)
	}
}

func TestARPRoundTrip(t *testing.T) {
	forRandomInputs(func(s source) {
		size, hardwareType := 6, uint16(1)
		if s.addrLen == 16 {
			size, hardwareType, s.addrLen = 20, 32, 4
		}
		want := wire.ARP{
			Reply: s.Uint64()%2 == 0, Sender: s.addr(), Target: s.addr(),
			SenderHW: evidence.HWAddrFrom(s.bytes(size)), TargetHW: evidence.HWAddrFrom(s.bytes(size)),
		}
		b := want.Marshal()
		if got, ok := wire.ParseARP(b); !ok || got != want || be.Uint16(b) != hardwareType {
			t.Fatalf("%+v became %x and then %+v", want, b, got)
		}
	})
}

func TestARPEqualsTheKernels(t *testing.T) {
	compared := 0
	for _, file := range pcaps(t, rxeDir(t)) {
		for _, f := range readFrames(t, file) {
			if f.typ == wire.TypeARP {
				compared++
				if a, ok := wire.ParseARP(f.packet); !ok || !bytes.Equal(a.Marshal(), f.packet) {
					t.Errorf("%s, frame %d: %x became %x", file, f.number, f.packet, a.Marshal())
				}
			}
		}
	}
	if compared == 0 {
		t.Error("no ARP frame")
	}
}

func TestEthernet(t *testing.T) {
	src := evidence.HWAddrFrom([]byte{2, 0, 0, 0, 1, 9})
	got := wire.Ethernet(wire.Broadcast, src, wire.TypeARP, []byte{0xaa})
	if want := []byte{255, 255, 255, 255, 255, 255, 2, 0, 0, 0, 1, 9, 8, 6, 0xaa}; !bytes.Equal(got, want) {
		t.Errorf("got %x, want %x", got, want)
	}
}

func TestIPRoundTripDropsLinkPadding(t *testing.T) {
	forRandomInputs(func(s source) {
		b := s.bytes(3)
		want := wire.IP{Src: s.addr(), Dst: s.addr(), Proto: wire.Proto(b[0]), TTL: b[1], Payload: s.bytes(int(b[2]))}
		if got, ok := wire.ParseIP(append(want.Marshal(), 0, 0, 0)); !ok || !reflect.DeepEqual(got, want) {
			t.Fatalf("%+v became %+v", want, got)
		}
	})
}

func TestEchoRoundTrip(t *testing.T) {
	forRandomInputs(func(s source) {
		src, dst, id, seq := s.addr(), s.addr(), uint16(s.Uint64()), uint16(s.Uint64())
		packet := wire.Echo(src, dst, id, seq)
		checksumsHold(t, packet)
		ip, _ := wire.ParseIP(packet)
		m, ok := wire.ParseICMP(ip)
		if !ok || m.Kind != wire.ICMPEchoRequest || m.ID != id || m.Seq != seq || ip.TTL != 1 || ip.Src != src || ip.Dst != dst {
			t.Fatalf("echo %d, %d became %+v in %+v", id, seq, m, ip)
		}
	})
}

func TestSIDRRoundTrip(t *testing.T) {
	forRandomInputs(func(s source) {
		src, dst, tid := s.addr(), s.addr(), s.Uint64()
		request := wire.SIDRRequest(src, dst, tid)
		want := wire.CM{Attr: wire.AttrSIDRReq, TID: tid, LocalID: uint32(tid), ServiceID: wire.ProbeService}
		if ip, got := parseCM(t, request); got != want || ip.TTL != 1 || ip.Src != src || ip.Dst != dst {
			t.Fatalf("request %+v became %+v in %+v", want, got, ip)
		}
		reply := wire.SIDRReply(dst, src, want)
		want.Attr, want.Status = wire.AttrSIDRRep, 1
		if _, got := parseCM(t, reply); got != want {
			t.Fatalf("reply %+v became %+v", want, got)
		}
		for _, packet := range [][]byte{request, reply} {
			checksumsHold(t, packet)
			if !wire.ValidICRC(packet) {
				t.Fatalf("wrong ICRC in %x", packet)
			}
		}
	})
}

func TestKernelsPortUnreachableQuotesTheDatagram(t *testing.T) {
	errs := 0
	for _, f := range readFrames(t, rxeDir(t)+"/raw-cm-matrix.pcap") {
		ip, _ := wire.ParseIP(f.packet)
		if m, ok := wire.ParseICMP(ip); ok {
			errs++
			if quoted, _ := parseCM(t, m.Body); m.Kind != wire.ICMPPortUnreachable || quoted.Src != ip.Dst {
				t.Errorf("frame %d: kind %d, quoting a packet from %s", f.number, m.Kind, quoted.Src)
			}
		}
	}
	if errs != 6 {
		t.Errorf("%d ICMP errors, want the 6 that tshark shows", errs)
	}
}
