package probe

import (
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"net/netip"

	"github.com/vishvananda/netlink"
	"github.com/vishvananda/netlink/nl"
	"golang.org/x/sys/unix"

	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/wire"
	"github.com/arpflux/arpflux/internal/words/safe"
)

func localPorts() ([]*localPort, error) {
	links, err := dump(netlink.LinkList)
	if err != nil {
		return nil, fmt.Errorf("listing this host's ports: %w", err)
	}
	vrfs := map[int]bool{}
	for _, l := range links {
		vrfs[l.Attrs().Index] = l.Type() == "vrf"
	}
	var ports []*localPort
	byIndex := map[int]*localPort{}
	for _, l := range links {
		a := l.Attrs()
		p := &localPort{name: a.Name, index: a.Index, hw: evidence.HWAddrFrom(a.HardwareAddr), broadcast: wire.Broadcast}
		if vrfs[a.MasterIndex] {
			p.vrf = a.MasterIndex
		}
		if p.hw.IsInfiniBand() {
			p.broadcast = evidence.HWAddrFrom(linkAttribute(a.Index, unix.IFLA_BROADCAST)) // which holds the partition key
		}
		switch {
		case (a.EncapType != "ether" && a.EncapType != "infiniband") || a.RawFlags&unix.IFF_NOARP != 0 || !p.hw.IsUnicast():
			p.unusable = "does not use ARP; choose an Ethernet or IPoIB port"
		case p.broadcast.IsZero():
			p.unusable = "has no broadcast address; check that a subnet manager runs"
		case a.RawFlags&unix.IFF_UP == 0:
			p.unusable = "is down; bring it up with: ip link set " + safe.Shell(a.Name) + " up"
		case a.RawFlags&unix.IFF_LOWER_UP == 0:
			p.unusable = "is down (no carrier); check its cable and switch port"
		}
		ports, byIndex[a.Index] = append(ports, p), p
	}

	addrs, err := dump(func() ([]netlink.Addr, error) { return netlink.AddrList(nil, netlink.FAMILY_ALL) })
	if err != nil {
		return nil, fmt.Errorf("listing this host's addresses: %w", err)
	}
	for _, a := range addrs {
		if p := byIndex[a.LinkIndex]; p != nil && a.Flags&unix.IFA_F_TENTATIVE == 0 {
			p.addresses = append(p.addresses, prefixOf(a.IPNet))
		}
	}

	routes, err := dump(func() ([]netlink.Route, error) {
		everyTable := &netlink.Route{Table: unix.RT_TABLE_UNSPEC, Type: unix.RTN_UNICAST}
		return netlink.RouteListFiltered(netlink.FAMILY_ALL, everyTable, netlink.RT_FILTER_TABLE|netlink.RT_FILTER_TYPE)
	})
	if err != nil {
		return nil, fmt.Errorf("listing this host's routes: %w", err)
	}
	for _, r := range routes {
		hops := r.MultiPath
		if len(hops) == 0 {
			hops = []*netlink.NexthopInfo{{LinkIndex: r.LinkIndex, Gw: r.Gw, Via: r.Via, Flags: r.Flags}}
		}
		for _, hop := range hops {
			p, gateway := byIndex[hop.LinkIndex], addrOf(hop.Gw)
			switch {
			case p == nil || hop.Via != nil:
			case !gateway.IsValid():
				p.direct = append(p.direct, directRoute{prefixOf(r.Dst), addrOf(r.Src)})
			case hop.Flags&unix.RTNH_F_ONLINK != 0:
				p.direct = append(p.direct, directRoute{netip.PrefixFrom(gateway, gateway.BitLen()), addrOf(r.Src)})
			}
		}
	}
	return ports, nil
}

// carrierChanges counts how often a link has gone down or up. It is zero if unknown.
func carrierChanges(index int) uint32 {
	if b := linkAttribute(index, unix.IFLA_CARRIER_CHANGES); len(b) == 4 {
		return binary.NativeEndian.Uint32(b)
	}
	return 0
}

// linkAttribute asks for what package netlink does not decode. It is empty if unknown.
func linkAttribute(index int, attribute uint16) []byte {
	req := nl.NewNetlinkRequest(unix.RTM_GETLINK, unix.NLM_F_ACK)
	msg := nl.NewIfInfomsg(unix.AF_UNSPEC)
	msg.Index = int32(index)
	req.AddData(msg)
	replies, err := req.Execute(unix.NETLINK_ROUTE, unix.RTM_NEWLINK)
	if err != nil || len(replies) == 0 {
		return nil
	}
	attrs, _ := nl.ParseRouteAttrAsMap(replies[0][msg.Len():])
	return attrs[attribute].Value
}

// dump repeats a netlink listing that a concurrent change interrupted.
func dump[T any](list func() ([]T, error)) ([]T, error) {
	for try := 0; ; try++ {
		rows, err := list()
		if !errors.Is(err, netlink.ErrDumpInterrupted) || try == 10 {
			return rows, err
		}
	}
}

func addrOf(ip net.IP) netip.Addr {
	a, _ := netip.AddrFromSlice(ip)
	return a.Unmap()
}

func prefixOf(n *net.IPNet) netip.Prefix {
	if n == nil {
		return netip.Prefix{}
	}
	bits, _ := n.Mask.Size()
	return netip.PrefixFrom(addrOf(n.IP), bits)
}
