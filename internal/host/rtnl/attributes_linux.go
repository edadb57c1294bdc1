package rtnl

import (
	"encoding/binary"
	"iter"
	"net/netip"

	"github.com/vishvananda/netlink/nl"
	"golang.org/x/sys/unix"
)

// attributes is a run of netlink attributes, or the value of one. A value that is short or missing reads as if it
// were padded with zeros, so that no message can cause a panic.
type attributes []byte

// all yields each attribute's type and value. Unlike nl.ParseRouteAttr it does not allocate, and a link has sixty.
func (a attributes) all() iter.Seq2[uint16, attributes] {
	return func(yield func(uint16, attributes) bool) {
		rest := a
		for len(rest) >= unix.SizeofRtAttr {
			size := int(binary.NativeEndian.Uint16(rest))
			if size < unix.SizeofRtAttr || size > len(rest) {
				return
			}
			kind := binary.NativeEndian.Uint16(rest[2:]) & nl.NLA_TYPE_MASK
			if !yield(kind, rest[unix.SizeofRtAttr:size]) {
				return
			}
			rest = rest.from(align(size))
		}
	}
}

// get returns the value of one attribute, or nil if there is none.
func (a attributes) get(kind uint16) attributes {
	for k, value := range a.all() {
		if k == kind {
			return value
		}
	}
	return nil
}

// from returns what follows the first offset bytes.
func (a attributes) from(offset int) attributes {
	return a[min(offset, len(a)):]
}

// padded returns the first 8 bytes.
func (a attributes) padded() []byte {
	if len(a) >= 8 {
		return a
	}
	var b [8]byte
	copy(b[:], a)
	return b[:]
}

func (a attributes) uint8() uint8   { return a.padded()[0] }
func (a attributes) uint16() uint16 { return binary.NativeEndian.Uint16(a.padded()) }
func (a attributes) uint32() uint32 { return binary.NativeEndian.Uint32(a.padded()) }
func (a attributes) uint64() uint64 { return binary.NativeEndian.Uint64(a.padded()) }
func (a attributes) int() int       { return int(int32(a.uint32())) }
func (a attributes) string() string { return unix.ByteSliceToString(a) }

// address is invalid unless the value has 4 or 16 bytes.
func (a attributes) address() netip.Addr {
	address, _ := netip.AddrFromSlice(a)
	return address
}

// align rounds a size up to where the next attribute starts.
func align(size int) int {
	return (size + unix.RTA_ALIGNTO - 1) &^ (unix.RTA_ALIGNTO - 1)
}

func isIP(family uint8) bool {
	return family == unix.AF_INET || family == unix.AF_INET6
}

// familyHeader is a request's header that names only a family, for the messages that package nl has no type for.
type familyHeader struct {
	size   int
	family Family
}

func (h familyHeader) Len() int { return h.size }

func (h familyHeader) Serialize() []byte {
	b := make([]byte, h.size)
	b[0] = byte(h.family)
	return b
}
