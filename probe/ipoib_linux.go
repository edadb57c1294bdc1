package probe

import (
	"encoding/binary"
	"errors"
	"os"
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
	b = append(b, 0, 0, 0, byte(len(address))) // the hardware and packet types are for receiving
	return append(b, address...)
}

func (l *packetLink) writeIPoIB(frame []byte) error {
	dst, typ, payload, _ := wire.ParseIPoIB(frame)
	return l.sendto(payload, sockaddr(l.port.index, typ, dst))
}

func (l *packetLink) sendto(payload, to []byte) error {
	raw, err := l.conn.SyscallConn()
	if err != nil {
		return err
	}
	var errno unix.Errno
	err = raw.Write(func(fd uintptr) bool {
		_, _, errno = unix.Syscall6(unix.SYS_SENDTO, fd, uintptr(unsafe.Pointer(&payload[0])), uintptr(len(payload)),
			0, uintptr(unsafe.Pointer(&to[0])), uintptr(len(to)))
		return !errors.Is(errno, unix.EAGAIN)
	})
	if err == nil && errno != 0 {
		return os.NewSyscallError("sendto", errno)
	}
	return err
}

// ipoibHeader makes up a received packet's header from what the kernel tells of it.
func (p *localPort) ipoibHeader(from *unix.SockaddrLinklayer) []byte {
	dst := p.hw
	if from.Pkttype != unix.PACKET_HOST {
		dst = p.broadcast
	}
	return wire.IPoIB(dst, wire.EtherType(networkOrder(from.Protocol)), nil)
}
