package sim

import (
	"context"
	"fmt"
	"time"

	"github.com/arpflux/arpflux/internal/host/rtnl"
)

// readyTimeout only ends a hang. The kernel is usually ready within milliseconds.
const readyTimeout = 30 * time.Second

// await asks ready again at each change to a link or an IPv6 address in the calling thread's
// namespace, until it says yes. What completes "waiting for" in an error.
func await(ctx context.Context, what string, ready func() (bool, error)) error {
	ctx, cancel := context.WithTimeout(ctx, readyTimeout)
	defer cancel()
	err := rtnl.Await(ctx, ready)
	if err != nil && ctx.Err() != nil {
		return fmt.Errorf("waiting for %s: %w", what, err)
	}
	return err
}

// awaitOperState waits until the kernel has acted on a link's carrier, which it does in the background.
func awaitOperState(ctx context.Context, conn *rtnl.Conn, what string, index int, up bool) error {
	return await(ctx, what, func() (bool, error) {
		link, err := conn.LinkByIndex(index)
		if err != nil {
			return false, err
		}
		return link.OperUp == up, nil
	})
}

// awaitForwarding runs in the switch. It waits until enough accepts the indexes of the bridge ports
// that pass frames.
func awaitForwarding(ctx context.Context, what string, enough func(ports []int) bool) error {
	conn, err := rtnl.Dial()
	if err != nil {
		return err
	}
	defer conn.Close()
	return await(ctx, what, func() (bool, error) {
		ports, err := conn.ForwardingPorts()
		return enough(ports), err
	})
}
