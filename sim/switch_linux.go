package sim

import (
	"context"
	"fmt"
	"net"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"github.com/arpflux/arpflux/internal/host/ns"
)

const (
	// firstSwitchIndex is above the index of any host's port. The kernel reports a veth's carrier
	// up to a second late if both its ends have the same index.
	firstSwitchIndex = 1000
	// bridgePorts is far below a bridge's limit of 1,023, because two neighbouring bridges can
	// flood at once into a queue that holds 1,000 frames (net.core.netdev_max_backlog).
	bridgePorts = 400
	trunkMTU    = 65535
)

// switchboard makes the links of the switch.
type switchboard struct {
	nl    *netlink.Handle
	index int
	ports int // of all its bridges
}

func (w *switchboard) next(kind string) netlink.LinkAttrs {
	a := netlink.NewLinkAttrs()
	a.Name, a.Index, a.Flags = fmt.Sprint(kind, w.index), w.index, net.FlagUp
	a.NumTxQueues, a.NumRxQueues = 1, 1
	w.index++
	return a
}

// cable runs in the switch, and returns the number of bridge ports. It plugs them in one by one,
// because a bridge floods in the reverse of that order, and so decides every ARP race.
func cable(ctx context.Context, s *Scenario, hosts []*ns.Net) (ports int, err error) {
	nl, err := netlink.NewHandle(unix.NETLINK_ROUTE)
	if err != nil {
		return 0, err
	}
	defer nl.Close()
	w := &switchboard{nl: nl, index: firstSwitchIndex}
	bridges, err := w.addBridges(s)
	if err != nil {
		return 0, err
	}
	var winners [][2]int
	for i, h := range s.hosts {
		if err := ctx.Err(); err != nil {
			return 0, err
		}
		for _, p := range h.ports {
			veth := netlink.NewVeth(w.next("veth"))
			if p.winsARP {
				winners = append(winners, [2]int{veth.Index, bridges[i][p.segment]})
			} else {
				veth.MasterIndex = bridges[i][p.segment]
			}
			veth.MTU, veth.PeerName, veth.PeerHardwareAddr, veth.PeerNamespace = p.mtu, p.name, p.mac, netlink.NsFd(hosts[i].FD())
			if err := nl.LinkAdd(veth); err != nil {
				return 0, linkError("veth", p.name+" of "+h.name, err)
			}
			w.ports++
		}
	}
	for _, pair := range winners {
		if err := nl.LinkSetMasterByIndex(device(pair[0]), pair[1]); err != nil {
			return 0, err
		}
	}
	return w.ports, nil
}

// addBridges gives, for each host, the bridge of each of its segments. A large segment is a chain
// of bridges. One host is never split among them, so the race between its ports stays as chosen.
func (w *switchboard) addBridges(s *Scenario) ([]map[int]int, error) {
	last, load := make([]int, len(s.segments)), make([]int, len(s.segments))
	bridges := make([]map[int]int, len(s.hosts))
	for i, h := range s.hosts {
		wanted := map[int]int{}
		for _, p := range h.ports {
			wanted[p.segment]++
		}
		bridges[i] = map[int]int{}
		for _, p := range h.ports {
			g := p.segment
			if bridges[i][g] != 0 {
				continue
			}
			if load[g] += wanted[g]; last[g] == 0 || load[g] > bridgePorts {
				bridge, err := w.addBridge(s.segments[g], last[g])
				if err != nil {
					return nil, err
				}
				last[g], load[g] = bridge, wanted[g]
			}
			bridges[i][g] = last[g]
		}
	}
	return bridges, nil
}

// addBridge joins the new bridge to previous, unless that is 0. Such a trunk is plugged in before
// any host, so a broadcast crosses it only after the hosts on this side have had their copies.
func (w *switchboard) addBridge(segment string, previous int) (int, error) {
	bridge := &netlink.Bridge{LinkAttrs: w.next("br"), MulticastSnooping: new(false)}
	if err := w.nl.LinkAdd(bridge); err != nil {
		return 0, linkError("bridge", "segment "+segment, err)
	}
	if previous == 0 {
		return bridge.Index, nil
	}
	far := w.next("trunk")
	trunk := netlink.NewVeth(w.next("trunk"))
	trunk.MTU, trunk.MasterIndex, trunk.PeerName = trunkMTU, previous, far.Name
	if err := w.nl.LinkAdd(trunk); err != nil {
		return 0, linkError("veth", "segment "+segment, err)
	}
	peer, err := w.nl.LinkByName(far.Name)
	if err != nil {
		return 0, err
	}
	if err := w.nl.LinkSetMasterByIndex(peer, bridge.Index); err != nil {
		return 0, err
	}
	w.ports += 2
	return bridge.Index, w.nl.LinkSetUp(peer)
}
