package socket

import (
	"encoding/binary"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/wire"
)

// sockaddr builds a struct sockaddr_ll with room for any address. The one in x/sys/unix has the
// header's 8 bytes, and the kernel wants all 20 of an IPoIB address.
func sockaddr(index int, typ wire.EtherType, dst evidence.HWAddr) []byte {
	address := dst.Bytes()
	b := binary.NativeEndian.AppendUint16(nil, unix.AF_PACKET)
	b = binary.BigEndian.AppendUint16(b, uint16(typ))
	b = binary.NativeEndian.AppendUint32(b, uint32(index))
	b = append(b, 0, 0, 0) // The hardware and packet types are for receiving.
	b = append(b, byte(len(address)))
	return append(b, address...)
}

// writeIPoIB sends a frame's payload, and gives the kernel what its header says as the address.
func writeIPoIB(fd, index int, frame []byte) error {
	dst, typ, payload, ok := wire.ParseIPoIB(frame)
	if !ok || len(payload) == 0 {
		return unix.EINVAL
	}
	to := sockaddr(index, typ, dst)
	_, _, errno := unix.Syscall6(unix.SYS_SENDTO, uintptr(fd),
		uintptr(unsafe.Pointer(&payload[0])), uintptr(len(payload)), 0,
		uintptr(unsafe.Pointer(&to[0])), uintptr(len(to)))
	if errno != 0 {
		return errno
	}
	return nil
}

// ipoibHeader makes up a received packet's header from what the kernel tells of it.
func ipoibHeader(port Port, from *unix.SockaddrLinklayer) []byte {
	dst := port.HWAddr
	if from.Pkttype != unix.PACKET_HOST {
		dst = port.Broadcast
	}
	return wire.IPoIB(dst, wire.EtherType(networkOrder(from.Protocol)), nil)
}
