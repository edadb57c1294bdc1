package rdma

import (
	"encoding/binary"
	"syscall"

	"github.com/vishvananda/netlink/nl"
	"golang.org/x/sys/unix"

	"github.com/arpflux/arpflux/internal/host/kernfs"
	"github.com/arpflux/arpflux/internal/host/rtnl"
)

// These come from rdma/rdma_netlink.h. Package netlink has no call that gives a port's interface.
const (
	nldevGet     = 5<<10 | 1
	nldevPortGet = 5<<10 | 5

	attrDevIndex    = 1
	attrDevName     = 2
	attrPortIndex   = 3
	attrNetdevIndex = 50
)

// Ports maps interface indexes to the RoCE or InfiniBand ports that a CM question can go through. It leaves out iWARP
// ports, and ports with RoCE disabled. Without RDMA the map is empty.
func Ports(ifaces []Interface) (map[int]Port, error) {
	return findPorts(kernfs.Dir("/sys"), ifaces, readTopology)
}

// Match maps interface indexes to the ports among tables that serve them, iWARP included. It also sets each table's
// Netdev, and clears a GID's where that names an interface of another namespace. links is all of the namespace's.
func Match(tables []Table, ifaces []Interface, links []*rtnl.Link) map[int]Port {
	return match(tables, ifaces, topologyOf(links))
}

// readTopology knows nothing where netlink is refused, and sysfs then decides alone.
func readTopology() topology {
	conn, err := rtnl.Dial()
	if err != nil {
		return topology{}
	}
	defer conn.Close()
	links, err := conn.Links()
	if err != nil {
		return topology{}
	}
	return topologyOf(links)
}

func topologyOf(links []*rtnl.Link) topology {
	return topology{netdev: portNetdevs(), lower: lowerLinks(links)}
}

// portNetdevs relies on the kernel naming a port's interface only to that interface's namespace.
func portNetdevs() map[portName]int {
	netdev := map[portName]int{}
	for _, device := range dump(nldevGet) {
		name := unix.ByteSliceToString(device[attrDevName].Value)
		for _, port := range dump(nldevPortGet, nl.NewRtAttr(attrDevIndex, device[attrDevIndex].Value)) {
			netdev[portName{name, port.number(attrPortIndex)}] = port.number(attrNetdevIndex)
		}
	}
	return netdev
}

// message is a message of RDMA netlink, which is nothing but attributes.
type message map[uint16]syscall.NetlinkRouteAttr

// number is 0 if the attribute is missing.
func (m message) number(kind uint16) int {
	value := m[kind].Value
	if len(value) != 4 {
		return 0
	}
	return int(binary.NativeEndian.Uint32(value))
}

// dump returns nothing if the kernel refuses.
func dump(command int, args ...nl.NetlinkRequestData) []message {
	request := nl.NewNetlinkRequest(command, unix.NLM_F_DUMP)
	request.Data = args
	answers, err := request.Execute(unix.NETLINK_RDMA, 0)
	if err != nil {
		return nil
	}
	var messages []message
	for _, answer := range answers {
		if attrs, err := nl.ParseRouteAttrAsMap(answer); err == nil {
			messages = append(messages, attrs)
		}
	}
	return messages
}
