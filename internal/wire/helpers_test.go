package wire_test

import (
	"math/rand/v2"
	"net/netip"
	"testing"

	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/layers"

	"github.com/arpflux/arpflux/internal/wire"
)

var (
	someIPv4 = netip.MustParseAddr("192.0.2.1")
	someIPv6 = netip.MustParseAddr("2001:db8::1")
)

// udpEnd is where the base transport header starts in an IPv4 packet.
const udpEnd = 28

func decode(typ wire.EtherType, packet []byte) wire.Message {
	var decoder wire.Decoder
	var m wire.Message
	decoder.Decode(typ, packet, &m)
	return m
}

func decodeIP(packet []byte) wire.Message {
	if packet[0]>>4 == 6 {
		return decode(wire.TypeIPv6, packet)
	}
	return decode(wire.TypeIPv4, packet)
}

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

// checksummed is a layer whose checksum covers the IP addresses.
type checksummed interface {
	SetNetworkLayerForChecksum(gopacket.NetworkLayer) error
}

// checkChecksums verifies every checksum in an IP packet.
func checkChecksums(t *testing.T, packet []byte) {
	t.Helper()
	first := layers.LayerTypeIPv4
	if packet[0]>>4 == 6 {
		first = layers.LayerTypeIPv6
	}
	p := gopacket.NewPacket(packet, first, gopacket.Default)
	for _, layer := range p.Layers() {
		if l, ok := layer.(checksummed); ok {
			if err := l.SetNetworkLayerForChecksum(p.NetworkLayer()); err != nil {
				t.Fatal(err)
			}
		}
	}
	if err, wrong := p.VerifyChecksums(); err != nil || len(wrong) > 0 {
		t.Fatalf("checksums of %x: %v %+v", packet, err, wrong)
	}
}
