package wire_test

import (
	"bytes"
	"net/netip"
	"strings"
	"testing"

	"github.com/arpflux/arpflux/internal/wire"
)

func TestICRCMatchesCaptures(t *testing.T) {
	forEachCapture(t, func(t *testing.T, file string) {
		checked := 0
		var port uint16
		for _, f := range readFrames(t, file) {
			if packet, _, ok := f.roce(); ok {
				checked++
				if strings.Contains(file, "rewritten") {
					if port == 0 {
						port = originalSourcePort(t, packet)
					}
					be.PutUint16(packet[sourcePortOffset:], port)
				}
				if !wire.ValidICRC(packet) {
					crc, _ := wire.ICRC(packet)
					t.Fatalf("frame %d ends with %x, but our ICRC is %08x", f.number, packet[len(packet)-4:], crc)
				}
			}
		}
		if checked == 0 {
			t.Error("no RoCE frame")
		}
		t.Logf("%d frames match", checked)
	})
}

const sourcePortOffset = 20

// originalSourcePort finds the UDP source port, which the ICRC covers, of a rewritten frame.
// It has 14 free bits against the ICRC's 32, and must then fit every other frame of the file.
func originalSourcePort(t *testing.T, packet []byte) uint16 {
	for port := uint16(0xc000); port != 0; port++ {
		if be.PutUint16(packet[sourcePortOffset:], port); wire.ValidICRC(packet) {
			return port
		}
	}
	t.Fatal("no source port fits the ICRC")
	return 0
}

func TestICRCIgnoresOnlyWhatSwitchesChange(t *testing.T) {
	for addr, variant := range map[string]map[int]byte{
		"192.0.2.1":   {1: 0xff, 8: 0xff, 10: 0xff, 11: 0xff, 26: 0xff, 27: 0xff, 32: 0xff},
		"2001:db8::1": {0: 0x0f, 1: 0xff, 2: 0xff, 3: 0xff, 7: 0xff, 46: 0xff, 47: 0xff, 52: 0xff},
	} {
		src := netip.MustParseAddr(addr)
		packet := wire.SIDRRequest(src, src.Next(), 7)
		for bit := range 8 * len(packet) {
			at, mask := bit/8, byte(1)<<(bit%8)
			changed := bytes.Clone(packet)
			changed[at] ^= mask
			if got, want := wire.ValidICRC(changed), variant[at]&mask != 0; got != want {
				t.Errorf("%s, byte %d ^ %#x: valid is %t, want %t", addr, at, mask, got, want)
			}
		}
	}
}
