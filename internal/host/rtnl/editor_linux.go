package rtnl

import (
	"net"
	"net/netip"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"
)

// Editor is a Conn that can also make links, addresses, routes and rules, which only labs do. It
// needs CAP_NET_ADMIN, and serves one goroutine at a time.
//
// What it adds is described in the types of vishvananda/netlink, and encoded by that library. The
// library cannot be lent a socket, so an Editor holds a second one.
type Editor struct {
	*Conn
	handle *netlink.Handle
}

// Edit opens an Editor in the calling thread's network namespace, calls f with it, and closes it.
func Edit(f func(*Editor) error) error {
	conn, err := Dial()
	if err != nil {
		return err
	}
	defer conn.Close()
	handle, err := netlink.NewHandle(unix.NETLINK_ROUTE)
	if err != nil {
		return err
	}
	defer handle.Close()
	return f(&Editor{Conn: conn, handle: handle})
}

// AddLink makes a link, and fills in its index.
func (e *Editor) AddLink(link netlink.Link) error {
	return e.handle.LinkAdd(link)
}

// SetUp sets a link up or down.
func (e *Editor) SetUp(index int, up bool) error {
	if up {
		return e.handle.LinkSetUp(linkAt(index))
	}
	return e.handle.LinkSetDown(linkAt(index))
}

// SetMaster puts a link in a bridge or a VRF.
func (e *Editor) SetMaster(index, master int) error {
	return e.handle.LinkSetMasterByIndex(linkAt(index), master)
}

// SetNoARP turns a link's ARP off.
func (e *Editor) SetNoARP(index int) error {
	return e.handle.LinkSetARPOff(linkAt(index))
}

// SetHWAddr changes a link's hardware address.
func (e *Editor) SetHWAddr(index int, hwaddr net.HardwareAddr) error {
	return e.handle.LinkSetHardwareAddr(linkAt(index), hwaddr)
}

// AddAddress gives a link an address.
func (e *Editor) AddAddress(index int, address *netlink.Addr) error {
	return e.handle.AddrAdd(linkAt(index), address)
}

// RemoveAddress takes an address from a link.
func (e *Editor) RemoveAddress(index int, address *netlink.Addr) error {
	return e.handle.AddrDel(linkAt(index), address)
}

// AppendRoute adds a route after any others of the same table, destination and metric.
func (e *Editor) AppendRoute(route *netlink.Route) error {
	return e.handle.RouteAppend(route)
}

// AddRule adds a routing rule.
func (e *Editor) AddRule(rule *netlink.Rule) error {
	return e.handle.RuleAdd(rule)
}

// RemoveRule removes the first routing rule that matches.
func (e *Editor) RemoveRule(rule *netlink.Rule) error {
	return e.handle.RuleDel(rule)
}

// IPNet converts a prefix for the library's types. The zero prefix gives nil, which leaves it out of a request.
func IPNet(p netip.Prefix) *net.IPNet {
	if !p.IsValid() {
		return nil
	}
	return &net.IPNet{IP: p.Addr().AsSlice(), Mask: net.CIDRMask(p.Bits(), p.Addr().BitLen())}
}

// linkAt names a link to the library by its index alone, which spares a request.
func linkAt(index int) netlink.Link {
	return &netlink.Device{LinkAttrs: netlink.LinkAttrs{Index: index}}
}
