package probe

import (
	"context"
	"time"
)

const (
	// repeatGap separates repeats of one question, so that one burst of loss does not take them all
	// and each reply can be credited to its request.
	repeatGap = 25 * time.Millisecond
	// replyWait is how long a request is given when no proxy can answer it.
	replyWait = 250 * time.Millisecond
	// maxCatchUp is how far a port may fall behind its pace and still make up for it. Timers
	// oversleep a little each time; after a long stall, making up would be a burst.
	maxCatchUp = 10 * time.Millisecond
)

// pacer spaces the frames of one port. The zero pacer lets the first frame go at once.
type pacer struct {
	next time.Time // when another frame may go
}

// resume keeps the time for which the port was idle from being made up for.
func (p *pacer) resume() { p.next = later(p.next, time.Now()) }

// wait waits for the next turn, and reports whether ctx still allows it.
func (p *pacer) wait(ctx context.Context, interval time.Duration) bool {
	allowed := sleepUntil(ctx, p.next)
	p.next = later(p.next, time.Now().Add(-maxCatchUp)).Add(interval)
	return allowed
}

// sleepUntil reports whether t came before ctx ended.
func sleepUntil(ctx context.Context, t time.Time) bool {
	if d := time.Until(t); d > 0 {
		timer := time.NewTimer(d)
		defer timer.Stop()
		select {
		case <-ctx.Done():
		case <-timer.C:
		}
	}
	return ctx.Err() == nil
}

// sleep reports whether d passed before ctx ended.
func sleep(ctx context.Context, d time.Duration) bool { return sleepUntil(ctx, time.Now().Add(d)) }

// listenFor is sleep, with time for the listeners to catch up if the process was held up.
func listenFor(ctx context.Context, d time.Duration) bool {
	end := time.Now().Add(d)
	if !sleepUntil(ctx, end) {
		return false
	}
	heldUp := time.Since(end) >= repeatGap
	return !heldUp || sleep(ctx, 2*repeatGap)
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
