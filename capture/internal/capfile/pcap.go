package capfile

import (
	"math/bits"

	"github.com/arpflux/arpflux/internal/wire"
)

// The pcap format (draft-ietf-opsawg-pcap).
const (
	magicMicro    = 0xa1b2c3d4
	magicNano     = 0xa1b23c4d
	magicModified = 0xa1b2cd34 // eight more bytes in each record's header

	fileHeaderLen   = 24
	recordHeaderLen = 16
	usualMaxFrame   = 256 << 10 // libpcap's, which holds even if the header states less
)

func isMagic(m uint32) bool { return m == magicMicro || m == magicNano || m == magicModified }

func isPcap(m uint32) bool { return isMagic(m) || isMagic(bits.ReverseBytes32(m)) }

func (r *Reader) pcapHeader() {
	if !r.need(fileHeaderLen) {
		return
	}
	b := r.buf[r.pos:]
	r.swapped = !isMagic(le.Uint32(b))
	if major := r.u16(b[4:]); major != 2 {
		r.fail("it is pcap version %d, and only version 2 is known", major)
		return
	}
	// The link type's upper half describes the frame check sequence.
	i := &Interface{Link: wire.LinkType(r.u32(b[20:])), perSecond: microsPerSecond}
	r.headerLen, r.maxFrame = recordHeaderLen, min(max(r.u32(b[16:]), usualMaxFrame), MaxRecord)
	switch r.u32(b) {
	case magicNano:
		i.perSecond = nanosPerSecond
	case magicModified:
		r.headerLen += 8
	}
	r.section = r.section[:0]
	r.addInterface(i)
	r.pos += fileHeaderLen
}

func (r *Reader) nextRecord() *Frame {
	for r.format == formatPcap && r.need(r.headerLen) {
		h := r.buf[r.pos : r.pos+recordHeaderLen]
		seconds, fraction, kept, length := r.u32(h), r.u32(h[4:]), r.u32(h[8:]), r.u32(h[12:])
		if length == 0 {
			if isPcap(seconds) { // files joined with cat
				r.pcapHeader()
				continue
			}
			if seconds|fraction|kept == 0 {
				r.fail("it has zeros where a record should start")
				break
			}
		}
		if kept > r.maxFrame {
			r.fail("a frame claims %d bytes, above the limit of %d", kept, r.maxFrame)
			break
		}
		size := r.headerLen + int(kept)
		if !r.need(size) {
			break
		}
		f, i := &r.frame, r.section[0]
		f.Interface, f.Data, f.Length = i, r.buf[r.pos+r.headerLen:r.pos+size:r.pos+size], length
		f.ticks = uint64(seconds)*i.perSecond + uint64(fraction)
		r.pos += size
		return f
	}
	return nil
}
