package wire_test

import (
	"net/netip"
	"testing"

	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/wire"
)

func FuzzND(f *testing.F) {
	for _, size := range []int{6, 20} {
		for _, reply := range []bool{false, true} {
			hw := make([]byte, size)
			hw[size-1] = 7
			want := wire.ARP{Reply: reply, SenderHW: evidence.HWAddrFrom(hw), Sender: netip.MustParseAddr("fd00::1"), Target: netip.MustParseAddr("fd00::2")}
			ip, _ := wire.ParseIP(want.MarshalND())
			if got, ok := wire.ParseND(ip); !ok || got != want {
				f.Errorf("got %+v, want %+v", got, want)
			}
			f.Add(want.MarshalND())
		}
	}
	f.Fuzz(func(t *testing.T, b []byte) {
		ip, _ := wire.ParseIP(b)
		if a, ok := wire.ParseND(ip); ok && (!a.Sender.Is6() || !a.Target.Is6()) {
			t.Errorf("%x gave %+v", b, a)
		}
	})
}
