package kernel_test

import (
	"net/netip"
	"testing"

	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/kernel"
)

func TestReach(t *testing.T) {
	for routes, want := range map[string]int{
		"":                                 32,
		"10.0.0.0/16 10.0.0.0/24":          24,
		"10.0.0.0/16 10.0.0.0/24@10.0.0.1": 16,
		"10.0.0.5/32 10.0.0.0/8":           8,
		"0.0.0.0/0 0.0.0.0/1":              32,
		"10.0.0.1/32 10.0.1.0/24 0.0.0.0/0@10.0.0.1": 32,
	} {
		h := hostWith("10.0.0.5/32 "+routes, "10.9.0.1/32 10.0.0.0/25")
		if got := kernel.New(h).Reach(&h.Ports[0], h.Ports[0].Addresses[0]); got.Bits() != want {
			t.Errorf("%q: got %s, want /%d", routes, got, want)
		}
	}
}

func TestRoutedGuestsMakeNoFault(t *testing.T) {
	const uplink = "10.0.0.5/24 10.0.0.0/24 0.0.0.0/0@10.0.0.1"
	for name, guests := range map[string][]string{
		"one gateway address on each link": {"10.244.0.1/32 10.244.0.2/32", "10.244.0.1/32 10.244.0.3/32"},
		"and a block that has it":          {"10.244.0.1/32 10.244.0.0/30", "10.244.0.1/32 10.244.0.4/30"},
		"the uplink's address borrowed":    {"10.0.0.5/32 10.0.0.77/32", "10.0.0.5/32 192.0.2.0/29"},
		"a block of the uplink's subnet":   {"10.0.0.223/32 10.0.0.192/27"},
		"a bridge around it":               {"10.0.9.1/16 10.0.0.0/16"},
		"an overlay around it":             {"10.244.0.1/32 10.0.0.0/8"},
	} {
		survey := kernel.New(hostWith(append([]string{uplink}, guests...)...)).Survey(nil)
		if blame := survey.Blame(); len(blame.Ports) > 0 || blame.Unsure {
			t.Errorf("%s: %+v", name, blame)
		}
		for _, p := range survey.Predict() {
			if !p.Right() || p.Via != nil {
				t.Errorf("%s: %+v", name, p)
			}
		}
	}
}

func TestABorrowedAddressOnTheSameSegmentIsAFault(t *testing.T) {
	h := hostWith("10.0.0.5/24 10.0.0.0/24", "10.0.0.5/32")
	if got := kernel.New(h).Survey(kernel.Wiring{"eth0": 0, "eth1": 0}).Predict(); len(got[0].Twins) != 1 {
		t.Errorf("%+v", got)
	}
}

func TestADeadPortMayBeAloneOnItsSegment(t *testing.T) {
	h := hostWith("10.0.0.5/24 10.0.0.0/24", "10.0.0.6/24 10.0.0.0/24")
	h.Ports[1].State = evidence.StateNoCarrier
	got := kernel.New(h).Survey(kernel.Wiring{"eth1": 0}).Stranded()
	if len(got) != 1 || got[0].Port.Name != "eth1" || got[0].Rivals[0].Name != "eth0" {
		t.Errorf("%+v", got)
	}
}

// A Prediction lists only so many rivals, but a fix must reach every port.
func TestBlameNamesEveryPort(t *testing.T) {
	const ports = 100
	if blame := kernel.New(rails(ports)).Survey(nil).Blame(); len(blame.Ports) != ports {
		t.Errorf("blamed %d ports of %d", len(blame.Ports), ports)
	}
}

func TestAPeerIsFoundBeyondThousandsOfOwnAddresses(t *testing.T) {
	const count = 5000
	h := rails(2)
	for i := len(h.Ports); i < count; i++ {
		port := &h.Ports[i%2]
		port.Addresses = append(port.Addresses, evidence.Address{Prefix: netip.PrefixFrom(railAddress(i), 16)})
	}
	got := kernel.New(h).Survey(nil).Predict()
	if len(got) != count || got[0].Peer != railAddress(count) || len(got[0].Rivals) != 1 {
		t.Errorf("%d predictions, which start with %+v", len(got), got[:min(len(got), 1)])
	}
}

func TestACloneHasSysctlsOfItsOwn(t *testing.T) {
	h := rails(2)
	survey := kernel.New(h).Survey(nil)
	clone := survey.Clone()
	clone.Model.SetAll(evidence.ARPAnnounce, kernel.AnnouncePrimary)
	for _, p := range h.Ports {
		clone.Model.Set(p.Name, evidence.ARPIgnore, kernel.IgnoreUnlessOnPort)
	}

	if faults := clone.Blame().Count(); faults != 0 {
		t.Errorf("the clone has %d faults", faults)
	}
	// Each port answers for the other, and may announce it.
	if faults := survey.Blame().Count(); faults != 4 {
		t.Errorf("the original has %d faults, want 4", faults)
	}
	if h.All[evidence.ARPAnnounce] != 0 || h.Ports[0].Settings[evidence.ARPIgnore] != 0 {
		t.Errorf("the host changed: %+v", h)
	}
}
