package probe

import (
	"context"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/wire"
	"github.com/arpflux/arpflux/internal/wire/observe"
	"github.com/arpflux/arpflux/internal/words/safe"
)

const (
	// proxyDelay is a little more than the longest that a reply can be on its way.
	proxyDelay = 850 * time.Millisecond
	// maxLockWait bounds the wait on a host whose locktime has been raised.
	maxLockWait = 5 * time.Second
	// replyWait is how long a restoring request is given to take effect.
	replyWait = 250 * time.Millisecond
)

// guard undoes what a probe does to this host's neighbour table. Replies reach the kernel as
// well as us, and against a fluxing target they turn right entries into wrong ones.
type guard struct {
	s        *session
	table    neighborTable
	locktime time.Duration
	surely   time.Duration // the shortest locktime
	before   map[neighborKey]neighbor
	holders  map[netip.Addr][]*port // the ports that had an entry, asking or not

	mu      sync.Mutex
	touched map[neighborKey]*touch
	braced  map[neighborKey]bracing
	moved   map[netip.Addr]bool
	changed map[neighborKey]bool // waiting for putBack
	putting bool                 // putBack is running
}

// bracing is the state of an entry's lock at the last request for its address.
type bracing struct {
	since time.Time
	held  bool // the kernel took it
	safe  bool // and it outlasts the latest reply
}

// touch is what was heard about an entry that a frame may have changed or made.
type touch struct {
	port *port
	last time.Time
	ours bool // if the entry is new, the probe surely caused it
}

func newGuard(s *session, sys *system, all []*localPort) (*guard, error) {
	before, err := sys.neighbors.list()
	g := &guard{
		s: s, table: sys.neighbors, locktime: min(sys.locktime, maxLockWait), surely: sys.leastLocktime,
		before: before, holders: map[netip.Addr][]*port{}, touched: map[neighborKey]*touch{}, moved: map[netip.Addr]bool{},
		braced: map[neighborKey]bracing{}, changed: map[neighborKey]bool{},
	}
	ports := map[int]*port{}
	for _, p := range all {
		ports[p.index] = &port{localPort: p}
	}
	for _, p := range s.ports {
		ports[p.index] = p
	}
	for key, n := range before {
		if p := ports[key.index]; p != nil && !n.pinned {
			g.holders[key.address] = append(g.holders[key.address], p)
		}
	}
	return g, err
}

// brace keeps the replies to a request from changing an entry at all, which would stall a live
// Soft-RoCE connection. The kernel ignores them for locktime after an entry's state has changed.
func (g *guard) brace(p *port, frame []byte) {
	if len(g.holders) == 0 {
		return
	}
	a, ok := wire.ParseARP(p.payload(frame))
	key := neighborKey{p.index, a.Target}
	old := g.before[key]
	if !ok || old.hw.IsZero() || old.pinned {
		return
	}
	g.mu.Lock()
	b, moved := g.braced[key], g.moved[a.Target]
	g.mu.Unlock()
	if !moved && time.Since(b.since) > g.locktime/4 {
		b.since = time.Now()
		b.held = g.table.lock(key, old) == nil // without CAP_NET_ADMIN there is only repair
	}
	b.safe = b.held && time.Since(b.since)+proxyDelay < g.surely
	g.mu.Lock()
	g.braced[key] = b
	g.mu.Unlock()
}

// heard takes every claim about a target. With CAP_NET_ADMIN it puts an entry back at once,
// because a queue pair made meanwhile would keep the wrong port for life.
func (g *guard) heard(p *port, c observe.Claim) {
	// An address that moves during the probe must stay moved.
	g.mu.Lock()
	g.moved[c.Address] = g.moved[c.Address] || c.Gratuitous
	moved := g.moved[c.Address]
	g.mu.Unlock()
	if moved {
		return
	}
	if c.Asking.IsValid() { // a broadcast that we provoke reaches ports on which we do not listen
		for _, other := range g.holders[c.Address] {
			g.touch(other, c.Address, false)
		}
	}
	key := neighborKey{p.index, c.Address}
	old := g.before[key]
	if old.pinned {
		return
	}
	// A request for one of our addresses makes an entry; anything can change one.
	g.touch(p, c.Address, c.Asking.IsValid() && slices.ContainsFunc(g.s.ports, func(p *port) bool { return p.sources[c.Address] == c.Asking }))
	if !old.hw.IsZero() && old.hw.Port() != c.HWAddr.Port() {
		g.mu.Lock()
		defer g.mu.Unlock()
		if g.changed[key] = true; !g.putting {
			g.putting = true
			g.s.readers.Go(g.putBack)
		}
	}
}

// putBack runs beside the listeners, because a write can wait for seconds on a kernel that is
// setting up a port or a pod, and replies left unread would pass for silence.
func (g *guard) putBack() {
	for {
		g.mu.Lock()
		keys := slices.DeleteFunc(slices.Collect(maps.Keys(g.changed)), func(key neighborKey) bool { return g.moved[key.address] })
		clear(g.changed)
		g.putting = len(keys) > 0
		g.mu.Unlock()
		if len(keys) == 0 {
			return
		}
		for _, key := range keys {
			_ = g.table.set(key, g.before[key]) // restore deals with whatever this leaves
		}
	}
}

func (g *guard) touch(p *port, address netip.Addr, creates bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	key := neighborKey{p.index, address}
	old := g.touched[key]
	g.touched[key] = &touch{port: p, last: time.Now(), ours: creates || old != nil && old.ours}
}

// damage is an entry that does not hold what it should.
type damage struct {
	touch
	key       neighborKey
	now, want evidence.HWAddr
}

// repair does what netlink allows, and returns the damage that is left.
func (g *guard) repair() ([]damage, error) {
	g.mu.Lock()
	touched := maps.Clone(g.touched)
	maps.DeleteFunc(touched, func(key neighborKey, _ *touch) bool { return g.moved[key.address] })
	g.mu.Unlock()
	if len(touched) == 0 {
		return nil, nil
	}
	current, err := g.table.list()
	if err != nil {
		return nil, err
	}
	best := sync.OnceValue(func() map[cell][]evidence.HWAddr { return acceptable(g.s.sofar()) })
	var left []damage
	for key, t := range touched {
		old, now := g.before[key], current[key]
		if now.hw.IsZero() || now.pinned || now.hw.Port() == old.hw.Port() {
			continue
		}
		want := old.hw
		if want.IsZero() {
			// A new entry that we caused is removed. Any other may be in use, or may come from an ICMP
			// error of this host's about a CM reply, and must at least not be wrong.
			good := best()[cell{port: t.port.name, address: key.address}]
			if t.ours && g.table.remove(key) == nil || len(good) == 0 || slices.Contains(good, now.hw) {
				continue
			}
			want = good[0]
		}
		if g.table.set(key, neighbor{hw: want, flags: old.flags}) == nil {
			continue
		}
		if g.s.ports[0].link != nil { // else only the kernel has asked, as it does for any application
			left = append(left, damage{*t, key, now.hw, want})
		}
	}
	slices.SortFunc(left, func(a, b damage) int { return a.key.address.Compare(b.key.address) })
	return left, nil
}

// acceptable lists, by local port and address, the owners if known and else the responders.
func acceptable(ev evidence.Evidence) map[cell][]evidence.HWAddr {
	owners, all := map[cell][]evidence.HWAddr{}, map[cell][]evidence.HWAddr{}
	for _, t := range ev.Tests {
		if c := (cell{port: t.View.Port, address: t.Address}); t.Question == evidence.QuestionCM && t.Reaction == evidence.ReactionAnswer && !t.HWAddr.IsInfiniBand() {
			owners[c] = append(owners[c], t.HWAddr)
		}
	}
	for _, q := range ev.Queries {
		c := cell{port: q.View.Port, address: q.Address}
		for _, r := range q.Responders {
			all[c] = append(all[c], r.HWAddr)
		}
	}
	maps.Copy(all, owners)
	return all
}

// solicit restores entries with CAP_NET_RAW alone: a request sent to the wanted port only draws
// one reply, which the kernel accepts once the entry's locktime has passed.
func (g *guard) solicit(left []damage) {
	requests := batch{}
	for _, d := range left {
		if source, ok := d.port.sources[d.key.address]; ok {
			requests[d.port] = append(requests[d.port], d.port.request(d.want, Ask{d.key.address, source}))
			if source.Is4() { // for a port that arp_filter mutes
				requests[d.port] = append(requests[d.port], d.port.request(d.want, Ask{d.key.address, netip.IPv4Unspecified()}))
			}
		}
	}
	g.s.send(context.Background(), requests)
}

// mend makes one attempt without waiting, to shorten the time for which entries are wrong.
func (g *guard) mend(lastRequest time.Time) {
	if time.Since(lastRequest) > proxyDelay {
		left, _ := g.repair()
		g.solicit(left)
	}
}

// restore puts every entry back, and returns a note for each that it could not.
func (g *guard) restore(lastRequest time.Time) []string {
	if g.exposed() {
		time.Sleep(time.Until(lastRequest.Add(proxyDelay))) // a late reply would undo the work
	}
	left, err := g.repair()
	for try := 0; len(left) > 0 && try < 2; try++ {
		var last time.Time
		for _, d := range left {
			last = later(last, d.last)
		}
		time.Sleep(time.Until(last.Add(g.locktime + gap)))
		g.solicit(left)
		for end := time.Now().Add(replyWait); len(left) > 0 && time.Now().Before(end); {
			time.Sleep(gap)
			left, err = g.repair()
		}
	}
	if err != nil {
		return []string{fmt.Sprintf("This host's neighbour entries may have changed, and could not be checked: %v.", err)}
	}
	var notes []string
	g.mu.Lock()
	for _, address := range slices.SortedFunc(maps.Keys(g.moved), netip.Addr.Compare) {
		if g.moved[address] && len(g.holders[address]) > 0 {
			notes = append(notes, fmt.Sprintf("%s announced itself during the probe, as after a failover, so this host's entry for it was not put back.", address))
		}
	}
	g.mu.Unlock()
	for _, d := range left {
		notes = append(notes, fmt.Sprintf(
			"This host's neighbour entry for %s on %s now holds %s, and %s did not answer to set it back. "+
				"If that one is right: ip neigh replace %[1]s lladdr %[4]s dev %[5]s nud stale",
			d.key.address, d.port.name, d.now, d.want, safe.Shell(d.port.name)))
	}
	return notes
}

// entries lists what this host had cached for the targets, where that still stands.
func (g *guard) entries() []observe.Entry {
	g.mu.Lock()
	defer g.mu.Unlock()
	var entries []observe.Entry
	for _, p := range g.s.ports {
		for _, a := range p.asks {
			if hw := g.before[neighborKey{p.index, a.Target}].hw; !hw.IsZero() && !g.moved[a.Target] {
				entries = append(entries, observe.Entry{Port: p.name, Address: a.Target, HWAddr: hw})
			}
		}
	}
	return entries
}

// exposed reports whether this host had an entry for a target that a late reply could still change.
func (g *guard) exposed() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	for key, n := range g.before {
		if !n.pinned && !g.braced[key].safe && slices.ContainsFunc(g.s.ports, func(p *port) bool { return p.index == key.index && p.sources[key.address].IsValid() }) {
			return true
		}
	}
	return false
}
