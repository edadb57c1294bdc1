// Package capfile reads pcap and pcapng. Frames are views into one buffer that fits the
// processor's cache, so the kernel's copy is the only one.
package capfile

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math/bits"

	"github.com/arpflux/arpflux/internal/wire/pcapng"
)

// Limits, beyond which a file counts as damaged.
const (
	MaxRecord     = 16 << 20
	MaxInterfaces = 1 << 16
	MaxSections   = 1 << 16
)

const (
	readSize = 256 << 10
	pageSize = 4 << 10
)

// ErrCut means that the input ended inside a record.
var ErrCut = errors.New("it ends in the middle of a record")

var le = binary.LittleEndian

// Is reports whether head starts a pcap or pcapng file.
func Is(head []byte) bool {
	return len(head) >= 4 && (le.Uint32(head) == pcapng.BlockSection || isPcap(le.Uint32(head)))
}

// Reader yields the frames of one file.
type Reader struct {
	// OnSection, if set, is called at the start of each pcapng section, with its comments.
	OnSection func(comments []string)
	// OnComment, if set, is given each comment of a statistics block. It must not keep text.
	OnComment func(text []byte)
	// OnRecord, if set, is called for each block that is no frame, and that Wireshark numbers as one.
	OnRecord func()

	src      io.Reader
	srcErr   error
	buf      []byte
	pos, end int   // of the unread part of buf
	base     int64 // the offset of buf[0] in the file
	step     int   // how much to read; it doubles up to readSize, so that a small file costs little
	err      error
	scouts   *scouts // nil unless the source is a file

	format     format
	swapped    bool // big-endian
	headerLen  int  // of a pcap record
	maxFrame   uint32
	sections   int
	interfaces []*Interface // of the whole file
	section    []*Interface // of the current section
	frame      Frame
}

type format uint8

const (
	formatUnknown format = iota
	formatPcap
	formatPcapng
	formatEnded
)

// NewReader reads nothing until Next is called.
func NewReader(src io.Reader) *Reader {
	return &Reader{src: src, step: pageSize}
}

// Next returns the next frame, valid until the next call, or nil at the end or at damage.
func (r *Reader) Next() *Frame {
	if r.format == formatPcap {
		return r.nextRecord()
	}
	return r.nextBlock()
}

// Err says why Next returned nil. It is nil at a clean end.
func (r *Reader) Err() error { return r.err }

// Offset is the number of bytes in the records read so far.
func (r *Reader) Offset() int64 { return r.base + int64(r.pos) }

// Interfaces lists those of all sections so far.
func (r *Reader) Interfaces() []*Interface { return r.interfaces }

func (r *Reader) start() *Frame {
	switch {
	case r.format == formatEnded || !r.need(4):
		return nil
	case !Is(r.buf[r.pos:r.end]):
		r.fail("it is neither pcap nor pcapng")
	case isPcap(le.Uint32(r.buf[r.pos:])):
		r.format = formatPcap
		r.pcapHeader()
	default:
		r.format = formatPcapng
	}
	return r.Next()
}

// need makes n unread bytes available, or ends the reading. It may move them.
func (r *Reader) need(n int) bool { return r.end-r.pos >= n || r.fill(n) }

func (r *Reader) fill(n int) bool {
	// What is left goes just before a page boundary, because the kernel copies fastest to one.
	left := r.buf[r.pos:r.end]
	pos := -len(left) & (pageSize - 1)
	if size := pos + n + r.step; size > len(r.buf) {
		r.buf = make([]byte, size+size/4)
	}
	r.base += int64(r.pos - pos)
	r.pos, r.end = pos, pos+copy(r.buf[pos:], left)
	for r.end-r.pos < n && r.srcErr == nil {
		var got int
		got, r.srcErr = r.src.Read(r.buf[r.end : r.end+r.step])
		r.end += got
	}
	r.step = min(2*r.step, readSize)
	switch {
	case r.end-r.pos >= n:
		return true
	case !errors.Is(r.srcErr, io.EOF):
		r.err = r.srcErr
	case r.end > r.pos:
		r.err = ErrCut
	}
	r.format = formatEnded
	return false
}

func (r *Reader) fail(format string, args ...any) {
	r.format, r.err = formatEnded, fmt.Errorf(format, args...)
}

func (r *Reader) addInterface(i *Interface) {
	if len(r.interfaces) == MaxInterfaces {
		r.fail("it has more than the limit of %d interfaces", MaxInterfaces)
		return
	}
	i.Number = len(r.interfaces)
	r.interfaces, r.section = append(r.interfaces, i), append(r.section, i)
}

func (r *Reader) u16(b []byte) uint16 {
	if r.swapped {
		return bits.ReverseBytes16(le.Uint16(b))
	}
	return le.Uint16(b)
}

func (r *Reader) u32(b []byte) uint32 {
	if r.swapped {
		return bits.ReverseBytes32(le.Uint32(b))
	}
	return le.Uint32(b)
}

func (r *Reader) u64(b []byte) uint64 {
	if r.swapped {
		return bits.ReverseBytes64(le.Uint64(b))
	}
	return le.Uint64(b)
}
