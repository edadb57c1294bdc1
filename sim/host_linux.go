package sim

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"github.com/arpflux/arpflux/sim/internal/neigh"
)

const loopbackIndex = 1

var neighborStates = map[neighborState]int{
	neighborStale: unix.NUD_STALE, neighborReachable: unix.NUD_REACHABLE, neighborPermanent: unix.NUD_PERMANENT,
}

// configure runs inside a cabled host, and returns the indexes of its RDMA ports.
func configure(ctx context.Context, h host, stock stockSysctls) (rdma []int, err error) {
	line := h.line
	defer func() {
		if err != nil {
			err = fmt.Errorf("line %d: host %s: %w", line, h.name, err)
		}
	}()
	nl, err := netlink.NewHandle(unix.NETLINK_ROUTE)
	if err != nil {
		return nil, err
	}
	defer nl.Close()
	if err := nl.LinkSetUp(device(loopbackIndex)); err != nil {
		return nil, err
	}

	index := map[string]int{"lo": loopbackIndex}
	for _, v := range h.vrfs {
		line = v.line
		if index[v.name], err = addVRF(nl, v); err != nil {
			return nil, err
		}
	}
	for _, p := range h.ports {
		line = p.line
		if index[p.name], err = raise(nl, p, index[p.vrf], stock); err != nil {
			return nil, err
		}
		if p.rdma {
			rdma = append(rdma, index[p.name])
		}
	}
	// In the file's order: of two ports in one subnet, the first gets the first route.
	for _, p := range h.ports {
		line = p.line
		if err := addAddresses(ctx, nl, index[p.name], p); err != nil {
			return nil, err
		}
	}
	for _, r := range h.routes {
		line = r.line
		if err := addRoute(nl, r, index); err != nil {
			return nil, err
		}
	}
	for _, r := range h.rules {
		line = r.line
		if err := addRule(nl, r); err != nil {
			return nil, fmt.Errorf("the kernel refused the rule: %w", err)
		}
	}
	for _, n := range h.neighbors {
		line = n.line
		entry := &netlink.Neigh{LinkIndex: index[n.port], IP: n.address.AsSlice(), HardwareAddr: n.mac, State: neighborStates[n.state]}
		if err := nl.NeighSet(entry); errors.Is(err, unix.ENOBUFS) {
			return nil, fmt.Errorf("the machine's neighbour table is full: raise %s", neigh.Sysctl(n.address))
		} else if err != nil {
			return nil, fmt.Errorf("the kernel refused the neighbour %s: %w", n.address, err)
		}
	}
	line = h.line
	return rdma, moveLocalRule(nl, h.localPriority)
}

func raise(nl *netlink.Handle, p port, master int, stock stockSysctls) (index int, err error) {
	link, err := nl.LinkByName(p.name)
	if err != nil {
		return 0, err
	}
	if err := setPortSysctls(p, stock); err != nil {
		return 0, err
	}
	if master != 0 {
		err = nl.LinkSetMasterByIndex(link, master)
	}
	if p.noARP {
		err = errors.Join(err, nl.LinkSetARPOff(link))
	}
	return link.Attrs().Index, errors.Join(err, nl.LinkSetUp(link))
}

func addVRF(nl *netlink.Handle, v vrf) (index int, err error) {
	link := &netlink.Vrf{LinkAttrs: netlink.NewLinkAttrs(), Table: uint32(v.table)}
	link.Name, link.Flags = v.name, net.FlagUp
	if err := nl.LinkAdd(link); err != nil {
		return 0, linkError("vrf", v.name, err)
	}
	return link.Index, nil
}

func addAddresses(ctx context.Context, nl *netlink.Handle, index int, p port) error {
	if err := await(ctx, p.name+" to come up", func() (bool, error) {
		link, err := nl.LinkByIndex(index)
		return err == nil && link.Attrs().OperState == netlink.OperUp, err
	}); err != nil {
		return err
	}
	for _, a := range p.addresses {
		detail := p.details[a.Addr()]
		addr := &netlink.Addr{IPNet: ipNet(a), Peer: ipNet(detail.peer), Scope: int(detail.scope)}
		if p.noSubnetRoutes && a.Addr().Is4() {
			addr.Flags = unix.IFA_F_NOPREFIXROUTE
		}
		if err := nl.AddrAdd(device(index), addr); err != nil {
			return fmt.Errorf("the kernel refused the address %s: %w", a, err)
		}
	}
	for _, a := range p.proxyFor {
		if err := nl.NeighSet(&netlink.Neigh{LinkIndex: index, IP: a.AsSlice(), Flags: netlink.NTF_PROXY}); err != nil {
			return fmt.Errorf("the kernel refused to proxy for %s: %w", a, err)
		}
	}
	if !p.hasIPv6() {
		return nil
	}
	// Even without duplicate detection, an IPv6 address is tentative until a worker has run.
	return await(ctx, "the IPv6 addresses of "+p.name, func() (bool, error) {
		addrs, err := nl.AddrList(device(index), unix.AF_INET6)
		return !slices.ContainsFunc(addrs, func(a netlink.Addr) bool { return a.Flags&unix.IFA_F_TENTATIVE != 0 }), err
	})
}

func device(index int) netlink.Link {
	return &netlink.Device{LinkAttrs: netlink.LinkAttrs{Index: index}}
}

func ipNet(p netip.Prefix) *net.IPNet {
	if !p.IsValid() {
		return nil
	}
	return &net.IPNet{IP: p.Addr().AsSlice(), Mask: net.CIDRMask(p.Bits(), p.Addr().BitLen())}
}
