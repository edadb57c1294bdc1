// Package pcapng holds the numbers of the pcapng format (draft-ietf-opsawg-pcapng), and writes it.
// The reader is in capture/internal/capfile. The writer is here because package probe, which may
// not import that folder, is its user.
//
// A file is a row of blocks. Each has a type, its length, fixed fields, options, and its length again.
package pcapng

// These are the types of block.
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

// ByteOrderMagic follows a section header's length, and shows the byte order of the section.
const ByteOrderMagic = 0x1a2b3c4d

// These are the codes of options. All but the first two mean something else in another block.
const (
	OptEnd            = 0
	OptComment        = 1
	OptApplication    = 4  // of a section
	OptName           = 2  // of an interface
	OptResolution     = 9  // of an interface
	OptOffset         = 14 // of an interface
	OptFlags          = 2  // of a packet
	OptDropCount      = 4  // of a packet
	OptInterfaceDrops = 5  // of statistics
	OptSystemDrops    = 7  // of statistics
)

// Flags is the value of OptFlags. Zero says nothing about the packet.
type Flags uint32

// These are the values of Flags.Direction, and two of those of Flags.Reception.
const (
	Inbound  Flags = 1
	Outbound Flags = 2

	ReceptionUnspecified Flags = 0
	ReceptionPromiscuous Flags = 4 << 2
)

// Direction keeps the bits that say which way the packet went.
func (f Flags) Direction() Flags { return f & 0b11 }

// Reception keeps the bits that say to whom an inbound packet was addressed.
func (f Flags) Reception() Flags { return f & 0b11100 }
