package sim

import (
	"context"
	"slices"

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
	return editIn(host, func(editor *rtnl.Editor) error {
		link, err := editor.LinkByName(port)
		if err != nil {
			return err
		}
		if state == evidence.StateDown {
			return editor.SetUp(link.Index, false)
		}
		return l.setCarrier(ctx, editor, link, state == evidence.StateUp)
	})
}

func editIn(namespace *ns.Net, f func(*rtnl.Editor) error) error {
	return namespace.Do(func() error { return rtnl.Edit(f) })
}

// setCarrier runs in a host, and sets a port up with or without a carrier. A veth has a carrier
// while its other end, in the switch, is up too.
func (l *Lab) setCarrier(ctx context.Context, editor *rtnl.Editor, port *rtnl.Link, carrier bool) error {
	err := editIn(l.switchNet, func(inSwitch *rtnl.Editor) error { return inSwitch.SetUp(port.Peer, carrier) })
	if err != nil {
		return err
	}
	if err := editor.SetUp(port.Index, true); err != nil {
		return err
	}
	if err := awaitOperState(ctx, editor.Conn, "the carrier to change", port.Index, carrier); err != nil {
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
