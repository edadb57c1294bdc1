package observe

import (
	"slices"
	"time"

	"github.com/arpflux/arpflux/evidence"
)

// sameReply is how close together two copies of one reply come. A probe's repeats are further apart.
const sameReply = 2 * time.Millisecond

// series counts one asker's broadcast requests for an address, and the replies. It does not match the
// two, because a slow reply comes after the next request. The zero value has none.
type series struct {
	requests  int
	ports     []seriesPort
	latest    evidence.HWAddr // the port that replied last; zero if none has since the last request
	contested bool
}

// seriesPort is one port's replies in a series.
type seriesPort struct {
	hw      evidence.HWAddr
	replies int
	spaced  int // those that did not come right behind another
	last    time.Time
	// repeats means that it had sent more replies than there were requests. Only then are close replies
	// taken for copies, because a proxy's timer releases different ones together.
	repeats bool
}

func (s *series) addRequest() {
	s.requests++
	s.latest = evidence.HWAddr{}
}

func (s *series) addReply(hw evidence.HWAddr, at time.Time) {
	i := slices.IndexFunc(s.ports, func(p seriesPort) bool { return samePort(p.hw, hw) })
	if i < 0 {
		if len(s.ports) == maxResponders {
			return
		}
		i = len(s.ports)
		s.ports = append(s.ports, seriesPort{hw: hw})
	}
	p := &s.ports[i]
	p.replies++
	if p.replies == 1 || !near(at, p.last, sameReply) {
		p.spaced++
	}
	p.last = at
	p.repeats = p.repeats || p.replies > s.requests
	s.contested = s.contested || (!s.latest.IsZero() && s.latest != p.hw)
	s.latest = p.hw
}

// row gives the series as evidence about a query's address. It appends the ports to buf, which may be nil.
func (s *series) row(q *evidence.Query, buf []evidence.SeriesPort) evidence.Series {
	row := evidence.Series{View: q.View, Address: q.Address, Requests: s.requests, Ports: buf, Contested: s.contested}
	for _, p := range s.ports {
		answered := p.replies
		if p.repeats {
			answered = min(p.spaced, s.requests)
		}
		row.Ports = append(row.Ports, evidence.SeriesPort{HWAddr: p.hw, Answered: answered})
	}
	return row
}
