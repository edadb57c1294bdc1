package wire_test

import (
	"bytes"
	"encoding/binary"
	"net/netip"
	"reflect"
	"testing"

	"github.com/arpflux/arpflux/internal/wire"
)

// seed adds real packets from each of their layers on, whole and cut short.
func seed(f *testing.F) {
	v6 := netip.MustParseAddr("2001:db8::1")
	packets := [][]byte{wire.SIDRRequest(v6, v6.Next(), 1), wire.Echo(v6, v6.Next(), 1, 2)}
	for _, frame := range readFrames(f, rxeDir(f)+"/raw-cm-matrix.pcap")[:5] {
		packets = append(packets, frame.packet)
	}
	for _, b := range packets {
		for _, part := range [][]byte{b, b[:len(b)/2], b[20:], b[28:]} {
			f.Add(part)
		}
	}
}

func FuzzParseARP(f *testing.F) {
	seed(f)
	f.Fuzz(func(t *testing.T, b []byte) {
		// The hardware type is not kept: it follows from the length of the addresses.
		if a, ok := wire.ParseARP(b); ok && !bytes.HasPrefix(b[2:], a.Marshal()[2:]) {
			t.Errorf("%x became %x", b, a.Marshal())
		}
	})
}

func FuzzParseIP(f *testing.F) {
	seed(f)
	f.Fuzz(func(t *testing.T, b []byte) {
		ip, ok := wire.ParseIP(b)
		if !ok || len(b) > 0xffff {
			return
		}
		if again, ok := wire.ParseIP(ip.Marshal()); !ok || !reflect.DeepEqual(again, ip) {
			t.Errorf("%+v became %+v", ip, again)
		}
	})
}

func FuzzParseUDP(f *testing.F) {
	seed(f)
	f.Fuzz(func(t *testing.T, b []byte) {
		if udp, ok := wire.ParseUDP(b); ok != (len(b) >= 8) || (ok && !bytes.HasPrefix(b[8:], udp.Payload)) {
			t.Errorf("%x gave %+v, %t", b, udp, ok)
		}
	})
}

func FuzzParseICMP(f *testing.F) {
	seed(f)
	f.Fuzz(func(t *testing.T, b []byte) {
		for _, proto := range []wire.Proto{wire.ProtoICMP, wire.ProtoICMPv6, wire.ProtoUDP} {
			m, ok := wire.ParseICMP(wire.IP{Proto: proto, Payload: b})
			if ok != (len(b) >= 8 && proto != wire.ProtoUDP) || !bytes.HasSuffix(b, m.Body) {
				t.Errorf("protocol %d, %x gave %+v, %t", proto, b, m, ok)
			}
		}
	})
}

func FuzzParseCM(f *testing.F) {
	seed(f)
	f.Fuzz(func(t *testing.T, b []byte) {
		cm, ok := wire.ParseCM(b)
		if !ok {
			return
		}
		_, reply := parseCM(t, wire.SIDRReply(someAddr, someAddr.Next(), cm))
		if cm.Attr < wire.AttrREQ || cm.Attr > wire.AttrAPR || reply.TID != cm.TID || reply.LocalID != cm.LocalID {
			t.Errorf("%+v is answered by %+v", cm, reply)
		}
	})
}

func FuzzICRC(f *testing.F) {
	seed(f)
	f.Fuzz(func(t *testing.T, b []byte) {
		crc, ok := wire.ICRC(b)
		if !ok {
			return
		}
		sealed := binary.LittleEndian.AppendUint32(bytes.Clone(b[:len(b)-4]), crc)
		if !wire.ValidICRC(sealed) {
			t.Errorf("%x is not valid with its own ICRC", sealed)
		}
	})
}
