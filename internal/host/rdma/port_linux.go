package rdma

import (
	"encoding/binary"
	"errors"
	"os"

	"github.com/vishvananda/netlink"
	"github.com/vishvananda/netlink/nl"
	"golang.org/x/sys/unix"
)

// From rdma/rdma_netlink.h.
const (
	nldevGet     = 5<<10 | 1
	nldevPortGet = 5<<10 | 5

	attrDevIndex    = 1
	attrDevName     = 2
	attrPortIndex   = 3
	attrNetdevIndex = 50
)

// Ports maps interface indexes to their RoCE or InfiniBand ports. iWARP ports, which have no
// InfiniBand CM, and ports with RoCE disabled are left out. Without RDMA the map is empty.
func Ports(ifaces []Interface) (map[int]Port, error) {
	return findPorts(os.DirFS("/sys"), ifaces, readTopology)
}

// readTopology knows nothing where netlink is refused, and sysfs then decides alone.
func readTopology() topology {
	links, err := netlink.LinkList()
	for try := 0; try < 5 && errors.Is(err, netlink.ErrDumpInterrupted); try++ {
		links, err = netlink.LinkList()
	}
	if err != nil {
		return topology{}
	}
	return topology{netdev: portNetdevs(), lower: lowerLinks(links)}
}

func lowerLinks(links []netlink.Link) map[int][]int {
	lower := map[int][]int{}
	for _, link := range links {
		a := link.Attrs()
		if a.MasterIndex != 0 {
			lower[a.MasterIndex] = append(lower[a.MasterIndex], a.Index)
		}
		switch {
		case a.ParentIndex == 0, link.Type() == "veth", link.Type() == "netkit": // a peer is no parent
		case a.NetNsID >= 0:
			lower[a.Index] = append(lower[a.Index], 0)
		default:
			lower[a.Index] = append(lower[a.Index], a.ParentIndex)
		}
	}
	return lower
}

// portNetdevs relies on the kernel naming a port's interface only to that interface's namespace.
func portNetdevs() map[portName]int {
	netdev := map[portName]int{}
	for _, device := range dump(nldevGet) {
		name := unix.ByteSliceToString(device[attrDevName])
		for _, port := range dump(nldevPortGet, nl.NewRtAttr(attrDevIndex, device[attrDevIndex])) {
			netdev[portName{name, port.number(attrPortIndex)}] = port.number(attrNetdevIndex)
		}
	}
	return netdev
}

type attributes map[uint16][]byte

func (a attributes) number(kind uint16) int {
	if len(a[kind]) != 4 {
		return 0
	}
	return int(binary.NativeEndian.Uint32(a[kind]))
}

func dump(command int, args ...*nl.RtAttr) []attributes {
	request := nl.NewNetlinkRequest(command, unix.NLM_F_DUMP)
	for _, arg := range args {
		request.AddData(arg)
	}
	messages, err := request.Execute(unix.NETLINK_RDMA, 0)
	if err != nil {
		return nil
	}
	var all []attributes
	for _, message := range messages {
		list, err := nl.ParseRouteAttr(message)
		if err != nil {
			continue
		}
		one := attributes{}
		for _, a := range list {
			one[a.Attr.Type] = a.Value
		}
		all = append(all, one)
	}
	return all
}
