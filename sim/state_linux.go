package sim

import (
	"context"
	"slices"

	"github.com/vishvananda/netlink"

	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/host/ns"
	"github.com/arpflux/arpflux/internal/host/rtnl"
	"github.com/arpflux/arpflux/internal/scenario"
)

// lowerPorts comes last in a build, since the kernel takes no route by a port that is down.
func (b *builder) lowerPorts(ctx context.Context) error {
	for _, h := range b.model.Hosts {
		for _, p := range h.Ports {
			if p.State == evidence.StateUp {
				continue
			}
			change := scenario.PortChange{Port: scenario.PortRef{Host: h.Name, Port: p.Name}, State: p.State}
			if err := b.lab.changePort(ctx, change); err != nil {
				return err
			}
		}
	}
	return nil
}

// setState returns once the kernel acts on the new state.
func (l *Lab) setState(ctx context.Context, host *ns.Net, port string, state evidence.State) error {
	return host.Do(func() error {
		conn, err := rtnl.Dial()
		if err != nil {
			return err
		}
		defer conn.Close()
		link, err := conn.LinkByName(port)
		if err != nil {
			return err
		}
		if state == evidence.StateDown {
			return netlink.LinkSetDown(linkAt(link.Index))
		}
		return l.setCarrier(ctx, conn, link, state == evidence.StateUp)
	})
}

// setCarrier runs in a host, and sets a port up with or without a carrier. A veth has a carrier
// while its other end, in the switch, is up too.
func (l *Lab) setCarrier(ctx context.Context, conn *rtnl.Conn, port *rtnl.Link, carrier bool) error {
	err := l.switchNet.Do(func() error {
		if carrier {
			return netlink.LinkSetUp(linkAt(port.Peer))
		}
		return netlink.LinkSetDown(linkAt(port.Peer))
	})
	if err != nil {
		return err
	}
	if err := netlink.LinkSetUp(linkAt(port.Index)); err != nil {
		return err
	}
	if err := awaitOperState(ctx, conn, "the carrier to change", port.Index, carrier); err != nil {
		return err
	}
	if !carrier {
		return nil
	}
	return l.switchNet.Do(func() error {
		return awaitForwarding(ctx, "the bridge to forward", func(ports []int) bool {
			return slices.Contains(ports, port.Peer)
		})
	})
}
