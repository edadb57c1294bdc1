package probe

import (
	"context"
	"fmt"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/wire/observe"
	"github.com/arpflux/arpflux/internal/wire/pcapng"
	"github.com/arpflux/arpflux/internal/wire/socket"
)

// session moves one probe's frames: out at the set pace, and both ways into the collector and
// the capture, in one order, so that frame numbers agree between the two.
type session struct {
	cfg      Config
	ports    []*port
	guard    *guard
	serials  serials
	vouchers vouchers
	readers  sync.WaitGroup

	mu        sync.Mutex
	collector *observe.Collector
	capture   *pcapng.Writer // nil if none was asked for
	journal   observe.Journal
	lastSent  time.Time
	closing   bool
}

func newSession(cfg Config, schedule Schedule, sys *system) (*session, error) {
	s := &session{cfg: cfg, collector: observe.NewProbe("")}
	s.journal = observe.Journal{Schema: observe.JournalSchema, Labels: cfg.Labels, Notes: slices.Clone(cfg.Notes), Supersedes: cfg.Supersedes}
	s.journal.Host = cfg.Self
	if cfg.Capture != nil {
		s.capture = pcapng.NewWriter(cfg.Capture, "arpflux", observe.JournalSchema)
	}
	for i, plan := range schedule.Ports {
		p := &port{localPort: plan.port, number: i, segment: i, way: sys.ways[i], asks: plan.Asks}
		if len(sys.links) > 0 {
			p.link = sys.links[i]
		}
		p.sources = make(map[netip.Addr]netip.Addr, len(p.asks))
		for _, a := range p.asks {
			p.sources[a.Target] = a.Source
		}
		s.ports = append(s.ports, p)
		if s.capture != nil {
			s.capture.Interface(p.name, uint16(p.linkType()))
		}
	}
	var err error
	if s.guard, err = newGuard(s, sys, schedule.all); err != nil {
		return nil, fmt.Errorf("reading the neighbour table, to restore it afterwards: %w", err)
	}
	for _, p := range s.ports {
		if p.link != nil {
			s.readers.Go(func() { s.listen(p) })
		}
	}
	return s, nil
}

func (s *session) listen(p *port) {
	buf := make([]byte, socket.SnapLen)
	for {
		length, at, err := p.link.Receive(buf)
		if err != nil {
			s.fail(p, err)
			return
		}
		switch claim := s.record(p, at, false, buf[:min(length, len(buf))], length); {
		case s.cfg.Self != nil: // which has no neighbour entries for its own addresses
			if claim.Address.IsUnspecified() {
				s.overhear(p, claim)
			}
		case claim.Address.IsValid() && !claim.Address.IsUnspecified():
			s.vouchers.hear(p, claim)
			s.guard.heard(p, claim)
		}
	}
}

func (s *session) record(p *port, at time.Time, outgoing bool, data []byte, length int) observe.Claim {
	s.mu.Lock()
	defer s.mu.Unlock()
	if outgoing {
		s.lastSent = later(s.lastSent, at)
	}
	if s.capture != nil {
		s.capture.Packet(p.number, at, outgoing, data, length)
	}
	// Without the monotonic reading, delays come out as they will from the capture.
	return s.collector.Add(observe.Frame{Port: p.name, Link: p.linkType(), Time: at.Round(0), Outgoing: outgoing, Data: data})
}

// batch is frames to send, by port.
type batch map[*port][][]byte

// send sends from every port at once, and returns when all have finished or ctx has ended.
func (s *session) send(ctx context.Context, b batch) {
	interval := time.Second / time.Duration(s.cfg.Rate)
	var senders sync.WaitGroup
	for p, frames := range b {
		senders.Go(func() {
			p.next = later(p.next, time.Now())
			for _, frame := range frames {
				if p.link == nil || s.failed(p) || !p.pace(ctx, interval) {
					return
				}
				s.guard.brace(p, frame)
				// Recorded first: over a veth the reply is in before the send returns.
				s.record(p, time.Now(), true, frame, len(frame))
				if err := p.link.Send(frame); err != nil {
					s.fail(p, err)
				}
			}
		})
	}
	senders.Wait()
}

func (s *session) fail(p *port, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if p.err == nil && !s.closing {
		p.err = err
	}
}

func (s *session) failed(p *port) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return p.err != nil
}

// progress gives the frames seen so far, and when the last one was sent.
func (s *session) progress() (frames int, lastSent time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.collector.Frames(), s.lastSent
}

func (s *session) sofar() evidence.Evidence {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.collector.Evidence(s.journal)
}

// stop closes the system, and returns its drops once the last frame is recorded.
func (s *session) stop(sys *system) int {
	s.mu.Lock()
	s.closing = true
	s.mu.Unlock()
	drops := sys.closeLinks()
	s.readers.Wait() // they may still write to the neighbour table
	sys.close()
	return drops
}
