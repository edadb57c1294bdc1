package capfile

import (
	"math/bits"

	"github.com/arpflux/arpflux/internal/wire"
)

// A pcap file is a header, and then a record for each frame (draft-ietf-opsawg-pcap). The number
// that starts it shows the byte order and the unit of time.
const (
	magicMicro    = 0xa1b2c3d4
	magicNano     = 0xa1b23c4d
	magicModified = 0xa1b2cd34 // with a longer header in each record

	fileVersionAt = 4
	fileSnapLenAt = 16
	fileLinkAt    = 20
	fileHeaderLen = 24

	recordSecondsAt   = 0
	recordFractionAt  = 4
	recordKeptAt      = 8
	recordLengthAt    = 12
	recordHeaderLen   = 16
	modifiedHeaderLen = 24

	// usualMaxFrame is libpcap's limit, which holds even if the file's header states less.
	usualMaxFrame = 256 << 10
)

func isMagic(m uint32) bool { return m == magicMicro || m == magicNano || m == magicModified }

func isPcap(m uint32) bool { return isMagic(m) || isMagic(bits.ReverseBytes32(m)) }

func (r *Reader) readFileHeader() {
	if !r.need(fileHeaderLen) {
		return
	}
	b := r.buf[r.pos:]
	r.bigEndian = !isMagic(le.Uint32(b))
	if major := r.u16(b[fileVersionAt:]); major != 2 {
		r.fail("it is pcap version %d, and only version 2 is known", major)
		return
	}
	// The conversion drops the upper half of the link type, which describes the frame check sequence.
	i := &Interface{Link: wire.LinkType(r.u32(b[fileLinkAt:])), ticksPerSecond: microsPerSecond}
	r.maxFrame = min(max(r.u32(b[fileSnapLenAt:]), usualMaxFrame), MaxRecord)
	r.headerLen = recordHeaderLen
	switch r.u32(b) {
	case magicNano:
		i.ticksPerSecond = nanosPerSecond
	case magicModified:
		r.headerLen = modifiedHeaderLen
	}
	r.section = r.section[:0]
	r.addInterface(i)
	r.pos += fileHeaderLen
}

// nextRecord reads up to the next frame of a pcap file.
func (r *Reader) nextRecord() *Frame {
	for !r.ended && r.need(r.headerLen) {
		header := r.buf[r.pos : r.pos+recordHeaderLen]
		kept := r.u32(header[recordKeptAt:])
		length := r.u32(header[recordLengthAt:])
		switch {
		case length == 0 && isPcap(le.Uint32(header)): // Another file follows, as after cat.
			r.readFileHeader()
		case length == 0 && [recordHeaderLen]byte(header) == [recordHeaderLen]byte{}:
			r.fail("it has zeros where a record should start")
		case kept > r.maxFrame:
			r.fail("a frame claims %d bytes, above the limit of %d", kept, r.maxFrame)
		default:
			return r.readRecord(r.headerLen+int(kept), length)
		}
	}
	return nil
}

func (r *Reader) readRecord(size int, length uint32) *Frame {
	if !r.need(size) {
		return nil
	}
	end := r.pos + size
	record := r.buf[r.pos:end:end]
	r.pos = end

	f := &r.frame
	f.Interface = r.section[0]
	f.Data = record[r.headerLen:]
	f.Length = length
	f.ticks = r.recordTicks(record)
	return f
}

func (r *Reader) recordTicks(header []byte) uint64 {
	seconds := uint64(r.u32(header[recordSecondsAt:]))
	return seconds*r.section[0].ticksPerSecond + uint64(r.u32(header[recordFractionAt:]))
}
