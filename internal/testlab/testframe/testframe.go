// Package testframe builds frames and capture files for tests. Package unwrap checks its
// output against tshark.
package testframe

import (
	"encoding/binary"
	"net/netip"
	"slices"
	"time"

	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/wire"
)

var be, le = binary.BigEndian, binary.LittleEndian

// Epoch is when test captures start.
var Epoch = time.Unix(1_700_000_000, 0)

// MAC is the hardware address of port n.
func MAC(n int) evidence.HWAddr {
	return evidence.HWAddrFrom([]byte{2, 0, 0, 0, byte(n >> 8), byte(n)})
}

// Addr is the address of port n.
func Addr(n int) netip.Addr { return netip.AddrFrom4([4]byte{198, 18, byte(n >> 8), byte(n)}) }

// Request is port from's broadcast for the address of port to.
func Request(from, to int) []byte {
	a := wire.ARP{SenderHW: MAC(from), Sender: Addr(from), Target: Addr(to)}
	return wire.Ethernet(wire.Broadcast, MAC(from), wire.TypeARP, a.Marshal())
}

// Reply is port from's answer to port to.
func Reply(from, to int) []byte {
	a := wire.ARP{Reply: true, SenderHW: MAC(from), Sender: Addr(from), TargetHW: MAC(to), Target: Addr(to)}
	return wire.Ethernet(MAC(to), MAC(from), wire.TypeARP, a.Marshal())
}

// IPv4 is a frame between two ports.
func IPv4(from, to int, proto wire.Proto, payload ...[]byte) []byte {
	ip := wire.IP{Src: Addr(from), Dst: Addr(to), Proto: proto, TTL: 64, Payload: slices.Concat(payload...)}
	return wire.Ethernet(MAC(to), MAC(from), wire.TypeIPv4, ip.Marshal())
}

// UDP is a datagram without a checksum.
func UDP(port uint16, payload ...[]byte) []byte {
	body := slices.Concat(payload...)
	b := be.AppendUint16(be.AppendUint16([]byte{0xc0, 0}, port), uint16(8+len(body)))
	return append(append(b, 0, 0), body...)
}

// RoCE is a RoCEv2 frame between two ports.
func RoCE(from, to int, transport []byte) []byte {
	return IPv4(from, to, wire.ProtoUDP, UDP(wire.RoCEPort, transport))
}

// Transport is a base transport header, a body, and room for the ICRC.
func Transport(opcode byte, qp uint32, body ...[]byte) []byte {
	b := be.AppendUint32([]byte{opcode, 0, 0xff, 0xff}, qp)
	return slices.Concat(b, make([]byte, 4), slices.Concat(body...), make([]byte, 4))
}

// CM is a message of connection id, from the base transport header on.
func CM(attr wire.Attr, id uint32, client, server int) []byte {
	mad := make([]byte, 256)
	copy(mad, []byte{1, 7, 2, 3})
	be.PutUint64(mad[8:], uint64(id))
	be.PutUint16(mad[16:], uint16(attr))
	body, local, remote := mad[24:], id, ^id
	if attr == wire.AttrREP || attr == wire.AttrDREP {
		local, remote = remote, local
	}
	be.PutUint32(body, local)
	if attr == wire.AttrREQ {
		be.PutUint64(body[8:], 0x0106<<16|7471)
		c, s := Addr(client).As16(), Addr(server).As16()
		copy(body[56:], c[:])
		copy(body[72:], s[:])
		body[141] = 0x40
		copy(body[156:], c[12:])
		copy(body[172:], s[12:])
	} else {
		be.PutUint32(body[4:], remote)
	}
	return Transport(wire.OpcodeUDSend, 1, []byte{0x80, 1, 0, 0, 0, 0, 0, 1}, mad)
}

// PcapHeader starts a little-endian pcap file with times in microseconds.
func PcapHeader(link wire.LinkType) []byte {
	b := le.AppendUint64(nil, 0x0004_0002_a1b2c3d4)
	return le.AppendUint32(le.AppendUint32(le.AppendUint64(b, 0), 262144), uint32(link))
}

// AppendRecord adds a frame to a pcap file, keeping at most snap bytes of it.
func AppendRecord(b []byte, at time.Time, frame []byte, snap int) []byte {
	kept := frame[:min(snap, len(frame))]
	b = le.AppendUint32(le.AppendUint32(b, uint32(at.Unix())), uint32(at.Nanosecond()/1000))
	return append(le.AppendUint32(le.AppendUint32(b, uint32(len(kept))), uint32(len(frame))), kept...)
}

// Pcap is a file of whole frames, a millisecond apart.
func Pcap(link wire.LinkType, frames ...[]byte) []byte {
	b := PcapHeader(link)
	for i, frame := range frames {
		b = AppendRecord(b, Epoch.Add(time.Duration(i)*time.Millisecond), frame, len(frame))
	}
	return b
}

// Block is a little-endian pcapng block. Each part is padded.
func Block(typ uint32, parts ...[]byte) []byte {
	b := le.AppendUint64(nil, uint64(typ))
	for _, part := range parts {
		b = append(append(b, part...), make([]byte, -len(part)&3)...)
	}
	le.PutUint32(b[4:], uint32(len(b)+4))
	return append(b, b[4:8]...)
}

// Option is a part of a Block.
func Option(code uint16, value []byte) []byte {
	return append(le.AppendUint16(le.AppendUint16(nil, code), uint16(len(value))), value...)
}

// Section is a pcapng section header.
func Section(options ...[]byte) []byte {
	fixed := le.AppendUint64(le.AppendUint64(nil, 1<<32|0x1a2b3c4d), ^uint64(0))
	return Block(0x0a0d0d0a, append([][]byte{fixed}, options...)...)
}

// Interface is a pcapng interface description.
func Interface(link wire.LinkType, options ...[]byte) []byte {
	return Block(1, append([][]byte{le.AppendUint64(nil, uint64(link))}, options...)...)
}

// Packet is a pcapng enhanced packet block.
func Packet(iface uint32, ticks uint64, frame []byte, options ...[]byte) []byte {
	b := le.AppendUint32(le.AppendUint32(le.AppendUint32(nil, iface), uint32(ticks>>32)), uint32(ticks))
	b = le.AppendUint32(le.AppendUint32(b, uint32(len(frame))), uint32(len(frame)))
	return Block(6, append([][]byte{b, frame}, options...)...)
}
