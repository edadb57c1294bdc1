package sim

import (
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
	"slices"
	"sort"
	"time"

	"github.com/arpflux/arpflux/internal/scenario"
)

const (
	// maxDelayedBytes bounds the memory that a flood can take. Frames beyond it are lost.
	maxDelayedBytes = 64 << 20
	// frameOverhead is about the memory that a queued frame takes besides its data.
	frameOverhead = 64
)

// lane is one direction of an impaired cable.
type lane struct {
	scenario.Impairment
	exit   int // The index of the link by which its frames leave the relay.
	random *rand.ChaCha8
}

// newLane gives each name random numbers of its own, so that the fate of a frame depends only on
// the seed and on how many frames took the lane before it.
func newLane(impairment scenario.Impairment, seed uint64, name string, exit int) *lane {
	key := sha256.Sum256(fmt.Appendf(nil, "%d %s", seed, name))
	return &lane{Impairment: impairment, exit: exit, random: rand.NewChaCha8(key)}
}

// drawCopies decides how often the next frame arrives. It always draws both chances, so that a
// change to one leaves the other's frames as they were.
func (l *lane) drawCopies() int {
	lost := l.draw(l.Loss)
	doubled := l.draw(l.Duplicate)
	switch {
	case lost:
		return 0
	case doubled:
		return 2
	}
	return 1
}

func (l *lane) draw(chance scenario.Chance) bool {
	return l.random.Uint64()%uint64(scenario.Certain) < uint64(chance)
}

// delayedFrame is a frame on its way along a lane.
type delayedFrame struct {
	data []byte
	exit int
	due  time.Time
}

func (f delayedFrame) size() int {
	return len(f.data) + frameOverhead
}

// delayQueue holds frames in the order in which they are due. The zero value is empty.
type delayQueue struct {
	frames []delayedFrame
	bytes  int
}

// add reports whether there was room for the frame.
func (q *delayQueue) add(f delayedFrame) bool {
	if q.bytes+f.size() > maxDelayedBytes {
		return false
	}
	q.bytes += f.size()
	q.frames = slices.Insert(q.frames, q.countDue(f.due), f)
	return true
}

// nextDue is zero if the queue is empty.
func (q *delayQueue) nextDue() time.Time {
	if len(q.frames) == 0 {
		return time.Time{}
	}
	return q.frames[0].due
}

// takeDue removes the frames that are due by now, and gives them.
func (q *delayQueue) takeDue(now time.Time) []delayedFrame {
	count := q.countDue(now)
	due := q.frames[:count]
	q.frames = q.frames[count:]
	for _, f := range due {
		q.bytes -= f.size()
	}
	return due
}

func (q *delayQueue) countDue(by time.Time) int {
	return sort.Search(len(q.frames), func(i int) bool { return q.frames[i].due.After(by) })
}
