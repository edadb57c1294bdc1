package wire

import (
	"net/netip"

	"github.com/arpflux/arpflux/evidence"
)

// RejectTimeout is the reason of a REJ by which a side gives up waiting.
const RejectTimeout = 4

// Offsets in the body of a REQ.
const (
	reqQPN       = 32
	reqPSN       = 44
	reqLocalGID  = 56
	reqRemoteGID = 72
	reqPrivate   = 140
)

// Endpoints gives the addresses and port of the REQ in b, which ParseCM has accepted. They come
// from the IP CM header (annex A11) if the service is in an IP port space, and are the GIDs if not.
func Endpoints(b []byte) (client, server netip.Addr, port uint16) {
	body := b[madOffset+madHeaderLen:]
	service, header := be.Uint64(body[8:]), body[reqPrivate:]
	at := func(b []byte) netip.Addr { return netip.AddrFrom16([16]byte(b)).Unmap() }
	const ipSpaces, ibSpace = 1, 0x3f // the space of native InfiniBand addresses has no such header
	if service>>24 == ipSpaces && byte(service>>16) != ibSpace {
		switch port = uint16(service); header[1] >> 4 {
		case 4:
			return netip.AddrFrom4([4]byte(header[16:])), netip.AddrFrom4([4]byte(header[32:])), port
		case 6:
			return at(header[4:]), at(header[20:]), port
		}
	}
	return at(body[reqLocalGID:]), at(body[reqRemoteGID:]), port
}

// RequestID is what a REQ shares with its retries, and not with a later one that has the same
// communication ID.
type RequestID struct {
	service  uint64
	qpn, psn uint32
}

// IdentifyRequest reads the REQ in b, which ParseCM has accepted.
func IdentifyRequest(b []byte) RequestID {
	body := b[madOffset+madHeaderLen:]
	return RequestID{be.Uint64(body[8:]), be.Uint32(body[reqQPN:]) >> 8, be.Uint32(body[reqPSN:]) >> 8}
}

// RequestedPort is the InfiniBand port that the REQ in b is for, which ParseCM has accepted. It is
// an IPoIB address without a queue pair.
func RequestedPort(b []byte) evidence.HWAddr {
	var hw [20]byte
	if copy(hw[4:], b[madOffset+madHeaderLen+reqRemoteGID:]); hw == [20]byte{} {
		return evidence.HWAddr{}
	}
	return evidence.HWAddrFrom(hw[:])
}

// RejectsRequest reports whether the REJ in b, which ParseCM has accepted, is about a REQ.
func RejectsRequest(b []byte) bool { return b[madOffset+madHeaderLen+8]>>6 == 0 }
