// Package rdma finds the RDMA ports behind network interfaces, asks questions through the kernel's
// connection manager (CM), and puts the CM's events into words.
//
// Everything acts on the network namespace and the /sys of the calling thread.
package rdma

import (
	"io/fs"
	"net/netip"
	"slices"

	"github.com/arpflux/arpflux/evidence"
)

// Port is the RDMA port that serves a network interface.
type Port struct {
	Device     string
	Number     int
	InfiniBand bool
	Software   bool // rxe: a packet socket hears its replies
}

// Interface is what Ports needs to know of a network interface.
type Interface struct {
	Name      string
	Index     int
	HWAddr    evidence.HWAddr
	Addresses []netip.Addr
}

// topology is what netlink adds to sysfs, which does not say whose namespace a GID belongs to.
type topology struct {
	// netdev is each port's own interface, or 0 if that is in another namespace. A port is
	// missing if the kernel would not say.
	netdev map[portName]int
	// lower lists the interfaces that each one is stacked on; 0 is one in another namespace.
	lower map[int][]int
}

type portName struct {
	device string
	number int
}

// allows reports whether the interface can be p's own or stacked on it.
func (t topology) allows(index int, p Port) bool {
	own, known := t.netdev[portName{p.Device, p.Number}]
	stack := []int{index}
	for i := 0; i < len(stack); i++ {
		for _, lower := range t.lower[stack[i]] {
			if !slices.Contains(stack, lower) {
				stack = append(stack, lower)
			}
		}
	}
	return !known || slices.Contains(stack, own)
}

// findPorts is Ports on any /sys. It calls look only if there is a port, because opening RDMA
// netlink loads kernel modules.
func findPorts(sys fs.FS, ifaces []Interface, look func() topology) (map[int]Port, error) {
	found := map[int]Port{}
	tables, err := readTables(sys)
	if len(tables) == 0 {
		return found, err
	}
	top := look()
	for _, iface := range ifaces {
		best := noFit
		for _, table := range tables {
			if f := table.fit(iface, top); f > best {
				best, found[iface.Index] = f, table.Port
			}
		}
	}
	return found, err
}

// fit ranks the signs that a port serves an interface. A name alone is never one: eth0 exists in
// every pod.
type fit int

// They add up: after a failover a bond's old port keeps the link-local GID, and only the active
// one has them all.
const (
	noFit     fit = iota
	byLink        // one of the port's GIDs is made from the interface's link address
	byAddress     // for each of the interface's addresses that the port has a GID for
)

func (t gidTable) fit(iface Interface, top topology) fit {
	hw := iface.HWAddr.Bytes()
	if t.InfiniBand != iface.HWAddr.IsInfiniBand() || len(hw) == 0 {
		return noFit
	}
	if t.InfiniBand {
		// Only the GUID: the subnet manager may change the prefix. Children share it.
		if slices.ContainsFunc(t.gids, func(g gid) bool { return [8]byte(g.value[8:]) == [8]byte(hw[12:]) }) {
			return byLink
		}
		return noFit
	}
	var link, address fit
	if slices.ContainsFunc(t.gids, func(g gid) bool { return g.value == defaultGID([6]byte(hw)) }) {
		link = byLink
	}
	for _, a := range iface.Addresses {
		if slices.ContainsFunc(t.gids, func(g gid) bool { return g.value == a.As16() && (g.netdev == "" || g.netdev == iface.Name) }) {
			address += byAddress
		}
	}
	// A NIC's address is its own, and not every driver names its interface over netlink. Labs
	// repeat link addresses from one namespace to the next.
	if top.allows(iface.Index, t.Port) || link == byLink && !t.Software {
		return link + address
	}
	return noFit
}

// defaultGID is the link-local GID that a RoCE port has whether or not IPv6 is on.
func defaultGID(mac [6]byte) [16]byte {
	return [16]byte{0xfe, 0x80, 8: mac[0] ^ 2, mac[1], mac[2], 0xff, 0xfe, mac[3], mac[4], mac[5]}
}
