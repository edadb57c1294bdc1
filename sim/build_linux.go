package sim

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"github.com/arpflux/arpflux/internal/host/ns"
)

func (l *Lab) build(ctx context.Context, s *Scenario, o Options) error {
	var devices *rxeSet
	if o.RDMA == RXE {
		var err error
		if devices, err = newRXESet(); err != nil {
			return err
		}
	}

	// The last namespace is the switch, which holds a bridge for each segment.
	nets := make([]*ns.Net, len(s.hosts)+1)
	readOnce := sync.OnceValue(readStock) // by the first namespace, before it is changed
	err := inParallel(ctx, len(nets), func(i int) (err error) {
		if nets[i], err = ns.New(); err != nil {
			return err
		}
		var chosen map[string]int
		if i < len(s.hosts) {
			chosen = s.hosts[i].sysctls
		}
		return nets[i].Do(func() error { return setHostSysctls(chosen, readOnce()) })
	})
	for _, n := range nets {
		if n != nil {
			l.held = append(l.held, n)
		}
	}
	if err != nil {
		return err
	}
	l.nets = nets[:len(s.hosts)]
	l.fabric = nets[len(s.hosts)]
	var ports int
	if err := l.fabric.Do(func() (err error) { ports, err = cable(ctx, s, l.nets); return err }); err != nil {
		return err
	}

	if devices != nil {
		l.held = append(l.held, devices) // after the namespaces, so that they go before them
	}
	responders := make([]*responder, len(s.hosts))
	err = inParallel(ctx, len(s.hosts), func(i int) error {
		return l.nets[i].Do(func() error {
			if devices != nil {
				if err := devices.attach(i, s.hosts[i]); err != nil {
					return err
				}
			}
			rdma, err := configure(ctx, s.hosts[i], readOnce())
			if err == nil && devices != nil {
				err = devices.await(ctx, i, s.hosts[i])
			} else if err == nil && len(rdma) > 0 {
				responders[i], err = startResponder(rdma)
			}
			if err != nil {
				return fmt.Errorf("%s, %w", printable(s.Name), err)
			}
			return nil
		})
	})
	for _, r := range responders {
		if r != nil {
			l.held = append(l.held, r)
		}
	}
	if err != nil {
		return err
	}
	if err := l.fabric.Do(func() error { return awaitForwarding(ctx, ports) }); err != nil {
		return err
	}
	return l.lowerPorts(ctx, s)
}

func inParallel(ctx context.Context, n int, f func(i int) error) error {
	g, ctx := errgroup.WithContext(ctx)
	g.SetLimit(4 * runtime.GOMAXPROCS(0)) // much of the time goes to waiting for the kernel
	for i := range n {
		g.Go(func() error {
			if err := ctx.Err(); err != nil {
				return err
			}
			return f(i)
		})
	}
	return g.Wait()
}

func linkError(kind, purpose string, err error) error {
	if errors.Is(err, unix.EOPNOTSUPP) {
		return fmt.Errorf("this kernel cannot make a %s for %s: load the module with 'sudo modprobe %[1]s'", kind, purpose)
	}
	return fmt.Errorf("cannot make a %s for %s: %w", kind, purpose, err)
}
