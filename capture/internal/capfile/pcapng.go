package capfile

import (
	"iter"
	"math"
	"strings"

	"github.com/arpflux/arpflux/internal/wire"
	"github.com/arpflux/arpflux/internal/wire/pcapng"
)

const (
	blockOverhead = 12 // the type, and the length at both ends
	packetFixed   = 20
	maxName       = 128
)

// nextBlock reads up to the next frame. A block counts as read only if it was sound.
func (r *Reader) nextBlock() *Frame {
	if r.format != formatPcapng {
		return r.start()
	}
	for r.need(blockOverhead) {
		h := r.buf[r.pos : r.pos+blockOverhead]
		typ := r.u32(h)
		if typ == pcapng.BlockSection {
			r.swapped = le.Uint32(h[8:]) != pcapng.ByteOrderMagic
			if r.u32(h[8:]) != pcapng.ByteOrderMagic {
				r.fail("a section header has no byte-order mark")
				break
			}
		}
		size := r.u32(h[4:])
		if size < blockOverhead || size > MaxRecord || size%4 != 0 {
			r.fail("a block claims %d bytes, which is not a multiple of 4 from %d to %d", size, blockOverhead, MaxRecord)
			break
		}
		if !r.need(int(size)) {
			break
		}
		b := r.buf[r.pos : r.pos+int(size)]
		if r.u32(b[size-4:]) != size {
			r.fail("the lengths at the two ends of a block differ")
			break
		}
		var f *Frame
		if body := b[8 : size-4]; typ == pcapng.BlockPacket || typ == pcapng.BlockOldPacket {
			f = r.packet(typ, body)
		} else {
			f = r.otherBlock(typ, body)
		}
		if r.err != nil {
			break
		}
		if r.pos += int(size); f != nil {
			return f
		}
	}
	return nil
}

func (r *Reader) packet(typ uint32, b []byte) *Frame {
	if len(b) < packetFixed {
		r.fail("a packet block is too short")
		return nil
	}
	id, kept := r.u32(b), r.u32(b[12:])
	if typ == pcapng.BlockOldPacket {
		id = uint32(r.u16(b))
	}
	if id >= uint32(len(r.section)) {
		r.fail("a frame names interface %d, which was never described", id)
		return nil
	}
	if kept > uint32(len(b)-packetFixed) {
		r.fail("a frame claims %d bytes, more than its block holds", kept)
		return nil
	}
	f, end := &r.frame, packetFixed+int(kept)
	f.Interface, f.Data, f.Length, f.Flags = r.section[id], b[packetFixed:end:end], r.u32(b[16:]), 0
	f.ticks = uint64(r.u32(b[4:]))<<32 | uint64(r.u32(b[8:]))
	if end = (end + 3) &^ 3; end < len(b) {
		r.packetOptions(b[end:])
	}
	return f
}

func (r *Reader) packetOptions(b []byte) {
	for code, v := range r.options(b) {
		if code == pcapng.OptFlags && len(v) == 4 {
			r.frame.Flags = r.u32(v)
		} else if code == pcapng.OptDropCount {
			r.frame.Interface.frameDrops += r.drops(v)
		}
	}
}

// otherBlock skips the kinds that say nothing about frames.
func (r *Reader) otherBlock(typ uint32, b []byte) *Frame {
	switch {
	case typ == pcapng.BlockSection && len(b) >= 16:
		r.sectionHeader(b)
	case typ == pcapng.BlockInterface && len(b) >= 8:
		r.describe(b)
	case typ == pcapng.BlockStatistics && len(b) >= 12:
		r.statistics(b)
	case typ == pcapng.BlockSimplePacket && len(b) >= 4:
		return r.simplePacket(b)
	case typ == pcapng.BlockSection, typ == pcapng.BlockInterface, typ == pcapng.BlockSimplePacket:
		r.fail("a block of type %#x is too short", typ)
	case r.OnRecord != nil && (typ == pcapng.BlockJournal || typ == pcapng.BlockCustom || typ == pcapng.BlockCustomNoCopy):
		r.OnRecord()
	}
	return nil
}

func (r *Reader) simplePacket(b []byte) *Frame {
	if len(r.section) == 0 {
		r.fail("a frame comes before any interface is described")
		return nil
	}
	f, i := &r.frame, r.section[0]
	if f.Interface != i && f.Interface != nil {
		f.ticks = uint64(max(f.Time().Unix()-i.offset, 0)) * i.perSecond
	}
	f.Interface, f.Length, f.Flags = i, r.u32(b), 0
	kept := min(f.Length, uint32(len(b)-4))
	if i.snapLen != 0 {
		kept = min(kept, i.snapLen)
	}
	f.Data = b[4 : 4+kept : 4+kept]
	return f
}

func (r *Reader) sectionHeader(b []byte) {
	if major := r.u16(b[4:]); major != 1 {
		r.fail("it is pcapng version %d, and only version 1 is known", major)
		return
	}
	if r.sections++; r.sections > MaxSections {
		r.fail("it has more than the limit of %d sections", MaxSections)
		return
	}
	r.section = r.section[:0]
	if r.OnSection == nil {
		return
	}
	var comments []string
	for code, v := range r.options(b[16:]) {
		if code == pcapng.OptComment && len(v) > 0 {
			comments = append(comments, string(v))
		}
	}
	r.OnSection(comments)
}

func (r *Reader) describe(b []byte) {
	i := &Interface{Link: wire.LinkType(r.u16(b)), snapLen: r.u32(b[4:]), perSecond: microsPerSecond}
	for code, v := range r.options(b[8:]) {
		switch {
		case code == pcapng.OptName:
			i.Name = strings.TrimRight(string(v[:min(len(v), maxName)]), "\x00")
		case code == pcapng.OptOffset && len(v) == 8:
			i.offset = min(max(int64(r.u64(v)), -lastSecond), lastSecond)
		case code == pcapng.OptResolution && len(v) == 1:
			i.perSecond = ticksPerSecond(v[0])
		}
	}
	if i.perSecond == 0 {
		r.fail("an interface has an impossible time resolution")
		return
	}
	r.addInterface(i)
}

// ticksPerSecond decodes if_tsresol, and gives zero if the answer does not fit.
func ticksPerSecond(resolution byte) uint64 {
	if resolution&0x80 != 0 {
		return 1 << (resolution & 0x7f)
	}
	n := uint64(1)
	for range resolution {
		if n > math.MaxUint64/10 {
			return 0
		}
		n *= 10
	}
	return n
}

func (r *Reader) statistics(b []byte) {
	i := &Interface{}
	if id := r.u32(b); id < uint32(len(r.section)) {
		i = r.section[id]
	}
	for code, v := range r.options(b[12:]) {
		switch {
		case code == pcapng.OptComment && r.OnComment != nil:
			r.OnComment(v)
		case code == pcapng.OptInterfaceDrops:
			i.hardwareDrops = r.drops(v)
		case code == pcapng.OptSystemDrops:
			i.systemDrops = r.drops(v)
		}
	}
}

// drops decodes a counter, in which all ones means unknown.
func (r *Reader) drops(v []byte) uint64 {
	if len(v) != 8 || r.u64(v) == math.MaxUint64 {
		return 0
	}
	return min(r.u64(v), maxDrops)
}

// options stops quietly at a bad one: the block's own length still leads to the next block.
func (r *Reader) options(b []byte) iter.Seq2[uint16, []byte] {
	return func(yield func(uint16, []byte) bool) {
		for len(b) >= 4 {
			code, end := r.u16(b), 4+int(r.u16(b[2:]))
			if code == 0 || end > len(b) || !yield(code, b[4:end]) {
				return
			}
			b = b[min((end+3)&^3, len(b)):]
		}
	}
}
