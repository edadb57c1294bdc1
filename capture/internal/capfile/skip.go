package capfile

import (
	"math"

	"github.com/arpflux/arpflux/internal/wire"
	"github.com/arpflux/arpflux/internal/wire/pcapng"
)

// A Filter reports whether an Ethernet frame can be skipped.
type Filter func(frame []byte) bool

// maxSkipped is the longest frame or block that Skip passes over.
const maxSkipped = math.MaxUint16

// Skip passes over the Ethernet frames ahead that the filter accepts, and counts them. It is a
// short cut for the usual layout: it stops at anything else, and at the end of the buffer, and
// leaves that to Next. The frame that Next returned last takes the time of the last one skipped.
func (r *Reader) Skip(skippable Filter) int {
	if !r.hasUsualLayout() {
		return 0
	}
	if r.ahead == nil {
		return r.skipBuffered(skippable, math.MaxInt64)
	}
	total := 0
	for {
		jumped, nextRun := r.jumpOverRuns(skippable)
		total += jumped
		total += r.skipBuffered(skippable, nextRun)
		if r.Offset() < nextRun {
			return total
		}
	}
}

func (r *Reader) hasUsualLayout() bool {
	if r.ended || r.bigEndian || len(r.section) == 0 {
		return false
	}
	if r.format == formatPcapng {
		return true
	}
	return r.headerLen == recordHeaderLen && r.section[0].Link == wire.LinkEthernet
}

// skipBuffered skips within the buffer, and passes no record that starts at the offset limit or
// beyond.
func (r *Reader) skipBuffered(skippable Filter, limit int64) int {
	stop := int(min(limit-r.base, int64(r.end)))
	if r.format == formatPcapng {
		return r.skipBlocks(skippable, stop)
	}
	return r.skipRecords(skippable, stop)
}

// skipRecords and skipBlocks are the hottest loops of all. They keep their state in variables, and
// give it to the reader once.
func (r *Reader) skipRecords(skippable Filter, stop int) int {
	buf := r.buf[:r.end]
	stop = min(stop, len(buf)-recordHeaderLen+1)
	pos := r.pos
	last := 0
	count := 0
	for pos < stop {
		header := (*[recordHeaderLen]byte)(buf[pos:])
		kept := le.Uint32(header[recordKeptAt:])
		if kept > maxSkipped || le.Uint32(header[recordLengthAt:]) == 0 {
			break
		}
		end := pos + recordHeaderLen + int(kept)
		if end > len(buf) || !skippable(buf[pos+recordHeaderLen:end]) {
			break
		}
		last = pos
		pos = end
		count++
	}
	if count > 0 {
		r.pos = pos
		r.frame = Frame{Interface: r.section[0], ticks: r.recordTicks(buf[last:])}
	}
	return count
}

func (r *Reader) skipBlocks(skippable Filter, stop int) int {
	const dataAt = blockBodyAt + packetDataAt
	buf := r.buf[:r.end]
	stop = min(stop, len(buf)-dataAt+1)
	pos := r.pos
	last := 0
	count := 0
	for pos < stop {
		header := (*[dataAt]byte)(buf[pos:])
		size := le.Uint32(header[blockLengthAt:])
		kept := le.Uint32(header[blockBodyAt+packetKeptAt:])
		if le.Uint32(header[:]) != pcapng.BlockPacket || size > maxSkipped || kept > maxSkipped {
			break
		}
		end := pos + int(size)
		hasNoOptions := int(size) == dataAt+padded(int(kept))+blockTrailerLen
		if !hasNoOptions || end > len(buf) || le.Uint32(buf[end-blockTrailerLen:]) != size {
			break
		}
		id := le.Uint32(header[blockBodyAt:])
		isEthernet := id < uint32(len(r.section)) && r.section[id].Link == wire.LinkEthernet
		if !isEthernet || !skippable(buf[pos+dataAt:pos+dataAt+int(kept)]) {
			break
		}
		last = pos
		pos = end
		count++
	}
	if count > 0 {
		body := buf[last+blockBodyAt:]
		r.pos = pos
		r.frame = Frame{Interface: r.section[le.Uint32(body)], ticks: r.packetTicks(body)}
	}
	return count
}
