package sim

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"sync"

	"github.com/mdlayher/socket"
	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"github.com/arpflux/arpflux/internal/wire"
)

// responder answers SIDR_REQs for one host as rdma_rxe does. It hears them on a raw IP socket,
// so the kernel has already applied the MAC check, rp_filter and netfilter.
type responder struct {
	ports   []int // the indexes of the RDMA ports
	nl      *netlink.Handle
	sockets []*socket.Conn
	stop    context.CancelFunc
	running sync.WaitGroup
}

// startResponder opens its sockets in the calling thread's namespace.
func startResponder(ports []int) (*responder, error) {
	nl, err := netlink.NewHandle(unix.NETLINK_ROUTE)
	if err != nil {
		return nil, err
	}
	ctx, stop := context.WithCancel(context.Background())
	r := &responder{ports: ports, nl: nl, stop: stop}
	for _, family := range []int{unix.AF_INET, unix.AF_INET6} {
		raw, err := r.listen(family)
		if errors.Is(err, unix.EAFNOSUPPORT) {
			continue
		} else if err != nil {
			return nil, errors.Join(fmt.Errorf("cannot start the CM responder: %w", err), r.Close())
		}
		r.running.Go(func() { r.serve(ctx, raw) })
	}
	return r, nil
}

func (r *responder) Close() error {
	r.stop()
	var err error
	for _, s := range r.sockets {
		err = errors.Join(err, s.Close())
	}
	r.running.Wait()
	r.nl.Close()
	return err
}

// listen returns a raw socket. Beside it goes a sink that nobody reads, without which the kernel
// would answer each question with "port unreachable".
func (r *responder) listen(family int) (*socket.Conn, error) {
	open := func(kind int) (*socket.Conn, error) {
		s, err := socket.Socket(family, kind, unix.IPPROTO_UDP, "cm", nil)
		if err == nil {
			r.sockets = append(r.sockets, s)
		}
		return s, err
	}
	sink, err := open(unix.SOCK_DGRAM)
	if err != nil {
		return nil, err
	}
	raw, err := open(unix.SOCK_RAW)
	if err != nil {
		return nil, err
	}
	if family == unix.AF_INET {
		return raw, errors.Join(
			sink.SetReadBuffer(1),
			sink.Bind(&unix.SockaddrInet4{Port: wire.RoCEPort}),
			raw.SetsockoptInt(unix.IPPROTO_IP, unix.IP_PKTINFO, 1),
			raw.SetsockoptInt(unix.IPPROTO_IP, unix.IP_HDRINCL, 1))
	}
	return raw, errors.Join(
		sink.SetReadBuffer(1),
		sink.SetsockoptInt(unix.IPPROTO_IPV6, unix.IPV6_V6ONLY, 1),
		sink.Bind(&unix.SockaddrInet6{Port: wire.RoCEPort}),
		raw.SetsockoptInt(unix.IPPROTO_IPV6, unix.IPV6_RECVPKTINFO, 1),
		raw.SetsockoptInt(unix.IPPROTO_IPV6, unix.IPV6_HDRINCL, 1))
}

func (r *responder) serve(ctx context.Context, raw *socket.Conn) {
	buf, oob := make([]byte, 512), make([]byte, 64) // a longer packet is no CM message
	for ctx.Err() == nil {
		n, oobn, _, from, err := raw.Recvmsg(context.Background(), buf, oob, 0)
		if err != nil {
			continue // closed, or an ICMP error about an earlier reply
		}
		packet, port := received(buf[:n], oob[:oobn], from)
		if ip, request, ok := parseQuestion(packet); ok && r.holds(port, ip.Dst) {
			reply(raw, ip, request, port)
		}
	}
}

// received gives the whole IP packet, and the index of the port that it came in by.
func received(data, oob []byte, from unix.Sockaddr) (packet []byte, port int) {
	messages, _ := unix.ParseSocketControlMessage(oob)
	if len(messages) == 0 {
		return nil, 0
	}
	info := messages[0].Data
	src, is6 := from.(*unix.SockaddrInet6)
	if !is6 {
		return data, int(binary.NativeEndian.Uint32(info))
	}
	// IPv6 sockets strip the header, but the ICRC masks every field that is not known here.
	ip := wire.IP{Src: netip.AddrFrom16(src.Addr), Dst: netip.AddrFrom16([16]byte(info)), Proto: wire.ProtoUDP, Payload: data}
	return ip.Marshal(), int(binary.NativeEndian.Uint32(info[16:]))
}

// parseQuestion accepts a SIDR_REQ that would pass rxe's checks of its headers.
func parseQuestion(packet []byte) (wire.IP, wire.CM, bool) {
	const defaultPartition, cmQKey = 0x7fff, 0x80010000
	ip, _ := wire.ParseIP(packet)
	udp, _ := wire.ParseUDP(ip.Payload)
	cm, ok := wire.ParseCM(udp.Payload)
	return ip, cm, ok && udp.DstPort == wire.RoCEPort && cm.Attr == wire.AttrSIDRReq &&
		binary.BigEndian.Uint16(udp.Payload[2:])&defaultPartition == defaultPartition &&
		binary.BigEndian.Uint32(udp.Payload[12:]) == cmQKey && wire.ValidICRC(packet)
}

// holds stands in for the port's GID table. It asks the kernel each time, since a command in the
// lab may move addresses.
func (r *responder) holds(port int, addr netip.Addr) bool {
	if !slices.Contains(r.ports, port) {
		return false
	}
	for {
		addrs, err := r.nl.AddrList(device(port), unix.AF_UNSPEC)
		if !errors.Is(err, netlink.ErrDumpInterrupted) {
			return slices.ContainsFunc(addrs, func(a netlink.Addr) bool { return a.IP.Equal(addr.AsSlice()) })
		}
	}
}

// reply goes through the IP stack, tied to the port, so that the port's neighbour table picks
// the MAC. A reply that cannot be sent is lost, as on a real host.
func reply(raw *socket.Conn, question wire.IP, request wire.CM, port int) {
	var to unix.Sockaddr
	var oob []byte
	if question.Src.Is4() {
		to = &unix.SockaddrInet4{Addr: question.Src.As4()}
		oob = unix.PktInfo4(&unix.Inet4Pktinfo{Ifindex: int32(port), Spec_dst: question.Dst.As4()})
	} else {
		to = &unix.SockaddrInet6{Addr: question.Src.As16()}
		oob = unix.PktInfo6(&unix.Inet6Pktinfo{Ifindex: uint32(port), Addr: question.Dst.As16()})
	}
	_, _ = raw.Sendmsg(context.Background(), wire.SIDRReply(question.Dst, question.Src, request), oob, to, 0)
}
