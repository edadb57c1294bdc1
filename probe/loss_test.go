package probe

import (
	"context"
	"flag"
	"math/rand/v2"
	"net/netip"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/arpflux/arpflux/diagnose"
	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/host/rdma"
	"github.com/arpflux/arpflux/internal/list"
	"github.com/arpflux/arpflux/internal/wire/loss"
)

var trials = flag.Int("trials", 10, "seeded probes for each case of TestVerdictsUnderLoss")

// farEnd is what a probe is pointed at, with the summary of its report on sound cables.
type farEnd struct {
	name    string
	targets []netip.Addr
	ports   []farPort
	want    string
}

func farEnds() []farEnd {
	a := []netip.Addr{addrA}
	b := []netip.Addr{addrB}
	both := []netip.Addr{addrA, addrB}
	ownerA := farPort{hw: portA, holds: a, answers: a}
	ownerB := farPort{hw: portB, holds: b, answers: b}
	proxy := farPort{hw: portB, answers: a, proxy: true}
	return []farEnd{
		{"fixed", both, []farPort{ownerA, ownerB}, "ok"},
		{"one address", b, []farPort{ownerB}, "ok"},
		{"one port", both, []farPort{{hw: portB, holds: both, answers: both}}, "ok"},
		{"no RDMA", b, []farPort{{hw: portB, holds: b, answers: b, noRDMA: true}}, "ok"},
		{"proxy", a, []farPort{proxy}, "ok proxy-arp"},
		{"proxy beside owner", a, []farPort{ownerA, proxy}, "fault proxy-arp"},
		{"dead address", both, []farPort{ownerB}, "fault no-answer"},
		{"duplicate", a, []farPort{ownerA, {hw: portB, holds: a, answers: a}}, "fault duplicate-ip"},
		{"arp_filter", both, []farPort{{hw: portA, holds: a, answers: both}, {hw: portB, holds: b}}, "fault wrong-port"},
		{"flux", both, []farPort{
			{hw: portA, holds: a, answers: both},
			{hw: portB, holds: b, answers: both, egress: portA},
		}, "fault arp-flux"},
		{"flux without RDMA", b, []farPort{
			{hw: portA, answers: b, noRDMA: true},
			{hw: portB, holds: b, answers: b, egress: portA, noRDMA: true},
		}, "fault arp-flux"},
	}
}

// trouble is the state of the cables, and how the probe is run over them.
type trouble struct {
	name       string
	near, a, b cable // of the prober, portA and portB
	cfg        Config
	counter    bool
}

// outcome is what came of one probe.
type outcome struct {
	diagnose.Report
	took time.Duration
	sent int
}

func probeOver(t *testing.T, end farEnd, tr trouble, seed int) (result outcome) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		network := &faultyNetwork{
			ports: end.ports, near: tr.near, far: map[evidence.HWAddr]cable{portA: tr.a, portB: tr.b},
			random: rand.New(rand.NewPCG(uint64(seed), 1)), fakeLink: newFakeLink(nil),
		}
		p := fakeProbe{cfg: tr.cfg, link: network}
		p.cfg.Targets = end.targets
		if tr.counter {
			network.nic = &roceNIC{}
			p.method = cmMethod{method: evidence.MethodCounter, counter: network.nic}
		}
		start := time.Now()
		report := p.judge(t.Context(), t)
		result = outcome{report, time.Since(start), network.sent}
		network.waiting.Wait()
	})
	return result
}

func TestVerdictsUnderLoss(t *testing.T) {
	lossy := cable{loss: 0.3}
	troubles := []trouble{
		{name: "near cable", near: lossy},
		{name: "far cables", a: lossy, b: lossy},
		{name: "one far cable", b: lossy},
		{name: "every cable", near: lossy, a: lossy, b: lossy},
		{name: "light loss", near: cable{loss: 0.05}},
		{name: "one round", a: lossy, b: lossy, cfg: Config{Rounds: 1}},
		{name: "delay and copies", near: cable{loss: 0.3, duplicate: 0.3, delay: 40 * time.Millisecond}},
		{name: "only IP", near: cable{loss: 0.3, sparesARP: true}},
		{name: "counter", near: lossy, counter: true},
	}
	for _, tr := range troubles {
		t.Run(tr.name, func(t *testing.T) {
			wrong := 0
			for _, end := range farEnds() {
				wrong += countWrongVerdicts(t, end, tr)
			}
			if all := *trials * len(farEnds()); wrong*100 > all {
				t.Errorf("%d of %d verdicts are wrong", wrong, all)
			}
		})
	}
}

// countWrongVerdicts also fails the test if too few reports are as they would be without loss.
func countWrongVerdicts(t *testing.T, end farEnd, tr trouble) (wrong int) {
	t.Helper()
	summaries := map[string]int{}
	right := 0
	var took time.Duration
	for seed := range *trials {
		got := probeOver(t, end, tr, seed)
		summaries[summary(got.Report)]++
		if strings.HasPrefix(summary(got.Report), end.want) {
			right++
		}
		took += got.took
		if got.Verdict != diagnose.VerdictInconclusive && !strings.HasPrefix(end.want, string(got.Verdict)) {
			wrong++
		}
	}
	t.Logf("%s: %d wrong, %v each, %v", end.name, wrong, took/time.Duration(*trials), summaries)
	if right*10 < *trials*8 {
		t.Errorf("%s: want mostly %q, got %v", end.name, end.want, summaries)
	}
	return wrong
}

func TestDelayAndCopiesAreNoLoss(t *testing.T) {
	const ms = time.Millisecond
	cables := []cable{{}, {duplicate: 1}, {delay: 20 * ms}, {delay: 90 * ms}, {delay: 60 * ms, duplicate: 0.5}}
	for _, end := range farEnds() {
		for _, c := range cables {
			for seed := range 3 {
				got := probeOver(t, end, trouble{near: c}, seed)
				// An echo, which only a late reply calls for, shows the way back.
				found := strings.TrimSuffix(summary(got.Report), " wrong-egress")
				found = strings.Replace(found, "arp-flux arp-flux", "arp-flux", 1)
				if found != end.want || got.Loss != nil {
					t.Errorf("%s over %+v: got %s, with loss %v", end.name, c, summary(got.Report), got.Loss)
				}
			}
		}
	}
}

func TestADistantHostBehindAFirewallIsNoProxy(t *testing.T) {
	both := []netip.Addr{addrA, addrB}
	end := farEnd{targets: both, ports: []farPort{{hw: portB, holds: both, answers: both, firewalled: true}}}
	got := probeOver(t, end, trouble{near: cable{delay: 90 * time.Millisecond}}, 1)
	if len(got.Findings) > 0 || strings.Contains(strings.Join(got.Notes, "\n"), "proxy") {
		t.Errorf("got %s, with notes %q", summary(got.Report), got.Notes)
	}
}

// The times are those of a probe that knows nothing of loss, and so are the frames that are not rechecks.
func TestWhatALosslessProbeCosts(t *testing.T) {
	const ms = time.Millisecond
	costs := map[string]struct {
		took             time.Duration
		frames, rechecks int
	}{
		"fixed":        {1079 * ms, 8, 0},
		"flux":         {2112 * ms, 18, 0},
		"duplicate":    {1077 * ms, 7, 0},
		"one address":  {1075 * ms, 4, 7},
		"dead address": {1077 * ms, 7, 34},
		"arp_filter":   {2108 * ms, 12, 14},
	}
	for _, end := range farEnds() {
		want, listed := costs[end.name]
		if !listed {
			continue
		}
		got := probeOver(t, end, trouble{}, 1)
		if got.took > want.took || got.sent > want.frames+want.rechecks {
			t.Errorf("%s took %v and %d frames; want %+v", end.name, got.took, got.sent, want)
		}
		for _, a := range got.Answers {
			if a.Requests != DefaultRounds || (len(a.Responders) > 0 && a.Responders[0].Replies != DefaultRounds) {
				t.Errorf("%s shows its rechecks: %+v", end.name, a)
			}
		}
	}
}

func TestTheBadCableIsNamed(t *testing.T) {
	got := probeOver(t, farEnds()[0], trouble{b: cable{loss: 0.3}}, 1)
	if len(got.Loss) != 1 || len(got.Loss[0].Responders) != 1 || got.Loss[0].Responders[0].HWAddr != portB {
		t.Fatalf("got %+v", got.Loss)
	}
	if notes := strings.Join(got.Notes, "\n"); !strings.Contains(notes, portB.String()+", and none from the other") {
		t.Errorf("got %s", notes)
	}
	var fleet diagnose.Fleet
	got.Node = "gpu01"
	fleet.Add("gpu01", got.Report)
	fleet.Add("gpu02", probeOver(t, farEnds()[0], trouble{}, 1).Report)
	if again := fleet.Judge(evidence.Evidence{}); len(again.Loss) != 1 || again.Loss[0].Via != "gpu01 eth0" {
		t.Errorf("the fleet's report has %+v", again.Loss)
	}
}

func TestAHopelessCableEndsInconclusive(t *testing.T) {
	got := probeOver(t, farEnds()[0], trouble{b: cable{loss: 0.75}}, 3)
	if got.Verdict != diagnose.VerdictInconclusive || !strings.Contains(got.Coverage.Untested[0], "replies were lost") {
		t.Errorf("got %s, untested %q", summary(got.Report), got.Coverage.Untested)
	}
	const kinds = 3 // requests with a sender address, those without, and CM
	if most := 2 * kinds * loss.MaxTries; got.sent > most {
		t.Errorf("sent %d frames, which is above %d", got.sent, most)
	}
}

// lossyKernelCM loses every question about addrB that has no more than the usual tries.
type lossyKernelCM struct{}

func (lossyKernelCM) Ask(_ context.Context, questions []rdma.Question, timing rdma.Timing) ([]rdma.Result, error) {
	return list.Map(questions, func(q rdma.Question) rdma.Result {
		if q.Target == addrB && timing.Tries <= minTries {
			return rdma.Result{Outcome: rdma.Silent, Sent: timing.Tries}
		}
		return rdma.Result{Outcome: rdma.Answered, Sent: 1}
	}), nil
}

func TestTheKernelAsksAgainUnderLoss(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		frames := 0
		l := newFakeLink(func(frame []byte) [][]byte {
			frames++
			if frames%3 == 0 {
				return nil
			}
			return healthyHost(frame)
		})
		p := fakeProbe{
			link: l, netlink: caching(portA, portA), kernelCM: lossyKernelCM{},
			method: cmMethod{method: evidence.MethodKernel},
		}
		r := p.judge(t.Context(), t)
		if summary(r) != "ok" || cmStates(r) != "answered answered" {
			t.Errorf("got %s with CM %s", summary(r), cmStates(r))
		}
	})
}

// ownerOfB is a peer at which portB answers for addrB, and portA for the rest. It is deaf to what lost picks.
func ownerOfB(lost func(sentFrame) bool) peer {
	return func(frame []byte) [][]byte {
		f := readSent(frame)
		isForB := f.isCMForB() || (f.isARP && f.arp.Target == addrB)
		switch {
		case !isForB:
			return healthyHost(frame)
		case lost(f):
			return nil
		}
		return [][]byte{f.answer(portB)}
	}
}

func TestABusyMachineCostsNoRechecks(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		requests := 0
		link := newFakeLink(ownerOfB(func(sentFrame) bool {
			requests++
			if requests == DefaultRounds+1 {
				time.Sleep(2 * DefaultWindow)
			}
			return requests < sampleTries
		}))
		if r := (fakeProbe{link: link}).judge(t.Context(), t); summary(r) != "ok" {
			t.Errorf("got %s", summary(r))
		}
	})
}

func TestLostCMQuestionsDoNotHideAWrongEntry(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		questions := 0
		link := newFakeLink(ownerOfB(func(f sentFrame) bool {
			if f.isCM {
				questions++
			}
			return f.isCM && questions < sampleTries
		}))
		r := fakeProbe{link: link, netlink: caching(portA, portA)}.judge(t.Context(), t)
		if summary(r) != "fault wrong-neighbor" {
			t.Errorf("got %s", summary(r))
		}
	})
}
