package probe

import (
	"context"
	"encoding/binary"
	"errors"
	"time"
	"unsafe"

	"github.com/mdlayher/socket"
	"golang.org/x/sys/unix"

	"github.com/arpflux/arpflux/internal/wire"
)

const (
	receiveBuffer = 8 << 20
	// sendTimeout keeps a stuck transmit queue from hanging the probe.
	sendTimeout = time.Second
)

// packetLink is an AF_PACKET socket on one port.
type packetLink struct {
	conn *socket.Conn
	port *localPort
	oob  []byte
}

func openLink(p *localPort) (link, error) {
	program, err := filter()
	if err != nil {
		return nil, err
	}
	// Protocol 0 hears nothing until the filter is on and the socket is bound.
	kind := unix.SOCK_RAW
	if p.hw.IsInfiniBand() { // whose link header is the driver's own business
		kind = unix.SOCK_DGRAM
	}
	c, err := socket.Socket(unix.AF_PACKET, kind, 0, "packet", nil)
	if err != nil {
		return nil, err
	}
	// Both only save work: old kernels lack the first, and drops are counted whatever the second gives.
	_ = c.SetsockoptInt(unix.SOL_PACKET, unix.PACKET_IGNORE_OUTGOING, 1)
	_ = c.SetReadBuffer(receiveBuffer)
	err = errors.Join(c.SetBPF(program), c.SetsockoptInt(unix.SOL_SOCKET, unix.SO_TIMESTAMPNS, 1))
	if err == nil {
		err = c.Bind(&unix.SockaddrLinklayer{Protocol: networkOrder(unix.ETH_P_ALL), Ifindex: p.index})
	}
	if err != nil {
		c.Close()
		return nil, err
	}
	return &packetLink{conn: c, port: p, oob: make([]byte, 64)}, nil
}

func (l *packetLink) send(frame []byte) error {
	if err := l.conn.SetWriteDeadline(time.Now().Add(sendTimeout)); err != nil {
		return err
	}
	err := l.write(frame)
	for try := 0; errors.Is(err, unix.ENOBUFS) && try < 20; try++ { // the port's queue is full
		time.Sleep(time.Millisecond)
		err = l.write(frame)
	}
	return err
}

func (l *packetLink) write(frame []byte) error {
	if l.port.hw.IsInfiniBand() {
		return l.writeIPoIB(frame)
	}
	to := &unix.SockaddrLinklayer{Protocol: binary.NativeEndian.Uint16(frame[12:]), Ifindex: l.port.index}
	return l.conn.Sendto(context.Background(), frame, 0, to)
}

func (l *packetLink) receive(buf []byte) (int, time.Time, error) {
	header := 0
	if l.port.hw.IsInfiniBand() {
		header = wire.IPoIBLen
	}
	n, oobn, _, from, err := l.conn.Recvmsg(context.Background(), buf[header:], l.oob, unix.MSG_TRUNC)
	if err != nil {
		return 0, time.Time{}, err
	}
	if from, ok := from.(*unix.SockaddrLinklayer); ok && header > 0 {
		n += copy(buf, l.port.ipoibHeader(from))
	}
	at := time.Now()
	if oobn >= unix.SizeofCmsghdr {
		h, data, _, err := unix.ParseOneSocketControlMessage(l.oob[:oobn])
		if err == nil && h.Type == unix.SO_TIMESTAMPNS && len(data) >= int(unsafe.Sizeof(unix.Timespec{})) {
			at = time.Unix((*unix.Timespec)(unsafe.Pointer(&data[0])).Unix())
		}
	}
	return n, at, nil
}

func (l *packetLink) close() int {
	defer l.conn.Close()
	stats, err := l.conn.GetsockoptTpacketStats(unix.SOL_PACKET, unix.PACKET_STATISTICS)
	if err != nil {
		return 0
	}
	return int(stats.Drops)
}

func networkOrder(v uint16) uint16 {
	return binary.NativeEndian.Uint16(binary.BigEndian.AppendUint16(nil, v))
}
