package rdma

import (
	"encoding/binary"
	"math"
	"net/netip"
	"time"
)

// ABI 4 of /dev/infiniband/rdma_cm (rdma/rdma_user_cm.h). Its 64-bit fields are aligned alike on
// every architecture, so only the byte order varies.
const (
	cmdCreateID     = 0
	cmdDestroyID    = 1
	cmdResolveIP    = 3
	cmdResolveRoute = 4
	cmdQueryRoute   = 5
	cmdConnect      = 6
	cmdGetEvent     = 12

	// The UDP port space sends a SIDR_REQ. The TCP one would send a REQ, which can tear down a
	// live connection.
	portSpaceUDP = 0x0111

	headerSize = 8
	routeSize  = 208
	eventSize  = 336

	linuxInet  = 2
	linuxInet6 = 10
)

var native = binary.NativeEndian

// id names one of the kernel's rdma_cm_ids. Numbers are reused, so events are matched by our uid.
type id uint32

type event struct {
	uid    uint64
	kind   Event
	status int32
}

func command(number uint32, in, out uint16) (whole, payload []byte) {
	whole = make([]byte, headerSize+in)
	native.PutUint32(whole, number)
	native.PutUint16(whole[4:], in)
	native.PutUint16(whole[6:], out)
	return whole, whole[headerSize:]
}

func encodeCreate(response, uid uint64) []byte {
	b, p := command(cmdCreateID, 24, 4)
	native.PutUint64(p, uid)
	native.PutUint64(p[8:], response)
	native.PutUint16(p[16:], portSpaceUDP)
	return b
}

func encodeDestroy(response uint64, i id) []byte {
	b, p := command(cmdDestroyID, 16, 4)
	native.PutUint64(p, response)
	native.PutUint32(p[8:], uint32(i))
	return b
}

// encodeResolve leaves both ports 0. The kernel then picks the source's, and the destination's
// names a service that cannot exist, since binding to port 0 gives some other port.
func encodeResolve(i id, q Question, limit time.Duration) []byte {
	b, p := command(cmdResolveIP, 64, 0)
	putSockaddr(p, q.Source, q.Index)
	putSockaddr(p[28:], q.Target, q.Index)
	native.PutUint32(p[56:], uint32(i))
	native.PutUint32(p[60:], milliseconds(limit))
	return b
}

func putSockaddr(p []byte, a netip.Addr, index int) {
	switch a = a.Unmap(); {
	case a.Is4():
		native.PutUint16(p, linuxInet)
		copy(p[4:], a.AsSlice())
	case a.Is6():
		native.PutUint16(p, linuxInet6)
		copy(p[8:], a.AsSlice())
		if a.IsLinkLocalUnicast() {
			native.PutUint32(p[24:], uint32(index))
		}
	}
}

func milliseconds(d time.Duration) uint32 {
	return uint32(min(max(d.Milliseconds(), 1), math.MaxInt32))
}

func encodeRoute(i id, limit time.Duration) []byte {
	b, p := command(cmdResolveRoute, 8, 0)
	native.PutUint32(p, uint32(i))
	native.PutUint32(p[4:], milliseconds(limit))
	return b
}

func encodeQuery(response uint64, i id) []byte {
	b, p := command(cmdQueryRoute, 16, routeSize)
	native.PutUint64(p, response)
	native.PutUint32(p[8:], uint32(i))
	return b
}

func encodeConnect(i id) []byte {
	b, p := command(cmdConnect, 288, 0)
	p[271] = 1 // conn_param.valid
	native.PutUint32(p[272:], uint32(i))
	return b
}

func encodeGetEvent(response uint64) []byte {
	b, p := command(cmdGetEvent, 8, eventSize)
	native.PutUint64(p, response)
	return b
}

func decodeEvent(b *[eventSize]byte) event {
	return event{native.Uint64(b[:]), Event(native.Uint32(b[12:])), int32(native.Uint32(b[16:]))}
}

func decodeRemote(b *[routeSize]byte) [16]byte { return [16]byte(b[8:]) }
