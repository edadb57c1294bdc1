package kernel_test

import (
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/wire"
	"github.com/arpflux/arpflux/sim"
)

const (
	markerType  = 0x88b5 // set aside for experiments
	discardPort = 9
)

var errLost = errors.New("the marker frame did not arrive")

var peerMAC = net.HardwareAddr{2, 0, 0, 0, 0, 0}

// oracle asks the real kernel, by watching the frames that the subject's ports transmit. A lab that
// cannot be asked is a panic, which consult turns into an error.
type oracle struct {
	tap, peer int // packet sockets
	peerIndex int
	nl        *netlink.Handle
	ports     map[int]string
	buf       [256]byte
}

type oracleError struct{ error }

func check(err error) {
	if err != nil {
		panic(oracleError{err})
	}
}

func must[T any](v T, err error) T {
	check(err)
	return v
}

// consult calls f inside the subject.
func consult(lab *sim.Lab, f func(*oracle)) error {
	o := &oracle{ports: map[int]string{}}
	if err := lab.Do("peer", func() error {
		link, err := netlink.LinkByName("eth0")
		if err == nil {
			o.peerIndex = link.Attrs().Index
			o.peer, err = unix.Socket(unix.AF_PACKET, unix.SOCK_RAW|unix.SOCK_CLOEXEC, 0)
		}
		return err
	}); err != nil {
		return err
	}
	defer unix.Close(o.peer)
	return lab.Do("subject", func() (err error) {
		defer func() {
			if r := recover(); r != nil {
				failure, ok := r.(oracleError)
				if !ok {
					panic(r)
				}
				err = failure.error
			}
		}()
		defer pin()()
		all := int(binary.NativeEndian.Uint16([]byte{0, unix.ETH_P_ALL}))
		o.tap = must(unix.Socket(unix.AF_PACKET, unix.SOCK_RAW|unix.SOCK_CLOEXEC, all))
		defer unix.Close(o.tap)
		check(unix.SetsockoptTimeval(o.tap, unix.SOL_SOCKET, unix.SO_RCVTIMEO, &unix.Timeval{Sec: 30}))
		defer unix.Close(sink())
		o.nl = must(netlink.NewHandle(unix.NETLINK_ROUTE))
		defer o.nl.Close()
		for _, link := range must(o.nl.LinkList()) {
			if link.Type() == "veth" {
				o.ports[link.Attrs().Index] = link.Attrs().Name
			}
		}
		f(o)
		return nil
	})
}

// sink takes the datagrams that stay in the host, which would else answer with ICMP.
func sink() int {
	if err := os.WriteFile("/proc/sys/net/ipv4/udp_l3mdev_accept", []byte("1"), 0); !errors.Is(err, os.ErrNotExist) && !errors.Is(err, os.ErrPermission) {
		check(err)
	}
	s := must(unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0))
	check(unix.Bind(s, &unix.SockaddrInet4{Port: discardPort}))
	return s
}

// pin keeps the thread on one processor, whose queue of frames keeps their order.
func pin() (undo func()) {
	var allowed, one unix.CPUSet
	check(unix.SchedGetaffinity(0, &allowed))
	for cpu, skip := 0, unix.Gettid()%allowed.Count(); one.Count() == 0; cpu++ {
		if allowed.IsSet(cpu) {
			if skip--; skip < 0 {
				one.Set(cpu)
			}
		}
	}
	check(unix.SchedSetaffinity(0, &one))
	return func() { _ = unix.SchedSetaffinity(0, &allowed) }
}

func (o *oracle) broadcast(typ wire.EtherType, payload []byte) {
	frame := wire.Ethernet(wire.Broadcast, evidence.HWAddrFrom(peerMAC), typ, payload)
	check(unix.Sendto(o.peer, frame, 0, &unix.SockaddrLinklayer{Ifindex: o.peerIndex}))
}

// settle gives f each frame transmitted so far. It waits for a marker frame, not for a time: when
// that arrives, the subject has dealt with everything sent before it.
func (o *oracle) settle(f func(port string, typ wire.EtherType, payload []byte)) {
	o.broadcast(markerType, make([]byte, 46))
	for {
		n, from, err := unix.Recvfrom(o.tap, o.buf[:], 0)
		if errors.Is(err, unix.EINTR) {
			continue
		} else if err != nil {
			check(fmt.Errorf("%w: %w", errLost, err))
		}
		link, _ := from.(*unix.SockaddrLinklayer)
		port, typ := o.ports[link.Ifindex], wire.EtherType(binary.BigEndian.Uint16(o.buf[12:]))
		if port == "eth0" && typ == markerType {
			return
		} else if port != "" && link.Pkttype == unix.PACKET_OUTGOING {
			f(port, typ, o.buf[wire.EthernetLen:n])
		}
	}
}

// ask broadcasts a request, and gives the ports that reply.
func (o *oracle) ask(sender, target netip.Addr) map[string]bool {
	request := wire.ARP{SenderHW: evidence.HWAddrFrom(peerMAC), TargetHW: evidence.HWAddrFrom(make([]byte, 6)), Sender: sender, Target: target}
	o.broadcast(wire.TypeARP, request.Marshal())
	replied := map[string]bool{}
	o.settle(func(port string, typ wire.EtherType, payload []byte) {
		if a, ok := wire.ParseARP(payload); typ == wire.TypeARP && ok && a.Reply && a.Sender == target && a.Target == sender {
			replied[port] = true
		}
	})
	return replied
}

// forget empties the neighbour table.
func (o *oracle) forget() {
	for _, n := range o.neighbors() {
		if err := o.nl.NeighDel(&n); !errors.Is(err, unix.ENOENT) { // a list can repeat one while other labs grow the table
			check(err)
		}
	}
}

func (o *oracle) neighbors() []netlink.Neigh {
	for {
		if all, err := o.nl.NeighList(0, unix.AF_INET); !errors.Is(err, netlink.ErrDumpInterrupted) {
			return must(all, err)
		}
	}
}

// departure is what became of a packet. Frames fill in what they show.
type departure struct {
	refused                    bool
	port                       string
	nextHop, source, announced netip.Addr
}

// send sends a datagram with the neighbour table empty, and leaves it so.
func (o *oracle) send(vrf string, source, destination netip.Addr) (d departure) {
	s := must(unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0))
	defer unix.Close(s)
	check(unix.SetsockoptInt(s, unix.IPPROTO_IP, unix.IP_TTL, 1)) // so that no other port forwards it
	if vrf != "" {
		check(unix.BindToDevice(s, vrf))
	}
	if source.IsValid() {
		check(unix.SetsockoptInt(s, unix.IPPROTO_IP, unix.IP_FREEBIND, 1)) // leave the judgement to the route lookup
		check(unix.Bind(s, &unix.SockaddrInet4{Addr: source.As4()}))
	}
	if unix.Sendto(s, nil, 0, &unix.SockaddrInet4{Addr: destination.As4(), Port: discardPort}) != nil {
		return departure{refused: true}
	}
	watch := func(port string, typ wire.EtherType, payload []byte) {
		if a, ok := wire.ParseARP(payload); typ == wire.TypeARP && ok && !a.Reply && d.port == "" {
			d.port, d.nextHop, d.announced = port, a.Target, a.Sender
		} else if ip, ok := wire.ParseIP(payload); typ == wire.TypeIPv4 && ok && ip.Proto == unix.IPPROTO_UDP && !d.source.IsValid() {
			d.port, d.source = port, ip.Src
		}
	}
	o.settle(watch)
	for _, n := range o.neighbors() {
		if n.State != netlink.NUD_INCOMPLETE {
			continue
		}
		if d.port == "" { // a port without a carrier shows only here
			d.port = o.ports[n.LinkIndex]
			d.nextHop, _ = netip.AddrFromSlice(n.IP.To4())
		}
		n.State, n.HardwareAddr = netlink.NUD_REACHABLE, peerMAC // which lets the datagram go
		check(o.nl.NeighSet(&n))
	}
	for range 3 { // the subject's ports may answer each other
		o.settle(watch)
	}
	o.forget()
	return d
}
