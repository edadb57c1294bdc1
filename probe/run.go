package probe

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/wire/observe"
)

// gap separates repeats of one question, so that one burst of loss does not take them all and
// each reply can be credited to its request.
const gap = 25 * time.Millisecond

// settle is the least time between the last ARP request and an echo that does not wait for the window's end.
const settle = 200 * time.Millisecond

// Run probes from the network namespace of the calling thread, and needs CAP_NET_RAW there.
// Without it, it asks only what the RDMA stack can ask for it, if there is one.
//
// When ctx ends it stops asking and returns what it has, marked partial, with no error. Even
// then it first puts this host's neighbour entries back, which can take a few seconds. If only
// the capture could not be written, it returns the evidence as well as the error.
func Run(ctx context.Context, cfg Config) (evidence.Evidence, error) {
	cfg, err := cfg.withDefaults()
	if err != nil {
		return evidence.Evidence{}, err
	}
	schedule, err := Plan(cfg)
	if err != nil {
		return evidence.Evidence{}, err
	}
	mode := cfg.CM
	if cfg.Self != nil && mode != CMOff {
		if mode = CMRaw; !cfg.From.IsValid() { // a host drops CM from its own addresses
			mode = CMOff
		}
	}
	sys, err := openSystem(schedule, mode)
	if err != nil {
		return evidence.Evidence{}, err
	}
	return run(ctx, cfg, schedule, sys)
}

func run(ctx context.Context, cfg Config, schedule Schedule, sys *system) (evidence.Evidence, error) {
	s, err := newSession(cfg, schedule, sys)
	if err != nil {
		sys.close()
		return evidence.Evidence{}, err
	}
	j := &s.journal
	checkCarrier := s.watchCarrier(sys)

	if cfg.Self != nil {
		if err := s.testSelf(ctx); err != nil {
			s.stop(sys)
			return evidence.Evidence{}, err
		}
	}
	// The kernel goes first, while the neighbour entries are those that applications get.
	s.askKernel(ctx, sys, false)
	// Every target is asked by ARP before any other frame is sent. A port that has answered knows us,
	// so it replies to a test at once, and without a broadcast that could mislead bystanders.
	window, hurried := cfg.Window, false
	asked := ctx.Err() == nil && (len(sys.links) == 0 || s.broadcast(ctx))
	_, lastRequest := s.progress()
	e := newExaminer(s)
	if asked && len(sys.links) > 0 {
		window, hurried = fitWindow(ctx, window)
		asked = s.awaitEchoing(ctx, window, e)
	}
	j.QueriesComplete = asked && !hurried
	if j.QueriesComplete {
		s.guard.mend(lastRequest)
		s.askKernel(ctx, sys, true)
		s.count(ctx)
		s.examine(ctx, e)
		s.fallBack()
		s.count(ctx) // the ports that only examine has found
		j.TestsComplete = ctx.Err() == nil
	} else if asked {
		s.examine(ctx, e)
	}
	if !j.TestsComplete {
		j.Untested = append(j.Untested, cutShort(ctx))
	}
	checkCarrier()
	j.Notes = append(j.Notes, s.guard.restore(lastRequest)...)
	if cfg.From.IsValid() {
		s.forgetSpare(sys.neighbors)
	}
	j.Drops = s.stop(sys)
	j.Frames, j.Entries = s.collector.Frames(), s.guard.entries()
	j.Inventory = relevant(cfg.Inventory, cfg.Targets, s.sofar().Queries)
	s.account(j)
	s.explainWays(j)
	s.explainUnvouched()
	s.keepRDMAPeers(j)
	j.Untested = append(j.Untested, schedule.Skipped...)
	j.Untested = append(j.Untested, "RDMA data traffic, congestion, and frames above 322 bytes")

	if s.capture != nil {
		s.capture.Comment(time.Now(), j.Marshal())
		if err = s.capture.Flush(); err != nil {
			err = fmt.Errorf("the capture is incomplete: %w", err)
		}
	}
	return s.collector.Evidence(*j), err
}

// resolve broadcasts the rounds, and reports whether it then listened for the whole window.
func (s *session) resolve(ctx context.Context, window time.Duration) bool {
	return s.broadcast(ctx) && s.await(ctx, window)
}

// broadcast reports whether it sent every round.
func (s *session) broadcast(ctx context.Context) bool {
	requests := batch{}
	for _, p := range s.ports {
		for _, a := range p.asks {
			requests[p] = append(requests[p], p.askAll(a))
		}
	}
	var next time.Time
	for round := 0; len(requests) > 0 && round < s.cfg.Rounds && sleepUntil(ctx, next); round++ {
		next = time.Now().Add(gap)
		s.send(ctx, requests)
	}
	return ctx.Err() == nil
}

// await reports whether it listened for the whole window, if anything was asked.
func (s *session) await(ctx context.Context, window time.Duration) bool {
	return !slices.ContainsFunc(s.ports, func(p *port) bool { return len(p.asks) > 0 }) || listenUntil(ctx, time.Now().Add(window))
}

// awaitEchoing is await, and sends the echoes that are already called for in the window's second
// half, when only a proxy has yet to reply.
func (s *session) awaitEchoing(ctx context.Context, window time.Duration, e *examiner) bool {
	if window < 2*settle {
		return s.await(ctx, window)
	}
	var echoes sync.WaitGroup
	defer echoes.Wait()
	waiting, stop := context.WithCancel(ctx)
	defer stop()
	echoes.Go(func() {
		if sleepUntil(waiting, time.Now().Add(window/2)) {
			s.send(ctx, e.contested(s.sofar()))
		}
	})
	return s.await(ctx, window)
}

// listenUntil is sleepUntil, with time for the listeners to catch up if the process was held up.
func listenUntil(ctx context.Context, t time.Time) bool {
	return sleepUntil(ctx, t) && (time.Since(t) < gap || sleepUntil(ctx, time.Now().Add(2*gap)))
}

// fitWindow shortens a window that would use up the time to the deadline. Only a proxy replies
// late, whereas without the tests flux cannot be told from a duplicate.
func fitWindow(ctx context.Context, window time.Duration) (fitted time.Duration, shortened bool) {
	const forTests = 8 * gap
	deadline, ok := ctx.Deadline()
	if left := time.Until(deadline); ok && left < window+2*gap {
		return min(window, max(left/2, left-forTests)), true
	}
	return window, false
}

// watchCarrier returns a function that fails the ports whose link has since gone down, however
// briefly. Frames sent on such a port vanish with no error, and the target would get the blame.
func (s *session) watchCarrier(sys *system) func() {
	count := func() (flaps []uint32) {
		for _, p := range s.ports {
			if sys.flaps != nil {
				flaps = append(flaps, sys.flaps(p.index))
			}
		}
		return flaps
	}
	before := count()
	return func() {
		for i, now := range count() {
			if now != before[i] {
				s.fail(s.ports[i], errors.New("its link went down; check its cable and switch port"))
			}
		}
	}
}

// examine sends the tests that the replies call for, and those that their reactions call for in
// turn, until every one has had its reaction or its window.
func (s *session) examine(ctx context.Context, e *examiner) {
	seen, waiting := -1, false
	var half time.Time
	for {
		frames, lastSent := s.progress()
		if !e.overdue && !half.IsZero() && !time.Now().Before(half) {
			e.overdue, seen = true, -1
		}
		if frames != seen {
			var due batch
			seen = frames
			if due, waiting = e.due(s.sofar()); len(due) > 0 {
				s.send(ctx, due)
				lastSent = time.Now()
			}
		}
		if half.IsZero() {
			half = time.Now().Add(s.cfg.Window / 2)
		}
		end := lastSent.Add(s.cfg.Window)
		if !waiting || !time.Now().Before(end) || !listenUntil(ctx, time.Now().Add(min(gap, time.Until(end)))) {
			return
		}
	}
}

func cutShort(ctx context.Context) string {
	if !errors.Is(ctx.Err(), context.Canceled) {
		return "replies still to come: the deadline ended the probe early; allow it more time with -w"
	}
	return "replies still to come: the probe was interrupted"
}

// account records what limits the evidence. Silence proves nothing once frames were lost.
func (s *session) account(j *observe.Journal) {
	lost := j.Drops > 0
	if lost {
		j.Untested = append(j.Untested, fmt.Sprintf(
			"%d frames that the kernel dropped unread; lower --rate, or raise net.core.rmem_max", j.Drops))
	}
	for _, p := range s.ports {
		if p.err != nil {
			lost = true
			j.Untested = append(j.Untested, fmt.Sprintf("from %s, which stopped working: %v", p.name, p.err))
		}
	}
	if lost {
		j.QueriesComplete, j.TestsComplete, j.SelfTest = false, false, nil
	}
	if s.cfg.CM == CMOff {
		j.Untested = append(j.Untested, "which port holds each address (--cm off)")
	}
}
