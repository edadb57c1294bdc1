package testframe

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/gopacket/gopacket/layers"
	"github.com/gopacket/gopacket/pcapgo"

	"github.com/arpflux/arpflux/internal/testlab"
	"github.com/arpflux/arpflux/internal/wire"
)

// Captured is a frame of a real capture, without its link header and VLAN tags.
type Captured struct {
	Number int // as Wireshark counts
	Type   wire.EtherType
	Packet []byte // without link padding, if it starts with an IP header or a GRH
}

// SoftRoCECapture returns the path of one of the project's captures of the kernel's Soft-RoCE.
func SoftRoCECapture(t testing.TB, name string) string {
	return filepath.Join(testlab.Root(t), "testdata", "captures", "rxe", name)
}

// Glob returns the files that match a pattern, and fails the test if there are none.
func Glob(t testing.TB, pattern string) []string {
	t.Helper()
	files, err := filepath.Glob(pattern)
	if err != nil || len(files) == 0 {
		t.Fatalf("no file matches %s (%v)", pattern, err)
	}
	return files
}

// ForEachRoCECapture runs check on the Soft-RoCE captures and, where present, on RoCE hardware's.
func ForEachRoCECapture(t *testing.T, check func(t *testing.T, file string)) {
	checkAll := func(t *testing.T, pattern string) {
		for _, file := range Glob(t, pattern) {
			t.Run(filepath.Base(file), func(t *testing.T) { check(t, file) })
		}
	}
	t.Run("rxe", func(t *testing.T) {
		checkAll(t, SoftRoCECapture(t, "*.pcap"))
	})
	t.Run("hardware", func(t *testing.T) {
		// The other files there are native InfiniBand, whose ICRC covers different headers.
		checkAll(t, filepath.Join(testlab.Shared(t, "captures/public/rdma-hw"), "roce*.pcap"))
	})
}

// ReadCapture reads a pcap file of Ethernet or SLL2 frames, without the product's own reader.
func ReadCapture(t testing.TB, path string) []Captured {
	t.Helper()
	file, err := os.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	reader, err := pcapgo.NewReader(file)
	if err != nil {
		t.Fatal(err)
	}
	var frames []Captured
	for {
		data, _, err := reader.ReadPacketData()
		if errors.Is(err, io.EOF) {
			return frames
		}
		if err != nil {
			t.Fatal(err)
		}
		typ, packet := stripLink(reader.LinkType(), data)
		frames = append(frames, Captured{Number: len(frames) + 1, Type: typ, Packet: stripPadding(typ, packet)})
	}
}

func stripLink(link layers.LinkType, frame []byte) (wire.EtherType, []byte) {
	typ := be.Uint16(frame[12:])
	packet := frame[14:]
	if link == layers.LinkTypeLinuxSLL2 {
		typ = be.Uint16(frame)
		packet = frame[20:]
	}
	for typ == uint16(layers.EthernetTypeDot1Q) {
		typ = be.Uint16(packet[2:])
		packet = packet[4:]
	}
	return wire.EtherType(typ), packet
}

func stripPadding(typ wire.EtherType, packet []byte) []byte {
	switch typ {
	case wire.TypeIPv4:
		return packet[:be.Uint16(packet[2:])]
	case wire.TypeIPv6, wire.TypeRoCEv1:
		return packet[:40+be.Uint16(packet[4:])]
	default:
		return packet
	}
}
