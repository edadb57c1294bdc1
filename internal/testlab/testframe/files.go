package testframe

import (
	"math"
	"slices"
	"time"

	"github.com/arpflux/arpflux/internal/wire"
)

// Epoch is when test captures start.
var Epoch = time.Unix(1_700_000_000, 0)

// words encodes little-endian numbers of four bytes.
func words(values ...uint32) []byte {
	var b []byte
	for _, v := range values {
		b = le.AppendUint32(b, v)
	}
	return b
}

// PcapHeader starts a little-endian pcap file with times in microseconds.
func PcapHeader(link wire.LinkType) []byte {
	const (
		magic   = 0xa1b2c3d4
		version = 2 | 4<<16
		snapLen = 262144
	)
	return slices.Clip(words(magic, version, 0, 0, snapLen, uint32(link)))
}

// AppendRecord adds a frame to a pcap file, keeping at most snap bytes of it.
func AppendRecord(b []byte, at time.Time, frame []byte, snap int) []byte {
	kept := frame[:min(snap, len(frame))]
	b = le.AppendUint32(b, uint32(at.Unix()))
	b = le.AppendUint32(b, uint32(at.Nanosecond()/1000))
	b = le.AppendUint32(b, uint32(len(kept)))
	b = le.AppendUint32(b, uint32(len(frame)))
	return append(b, kept...)
}

// Pcap builds a file of whole frames, a millisecond apart.
func Pcap(link wire.LinkType, frames ...[]byte) []byte {
	b := PcapHeader(link)
	for i, frame := range frames {
		b = AppendRecord(b, Epoch.Add(time.Duration(i)*time.Millisecond), frame, len(frame))
	}
	return b
}

// Block builds a little-endian pcapng block. It pads each part.
func Block(blockType uint32, parts ...[]byte) []byte {
	var body []byte
	for _, part := range parts {
		body = append(body, part...)
		body = append(body, make([]byte, -len(part)&3)...)
	}
	length := uint32(len(body) + 12)
	return slices.Concat(words(blockType, length), body, words(length))
}

// Option builds a part of a Block.
func Option(code uint16, value []byte) []byte {
	return append(words(uint32(code)|uint32(len(value))<<16), value...)
}

// Section builds a pcapng section header, of version 1 and unknown length.
func Section(options ...[]byte) []byte {
	fixed := words(0x1a2b3c4d, 1, math.MaxUint32, math.MaxUint32)
	return Block(0x0a0d0d0a, slices.Concat([][]byte{fixed}, options)...)
}

// Interface builds a pcapng interface description, with no snap length.
func Interface(link wire.LinkType, options ...[]byte) []byte {
	return Block(1, slices.Concat([][]byte{words(uint32(link), 0)}, options)...)
}

// Packet builds a pcapng enhanced packet block.
func Packet(iface uint32, ticks uint64, frame []byte, options ...[]byte) []byte {
	fixed := words(iface, uint32(ticks>>32), uint32(ticks), uint32(len(frame)), uint32(len(frame)))
	return Block(6, slices.Concat([][]byte{fixed, frame}, options)...)
}
