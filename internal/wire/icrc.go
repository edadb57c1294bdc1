package wire

import (
	"encoding/binary"
	"hash/crc32"
)

const icrcLen = 4

// ICRC computes the invariant CRC of a RoCE packet that starts at its IPv4 header, IPv6 header
// or RoCEv1 GRH and ends with the four bytes that hold the CRC. Fields that switches may change
// count as all ones (InfiniBand Architecture Specification, annex A17).
func ICRC(packet []byte) (uint32, bool) {
	ip, ok := ParseIP(packet)
	if !ok {
		return 0, false
	}
	bth := ipv6Len
	if ip.Src.Is4() {
		bth = int(packet[0]&0x0f) * 4
	}
	if ip.Proto == ProtoUDP {
		bth += udpLen
	}
	end := len(packet) - icrcLen
	if bth+bthLen > end {
		return 0, false
	}

	const lrhLen = 8 // RoCE has no local route header; ones stand in for it
	masked := append([]byte{0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff}, packet[:bth+bthLen]...)
	h := masked[lrhLen:]
	if ip.Src.Is4() {
		h[1], h[8], h[10], h[11] = 0xff, 0xff, 0xff, 0xff // TOS, TTL, checksum
	} else {
		h[0] |= 0x0f // traffic class, flow label, hop limit
		h[1], h[2], h[3], h[7] = 0xff, 0xff, 0xff, 0xff
	}
	if ip.Proto == ProtoUDP {
		h[bth-2], h[bth-1] = 0xff, 0xff // checksum
	}
	h[bth+4] = 0xff // congestion bits
	return crc32.Update(crc32.ChecksumIEEE(masked), crc32.IEEETable, packet[bth+bthLen:end]), true
}

// ValidICRC reports whether packet, shaped as for ICRC, ends with the right CRC.
func ValidICRC(packet []byte) bool {
	crc, ok := ICRC(packet)
	return ok && crc == binary.LittleEndian.Uint32(packet[len(packet)-icrcLen:])
}
