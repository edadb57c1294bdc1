package test

import (
	"encoding/binary"
	"errors"
	"net"
	"slices"
	"testing"
	"time"
	"unsafe"

	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/layers"
	"golang.org/x/sys/unix"

	"github.com/arpflux/arpflux/internal/testlab"
	"github.com/arpflux/arpflux/internal/testlab/lab"
)

// tap records a port's cable from the fabric's end, so it trusts nothing that the prober says.
// The socket's buffer holds a few hundred frames between reads.
type tap struct {
	t    testing.TB
	fd   int
	seen []frame
}

// frame is what a tap saw.
type frame struct {
	gopacket.Packet
	at   time.Time
	sent bool // by the tapped port, rather than to it
}

func (f frame) isARP(op uint16) bool {
	arp, ok := f.Layer(layers.LayerTypeARP).(*layers.ARP)
	return ok && arp.Operation == op
}

func (f frame) source() string { return net.HardwareAddr(f.Data()[6:12]).String() }

// newTap starts recording, until the test ends.
func newTap(l *lab.Lab, p lab.Port) *tap {
	l.T.Helper()
	tp := &tap{t: l.T}
	link := l.Switch().Interface(p.Uplink)
	l.Switch().Do(func() (err error) {
		tp.fd, err = unix.Socket(unix.AF_PACKET, unix.SOCK_RAW|unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC, 0)
		if err != nil {
			return err
		}
		all := binary.NativeEndian.Uint16(binary.BigEndian.AppendUint16(nil, unix.ETH_P_ALL))
		return errors.Join(
			unix.SetsockoptInt(tp.fd, unix.SOL_SOCKET, unix.SO_RCVBUF, 4<<20),
			unix.SetsockoptInt(tp.fd, unix.SOL_SOCKET, unix.SO_TIMESTAMPNS, 1),
			unix.Bind(tp.fd, &unix.SockaddrLinklayer{Protocol: all, Ifindex: link.Index}))
	})
	l.T.Cleanup(func() { _ = unix.Close(tp.fd) })
	return tp
}

// frames returns every frame so far that matches.
func (tp *tap) frames(match func(frame) bool) []frame {
	tp.t.Helper()
	for {
		data := make([]byte, 2048)
		oob := make([]byte, 64)
		n, oobn, _, from, err := unix.Recvmsg(tp.fd, data, oob, 0)
		if errors.Is(err, unix.EAGAIN) {
			break
		}
		messages, parseErr := unix.ParseSocketControlMessage(oob[:max(oobn, 0)])
		if err != nil || parseErr != nil || len(messages) != 1 {
			tp.t.Fatalf("reading the tap: %v, %v, %d timestamps", err, parseErr, len(messages))
		}
		tp.seen = append(tp.seen, frame{
			Packet: gopacket.NewPacket(data[:n], layers.LayerTypeEthernet, gopacket.Default),
			at:     time.Unix((*unix.Timespec)(unsafe.Pointer(&messages[0].Data[0])).Unix()),
			sent:   from.(*unix.SockaddrLinklayer).Pkttype != unix.PACKET_OUTGOING,
		})
	}
	stats, err := unix.GetsockoptTpacketStats(tp.fd, unix.SOL_PACKET, unix.PACKET_STATISTICS)
	if err != nil || stats.Drops > 0 {
		tp.t.Fatalf("the tap lost frames: %+v, %v", stats, err)
	}
	return slices.DeleteFunc(slices.Clone(tp.seen), func(f frame) bool { return !match(f) })
}

func (tp *tap) await(what string, match func(frame) bool) {
	tp.t.Helper()
	testlab.Await(tp.t, what, func() bool { return len(tp.frames(match)) > 0 })
}

func sent(f frame) bool { return f.sent }

// asked leaves out the ARP replies that a port's kernel owes to others.
func asked(f frame) bool { return f.sent && !f.isARP(layers.ARPReply) }

func heardReply(f frame) bool { return !f.sent && f.isARP(layers.ARPReply) }

// misannounces matches a request that pairs p's address with another port.
func misannounces(p lab.Port) func(frame) bool {
	return func(f frame) bool {
		arp, ok := f.Layer(layers.LayerTypeARP).(*layers.ARP)
		return ok && arp.Operation == layers.ARPRequest &&
			net.IP(arp.SourceProtAddress).String() == p.Addr && f.source() != p.MAC
	}
}
