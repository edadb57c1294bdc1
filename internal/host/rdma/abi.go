package rdma

import (
	"encoding/binary"
	"math"
	"net/netip"
	"time"
)

// This file encodes ABI 4 of /dev/infiniband/rdma_cm, which rdma/rdma_user_cm.h defines. Its 64-bit fields are aligned
// alike on every architecture, so only the byte order varies. A test holds every offset against that header.
//
// A command is written to the device as a header and a request. The kernel writes the response, if there is one, to an
// address that the request gives.

var native = binary.NativeEndian

// commandKind is one of the device's commands.
type commandKind struct {
	number       uint32
	requestSize  uint16
	responseSize uint16
}

var (
	cmdCreateID     = commandKind{number: 0, requestSize: 24, responseSize: 4}
	cmdDestroyID    = commandKind{number: 1, requestSize: 16, responseSize: 4}
	cmdResolveIP    = commandKind{number: 3, requestSize: 64}
	cmdResolveRoute = commandKind{number: 4, requestSize: 8}
	cmdQueryRoute   = commandKind{number: 5, requestSize: 16, responseSize: routeSize}
	cmdConnect      = commandKind{number: 6, requestSize: 288}
	cmdGetEvent     = commandKind{number: 12, requestSize: 8, responseSize: eventSize}
)

const (
	headerSize   = 8   // struct rdma_ucm_cmd_hdr
	routeSize    = 208 // struct rdma_ucm_query_route_resp
	eventSize    = 336 // struct rdma_ucm_event_resp
	sockaddrSize = 28  // struct sockaddr_in6, which also holds IPv4 addresses

	// The UDP port space sends a SIDR_REQ. The TCP one would send a REQ, which can tear down a live connection.
	portSpaceUDP = 0x0111

	// These are AF_INET and AF_INET6 on Linux, whatever system this is built for.
	linuxInet  = 2
	linuxInet6 = 10
)

// cmID names one of the kernel's rdma_cm_ids. The kernel reuses these numbers, so events are matched by a uid, which
// we choose for each ID and never reuse.
type cmID uint32

// event is what the kernel reports about the ID that was created with uid.
type event struct {
	uid    uint64
	kind   Event
	status int32 // see Explain
}

// encode returns a command whose request is all zeros, and the part of it that is the request.
func (c commandKind) encode() (command, request []byte) {
	command = make([]byte, headerSize+c.requestSize)
	native.PutUint32(command, c.number)
	native.PutUint16(command[4:], c.requestSize)
	native.PutUint16(command[6:], c.responseSize)
	return command, command[headerSize:]
}

func encodeCreate(responseAt, uid uint64) []byte {
	command, request := cmdCreateID.encode()
	native.PutUint64(request, uid)
	native.PutUint64(request[8:], responseAt)
	native.PutUint16(request[16:], portSpaceUDP)
	return command
}

func encodeDestroy(responseAt uint64, id cmID) []byte {
	command, request := cmdDestroyID.encode()
	native.PutUint64(request, responseAt)
	native.PutUint32(request[8:], uint32(id))
	return command
}

// encodeResolve leaves both ports 0. The kernel then picks the source's. The destination's names a service that cannot
// exist, since binding to port 0 gives some other port.
func encodeResolve(id cmID, q Question, limit time.Duration) []byte {
	const (
		idAt      = 2 * sockaddrSize
		timeoutAt = idAt + 4
	)
	command, request := cmdResolveIP.encode()
	putSockaddr(request, q.Source, q.Index)
	putSockaddr(request[sockaddrSize:], q.Target, q.Index)
	native.PutUint32(request[idAt:], uint32(id))
	native.PutUint32(request[timeoutAt:], milliseconds(limit))
	return command
}

// putSockaddr writes nothing for the zero address, which the kernel takes as "any".
func putSockaddr(sockaddr []byte, address netip.Addr, index int) {
	const (
		ipv4At    = 4
		ipv6At    = 8
		scopeIDAt = 24
	)
	address = address.Unmap()
	switch {
	case address.Is4():
		native.PutUint16(sockaddr, linuxInet)
		copy(sockaddr[ipv4At:], address.AsSlice())
	case address.Is6():
		native.PutUint16(sockaddr, linuxInet6)
		copy(sockaddr[ipv6At:], address.AsSlice())
		if address.IsLinkLocalUnicast() {
			native.PutUint32(sockaddr[scopeIDAt:], uint32(index))
		}
	}
}

// milliseconds fits d into the kernel's timeouts, which are positive ints.
func milliseconds(d time.Duration) uint32 {
	return uint32(min(max(d.Milliseconds(), 1), math.MaxInt32))
}

func encodeRoute(id cmID, limit time.Duration) []byte {
	command, request := cmdResolveRoute.encode()
	native.PutUint32(request, uint32(id))
	native.PutUint32(request[4:], milliseconds(limit))
	return command
}

func encodeQuery(responseAt uint64, id cmID) []byte {
	command, request := cmdQueryRoute.encode()
	native.PutUint64(request, responseAt)
	native.PutUint32(request[8:], uint32(id))
	return command
}

func encodeConnect(id cmID) []byte {
	const (
		validAt = 271 // conn_param.valid
		idAt    = 272
	)
	command, request := cmdConnect.encode()
	request[validAt] = 1
	native.PutUint32(request[idAt:], uint32(id))
	return command
}

func encodeGetEvent(responseAt uint64) []byte {
	command, request := cmdGetEvent.encode()
	native.PutUint64(request, responseAt)
	return command
}

func decodeEvent(response *[eventSize]byte) event {
	const (
		kindAt   = 12
		statusAt = 16
	)
	return event{
		uid:    native.Uint64(response[:]),
		kind:   Event(native.Uint32(response[kindAt:])),
		status: int32(native.Uint32(response[statusAt:])),
	}
}

// decodeRemote returns the destination GID of the first path.
func decodeRemote(response *[routeSize]byte) [16]byte {
	const dgidAt = 8
	return [16]byte(response[dgidAt:])
}
