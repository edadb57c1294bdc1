package roce

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"slices"

	"github.com/gopacket/gopacket/layers"
)

const (
	icrcLen = 4
	lrhLen  = 8 // InfiniBand's local route header, which RoCE lacks

	ipv4TOS      = 1
	ipv4TTL      = 8
	ipv4Protocol = 9
	ipv4Checksum = 10
	ipv4MinLen   = 20

	ipv6NextHeader = 6
	ipv6HopLimit   = 7
	ipv6Len        = 40

	udpChecksum = 6
	udpLen      = 8
)

var errNoICRC = errors.New("roce: the packet is not an IP header or GRH followed by a BTH and an ICRC")

// ICRC computes the invariant CRC of a packet (IBTA 7.8.1, and annexes A16 and A17 for RoCE).
// The packet starts at its IPv4 header, its IPv6 header or the global route header (GRH) of RoCEv1.
// It ends with the four bytes that hold the CRC, least significant first, which may hold anything.
func ICRC(packet []byte) (uint32, error) {
	ipLen, protocol := networkHeader(packet)
	bthStart := ipLen
	if protocol == layers.IPProtocolUDP {
		bthStart += udpLen
	}
	bthEnd := bthStart + bthLen
	if ipLen == 0 || len(packet) < bthEnd+icrcLen {
		return 0, errNoICRC
	}

	// Every field that a switch or router may change counts as all ones.
	headers := slices.Concat(make([]byte, lrhLen), packet[:bthEnd])
	setOnes(headers[:lrhLen])
	masked := headers[lrhLen:]
	if packet[0]>>4 == 4 {
		masked[ipv4TOS] = 0xff
		masked[ipv4TTL] = 0xff
		setOnes(masked[ipv4Checksum : ipv4Checksum+2])
	} else {
		// The traffic class and the flow label fill the first four bytes after the version.
		masked[0] |= 0x0f
		setOnes(masked[1:4])
		masked[ipv6HopLimit] = 0xff
	}
	if protocol == layers.IPProtocolUDP {
		setOnes(masked[ipLen+udpChecksum : bthStart])
	}
	masked[bthStart+bthCongestion] = 0xff

	crc := crc32.ChecksumIEEE(headers)
	return crc32.Update(crc, crc32.IEEETable, packet[bthEnd:len(packet)-icrcLen]), nil
}

// ValidICRC reports whether a packet, shaped as for ICRC, ends with the right CRC.
func ValidICRC(packet []byte) bool {
	crc, err := ICRC(packet)
	return err == nil && crc == binary.LittleEndian.Uint32(packet[len(packet)-icrcLen:])
}

// networkHeader returns the length of the header that starts a packet, and what follows it.
// The length is zero if there is no such header.
func networkHeader(packet []byte) (int, layers.IPProtocol) {
	if len(packet) < ipv4MinLen {
		return 0, 0
	}
	version := bits(packet[0], 7, 4)
	ipv4Len := 4 * int(bits(packet[0], 3, 0))
	switch {
	case version == 4 && ipv4Len >= ipv4MinLen:
		return ipv4Len, layers.IPProtocol(packet[ipv4Protocol])
	case version == 6:
		return ipv6Len, layers.IPProtocol(packet[ipv6NextHeader])
	}
	return 0, 0
}

func setOnes(b []byte) {
	for i := range b {
		b[i] = 0xff
	}
}
