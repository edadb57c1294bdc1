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

// A file that goes beyond these limits counts as damaged.
const (
	MaxRecord     = 16 << 20
	MaxInterfaces = 1 << 16
	MaxSections   = 1 << 16
)

const (
	readSize = 256 << 10
	pageSize = 4 << 10
	magicLen = 4
)

// ErrCut means that the input ended inside a record.
var ErrCut = errors.New("it ends in the middle of a record")

var le = binary.LittleEndian

// Is reports whether head starts a pcap or pcapng file.
func Is(head []byte) bool {
	return len(head) >= magicLen && (le.Uint32(head) == pcapng.BlockSection || isPcap(le.Uint32(head)))
}

// A Reader returns the frames of one file, in order.
type Reader struct {
	// OnSection, if set, is called at the start of each pcapng section, with its comments.
	OnSection func(comments []string)
	// OnComment, if set, is given each comment of a statistics block. It must not keep text.
	OnComment func(text []byte)
	// OnNonPacket, if set, is called for each block that holds no frame, and that Wireshark
	// numbers as one.
	OnNonPacket func()

	src      io.Reader
	srcErr   error // what src returned last; the buffer may still hold records from before it
	buf      []byte
	pos, end int        // of the unread part of buf
	base     int64      // the offset in the file of buf[0]
	step     int        // how much to read; it doubles up to readSize, so that a small file costs little
	ahead    *readAhead // nil unless the source is a file

	format format
	ended  bool
	err    error // why it ended; nil at a clean end

	bigEndian  bool
	headerLen  int    // of a pcap record
	maxFrame   uint32 // in a pcap record
	sections   int
	interfaces []*Interface // of the whole file
	section    []*Interface // of the current section
	frame      Frame        // the one that Next returned last
}

// format is the kind of file.
type format uint8

const (
	formatUnknown format = iota // nothing has been read
	formatPcap
	formatPcapng
)

// NewReader reads nothing until Next is called.
func NewReader(src io.Reader) *Reader {
	return &Reader{src: src, step: pageSize}
}

// Next returns the next frame, valid until the next call, or nil at the end or at damage.
func (r *Reader) Next() *Frame {
	if r.format == formatUnknown && !r.ended {
		r.detectFormat()
	}
	if r.format == formatPcap {
		return r.nextRecord()
	}
	return r.nextBlock()
}

// Err says why Next returned nil. It is nil at a clean end.
func (r *Reader) Err() error { return r.err }

// Offset returns the number of bytes in the records read so far.
func (r *Reader) Offset() int64 { return r.base + int64(r.pos) }

// Interfaces lists those of all sections so far.
func (r *Reader) Interfaces() []*Interface { return r.interfaces }

func (r *Reader) detectFormat() {
	if !r.need(magicLen) {
		return
	}
	head := r.buf[r.pos:r.end]
	switch {
	case !Is(head):
		r.fail("it is neither pcap nor pcapng")
	case isPcap(le.Uint32(head)):
		r.format = formatPcap
		r.readFileHeader()
	default:
		r.format = formatPcapng
	}
}

// need makes n unread bytes available, or else ends the reading. It may move them in the buffer.
func (r *Reader) need(n int) bool { return r.end-r.pos >= n || r.fillOrEnd(n) }

func (r *Reader) fillOrEnd(n int) bool {
	r.fill(n)
	if r.end-r.pos >= n {
		return true
	}
	r.ended = true
	if !errors.Is(r.srcErr, io.EOF) {
		r.err = r.srcErr
	} else if r.end > r.pos {
		r.err = ErrCut
	}
	return false
}

// fill reads until n bytes are unread, or the source has no more.
func (r *Reader) fill(n int) {
	// The unread bytes go just before a page boundary, because the kernel copies fastest to one.
	unread := r.buf[r.pos:r.end]
	start := -len(unread) & (pageSize - 1)
	if size := start + n + r.step; size > len(r.buf) {
		r.buf = make([]byte, size+size/4)
	}
	copy(r.buf[start:], unread)
	r.base += int64(r.pos - start)
	r.pos = start
	r.end = start + len(unread)

	for r.end-r.pos < n && r.srcErr == nil {
		got, err := r.src.Read(r.buf[r.end : r.end+r.step])
		r.end += got
		r.srcErr = err
	}
	r.step = min(2*r.step, readSize)
}

// fail ends the reading at damage.
func (r *Reader) fail(format string, args ...any) {
	r.ended = true
	r.err = fmt.Errorf(format, args...)
}

func (r *Reader) addInterface(i *Interface) {
	if len(r.interfaces) == MaxInterfaces {
		r.fail("it has more than the limit of %d interfaces", MaxInterfaces)
		return
	}
	i.Number = len(r.interfaces)
	r.interfaces = append(r.interfaces, i)
	r.section = append(r.section, i)
}

// u16, u32 and u64 read a number in the file's byte order. Unlike the methods of a
// binary.ByteOrder value, they can be inlined.
func (r *Reader) u16(b []byte) uint16 {
	if r.bigEndian {
		return bits.ReverseBytes16(le.Uint16(b))
	}
	return le.Uint16(b)
}

func (r *Reader) u32(b []byte) uint32 {
	if r.bigEndian {
		return bits.ReverseBytes32(le.Uint32(b))
	}
	return le.Uint32(b)
}

func (r *Reader) u64(b []byte) uint64 {
	if r.bigEndian {
		return bits.ReverseBytes64(le.Uint64(b))
	}
	return le.Uint64(b)
}
