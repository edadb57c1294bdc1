package observe

import (
	"net/netip"
	"slices"

	"github.com/arpflux/arpflux/evidence"
)

// maxStretches bounds the stretches that one place keeps apart.
const maxStretches = 256

// stretch is what a run of frames that surely come from one capturing port tells of that port.
type stretch struct {
	ends       []evidence.Party // the parties that sent or got every reply
	mirrored   bool             // there are replies, and no such party
	asker      netip.Addr       // of the first request
	manyAskers bool
}

// NoteOtherHost says that the frames that follow may be from another host's capture.
func (l *Listener) NoteOtherHost() {
	for _, where := range l.places {
		if len(where.earlier) < maxStretches {
			where.earlier = append(where.earlier, where.stretch)
			where.stretch = stretch{}
		}
	}
}

func (s *stretch) noteAsker(asker netip.Addr) {
	if !s.asker.IsValid() {
		s.asker = asker
	}
	s.manyAskers = s.manyAskers || s.asker != asker
}

// narrow takes the parties to one more reply.
func (s *stretch) narrow(parties []evidence.Party) {
	if s.ends == nil {
		s.ends = slices.Clone(parties)
		return
	}
	s.ends = slices.DeleteFunc(s.ends, func(end evidence.Party) bool { return !hasParty(parties, end) })
	s.mirrored = len(s.ends) == 0
}

func hasParty(parties []evidence.Party, party evidence.Party) bool {
	return slices.ContainsFunc(parties, func(other evidence.Party) bool { return sameParty(party, other) })
}

// endsOf lists the parties that may have taken a capture. Stretches with no party in common may be several
// hosts' captures, so they do not show a mirror port.
func endsOf(stretches []stretch) (ends []evidence.Party, mirrored bool) {
	var whole stretch
	for _, s := range stretches {
		if s.mirrored {
			return nil, true
		}
		if s.ends != nil {
			whole.narrow(s.ends)
		}
	}
	ends = whole.ends
	for _, s := range stretches {
		own := s.ends
		if own == nil && len(stretches) > 1 && s.asker.IsValid() && !s.manyAskers {
			own = []evidence.Party{{Address: s.asker}}
		}
		if !slices.ContainsFunc(own, func(p evidence.Party) bool { return hasParty(whole.ends, p) }) {
			ends = append(ends, own...)
		}
	}
	return ends, false
}
