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

// overheardSeries is the requests of the latest asker whose broadcast was answered. The zero value has none.
type overheardSeries struct {
	series
	asker  netip.Addr
	last   time.Time // of the latest request
	probed bool      // the asker went on to put a probe's CM question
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
		start := series{requests: asked.repeats + 1, ports: s.ports[:0]}
		*s = overheardSeries{series: start, asker: p.ARP.Target, last: asked.at}
	}
	if s.continues(p.ARP.Target, p.Time) {
		s.addReply(p.ARP.SenderHW, p.Time)
	}
}

// markProbe takes a probe's CM question about the address.
func (s *overheardSeries) markProbe(p *Packet) { s.probed = s.probed || s.asker == p.IP.Src }

// seriesRows is empty if the capture dropped frames, which would pass for the network's loss.
func (l *Listener) seriesRows() []evidence.Series {
	if l.lossy {
		return nil
	}
	var rows []evidence.Series
	for _, q := range l.queries {
		s := l.addresses.get(addressKey{l.places[q.View], q.Address})
		if s.series.probed {
			rows = append(rows, s.series.row(queryKey{q.View, q.Address}))
		}
	}
	return rows
}
