package observe

import (
	"time"

	"github.com/arpflux/arpflux/internal/wire"
)

// era is a stretch of a capture in which the clock did not step back, as it does where files were
// joined end to end.
type era struct{ end time.Time }

type moment struct {
	at  time.Time
	era *era
}

// Until says that the capture went on to t.
func (l *Listener) Until(t time.Time) {
	if t.After(l.era.end) {
		l.era.end = t
	} else if l.era.end.Sub(t) > wire.Patience {
		l.era = &era{t}
	}
}

// End is the time of the latest frame.
func (l *Listener) End() time.Time { return l.era.end }

// since is how long the capture went on after m.
func (l *Listener) since(m moment) time.Duration {
	return max(m.era.end.Sub(m.at), l.era.end.Sub(m.at))
}

// near reports whether two frames are less than d apart. Of a capture without times, as in simple
// packet blocks, that is never known.
func near(a, b time.Time, d time.Duration) bool { return a.Sub(b).Abs() < d && a.UnixNano() != 0 }
