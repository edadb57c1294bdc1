package rdma

import (
	"slices"

	"github.com/arpflux/arpflux/internal/host/rtnl"
)

// topology is what netlink adds to sysfs, which does not say whose namespace a GID belongs to. The zero topology
// knows nothing, and so allows everything.
type topology struct {
	// netdev is each port's own interface, or 0 if that is in another namespace. A port is missing if the kernel
	// would not say.
	netdev map[portName]int
	// lower lists the interfaces that each one is stacked on; 0 is one in another namespace.
	lower map[int][]int
}

// portName identifies an RDMA port on this machine.
type portName struct {
	device string
	number int
}

// allows reports whether the interface can be the port's own, or be stacked on it.
func (t topology) allows(index int, port *Table) bool {
	own, known := t.netdev[portName{port.Device, port.Number}]
	if !known {
		return true
	}
	stack := []int{index}
	for i := 0; i < len(stack); i++ {
		for _, lower := range t.lower[stack[i]] {
			if !slices.Contains(stack, lower) {
				stack = append(stack, lower)
			}
		}
	}
	return slices.Contains(stack, own)
}

// lowerLinks puts a bond or bridge on its members, and a VLAN or macvlan on its parent.
func lowerLinks(links []*rtnl.Link) map[int][]int {
	lower := map[int][]int{}
	for _, link := range links {
		if link.Master != 0 {
			lower[link.Master] = append(lower[link.Master], link.Index)
		}
		if link.Parent == 0 {
			continue
		}
		parent := link.Parent
		if link.Remote {
			parent = 0
		}
		lower[link.Index] = append(lower[link.Index], parent)
	}
	return lower
}
