// Package pcapng holds the pcapng block layout (draft-ietf-opsawg-pcapng), and writes it.
package pcapng

import (
	"bufio"
	"encoding/binary"
	"io"
	"time"
)

// Block types.
const (
	BlockSection      = 0x0a0d0d0a
	BlockInterface    = 1
	BlockOldPacket    = 2
	BlockSimplePacket = 3
	BlockStatistics   = 5
	BlockPacket       = 6
	BlockJournal      = 9
	BlockCustom       = 0xbad
	BlockCustomNoCopy = 0x40000bad
)

// ByteOrderMagic follows a section header's length.
const ByteOrderMagic = 0x1a2b3c4d

// Option codes. All but the comment mean something else in another block.
const (
	OptComment        = 1
	OptApplication    = 4  // section
	OptName           = 2  // interface
	OptResolution     = 9  // interface
	OptOffset         = 14 // interface
	OptFlags          = 2  // packet
	OptDropCount      = 4  // packet
	OptInterfaceDrops = 5  // statistics
	OptSystemDrops    = 7  // statistics
)

// The direction bits of OptFlags.
const (
	FlagInbound   = 1
	FlagOutbound  = 2
	FlagDirection = 3 // the mask
)

const (
	nanoseconds = 9
	maxOption   = 60000
)

var le = binary.LittleEndian

// Writer writes one section. The first error sticks, and Flush returns it.
type Writer struct{ w *bufio.Writer }

// NewWriter starts a section.
func NewWriter(w io.Writer, application, comment string) *Writer {
	out := &Writer{bufio.NewWriter(w)}
	b := le.AppendUint32(nil, ByteOrderMagic)
	b = le.AppendUint32(b, 1)          // version 1.0
	b = le.AppendUint64(b, ^uint64(0)) // length unknown
	b = option(b, OptApplication, []byte(application))
	out.block(BlockSection, option(b, OptComment, []byte(comment)))
	return out
}

// Interface describes the next interface; they are numbered from zero.
func (w *Writer) Interface(name string, linkType uint16) {
	b := le.AppendUint64(nil, uint64(linkType)) // no snap length
	b = option(b, OptName, []byte(name))
	w.block(BlockInterface, option(b, OptResolution, []byte{nanoseconds}))
}

// Packet writes a frame that was length bytes long, of which data was kept.
func (w *Writer) Packet(iface int, at time.Time, outgoing bool, data []byte, length int) {
	b := stamp(iface, at)
	b = le.AppendUint32(le.AppendUint32(b, uint32(len(data))), uint32(length))
	flags := uint32(FlagInbound)
	if outgoing {
		flags = FlagOutbound
	}
	w.block(BlockPacket, option(pad(append(b, data...)), OptFlags, le.AppendUint32(nil, flags)))
}

// Comment writes ASCII text of any length as the comments of statistics blocks, which other
// tools neither count as packets nor refuse.
func (w *Writer) Comment(at time.Time, text []byte) {
	for len(text) > 0 {
		n := min(len(text), maxOption)
		w.block(BlockStatistics, option(stamp(0, at), OptComment, text[:n]))
		text = text[n:]
	}
}

// Flush writes what is buffered.
func (w *Writer) Flush() error { return w.w.Flush() }

func (w *Writer) block(typ uint32, body []byte) {
	length := uint32(len(body) + 16)
	b := le.AppendUint32(le.AppendUint32(make([]byte, 0, length), typ), length)
	b = le.AppendUint32(append(b, body...), 0) // end of options
	_, _ = w.w.Write(le.AppendUint32(b, length))
}

func stamp(iface int, at time.Time) []byte {
	ns := uint64(at.UnixNano())
	b := le.AppendUint32(nil, uint32(iface))
	return le.AppendUint32(le.AppendUint32(b, uint32(ns>>32)), uint32(ns))
}

func option(b []byte, code uint16, value []byte) []byte {
	b = le.AppendUint16(le.AppendUint16(b, code), uint16(len(value)))
	return pad(append(b, value...))
}

func pad(b []byte) []byte { return append(b, make([]byte, -len(b)&3)...) }
