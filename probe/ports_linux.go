package probe

import (
	"errors"
	"fmt"
	"net"
	"net/netip"

	"github.com/vishvananda/netlink"
	"github.com/vishvananda/netlink/nl"
	"golang.org/x/sys/unix"

	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/safe"
	"github.com/arpflux/arpflux/internal/wire"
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
			p.broadcast = broadcastOf(a.Index)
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
		// A default route would make every typing error a target.
		if p, to := byIndex[r.LinkIndex], prefixOf(r.Dst); p != nil && r.Gw == nil && r.Via == nil && to.Bits() > 0 {
			p.direct = append(p.direct, to)
		}
	}
	return ports, nil
}

// broadcastOf asks for a link's broadcast address, which package netlink does not decode. On
// IPoIB it holds the partition key. It is zero if unknown.
func broadcastOf(index int) evidence.HWAddr {
	req := nl.NewNetlinkRequest(unix.RTM_GETLINK, unix.NLM_F_ACK)
	msg := nl.NewIfInfomsg(unix.AF_UNSPEC)
	msg.Index = int32(index)
	req.AddData(msg)
	replies, err := req.Execute(unix.NETLINK_ROUTE, unix.RTM_NEWLINK)
	if err != nil || len(replies) == 0 {
		return evidence.HWAddr{}
	}
	attrs, _ := nl.ParseRouteAttrAsMap(replies[0][msg.Len():])
	return evidence.HWAddrFrom(attrs[unix.IFLA_BROADCAST].Value)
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
