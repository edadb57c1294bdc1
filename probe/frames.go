package probe

import (
	"math/rand/v2"
	"net/netip"
	"sync"

	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/wire"
)

// serials numbers the questions about each address.
type serials struct {
	mu   sync.Mutex
	last map[netip.Addr]uint16
}

// next gives a question's ID. The serial number keeps apart the questions about one address; the
// random bits keep ours apart from those of other probes.
func (s *serials) next(address netip.Addr) uint64 {
	const serialBits = 14
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.last == nil {
		s.last = map[netip.Addr]uint16{}
	}
	s.last[address]++
	return rand.Uint64()<<serialBits | uint64(s.last[address])&(1<<serialBits-1)
}

// build makes the frame that asks q from p.
func (s *serials) build(p *port, q question) []byte {
	id, source := s.next(q.address), p.sources[q.address]
	switch q.kind {
	case evidence.QuestionCM:
		return p.frame(q.hw, wire.TypeOf(source), wire.SIDRRequest(source, q.address, id))
	case evidence.QuestionEcho:
		return p.frame(q.hw, wire.TypeOf(source), wire.Echo(source, q.address, uint16(id>>16), uint16(id)))
	}
	return p.askAll(Ask{Target: q.address, Source: netip.IPv4Unspecified()})
}
