package probe

import (
	"net/netip"
	"sync"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"github.com/arpflux/arpflux/evidence"
)

type kernelNeighbors struct {
	mu sync.Mutex
	h  *netlink.Handle
}

func openNeighbors() (*kernelNeighbors, error) {
	h, err := netlink.NewHandle(unix.NETLINK_ROUTE)
	return &kernelNeighbors{h: h}, err
}

func (k *kernelNeighbors) list() (map[neighborKey]neighbor, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	rows, err := dump(func() ([]netlink.Neigh, error) { return k.h.NeighList(0, netlink.FAMILY_ALL) })
	entries := make(map[neighborKey]neighbor, len(rows))
	for _, n := range rows {
		entries[neighborKey{n.LinkIndex, addrOf(n.IP)}] = neighbor{
			hw:     evidence.HWAddrFrom(n.HardwareAddr),
			pinned: n.State&(netlink.NUD_PERMANENT|netlink.NUD_NOARP) != 0,
			flags:  n.Flags & (netlink.NTF_ROUTER | netlink.NTF_EXT_LEARNED),
		}
	}
	return entries, err
}

func (k *kernelNeighbors) set(key neighborKey, n neighbor) error {
	return k.write(key, n, netlink.NUD_STALE)
}

func (k *kernelNeighbors) lock(key neighborKey, n neighbor) error {
	if err := k.write(key, n, netlink.NUD_DELAY); err != nil {
		return err
	}
	return k.set(key, n)
}

func (k *kernelNeighbors) write(key neighborKey, n neighbor, state int) error {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.h.NeighSet(&netlink.Neigh{
		LinkIndex: key.index, IP: key.address.AsSlice(), HardwareAddr: n.hw.Bytes(),
		State: state, Flags: n.flags,
	})
}

func (k *kernelNeighbors) remove(key neighborKey) error {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.h.NeighDel(&netlink.Neigh{LinkIndex: key.index, IP: key.address.AsSlice()})
}

func (k *kernelNeighbors) route(to netip.Addr) int {
	k.mu.Lock()
	defer k.mu.Unlock()
	routes, err := k.h.RouteGet(to.AsSlice())
	if err != nil || len(routes) == 0 {
		return 0
	}
	return routes[0].LinkIndex
}

func (k *kernelNeighbors) Close() error {
	k.h.Close()
	return nil
}
