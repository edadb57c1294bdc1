package wire_test

import (
	"encoding/binary"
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

var be = binary.BigEndian

// frame is a captured frame without its link header.
type frame struct {
	number int // as in Wireshark
	typ    wire.EtherType
	packet []byte
}

func pcaps(t testing.TB, dir string) []string {
	t.Helper()
	files, err := filepath.Glob(filepath.Join(dir, "*.pcap"))
	if err != nil || len(files) == 0 {
		t.Fatalf("no captures in %s (%v)", dir, err)
	}
	return files
}

func rxeDir(t testing.TB) string {
	return filepath.Join(testlab.Root(t), "testdata", "captures", "rxe")
}

// forEachCapture runs check on the Soft-RoCE captures and, where present, on RoCE hardware's.
func forEachCapture(t *testing.T, check func(t *testing.T, file string)) {
	each := func(t *testing.T, files []string) {
		for _, file := range files {
			t.Run(filepath.Base(file), func(t *testing.T) { check(t, file) })
		}
	}
	t.Run("rxe", func(t *testing.T) { each(t, pcaps(t, rxeDir(t))) })
	t.Run("hardware", func(t *testing.T) {
		// The others there are native InfiniBand, whose ICRC covers different headers.
		files, err := filepath.Glob(filepath.Join(testlab.Shared(t, "captures/public/rdma-hw"), "roce*.pcap"))
		if err != nil || len(files) == 0 {
			t.Fatalf("no RoCE captures (%v)", err)
		}
		each(t, files)
	})
}

func readFrames(t testing.TB, file string) []frame {
	t.Helper()
	f, err := os.Open(file)
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close()
	r, err := pcapgo.NewReader(f)
	if err != nil {
		t.Fatal(err)
	}
	var frames []frame
	for {
		data, _, err := r.ReadPacketData()
		if errors.Is(err, io.EOF) {
			return frames
		} else if err != nil {
			t.Fatal(err)
		}
		typ, rest := be.Uint16(data[12:]), data[14:]
		if r.LinkType() == layers.LinkTypeLinuxSLL2 {
			typ, rest = be.Uint16(data), data[20:]
		}
		for typ == uint16(layers.EthernetTypeDot1Q) {
			typ, rest = be.Uint16(rest[2:]), rest[4:]
		}
		frames = append(frames, frame{len(frames) + 1, wire.EtherType(typ), rest})
	}
}

// roce returns a RoCE frame's packet without link padding, and the part from its BTH on.
func (f frame) roce() (packet, transport []byte, ok bool) {
	switch f.typ {
	case wire.TypeIPv4:
		packet = f.packet[:be.Uint16(f.packet[2:])]
	case wire.TypeIPv6, wire.TypeRoCEv1:
		packet = f.packet[:40+be.Uint16(f.packet[4:])]
	default:
		return nil, nil, false
	}
	ip, _ := wire.ParseIP(packet)
	if f.typ == wire.TypeRoCEv1 {
		return packet, ip.Payload, true
	}
	udp, ok := wire.ParseUDP(ip.Payload)
	return packet, udp.Payload, ok && ip.Proto == wire.ProtoUDP && udp.DstPort == wire.RoCEPort
}

// parseCM decodes an IP packet that must hold a CM message.
func parseCM(t testing.TB, packet []byte) (wire.IP, wire.CM) {
	t.Helper()
	ip, _ := wire.ParseIP(packet)
	udp, _ := wire.ParseUDP(ip.Payload)
	cm, ok := wire.ParseCM(udp.Payload)
	if !ok {
		t.Fatalf("not a CM message: %x", packet)
	}
	return ip, cm
}
