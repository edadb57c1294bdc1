package kerneltest

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"net"

	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/layers"
	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"
)

// markerType is an EtherType that is set aside for experiments.
const markerType layers.EthernetType = 0x88b5

var (
	errMarkerLost = errors.New("the marker frame did not arrive")
	peerMAC       = net.HardwareAddr{2, 0, 0, 0, 0, 0}
)

// tap hears every frame of the subject, and sends frames from the peer. It is for the one thread
// that is inside the subject. Its sockets block, so that the thread does all the work, in order.
type tap struct {
	listener int // a packet socket in the subject
	sender   int // a packet socket in the peer
	toLAN    unix.SockaddrLinklayer

	netlink *netlink.Handle // in the subject
	ports   map[int]string  // the names of the subject's cabled ports, by interface index
	markers uint32          // how many were sent
}

// withTap calls f inside the subject.
func (s *Subject) withTap(f func(*tap) error) {
	s.T.Helper()
	t := &tap{ports: map[int]string{}}
	s.peer.Do(func() error {
		link, err := net.InterfaceByName(s.peer.Ports[0].Name)
		if err != nil {
			return err
		}
		t.toLAN.Ifindex = link.Index
		t.sender, err = unix.Socket(unix.AF_PACKET, unix.SOCK_RAW|unix.SOCK_CLOEXEC, 0)
		return err
	})
	defer unix.Close(t.sender)

	s.Do(func() (err error) {
		everyType := int(binary.NativeEndian.Uint16([]byte{0, unix.ETH_P_ALL}))
		t.listener, err = unix.Socket(unix.AF_PACKET, unix.SOCK_RAW|unix.SOCK_CLOEXEC, everyType)
		if err != nil {
			return err
		}
		defer unix.Close(t.listener)
		t.netlink, err = netlink.NewHandle(unix.NETLINK_ROUTE)
		if err != nil {
			return err
		}
		defer t.netlink.Close()

		// The timeout only ends a hang.
		timeout := unix.SetsockoptTimeval(t.listener, unix.SOL_SOCKET, unix.SO_RCVTIMEO, &unix.Timeval{Sec: 30})
		if err := errors.Join(timeout, t.listPorts(), pinThread()); err != nil {
			return err
		}
		return f(t)
	})
}

func (t *tap) listPorts() error {
	links, err := t.netlink.LinkList()
	for _, link := range links {
		if link.Type() == "veth" {
			t.ports[link.Attrs().Index] = link.Attrs().Name
		}
	}
	return err
}

// pinThread keeps the lab's disposable thread on one processor, whose queue keeps frames in order.
func pinThread() error {
	var allowed unix.CPUSet
	if err := unix.SchedGetaffinity(0, &allowed); err != nil {
		return err
	}
	var processors []int
	for cpu := 0; len(processors) < allowed.Count(); cpu++ {
		if allowed.IsSet(cpu) {
			processors = append(processors, cpu)
		}
	}
	var one unix.CPUSet
	one.Set(processors[unix.Gettid()%len(processors)]) // which spreads the labs over all of them
	return unix.SchedSetaffinity(0, &one)
}

// broadcast sends a frame from the peer.
func (t *tap) broadcast(etherType layers.EthernetType, payload gopacket.SerializableLayer) error {
	frame := gopacket.NewSerializeBuffer()
	header := &layers.Ethernet{SrcMAC: peerMAC, DstMAC: layers.EthernetBroadcast, EthernetType: etherType}
	if err := gopacket.SerializeLayers(frame, gopacket.SerializeOptions{FixLengths: true}, header, payload); err != nil {
		return err
	}
	return unix.Sendto(t.sender, frame.Bytes(), 0, &t.toLAN)
}

// drain gives f each frame that the subject has transmitted so far. It waits for a marker frame, and
// not for a time: when that arrives, the subject has dealt with everything that was sent before it.
func (t *tap) drain(f func(port string, frame gopacket.Packet)) error {
	t.markers++
	// Each port hears the marker, so the copies of the last one may still be in the queue.
	marker := binary.BigEndian.AppendUint32(nil, t.markers)
	if err := t.broadcast(markerType, gopacket.Payload(marker)); err != nil {
		return err
	}
	const headerLength = 14
	buffer := make([]byte, 256)
	for {
		n, from, err := unix.Recvfrom(t.listener, buffer, 0)
		if errors.Is(err, unix.EINTR) {
			continue
		}
		if err != nil {
			return fmt.Errorf("%w: %w", errMarkerLost, err)
		}
		link, _ := from.(*unix.SockaddrLinklayer)
		etherType := layers.EthernetType(binary.BigEndian.Uint16(buffer[headerLength-2:]))
		switch {
		case etherType == markerType && bytes.HasPrefix(buffer[headerLength:], marker):
			return nil
		case link.Pkttype == unix.PACKET_OUTGOING && t.ports[link.Ifindex] != "":
			f(t.ports[link.Ifindex], gopacket.NewPacket(buffer[:n], layers.LayerTypeEthernet, gopacket.Default))
		}
	}
}
