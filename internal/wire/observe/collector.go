package observe

import (
	"cmp"
	"net/netip"
	"slices"

	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/wire"
)

// Collector folds frames into evidence. It is not safe for concurrent use.
type Collector struct {
	source   string
	coverage evidence.Coverage

	queries       table[queryKey, evidence.Query]
	exchanges     map[exchangeKey]*exchange
	announcements table[claimKey, evidence.Announcement]
	tests         table[testKey, evidence.Test]
	tokens        map[token]sentTest

	asked  map[netip.Addr]bool // the probe's targets; true once sent a test
	askers map[netip.Addr]bool // the probe's own addresses
}

// NewProbe collects the frames of one probe. Outgoing frames are its questions, and whatever
// does not concern them is only counted.
func NewProbe(source string) *Collector {
	return &Collector{
		source:    source,
		exchanges: map[exchangeKey]*exchange{},
		tokens:    map[token]sentTest{},
		asked:     map[netip.Addr]bool{},
		askers:    map[netip.Addr]bool{},
	}
}

// Claim is a frame's pairing of an address with a hardware address, from which the kernel that
// hears it may learn.
type Claim struct {
	Address    netip.Addr
	HWAddr     evidence.HWAddr
	Asking     netip.Addr // the address that a request asked for; zero in a reply
	Gratuitous bool       // it speaks of its own address unasked, as after a failover
	// Vouched marks an IPv6 advertisement that names its port and does not yield, as a proxy's does.
	Vouched bool
}

// Add takes the next frame, and returns what it claims, if anything.
func (c *Collector) Add(f Frame) Claim {
	c.coverage.Frames++
	p := packet{
		view: evidence.View{Source: c.source, Port: f.Port},
		ref:  evidence.Ref{Source: c.source, Frame: c.coverage.Frames},
		time: f.Time, outgoing: f.Outgoing,
	}
	if !p.unwrap(f.Link, f.Data) {
		return Claim{}
	}
	if p.typ == wire.TypeARP {
		if a, ok := wire.ParseARP(p.payload); ok {
			c.coverage.ARP++
			return c.resolution(&p, a)
		}
	} else if ip, ok := wire.ParseIP(p.payload); ok && p.typ == wire.TypeOf(ip.Src) {
		if a, ok := wire.ParseND(ip); ok {
			c.coverage.ND++
			vouched := a.Reply && !a.Deferring && !a.SenderHW.IsZero()
			a.SenderHW = cmp.Or(a.SenderHW, p.src)
			claim := c.resolution(&p, a)
			claim.Vouched = vouched
			return claim
		}
		c.ip(&p, ip)
	}
	return Claim{}
}

// Skip counts frames that came earlier in the file, so that later ones get their own numbers.
func (c *Collector) Skip(frames int) { c.coverage.Frames += frames }

// Frames counts the frames added so far.
func (c *Collector) Frames() int { return c.coverage.Frames }

// Evidence is what the frames so far show, read in the light of j.
func (c *Collector) Evidence(j Journal) evidence.Evidence {
	ev := evidence.Evidence{Labels: j.Labels, Coverage: c.coverage}
	ev.Coverage.Drops, ev.Coverage.Untested, ev.Coverage.Notes = j.Drops, j.Untested, j.Notes
	ev.Coverage.Partial = !j.QueriesComplete || !j.TestsComplete || j.Unseen
	for _, q := range c.queries.rows {
		if q.Requests == 0 && j.Host != nil { // its SelfTest has those
			continue
		}
		row := *q
		row.Responders, row.Complete = slices.Clone(q.Responders), j.QueriesComplete
		row.Hidden = slices.DeleteFunc(slices.Clone(q.Hidden), func(hw evidence.HWAddr) bool { return responderIndex(q, hw) >= 0 })
		ev.Queries = append(ev.Queries, row)
	}
	for _, a := range c.announcements.rows {
		ev.Announcements = append(ev.Announcements, *a)
	}
	for _, t := range c.tests.rows {
		row := *t
		row.Complete = j.TestsComplete
		ev.Tests = append(ev.Tests, row)
	}
	j.addTo(&ev, c.source)
	return ev
}

// table is a map that keeps its order, so that the same frames always give the same evidence.
type table[K comparable, V any] struct {
	index map[K]*V
	rows  []*V
}

// row returns the value at key, and whether it had to be made.
func (t *table[K, V]) row(key K) (v *V, fresh bool) {
	if v = t.index[key]; v != nil {
		return v, false
	}
	if t.index == nil {
		t.index = map[K]*V{}
	}
	v = new(V)
	t.index[key], t.rows = v, append(t.rows, v)
	return v, true
}

// maxRefs is how many frames are cited for one observation.
const maxRefs = 4

func cite(refs []evidence.Ref, ref evidence.Ref) []evidence.Ref {
	if len(refs) < maxRefs {
		return append(refs, ref)
	}
	return refs
}
