package probe

import (
	"context"
	"errors"
	"slices"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/arpflux/arpflux/diagnose"
)

func TestSilenceIsJudgedOnlyWhenNothingWasLost(t *testing.T) {
	const always = 99
	silent := func() *fakeLink { return newFakeLink(ignoringCM(always)) }
	lossy := func() *fakeLink { return newFakeLink(ignoringCM(2)) }
	dropping := func() *fakeLink {
		l := silent()
		l.drops = 7
		return l
	}
	breaking := func() *fakeLink {
		l := newFakeLink(nil)
		l.peer = func(frame []byte) [][]byte {
			if readSent(frame).isCMForB() {
				l.sendErr = syscall.ENETDOWN
				return nil
			}
			return healthyHost(frame)
		}
		return l
	}
	answeringAnotherProbe := func() *fakeLink {
		return newFakeLink(func(frame []byte) [][]byte {
			f := readSent(frame)
			if f.isCMForB() {
				f.cm.TID ^= 1 << 40
				return [][]byte{f.answer(portA)}
			}
			return healthyHost(frame)
		})
	}
	cases := []struct {
		name     string
		link     func() *fakeLink
		deadline time.Duration
		verdict  diagnose.Verdict
		untested string // part of the first line
	}{
		{"always silent", silent, time.Hour, diagnose.VerdictFault, ""},
		{"another's answers", answeringAnotherProbe, time.Hour, diagnose.VerdictFault, ""},
		{"two questions lost in one round", lossy, time.Hour, diagnose.VerdictOK, ""},
		{"socket drops", dropping, time.Hour, diagnose.VerdictInconclusive, "7 frames"},
		{"port fails", breaking, time.Hour, diagnose.VerdictInconclusive, "network is down"},
		{"deadline in the CM window", silent, 1500 * time.Millisecond, diagnose.VerdictInconclusive, "deadline"},
	}
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				ctx, cancel := context.WithTimeout(t.Context(), c.deadline)
				defer cancel()
				r := fakeProbe{cfg: Config{Rounds: 1}, link: c.link()}.judge(ctx, t)
				if r.Verdict != c.verdict || !strings.Contains(r.Coverage.Untested[0], c.untested) {
					t.Errorf("got %s, untested %q; want %s, first %q",
						r.Verdict, r.Coverage.Untested, c.verdict, c.untested)
				}
			})
		})
	}
}

func TestPaceAndOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var times []time.Time
		var isCM []bool
		l := newFakeLink(func(frame []byte) [][]byte {
			times = append(times, time.Now())
			isCM = append(isCM, readSent(frame).isCM)
			return healthyHost(frame)
		})
		fakeProbe{cfg: Config{Rate: 10}, link: l}.judge(t.Context(), t)

		want := []bool{false, false, false, false, false, false, true, true}
		if !slices.Equal(isCM, want) {
			t.Fatalf("CM frames are at %v, want %v", isCM, want)
		}
		for i := 1; i < len(times); i++ {
			if d := times[i].Sub(times[i-1]); d < 100*time.Millisecond {
				t.Errorf("frame %d came %v after the last, at 10 a second", i+1, d)
			}
		}
		if d := times[6].Sub(times[5]); d < DefaultWindow {
			t.Errorf("CM began %v after the last request", d)
		}
	})
}

func TestADeadlineWithinTheWindowLeavesTimeForTheTests(t *testing.T) {
	deadlines := []time.Duration{200 * time.Millisecond, DefaultWindow, DefaultWindow + 60*time.Millisecond}
	for _, deadline := range deadlines {
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), deadline)
			defer cancel()
			start := time.Now()
			r := fakeProbe{link: newFakeLink(healthyHost)}.judge(ctx, t)
			if took := time.Since(start); took > deadline {
				t.Errorf("with %v allowed, it took %v", deadline, took)
			}
			saysWhy := strings.Contains(r.Coverage.Untested[0], "deadline")
			if r.Answers[0].Owner != portA || r.Verdict != diagnose.VerdictInconclusive || !saysWhy {
				t.Errorf("with %v allowed, got %+v", deadline, r)
			}
		})
	}
}

// fullDisk refuses every write.
type fullDisk struct{}

func (fullDisk) Write([]byte) (int, error) { return 0, syscall.ENOSPC }

func TestEvidenceSurvivesAFailedCapture(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ev, err := fakeProbe{cfg: Config{Capture: fullDisk{}}, link: newFakeLink(healthyHost)}.run(t.Context(), t)
		verdict := diagnose.Judge(ev).Verdict
		if !errors.Is(err, syscall.ENOSPC) || verdict != diagnose.VerdictOK {
			t.Errorf("got %v and verdict %s", err, verdict)
		}
	})
}

func TestRepliesAreReadWhileTheNeighbourTableIsBusy(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		// The entry for addrB is wrong, so each reply for it is followed by a write. The table turns
		// busy once the requests, which lock the entry, have gone out.
		kernel := caching(portA, portB)
		const requests = 2 * DefaultRounds
		var replies [][]byte
		l := newFakeLink(func(frame []byte) [][]byte {
			if !readSent(frame).isARP {
				return healthyHost(frame)
			}
			replies = append(healthyHost(frame), replies...)
			if len(replies) != requests {
				return nil
			}
			kernel.staleDelay = 3 * DefaultWindow
			return replies
		})
		r := fakeProbe{link: l, netlink: kernel}.judge(t.Context(), t)
		if r.Verdict != diagnose.VerdictOK {
			t.Errorf("got %s with %+v", r.Verdict, r.Findings)
		}
	})
}

func TestALostCarrierIsNotTheTargetsSilence(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		kernel := &fakeNetlink{}
		l := newFakeLink(func([]byte) [][]byte {
			kernel.carrierChanges = 1
			return nil
		})
		r := fakeProbe{link: l, netlink: kernel}.judge(t.Context(), t)
		if r.Verdict != diagnose.VerdictInconclusive || !strings.Contains(r.Coverage.Untested[0], "link went down") {
			t.Errorf("got %s, untested %q", r.Verdict, r.Coverage.Untested)
		}
	})
}

func TestRepliesToThisHostsKernelAreNotOurs(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := newFakeLink(healthyHost)
		kernelsPort := &port{localPort: fakePort("eth0", 0)}
		request := kernelsPort.broadcastRequest(Ask{Target: addrA, Source: proberAddress})
		time.AfterFunc(DefaultWindow/2, func() { _ = l.Send(request.data) })
		ev, err := fakeProbe{link: l}.run(t.Context(), t)
		if err != nil {
			t.Fatal(err)
		}
		if r := ev.Queries[0].Responders[0]; r.Count != DefaultRounds || r.Late() {
			t.Errorf("got %+v", r)
		}
	})
}
