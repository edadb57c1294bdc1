package sim

import (
	"context"
	"fmt"
	"net"

	"github.com/vishvananda/netlink"

	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/host/ns"
	"github.com/arpflux/arpflux/internal/host/rtnl"
	"github.com/arpflux/arpflux/internal/list"
	"github.com/arpflux/arpflux/internal/scenario"
	"github.com/arpflux/arpflux/internal/wire/socket"
)

const (
	// firstSwitchIndex is above the index of any host's port. The kernel reports a veth's carrier
	// up to a second late if both its ends have the same index.
	firstSwitchIndex = 1000
	// maxBridgePorts is far below a bridge's limit of 1,023, because two neighbouring bridges can
	// flood at once into a queue that holds 1,000 frames (net.core.netdev_max_backlog).
	maxBridgePorts = 400
)

// switchBuilder makes the links of the switch, from a thread inside it. Each segment is a bridge,
// or a chain of bridges if it is large, and each port of a host is a veth into one of them.
type switchBuilder struct {
	lab       *Lab
	editor    *rtnl.Editor
	inRelay   *rtnl.Editor // It is nil if no cable is cut.
	isRelayed func(scenario.Port) bool
	nextIndex int
	ports     int // How many ports all the bridges have.
}

// bridge is the bridge that a segment's next host is plugged into. The zero value means that the
// segment has none yet.
type bridge struct {
	index     int
	hostPorts int
}

// buildSwitch makes the bridges and the cables, and returns the number of bridge ports.
func (b *builder) buildSwitch(ctx context.Context) (int, error) {
	s := &switchBuilder{lab: b.lab, isRelayed: b.isRelayed, nextIndex: firstSwitchIndex}
	build := func(inRelay *rtnl.Editor) error {
		s.inRelay = inRelay
		return editIn(b.lab.switchNet, func(editor *rtnl.Editor) error {
			s.editor = editor
			return s.plugHosts(ctx, b.model)
		})
	}
	var err error
	if b.lab.relayNet == nil {
		err = build(nil)
	} else {
		err = editIn(b.lab.relayNet, build)
	}
	return s.ports, err
}

// plugHosts plugs the ports in one by one, because a bridge floods in the reverse of that order, and
// so decides every ARP race.
func (b *switchBuilder) plugHosts(ctx context.Context, s *scenario.Scenario) error {
	bridges, err := b.addBridges(s)
	if err != nil {
		return err
	}

	// The ports that must win their races are plugged in after all the others.
	type plug struct{ veth, bridge int }
	var winners []plug
	for i, h := range s.Hosts {
		if err := ctx.Err(); err != nil {
			return err
		}
		for j, p := range h.Ports {
			veth := b.newCable(p, s.HWAddr(i, j), b.lab.hosts[i])
			master := bridges[i][p.Segment]
			if p.WinsARP {
				master = 0
			}
			bridgePort, err := b.addCable(veth, master, h.Name, p)
			if err != nil {
				return linkError("veth", p.Name+" of "+h.Name, err)
			}
			if p.WinsARP {
				winners = append(winners, plug{veth: bridgePort, bridge: bridges[i][p.Segment]})
			}
			b.ports++
		}
	}
	for _, winner := range winners {
		if err := b.editor.SetMaster(winner.veth, winner.bridge); err != nil {
			return err
		}
	}
	return nil
}

// newCable describes the link between a port and the switch: a veth whose other end is that port.
func (b *switchBuilder) newCable(p scenario.Port, hwaddr evidence.HWAddr, host *ns.Net) *netlink.Veth {
	veth := netlink.NewVeth(b.newLink("veth"))
	veth.MTU = p.MTU
	veth.PeerName = p.Name
	veth.PeerHardwareAddr = hwaddr.Bytes()
	veth.PeerNamespace = netlink.NsFd(host.FD())
	return veth
}

// addCable makes a port's cable, whole or cut in two, and gives the index of its end in the switch.
// It plugs that end into the bridge master, unless that is 0.
func (b *switchBuilder) addCable(cable *netlink.Veth, master int, host string, p scenario.Port) (int, error) {
	if !b.isRelayed(p) {
		cable.MasterIndex = master
		return cable.Index, b.editor.AddLink(cable)
	}
	if err := b.inRelay.AddLink(cable); err != nil {
		return 0, err
	}
	uplink := netlink.NewVeth(b.newLink("veth"))
	uplink.MTU = p.MTU
	uplink.MasterIndex = master
	uplink.PeerName = uplink.Name
	uplink.PeerNamespace = netlink.NsFd(b.lab.relayNet.FD())
	if err := b.editor.AddLink(uplink); err != nil {
		return 0, err
	}
	switchEnd, err := b.inRelay.LinkByName(uplink.PeerName)
	if err != nil {
		return 0, err
	}
	b.lab.cutCables = append(b.lab.cutCables, cutCable{
		port:       scenario.PortRef{Host: host, Port: p.Name},
		impairment: p.Impairment,
		hostEnd:    cable.Index,
		switchEnd:  switchEnd.Index,
		bridgePort: uplink.Index,
	})
	return uplink.Index, socket.DisableOffloads(uplink.Name)
}

// newLink describes a link that is up and has the next index. One queue makes it cheaper to create.
func (b *switchBuilder) newLink(kind string) netlink.LinkAttrs {
	attrs := netlink.NewLinkAttrs()
	attrs.Name = fmt.Sprint(kind, b.nextIndex)
	attrs.Index = b.nextIndex
	attrs.Flags = net.FlagUp
	attrs.NumTxQueues = 1
	attrs.NumRxQueues = 1
	b.nextIndex++
	return attrs
}

// addBridges gives, for each host, the index of its bridge in each of its segments. One host is
// never split among the bridges of a segment, so the race between its ports stays as chosen.
func (b *switchBuilder) addBridges(s *scenario.Scenario) ([]map[string]int, error) {
	current := map[string]bridge{}
	bridges := make([]map[string]int, len(s.Hosts))
	for i, h := range s.Hosts {
		bridges[i] = map[string]int{}
		for _, ports := range list.GroupBy(h.Ports, func(p scenario.Port) string { return p.Segment }) {
			segment := ports[0].Segment
			last := current[segment]
			if last.index == 0 || last.hostPorts+len(ports) > maxBridgePorts {
				index, err := b.addBridge(segment, last.index)
				if err != nil {
					return nil, err
				}
				last = bridge{index: index}
			}
			last.hostPorts += len(ports)
			current[segment] = last
			bridges[i][segment] = last.index
		}
	}
	return bridges, nil
}

// addBridge gives the index of a new bridge, which it joins to the previous one unless that is 0.
func (b *switchBuilder) addBridge(segment string, previous int) (int, error) {
	link := &netlink.Bridge{LinkAttrs: b.newLink("br"), MulticastSnooping: new(false)}
	if err := b.editor.AddLink(link); err != nil {
		return 0, linkError("bridge", "segment "+segment, err)
	}
	if previous == 0 {
		return link.Index, nil
	}
	return link.Index, b.addTrunk(segment, previous, link.Index)
}

// addTrunk joins two bridges. It is plugged in before any host, so a broadcast crosses it only
// after the hosts on this side have had their copies.
func (b *switchBuilder) addTrunk(segment string, from, to int) error {
	farName := b.newLink("trunk").Name
	trunk := netlink.NewVeth(b.newLink("trunk"))
	trunk.MTU = scenario.MaxMTU
	trunk.MasterIndex = from
	trunk.PeerName = farName
	if err := b.editor.AddLink(trunk); err != nil {
		return linkError("veth", "segment "+segment, err)
	}
	farEnd, err := b.editor.LinkByName(farName)
	if err != nil {
		return err
	}
	if err := b.editor.SetMaster(farEnd.Index, to); err != nil {
		return err
	}
	b.ports += 2
	return b.editor.SetUp(farEnd.Index, true)
}
