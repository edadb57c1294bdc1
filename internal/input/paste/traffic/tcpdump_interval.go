package traffic

import (
	"time"

	"github.com/arpflux/arpflux/internal/wire/observe"
)

// maxHeld is far more packets than `tcpdump -ttt` prints before one interval is shorter than the last.
const maxHeld = 64

// stampRun tells the intervals of `tcpdump -ttt` from times just after midnight, where the command is not
// shown. Only later lines can tell, so it holds back the first packets of a run.
type stampRun struct {
	commandNumber int
	held          []observe.Packet
	areTimes      bool
	areIntervals  bool
}

// sinceMidnight is a packet's printed time. It is a day or more if the line has a date, and negative if
// the line has no time.
func sinceMidnight(p *observe.Packet) time.Duration { return p.Time.Sub(time.Unix(0, 0)) }

// add gives the listener a packet, as soon as the meaning of its timestamp is known.
func (t *tcpdump) add(p *observe.Packet) {
	run := &t.stamps
	stamp := sinceMidnight(p)
	mayBeInterval := stamp >= 0 && stamp < 12*time.Hour
	if run.commandNumber != t.session.commandNumber || stamp == 0 || !mayBeInterval {
		t.release()
		*run = stampRun{commandNumber: t.session.commandNumber}
	}
	run.areIntervals = run.areIntervals || t.session.printsIntervals() || (mayBeInterval && run.rulesOutClock(stamp))
	run.areTimes = run.areTimes || !mayBeInterval || len(run.held) == maxHeld
	run.held = append(run.held, *p)
	if run.areIntervals || run.areTimes {
		t.release()
	}
}

// rulesOutClock reports whether no clock would print this stamp after those that are held.
func (r *stampRun) rulesOutClock(stamp time.Duration) bool {
	if len(r.held) == 0 {
		return false
	}
	previous := sinceMidnight(&r.held[len(r.held)-1])
	if stamp < time.Second {
		return 2*stamp < previous
	}
	return sinceMidnight(&r.held[0]) == 0 && stamp <= previous
}

// release passes on the packets that are held. Intervals are not added up, because lines may be left out.
func (t *tcpdump) release() {
	for i := range t.stamps.held {
		p := &t.stamps.held[i]
		if t.stamps.areIntervals {
			p.Time = time.Time{}
		}
		t.deliver(p)
	}
	t.stamps.held = t.stamps.held[:0]
}
