package kernel_test

import (
	"net/netip"
	"strings"
	"testing"

	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/kernel"
)

// wired makes a host from a line for each port: its address, and then its routes, as TO or TO@GATEWAY.
func wired(lines ...string) *evidence.Host {
	h := rails(len(lines))
	withRules(h, false)
	h.Read.Routes = true
	for i, line := range lines {
		words := strings.Fields(line)
		h.Ports[i].Addresses[0].Prefix = netip.MustParsePrefix(words[0])
		h.Ports[i].HWAddr = evidence.HWAddrFrom([]byte{2, 0, 0, 0, 0, byte(i)})
		for _, word := range words[1:] {
			to, via, _ := strings.Cut(word, "@")
			route := onLinkRoute(h.Ports[i], evidence.TableMain)
			route.To = netip.MustParsePrefix(to)
			route.Hops[0].Via, _ = netip.ParseAddr(via) // none for an on-link route
			h.Routes = append(h.Routes, route)
		}
	}
	return h
}

func TestReach(t *testing.T) {
	for routes, want := range map[string]int{
		"": 32, "10.0.0.0/16 10.0.0.0/24": 24, "10.0.0.0/16 10.0.0.0/24@10.0.0.1": 16, "10.0.0.5/32 10.0.0.0/8": 8,
		"0.0.0.0/0 0.0.0.0/1": 32, "10.0.0.1/32 10.0.1.0/24 0.0.0.0/0@10.0.0.1": 32,
	} {
		h := wired("10.0.0.5/32 "+routes, "10.9.0.1/32 10.0.0.0/25")
		if got := kernel.New(h).Reach(&h.Ports[0], h.Ports[0].Addresses[0]); got.Bits() != want {
			t.Errorf("%q: got %s, want /%d", routes, got, want)
		}
	}
}

func TestRoutedGuestsMakeNoFault(t *testing.T) {
	const uplink = "10.0.0.5/24 10.0.0.0/24 0.0.0.0/0@10.0.0.1"
	for name, h := range map[string]*evidence.Host{
		"one gateway address on each link": wired(uplink, "10.244.0.1/32 10.244.0.2/32", "10.244.0.1/32 10.244.0.3/32"),
		"and a block that has it":          wired(uplink, "10.244.0.1/32 10.244.0.0/30", "10.244.0.1/32 10.244.0.4/30"),
		"the uplink's address borrowed":    wired(uplink, "10.0.0.5/32 10.0.0.77/32", "10.0.0.5/32 192.0.2.0/29"),
		"a block of the uplink's subnet":   wired(uplink, "10.0.0.223/32 10.0.0.192/27"),
		"a bridge around it":               wired(uplink, "10.0.9.1/16 10.0.0.0/16"),
		"an overlay around it":             wired(uplink, "10.244.0.1/32 10.0.0.0/8"),
	} {
		m := kernel.New(h)
		if blame := m.Survey(nil).Blame(); len(blame.Ports) > 0 || blame.Unsure {
			t.Errorf("%s: %+v", name, blame)
		}
		for _, p := range m.Survey(nil).Predict() {
			if !p.Right() || p.Via != nil {
				t.Errorf("%s: %+v", name, p)
			}
		}
	}
}

func TestABorrowedAddressOnTheSameSegmentIsAFault(t *testing.T) {
	h := wired("10.0.0.5/24 10.0.0.0/24", "10.0.0.5/32")
	if got := kernel.New(h).Survey(kernel.Wiring{"eth0": 0, "eth1": 0}).Predict(); len(got[0].Twins) != 1 {
		t.Errorf("%+v", got)
	}
}
