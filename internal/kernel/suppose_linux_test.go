package kernel_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/kernel"
)

// everyValue has the values that the kernel tells apart. It treats 5 to 7 as it does 4.
var everyValue = map[evidence.Sysctl][]int{
	evidence.ARPIgnore: {0, 1, 2, 3, 4, 8},
	evidence.ARPFilter: {0, 1},
	evidence.RPFilter:  {0, 1, 2},
}

// unreadSysctl is a value that was taken out of a folder.
type unreadSysctl struct {
	folder evidence.Settings
	name   evidence.Sysctl
}

// failsWithEveryValue tries them all. It leaves the sysctls unread again.
func failsWithEveryValue(h *evidence.Host, unread []unreadSysctl) bool {
	if len(unread) == 0 {
		return slices.ContainsFunc(kernel.New(h).Survey(nil).Predict(), kernel.Prediction.Wrong)
	}
	first := unread[0]
	defer delete(first.folder, first.name)
	for _, value := range everyValue[first.name] {
		first.folder[first.name] = value
		if !failsWithEveryValue(h, unread[1:]) {
			return false
		}
	}
	return true
}

func TestFaultIsFoundIfAndOnlyIfEveryUnreadValueGivesOne(t *testing.T) {
	foundBySearch := 0
	for seed := range uint64(1000) {
		r := rand.New(rand.NewPCG(seed, 12))
		h := routedRails(2)
		if r.IntN(3) > 0 {
			addStockRules(h)
		}
		var unread []unreadSysctl
		for _, folder := range []evidence.Settings{h.All, h.Ports[0].Settings, h.Ports[1].Settings} {
			for _, name := range []evidence.Sysctl{evidence.ARPIgnore, evidence.ARPFilter, evidence.RPFilter} {
				folder[name] = pick(r, 0, 0, 1, pick(r, everyValue[name]...))
				if r.IntN(4) == 0 {
					delete(folder, name)
					unread = append(unread, unreadSysctl{folder, name})
				}
			}
		}

		survey := kernel.New(h).Survey(nil)
		predictions := survey.Predict()
		wasPlain := slices.ContainsFunc(predictions, kernel.Prediction.Wrong)
		survey.Settle(predictions)
		got := slices.ContainsFunc(predictions, kernel.Prediction.Wrong)
		if got && !wasPlain {
			foundBySearch++
		}
		if want := failsWithEveryValue(h, unread); got != want {
			t.Errorf("seed %d: a fault is %t, and should be %t: all %v, ports %v and %v",
				seed, got, want, h.All, h.Ports[0].Settings, h.Ports[1].Settings)
		}
	}
	if foundBySearch == 0 {
		t.Error("no host had a fault that no single address shows")
	}
}
