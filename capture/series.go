package capture

import (
	"time"

	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/wire/observe"
)

// maxRotationGap is how soon after one file's last frame the next must start to continue it.
const maxRotationGap = 10 * time.Second

// Series reads several captures for one verdict. A file that starts where the one before it ended
// is taken as its continuation, as from `tcpdump -C`, so that a reply finds its request across
// the break. The zero value is ready to use.
type Series struct {
	parts []evidence.Evidence // those that need no listener
	takes []*take
}

// take is one unbroken recording.
type take struct {
	listener    *observe.Listener
	frames      int
	subject     string
	rdma, ipoib bool // was seen in any of its files
	lossy       bool
}

// takeFor gives the recording that a file belongs to whose first frame is at start.
func (s *Series) takeFor(name string, start time.Time) *take {
	if n := len(s.takes); n > 0 {
		if t := s.takes[n-1]; !start.Before(t.listener.End()) && start.Sub(t.listener.End()) <= maxRotationGap {
			t.listener.Continue(name, t.frames)
			return t
		}
	}
	t := &take{listener: observe.NewListener(name)}
	s.takes = append(s.takes, t)
	return t
}

// Evidence is what all the files show.
func (s *Series) Evidence() evidence.Evidence {
	parts := append([]evidence.Evidence{}, s.parts...)
	for _, t := range s.takes {
		ev := t.listener.Evidence()
		if !t.rdma {
			t.adviseOnBypass(&ev.Coverage)
		}
		if t.lossy {
			doubtSilence(&ev)
		}
		parts = append(parts, ev)
	}
	return evidence.Merge(parts...)
}
