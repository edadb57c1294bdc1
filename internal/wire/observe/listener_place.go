package observe

import (
	"net/netip"
	"strings"

	"github.com/arpflux/arpflux/evidence"
)

// maxPlaces bounds the pairs of an interface and a path.
const maxPlaces = 1 << 16

// place is a View that is cheap to compare and to hash.
type place struct {
	view    evidence.View
	segment *segment
	own     evidence.HWAddr // the capturing host's port there, if it has just one
	shared  bool            // it has several, as an uplink does
}

// segment is a path without the mirror session or underlay that carried the frame. The places
// that have one in common may be one broadcast domain.
type segment struct{ path string }

// within reports whether one frame can be seen on both, before and after a tag or tunnel comes off.
func (s *segment) within(o *segment) bool {
	return s.path == "" || strings.Contains("/"+o.path+"/", "/"+s.path+"/")
}

// enter sets l.here for a packet, and reports whether there is room for it.
func (l *Listener) enter(p *Packet) bool {
	if h := l.here; h != nil && h.view.Port == p.Interface && h.view.Path == p.Path {
		return true
	}
	view := evidence.View{Source: l.source, Port: p.Interface, Path: p.Path}
	if l.here = l.places[view]; l.here != nil {
		return true
	}
	if len(l.places) == maxPlaces {
		l.full = true
		return false
	}
	path := p.Path[p.Carrier:]
	if l.segments[path] == nil {
		l.segments[path] = &segment{path}
	}
	l.here = &place{view: view, segment: l.segments[path]}
	l.places[view] = l.here
	return true
}

type siteKey struct {
	place   *place
	address netip.Addr
}

// site is all that is known of one address at one place. It is made for a row of one of the
// listener's lists, whose limits are thus its own.
type site struct {
	query         *evidence.Query // nil until a reply is seen
	announcements []*announcement
	claimant      claimant
	tests         []*overheardTest

	lastAsker netip.Addr // of a CM question
	lastAsked *overheardTest
}

// site is nil if nothing is known of the address here.
func (l *Listener) site(address netip.Addr) *site { return l.sites[siteKey{l.here, address}] }

// keep gives s, or a new site if s is nil.
func (l *Listener) keep(s *site, address netip.Addr) *site {
	if s == nil {
		s = &site{}
		l.sites[siteKey{l.here, address}] = s
	}
	return s
}

// responder is nil if hw has not replied for the address.
func (s *site) responder(hw evidence.HWAddr) *evidence.Responder {
	if s != nil && s.query != nil {
		if i := responderIndex(s.query, hw); i >= 0 {
			return &s.query.Responders[i]
		}
	}
	return nil
}

// announcement is nil if hw has not announced the address.
func (s *site) announcement(hw evidence.HWAddr) *announcement {
	if s != nil {
		for _, a := range s.announcements {
			if samePort(a.HWAddr, hw) {
				return a
			}
		}
	}
	return nil
}

func samePort(a, b evidence.HWAddr) bool { return a == b || a.IsInfiniBand() && a.Port() == b.Port() }

// recent is a map that forgets what was put in longest ago, and uses its memory again.
type recent[K comparable, V any] struct{ now, before generation[K, V] }

type generation[K comparable, V any] struct {
	index map[K]*V
	rows  []*V
}

func (r *recent[K, V]) get(key K) *V {
	if v := r.now.index[key]; v != nil {
		return v
	}
	return r.before.index[key]
}

// touch gives the value at key, and keeps it from being forgotten soon. If there was none, the
// value holds anything, and is the caller's to set.
func (r *recent[K, V]) touch(key K) (v *V, found bool) {
	if v = r.now.index[key]; v != nil {
		return v, true
	}
	if len(r.now.index) == maxRecent {
		r.now, r.before = r.before, r.now
		clear(r.now.index)
	}
	g := &r.now
	if g.index == nil {
		g.index = map[K]*V{}
	}
	if len(g.index) == len(g.rows) {
		g.rows = append(g.rows, new(V))
	}
	v = g.rows[len(g.index)]
	g.index[key] = v
	old := r.before.index[key]
	if old != nil {
		*v, *old = *old, *v
	}
	return v, old != nil
}

func (r *recent[K, V]) put(key K, value V) {
	v, _ := r.touch(key)
	*v = value
}
