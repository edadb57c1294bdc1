package rdma

import (
	"context"
	"errors"
	"net/netip"
	"slices"
	"time"
)

const (
	// maxInFlight bounds the questions open at once, below the CM's 512 receive buffers.
	maxInFlight = 256
	// tick is how soon the end of the context is noticed.
	tick = 20 * time.Millisecond
	// grace is how long the kernel may be late in reporting the end of a resolution.
	grace = 2 * time.Second
)

// kernel is the commands of /dev/infiniband/rdma_cm. Only wait blocks.
type kernel interface {
	create(uid uint64) (id, error)
	destroy(i id) error
	resolve(i id, q Question, limit time.Duration) error
	route(i id, limit time.Duration) error
	remote(i id) ([16]byte, error)
	connect(i id) error
	next() (e event, ok bool, err error)
	wait(limit time.Duration) error
}

// source paces the questions that leave by one address.
type source struct {
	waiting []*inquiry
	free    time.Time
}

// inquiry is a Question in progress. Earlier attempts stay open, so that a late answer counts.
type inquiry struct {
	Question
	*Result
	source    *source
	attempts  []*attempt
	resolving *attempt  // the attempt that has yet to send, if any
	first     time.Time // of the first request
	due       time.Time // of the next step: give up resolving, repeat, or call it silent
}

type asker struct {
	kernel   kernel
	timing   Timing
	sources  []*source
	open     []*inquiry
	attempts map[uint64]*attempt
	lastUID  uint64
	err      error
}

func ask(ctx context.Context, k kernel, qs []Question, t Timing) ([]Result, error) {
	results := make([]Result, len(qs))
	a := &asker{kernel: k, timing: t.withDefaults(), attempts: map[uint64]*attempt{}}
	a.enqueue(qs, results)
	for a.drain(); a.err == nil && ctx.Err() == nil; a.drain() {
		pause, more := a.advance()
		if !more {
			break
		}
		a.err = errors.Join(a.err, k.wait(pause))
	}
	for _, q := range a.open {
		if q.Outcome == Unfinished {
			a.settle(q, Unfinished, "")
		}
	}
	return results, a.err
}

func (a *asker) enqueue(qs []Question, results []Result) {
	type key struct {
		addr  netip.Addr
		index int
	}
	sources := map[key]*source{}
	for i, q := range qs {
		k := key{addr: q.Source}
		if !q.Source.IsValid() || q.Source.IsLinkLocalUnicast() {
			k.index = q.Index
		}
		if sources[k] == nil {
			sources[k] = &source{}
			a.sources = append(a.sources, sources[k])
		}
		s := sources[k]
		s.waiting = append(s.waiting, &inquiry{Question: q, Result: &results[i], source: s})
	}
}

func (a *asker) drain() {
	for a.err == nil {
		e, ok, err := a.kernel.next()
		if a.err = err; !ok {
			return
		}
		if at := a.attempts[e.uid]; at != nil {
			a.handle(at, e)
		}
	}
}

// advance does what is due, repeats before new questions, and says how long nothing else will be.
func (a *asker) advance() (pause time.Duration, more bool) {
	// One reading of the clock, just after the events were drained: if a command below is slow,
	// no deadline passes while its answer lies unread.
	now := time.Now()
	wake := now.Add(tick)
	wakeAt := func(t time.Time) {
		if t.Before(wake) {
			wake = t
		}
	}
	for _, q := range a.open {
		switch {
		case q.Outcome != Unfinished:
		case now.Before(q.due):
			wakeAt(q.due)
		case q.resolving != nil:
			a.fail(q.resolving, Failed, "the kernel did not finish resolving the address and route in time")
		case len(q.attempts) == a.timing.Tries:
			a.settle(q, Silent, "no reply to SIDR_REQ")
		case now.Before(q.source.free):
			wakeAt(q.source.free)
		default:
			a.start(q)
		}
	}
	a.open = slices.DeleteFunc(a.open, func(q *inquiry) bool { return q.Outcome != Unfinished })

	// The source that has waited longest goes first, so that all share the room.
	a.sources = slices.DeleteFunc(a.sources, func(s *source) bool { return len(s.waiting) == 0 })
	slices.SortStableFunc(a.sources, func(x, y *source) int { return x.free.Compare(y.free) })
	for _, s := range a.sources {
		if len(a.open) == maxInFlight {
			break
		}
		if !now.Before(s.free) {
			q := s.waiting[0]
			s.waiting, a.open = s.waiting[1:], append(a.open, q)
			a.start(q)
		}
		wakeAt(s.free)
	}
	if len(a.sources) == 0 && len(a.open) == 0 {
		return 0, false
	}
	return max(time.Until(wake), 0), true
}
