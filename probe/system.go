package probe

import (
	"context"
	"io"
	"net/netip"
	"time"

	"github.com/arpflux/arpflux/internal/host/rdma"
	"github.com/arpflux/arpflux/internal/host/rtnl"
)

// system is the kernel as a probe needs it. All of it is opened up front, on the calling thread,
// because a socket stays in the network namespace where it was made.
type system struct {
	netlink  netlinkConn
	links    []link     // in the order of the Schedule's ports; none without CAP_NET_RAW
	methods  []cmMethod // in the same order
	kernelCM kernelCM   // nil if there is none, or no need
	// locktimes has, for each link, how long a changed neighbour entry ignores further replies.
	locktimes []time.Duration

	linksClosed bool
	others      []io.Closer // all that is open but the links
}

// netlinkConn is the part of *rtnl.Conn that a running probe uses.
type netlinkConn interface {
	LinkByIndex(index int) (*rtnl.Link, error)
	RouteTo(address netip.Addr) (rtnl.Hop, error)
	Neighbors() ([]rtnl.Neighbor, error)
	SetNeighbor(entry rtnl.Neighbor) error
	RemoveNeighbor(index int, address netip.Addr) error
}

// link sends and receives whole frames on one port, as *socket.Link does.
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

// privileged reports whether the probe has packet sockets. Without them only the kernel can ask.
func (sys *system) privileged() bool { return len(sys.links) > 0 }

// carrierChanges counts how often a link has gone down or up. It is zero if the link is gone.
func (sys *system) carrierChanges(index int) uint32 {
	l, err := sys.netlink.LinkByIndex(index)
	if err != nil {
		return 0
	}
	return l.CarrierChanges
}

// routesBy reports whether a packet to the target that is bound to no port leaves by this one.
func (sys *system) routesBy(index int, target netip.Addr) bool {
	hop, err := sys.netlink.RouteTo(target)
	return err == nil && hop.Index == index
}

// neighborKey identifies a neighbour entry.
type neighborKey struct {
	index   int
	address netip.Addr
}

// neighborTable is this host's neighbour entries at one moment.
type neighborTable map[neighborKey]rtnl.Neighbor

func (sys *system) readNeighbors() (neighborTable, error) {
	entries, err := sys.netlink.Neighbors()
	table := make(neighborTable, len(entries))
	for _, entry := range entries {
		table[neighborKey{entry.Index, entry.Address}] = entry
	}
	return table, err
}

// closeLinks returns how many frames the links dropped. It closes them side by side, as each waits
// out a grace period in the kernel.
func (sys *system) closeLinks() (drops int) {
	if sys.linksClosed {
		return 0
	}
	sys.linksClosed = true
	counts := make(chan int)
	for _, l := range sys.links {
		go func() {
			dropped := l.Drops()
			l.Close()
			counts <- dropped
		}()
	}
	for range sys.links {
		drops += <-counts
	}
	return drops
}

func (sys *system) close() {
	sys.closeLinks()
	for _, c := range sys.others {
		c.Close()
	}
}
