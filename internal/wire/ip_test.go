package wire_test

import (
	"net/netip"
	"testing"

	tf "github.com/arpflux/arpflux/internal/testlab/testframe"
	"github.com/arpflux/arpflux/internal/wire"
)

func TestExtensionHeadersArePassed(t *testing.T) {
	const hopByHop = 0
	a := netip.MustParseAddr("2001:db8::1")
	b := wire.IP{Src: a, Dst: a, Proto: hopByHop, Payload: []byte{byte(wire.ProtoUDP), 0, 1, 4, 0, 0, 0, 0, 'x'}}.Marshal()
	if p, ok := wire.ParseIP(b); !ok || p.Proto != wire.ProtoUDP || string(p.Payload) != "x" {
		t.Errorf("%+v, %t", p, ok)
	}
}

func TestOnlyASendIsCM(t *testing.T) {
	const methodAt, getResponse = 23, 0x81
	b := tf.CM(wire.AttrREQ, 1, 1, 2)
	if _, ok := wire.ParseCM(b); !ok {
		t.Fatal("a request was refused")
	}
	b[methodAt] = getResponse
	if m, ok := wire.ParseCM(b); ok {
		t.Errorf("a host's refusal of the class was read as %+v", m)
	}
}
