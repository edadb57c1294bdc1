package capfile

import (
	"math/bits"
	"time"

	"github.com/arpflux/arpflux/internal/wire"
)

const (
	microsPerSecond = 1_000_000
	nanosPerSecond  = 1_000_000_000
	lastSecond      = 1 << 33 // in 2242; nanoseconds since 1970 still fit in an int64
)

// Interface is where frames were captured. A pcap file has one, with no name.
type Interface struct {
	Number int // from 0, through all sections
	Name   string
	Link   wire.LinkType

	snapLen   uint32
	perSecond uint64
	offset    int64 // seconds

	hardwareDrops, systemDrops uint64 // the latest totals
	frameDrops                 uint64 // the sum of what frames said was lost before them
}

// Drops counts the frames that the capturing program says it lost.
func (i *Interface) Drops() int {
	return int(min(max(i.hardwareDrops+i.systemDrops, i.frameDrops), maxDrops))
}

const maxDrops = 1<<31 - 1

// Frame is one captured packet.
type Frame struct {
	Interface *Interface
	Data      []byte
	Length    uint32 // on the wire
	Flags     uint32 // pcapng's epb_flags
	ticks     uint64
}

// Cut reports whether the capture left out the end of the frame.
func (f *Frame) Cut() bool { return uint64(f.Length) > uint64(len(f.Data)) }

// Time is when the frame was captured. A simple packet block has none, and takes that of the
// frame before it.
func (f *Frame) Time() time.Time {
	i := f.Interface
	hi, lo := bits.Mul64(f.ticks%i.perSecond, nanosPerSecond)
	nanos, _ := bits.Div64(hi, lo, i.perSecond)
	seconds := int64(min(f.ticks/i.perSecond, lastSecond)) + i.offset
	return time.Unix(min(max(seconds, 0), lastSecond), int64(nanos))
}
