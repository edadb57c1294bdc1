package sim

import (
	"context"
	"fmt"
	"slices"

	"github.com/vishvananda/netlink"

	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/host/ns"
)

// lowerPorts comes last in a build, since the kernel takes no route by a port that is down.
func (l *Lab) lowerPorts(ctx context.Context, s *Scenario) error {
	for i, h := range s.hosts {
		for _, p := range h.ports {
			if p.state == evidence.StateUp {
				continue
			}
			if err := l.setState(ctx, l.nets[i], p.name, p.state); err != nil {
				return fmt.Errorf("cannot set %s of %s to %s: %w", p.name, h.name, p.state, err)
			}
		}
	}
	return nil
}

// setState returns once the kernel acts on the new state.
func (l *Lab) setState(ctx context.Context, host *ns.Net, port string, state evidence.State) error {
	return host.Do(func() error {
		link, err := netlink.LinkByName(port)
		if err != nil {
			return err
		}
		if state == evidence.StateDown {
			return netlink.LinkSetDown(link)
		}
		up, socket := state == evidence.StateUp, link.Attrs().ParentIndex
		plug := netlink.LinkSetDown
		if up {
			plug = netlink.LinkSetUp
		}
		if err := l.fabric.Do(func() error { return plug(device(socket)) }); err != nil {
			return err
		}
		if err := netlink.LinkSetUp(link); err != nil {
			return err
		}
		if err := await(ctx, "the carrier to change", func() (bool, error) {
			link, err := netlink.LinkByName(port)
			return err == nil && (link.Attrs().OperState == netlink.OperUp) == up, err
		}); err != nil || !up {
			return err
		}
		return l.fabric.Do(func() error {
			return await(ctx, "the bridge to forward", func() (bool, error) {
				ready, err := forwarding()
				return slices.Contains(ready, socket), err
			})
		})
	})
}
