package socket

import (
	"errors"
	"io"
	"syscall"

	"github.com/mdlayher/packet"
	"golang.org/x/sys/unix"

	"github.com/arpflux/arpflux/internal/wire"
)

// Tap is a packet socket that hears every port of a namespace, in both directions.
type Tap struct {
	conn *packet.Conn
	raw  syscall.RawConn
}

// Tapped is one packet that a Tap heard.
type Tapped struct {
	Index    int // of the port
	Outgoing bool
	Type     wire.EtherType
	Payload  []byte // what follows the link header, as far as the caller's buffer holds it
}

// OpenTap starts to queue the packets of every port.
func OpenTap() (*Tap, error) {
	conn, raw, err := listen(0, packet.Datagram, nil)
	if err != nil {
		return nil, err
	}
	return &Tap{conn: conn, raw: raw}, nil
}

// Next reads the oldest queued packet into buf. It never waits, and returns io.EOF if there is none.
func (t *Tap) Next(buf []byte) (Tapped, error) {
	var tapped Tapped
	err := control(t.raw, "recvfrom", func(fd int) error {
		n, from, err := unix.Recvfrom(fd, buf, 0)
		if err != nil {
			return err
		}
		tapped.Payload = buf[:n]
		if link, ok := from.(*unix.SockaddrLinklayer); ok {
			tapped.Index = link.Ifindex
			tapped.Outgoing = link.Pkttype == unix.PACKET_OUTGOING
			tapped.Type = wire.EtherType(networkOrder(link.Protocol))
		}
		return nil
	})
	if errors.Is(err, unix.EAGAIN) {
		return Tapped{}, io.EOF
	}
	return tapped, err
}

// Close discards what is still queued.
func (t *Tap) Close() error { return cause(t.conn.Close()) }
