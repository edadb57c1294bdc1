package observe

import (
	"net/netip"
	"time"

	"github.com/arpflux/arpflux/evidence"
)

// This file finds the series of a probe in an ordinary capture. Other hosts' requests measure no loss:
// their replies need not pass the place of capture.

const (
	// repeatWindow is shorter than the second after which a kernel asks again.
	repeatWindow = 900 * time.Millisecond
	// seriesPause is longer than a probe listens before it asks again.
	seriesPause = 3 * time.Second
)

// burst is the requests that came before one in quick succession, as a probe's do. The zero value has none.
type burst struct {
	requests int
	length   time.Duration // from the first of them to that one
}

// burstBefore is the burst before the asker's next request, which comes at the given time.
func (r *request) burstBefore(next time.Time) burst {
	if !r.broadcast || !near(next, r.at, repeatWindow) {
		return burst{}
	}
	return burst{r.burst.requests + 1, r.burst.length + next.Sub(r.at)}
}

// overheardSeries is the requests of the latest asker whose broadcast was answered. The zero value has none.
type overheardSeries struct {
	series
	asker       netip.Addr
	first, last time.Time // of its requests
	probed      bool      // the asker went on to put a probe's CM question
}

// continues reports whether a frame of this asker's, at this time, belongs to the series.
func (s *overheardSeries) continues(asker netip.Addr, at time.Time) bool {
	return s.asker == asker && near(at, s.last, seriesPause)
}

// countRequest takes a request for an address that has been answered for.
func (s *overheardSeries) countRequest(p *Packet) {
	if p.Broadcast && s.continues(p.ARP.Sender, p.Time) {
		s.addRequest()
		s.last = p.Time
	}
}

// countReply takes a reply and its request. It starts a new series, unless one is under way or was a probe's.
func (s *overheardSeries) countReply(p *Packet, asked *request) {
	if !asked.broadcast {
		return
	}
	if !s.probed && !near(p.Time, s.last, seriesPause) {
		start := series{requests: asked.burst.requests + 1, ports: s.ports[:0]}
		*s = overheardSeries{series: start, asker: p.ARP.Target, first: asked.at.Add(-asked.burst.length), last: asked.at}
	}
	if s.continues(p.ARP.Target, p.Time) {
		s.addReply(p.ARP.SenderHW, p.Time)
	}
}

// markProbe takes a probe's CM question about the address.
func (s *overheardSeries) markProbe(p *Packet) { s.probed = s.probed || s.asker == p.IP.Src }

// inSeries reports whether all of some unanswered requests belong to a probe's series, which accounts for them.
func (l *Listener) inSeries(s *silence) bool {
	state := l.addresses.get(addressKey{l.places[s.View], s.Address})
	if l.lossy || state == nil || !state.series.probed {
		return false
	}
	return state.series.asker == s.Asker && !s.From.Before(state.series.first) && !s.Until.After(state.series.last)
}

// seriesRows is empty if the capture dropped frames, which would pass for the network's loss.
func (l *Listener) seriesRows() []evidence.Series {
	if l.lossy {
		return nil
	}
	var rows []evidence.Series
	for _, q := range l.queries {
		s := l.addresses.get(addressKey{l.places[q.View], q.Address})
		if s.series.probed {
			rows = append(rows, s.series.row(q, nil))
		}
	}
	return rows
}
