package socket

import (
	"encoding/binary"
	"os"
	"slices"
	"syscall"
	"time"
	"unsafe"

	"github.com/mdlayher/packet"
	"golang.org/x/sys/unix"

	"github.com/arpflux/arpflux/internal/wire"
)

const (
	// etherTypeOffset is where an Ethernet frame has its type, or its first VLAN tag.
	etherTypeOffset = wire.EthernetLen - 2
	// maxRelayed is more than the length of a frame at the largest MTU.
	maxRelayed = 1<<16 + 64
)

// Relay is a packet socket that receives whole Ethernet frames from every port of a namespace, in
// the order of their arrival, and sends them by any port. It does not hear what it sends. Only one
// goroutine may receive. Whoever sends to it needs DisableOffloads.
type Relay struct {
	conn    *packet.Conn
	raw     syscall.RawConn
	buf     [maxRelayed]byte
	control [controlLen]byte
}

// OpenRelay starts to queue the frames of every port.
func OpenRelay() (*Relay, error) {
	conn, raw, err := listen(0, packet.Raw, nil)
	if err != nil {
		return nil, err
	}
	enlargeReceiveBuffer(raw)
	if err := setOption(raw, unix.SOL_PACKET, unix.PACKET_AUXDATA, 1); err != nil {
		conn.Close()
		return nil, err
	}
	return &Relay{conn: conn, raw: raw}, nil
}

// Receive gives a new copy of the next frame, and the index of its port. It fails with
// os.ErrDeadlineExceeded at the deadline, unless that is zero.
func (r *Relay) Receive(deadline time.Time) (frame []byte, index int, err error) {
	if err := r.conn.SetReadDeadline(deadline); err != nil {
		return nil, 0, cause(err)
	}
	err = blocking(r.raw.Read, "recvmsg", func(fd int) error {
		length, controlUsed, _, from, err := unix.Recvmsg(fd, r.buf[:], r.control[:], 0)
		if err != nil {
			return err
		}
		if link, ok := from.(*unix.SockaddrLinklayer); ok {
			index = link.Ifindex
		}
		frame = slices.Concat(r.buf[:etherTypeOffset], vlanTag(r.control[:controlUsed]), r.buf[etherTypeOffset:length])
		return nil
	})
	return frame, index, err
}

// vlanTag gives the tag that the kernel took out of a frame, or nil if it had none.
func vlanTag(control []byte) []byte {
	if len(control) < unix.SizeofCmsghdr {
		return nil
	}
	_, data, _, err := unix.ParseOneSocketControlMessage(control)
	if err != nil {
		return nil
	}
	var aux unix.TpacketAuxdata
	_, err = binary.Decode(data, binary.NativeEndian, &aux)
	if err != nil || aux.Status&unix.TP_STATUS_VLAN_VALID == 0 {
		return nil
	}
	tag := binary.BigEndian.AppendUint16(nil, aux.Vlan_tpid)
	return binary.BigEndian.AppendUint16(tag, aux.Vlan_tci)
}

// Send transmits a frame by the port of that index. It never waits.
func (r *Relay) Send(frame []byte, index int) error {
	return control(r.raw, "sendto", func(fd int) error { return writeEthernet(fd, index, frame) })
}

// Drops is as for a Link.
func (r *Relay) Drops() int { return drops(r.conn) }

// Close ends a Receive that is waiting.
func (r *Relay) Close() error { return cause(r.conn.Close()) }

// DisableOffloads does as 'ethtool -K PORT tx off' in the calling thread's namespace. A veth then
// sends frames as a wire would carry them: within the MTU, and with their checksums filled in.
func DisableOffloads(port string) error {
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return os.NewSyscallError("socket", err)
	}
	defer unix.Close(fd)

	// These are the kernel's struct ethtool_value and struct ifreq.
	setting := &struct{ command, value uint32 }{command: unix.ETHTOOL_STXCSUM}
	request := struct {
		name [unix.IFNAMSIZ]byte
		data unsafe.Pointer
		_    [16]byte
	}{data: unsafe.Pointer(setting)}
	copy(request.name[:], port)
	_, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(fd), unix.SIOCETHTOOL, uintptr(unsafe.Pointer(&request)))
	if errno != 0 {
		return os.NewSyscallError("ioctl", errno)
	}
	return nil
}
