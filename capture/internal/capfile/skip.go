package capfile

import (
	"math"

	"github.com/arpflux/arpflux/internal/wire"
	"github.com/arpflux/arpflux/internal/wire/pcapng"
)

// Skip passes over the Ethernet frames ahead for which dull is true, and counts them. It is a
// short cut for the usual layout: it stops at anything else, and at the end of the buffer, and
// leaves that to Next. The frame that Next last gave takes the time of the last one skipped.
func (r *Reader) Skip(dull func(frame []byte) bool) int {
	switch {
	case !r.usual():
		return 0
	case r.scouts == nil:
		return r.skipBuffered(dull, math.MaxInt64)
	}
	for total := 0; ; {
		leapt, next := r.leap(dull)
		total += leapt + r.skipBuffered(dull, next)
		if r.Offset() < next {
			return total
		}
	}
}

func (r *Reader) usual() bool {
	return !r.swapped && len(r.section) > 0 && (r.format == formatPcapng ||
		r.format == formatPcap && r.headerLen == recordHeaderLen && r.section[0].Link == wire.LinkEthernet)
}

// skipBuffered passes no record that starts at the offset limit or beyond.
func (r *Reader) skipBuffered(dull func([]byte) bool, limit int64) int {
	stop := int(min(limit-r.base, int64(r.end)))
	if r.format == formatPcapng {
		return r.skipBlocks(dull, stop)
	}
	return r.skipRecords(dull, stop)
}

func (r *Reader) skipRecords(dull func([]byte) bool, stop int) (n int) {
	b, pos, last := r.buf[:r.end], r.pos, 0
	for stop = min(stop, len(b)-recordHeaderLen+1); pos < stop; n++ {
		lengths := le.Uint64(b[pos+8:])
		end := pos + recordHeaderLen + int(uint16(lengths))
		if uint32(lengths) > 0xffff || lengths>>32 == 0 || end > len(b) || !dull(b[pos+recordHeaderLen:end]) {
			break
		}
		last, pos = pos, end
	}
	if i := r.section[0]; n > 0 {
		r.pos, r.frame = pos, Frame{Interface: i, ticks: uint64(le.Uint32(b[last:]))*i.perSecond + uint64(le.Uint32(b[last+4:]))}
	}
	return n
}

func (r *Reader) skipBlocks(dull func([]byte) bool, stop int) (n int) {
	const dataAt = 8 + packetFixed
	b, pos, last := r.buf[:r.end], r.pos, 0
	for stop = min(stop, len(b)-dataAt+1); pos < stop; n++ {
		h := (*[dataAt]byte)(b[pos:])
		size, id, kept := le.Uint32(h[4:]), le.Uint32(h[8:]), le.Uint32(h[20:])
		end := pos + int(uint16(size))
		if le.Uint32(h[:]) != pcapng.BlockPacket || size|kept > 0xffff || size != dataAt+(kept+3)&^3+4 || end > len(b) ||
			id >= uint32(len(r.section)) || r.section[id].Link != wire.LinkEthernet ||
			le.Uint32(b[end-4:]) != size || !dull(b[pos+dataAt:pos+dataAt+int(kept)]) {
			break
		}
		last, pos = pos, end
	}
	if h := b[last:]; n > 0 {
		r.pos, r.frame = pos, Frame{Interface: r.section[le.Uint32(h[8:])], ticks: uint64(le.Uint32(h[12:]))<<32 | uint64(le.Uint32(h[16:]))}
	}
	return n
}
