package twin

import (
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"github.com/arpflux/arpflux/internal/wire"
)

// Everything here acts on the calling thread's namespace, so it belongs inside Lab.Do.

// addStandIns adds a port that is down for each name that no port has.
func addStandIns(names []string) error {
	for _, name := range names {
		attrs := netlink.NewLinkAttrs()
		attrs.Name = name
		// A lab needs bridges anyway, while the kernel may lack dummy ports.
		if err := netlink.LinkAdd(&netlink.Bridge{LinkAttrs: attrs}); err != nil && !errors.Is(err, unix.EEXIST) {
			return err
		}
	}
	return nil
}

// hold adds addresses to ports, or takes them away.
func hold(addresses map[string][]netip.Prefix, held bool) error {
	change := netlink.AddrDel
	if held {
		change = netlink.AddrAdd
	}
	for port, all := range addresses {
		link, err := netlink.LinkByName(port)
		if err != nil {
			return err
		}
		for _, a := range all {
			if err := change(link, &netlink.Addr{IPNet: &net.IPNet{IP: a.Addr().AsSlice(), Mask: net.CIDRMask(a.Bits(), a.Addr().BitLen())}}); err != nil {
				return fmt.Errorf("cannot move the prober's address %s: %w", a, err)
			}
		}
	}
	return nil
}

// forget is 'ip neigh flush' for the addresses, or for all if they are nil.
func forget(addresses []netip.Addr) error {
	entries, err := netlink.NeighList(0, unix.AF_INET)
	for errors.Is(err, netlink.ErrDumpInterrupted) {
		entries, err = netlink.NeighList(0, unix.AF_INET)
	}
	for _, n := range entries {
		a, _ := netip.AddrFromSlice(n.IP)
		if n.State&(unix.NUD_PERMANENT|unix.NUD_NOARP) != 0 || addresses != nil && !slices.Contains(addresses, a.Unmap()) {
			continue
		}
		if err := netlink.NeighDel(&n); err != nil && !errors.Is(err, unix.ENOENT) {
			return err
		}
	}
	return err
}

// depart sends one datagram and watches every port. The kernel transmits the datagram, or the
// request for its next hop, before sendto returns, so there is nothing to wait for.
func depart(source, peer netip.Addr, vrf string) (departure, error) {
	const discardPort = 9
	if err := forget(nil); err != nil {
		return departure{}, err
	}
	all := binary.NativeEndian.Uint16(binary.BigEndian.AppendUint16(nil, unix.ETH_P_ALL))
	tap, err := unix.Socket(unix.AF_PACKET, unix.SOCK_DGRAM|unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC, int(all))
	if err != nil {
		return departure{}, err
	}
	defer unix.Close(tap)
	udp, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return departure{}, err
	}
	defer unix.Close(udp)
	if vrf != "" {
		err = unix.BindToDevice(udp, vrf)
	}
	if err := errors.Join(err, unix.Bind(udp, &unix.SockaddrInet4{Addr: source.As4()})); err != nil {
		return departure{}, err
	}
	err = unix.Sendto(udp, []byte("arpflux"), 0, &unix.SockaddrInet4{Addr: peer.As4(), Port: discardPort})
	if slices.Contains([]error{unix.ENETUNREACH, unix.EHOSTUNREACH, unix.EACCES, unix.EINVAL}, err) { // the routes refuse it
		return departure{}, nil
	} else if err != nil {
		return departure{}, err
	}
	return firstOut(tap, source, vrf)
}

func firstOut(tap int, source netip.Addr, vrf string) (departure, error) {
	buffer := make([]byte, 128)
	for {
		n, from, err := unix.Recvfrom(tap, buffer, 0)
		if errors.Is(err, unix.EAGAIN) {
			return departure{}, nil
		} else if err != nil {
			return departure{}, err
		}
		at, ok := from.(*unix.SockaddrLinklayer)
		if !ok || at.Pkttype != unix.PACKET_OUTGOING {
			continue
		}
		var left departure
		switch wire.EtherType(binary.BigEndian.Uint16(binary.NativeEndian.AppendUint16(nil, at.Protocol))) {
		case wire.TypeARP:
			request, parsed := wire.ParseARP(buffer[:n])
			ok, left.sender = parsed && !request.Reply, request.Sender
		case wire.TypeIPv4:
			packet, parsed := wire.ParseIP(buffer[:n])
			ok = parsed && packet.Src == source && packet.Proto == wire.ProtoUDP
		default:
			ok = false
		}
		if !ok {
			continue
		}
		link, err := netlink.LinkByIndex(at.Ifindex)
		if err != nil {
			return departure{}, err
		}
		if left.port = link.Attrs().Name; left.port != vrf { // a VRF sees the packet before its port does
			return left, nil
		}
	}
}
