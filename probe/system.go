package probe

import (
	"context"
	"io"
	"net/netip"
	"time"

	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/host/rdma"
)

// system is the kernel as a probe needs it. All of it is opened up front, on the calling thread,
// because a socket stays in the network namespace where it was made.
type system struct {
	links         []link   // in the order of the Schedule's ports; none without CAP_NET_RAW
	ways          []way    // in the same order
	cm            kernelCM // nil if there is none, or no need
	route         func(netip.Addr) (index int)
	flaps         func(index int) uint32 // counts changes of carrier; may be nil
	neighbors     neighborTable
	locktime      time.Duration // the longest among the ports
	leastLocktime time.Duration
	others        []io.Closer
}

// link sends and receives whole frames on one port.
type link interface {
	Send(frame []byte) error
	// Receive blocks until a frame is in buf or the link is closed. A frame's length may be more
	// than buf holds.
	Receive(buf []byte) (length int, at time.Time, err error)
	// Drops returns how many frames were dropped unread.
	Drops() int
	Close() error
}

// kernelCM has the RDMA stack ask, from the namespace of the calling thread.
type kernelCM interface {
	Ask(context.Context, []rdma.Question, rdma.Timing) ([]rdma.Result, error)
}

// counter counts the SIDR messages of one RDMA port, whoever they belong to.
type counter interface {
	Read() (repliesIn, requestsOut uint64, err error)
}

// neighborTable is this host's ARP cache.
type neighborTable interface {
	list() (map[neighborKey]neighbor, error)
	// set leaves the entry stale, never pinned. Like remove, it needs CAP_NET_ADMIN.
	set(neighborKey, neighbor) error
	// lock is set, by way of another state, which starts the entry's locktime.
	lock(neighborKey, neighbor) error
	remove(neighborKey) error
}

type neighborKey struct {
	index   int
	address netip.Addr
}

type neighbor struct {
	hw     evidence.HWAddr // zero while unresolved
	pinned bool            // no frame can change it
	flags  int
}

// closeLinks closes them side by side, as each waits out a grace period in the kernel.
func (s *system) closeLinks() (drops int) {
	counts := make(chan int)
	for _, l := range s.links {
		go func() {
			dropped := l.Drops()
			l.Close()
			counts <- dropped
		}()
	}
	for range s.links {
		drops += <-counts
	}
	s.links = nil
	return drops
}

func (s *system) close() {
	s.closeLinks()
	for _, c := range s.others {
		c.Close()
	}
}
