package roce_test

import (
	"bytes"
	"encoding/binary"
	"strings"
	"testing"

	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/layers"

	"github.com/arpflux/arpflux/capture/roce"
	tf "github.com/arpflux/arpflux/internal/testlab/testframe"
	"github.com/arpflux/arpflux/internal/wire"
)

func TestICRCMatchesCaptures(t *testing.T) {
	tf.ForEachRoCECapture(t, func(t *testing.T, file string) {
		checked := 0
		var port uint16
		for _, frame := range tf.ReadCapture(t, file) {
			if transportOf(frame) == nil {
				continue
			}
			checked++
			if strings.Contains(file, "rewritten") {
				if port == 0 {
					port = originalSourcePort(t, frame.Packet)
				}
				binary.BigEndian.PutUint16(frame.Packet[sourcePortOffset:], port)
			}
			if !roce.ValidICRC(frame.Packet) {
				t.Fatalf("frame %d does not end with our ICRC: %x", frame.Number, frame.Packet)
			}
			want := binary.LittleEndian.Uint32(frame.Packet[len(frame.Packet)-4:])
			if got := serializedICRC(t, frame); got != want {
				t.Fatalf("frame %d has the ICRC %08x, and built again it has %08x", frame.Number, want, got)
			}
		}
		if checked == 0 {
			t.Error("no RoCE frame")
		}
	})
}

// serializedICRC builds a captured packet again from its layers, and returns the ICRC that it gets.
func serializedICRC(t *testing.T, frame tf.Captured) uint32 {
	first := layers.LayerTypeIPv6
	if frame.Type == wire.TypeIPv4 {
		first = layers.LayerTypeIPv4
	}
	packet := gopacket.NewPacket(frame.Packet, first, gopacket.Default)
	udp, _ := packet.Layer(layers.LayerTypeUDP).(*layers.UDP)
	transport := transportOf(frame)
	bth := decode(transport).Layers()[0].(*roce.BTH)
	bth.ICRC = 0
	bth.SetLayersForICRC(packet.NetworkLayer().(gopacket.SerializableLayer), udp)
	built := serialize(t, everyOption, bth, gopacket.Payload(bth.Payload))
	return binary.LittleEndian.Uint32(built[len(built)-4:])
}

const sourcePortOffset = 20

// originalSourcePort finds the UDP source port, which the ICRC covers, of a rewritten frame.
// It has 14 free bits against the ICRC's 32, and must then fit every other frame of the file.
func originalSourcePort(t *testing.T, packet []byte) uint16 {
	for port := uint16(0xc000); port != 0; port++ {
		binary.BigEndian.PutUint16(packet[sourcePortOffset:], port)
		if roce.ValidICRC(packet) {
			return port
		}
	}
	t.Fatal("no source port fits the ICRC")
	return 0
}

func TestICRCIgnoresOnlyWhatSwitchesChange(t *testing.T) {
	for src, variant := range map[string]map[int]byte{
		"192.0.2.1":   {1: 0xff, 8: 0xff, 10: 0xff, 11: 0xff, 26: 0xff, 27: 0xff, 32: 0xff},
		"2001:db8::1": {0: 0x0f, 1: 0xff, 2: 0xff, 3: 0xff, 7: 0xff, 46: 0xff, 47: 0xff, 52: 0xff},
	} {
		packet := cmPacket(t, src, roce.AttrSIDRReq, &roce.SIDRReq{RequestID: 7})
		for bit := range 8 * len(packet) {
			at := bit / 8
			mask := byte(1) << (bit % 8)
			changed := bytes.Clone(packet)
			changed[at] ^= mask
			want := variant[at]&mask != 0
			if got := roce.ValidICRC(changed); got != want {
				t.Errorf("%s, byte %d ^ %#x: valid is %t, want %t", src, at, mask, got, want)
			}
		}
	}
}

func FuzzICRC(f *testing.F) {
	for _, src := range []string{"192.0.2.1", "2001:db8::1"} {
		packet := cmPacket(f, src, roce.AttrRTU, &roce.RTU{})
		f.Add(packet)
		f.Add(packet[:44])
	}
	f.Fuzz(func(t *testing.T, packet []byte) {
		crc, err := roce.ICRC(packet)
		if err != nil {
			return
		}
		sealed := binary.LittleEndian.AppendUint32(bytes.Clone(packet[:len(packet)-4]), crc)
		if !roce.ValidICRC(sealed) {
			t.Errorf("%x is not valid with its own ICRC", sealed)
		}
	})
}
