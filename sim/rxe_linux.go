package sim

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"github.com/arpflux/arpflux/internal/wire"
)

// rxeSet is the rdma_rxe devices of one lab.
type rxeSet struct {
	prefix string

	mu    sync.Mutex
	names []string
}

// noRXE explains why this machine cannot run the lab, and where it can be run.
func noRXE(format string, args ...any) error {
	return fmt.Errorf("cannot build the lab with rdma_rxe: "+format+"\n"+
		"arpflux's source tree has a VM that can: put 'test/vm/run' before this command, or try 'make demo-vm'.\n"+
		"'--rdma emulated' needs neither root nor RDMA", args...)
}

func newRXESet() (*rxeSet, error) {
	// This comes first because it loads the RDMA core, if the kernel has one.
	mode, err := netlink.RdmaSystemGetNetnsMode()
	switch {
	case errors.Is(err, unix.EPROTONOSUPPORT):
		return nil, noRXE("this kernel has no RDMA support")
	case err != nil:
		return nil, noRXE("the kernel's RDMA core does not answer: %w", err)
	case mode != "shared":
		return nil, noRXE("RDMA devices are confined to one namespace here ('rdma system' shows netns %s)", mode)
	case !mayAddDevices():
		return nil, noRXE("it needs root, outside any user namespace: use sudo")
	}
	// rdma_rxe loads on demand, but nothing loads the CM, without which every port is silent.
	if _, err := os.Stat("/sys/class/misc/rdma_cm"); err != nil {
		return nil, noRXE("the kernel's connection manager is not loaded: run 'sudo modprobe rdma_ucm'")
	}
	self, err := thisOwner()
	if err != nil {
		return nil, err
	}
	if err := removeOrphans(self); err != nil {
		return nil, err
	}
	return &rxeSet{prefix: self.newPrefix()}, nil
}

// mayAddDevices makes a request that names nothing. The kernel checks privilege before content.
func mayAddDevices() bool { return !errors.Is(netlink.RdmaLinkAdd("", "", ""), unix.EPERM) }

func (r *rxeSet) name(host, port int) string { return fmt.Sprintf("%s_%d_%d", r.prefix, host, port) }

// attach runs inside a cabled host, before its ports are up.
func (r *rxeSet) attach(index int, h host) error {
	for j, p := range h.ports {
		if !p.rdma {
			continue
		}
		if err := r.add(r.name(index, j), p.name); err != nil {
			return err
		}
		if !servesThisNamespace() {
			return noRXE("this kernel's rdma_rxe does not work in network namespaces (that of Linux 7.3 does)")
		}
	}
	return nil
}

// await waits until the host's devices know the addresses of their ports.
func (r *rxeSet) await(ctx context.Context, index int, h host) error {
	for j, p := range h.ports {
		if p.rdma {
			if err := awaitGIDs(ctx, r.name(index, j), p); err != nil {
				return err
			}
		}
	}
	return nil
}

// add lends the port a random MAC, from which the device takes its GUID. Every lab has the same
// MACs, and the machine's one CM would end a connection that had the GUID and QP of a new one.
func (r *rxeSet) add(name, port string) error {
	link, err := netlink.LinkByName(port)
	if err != nil {
		return err
	}
	lent := net.HardwareAddr{2, 0, 0, 0, 0, 0}
	_, _ = rand.Read(lent[1:]) // never fails
	if err := netlink.LinkSetHardwareAddr(link, lent); err != nil {
		return err
	}
	if err := netlink.RdmaLinkAdd(name, "rxe", port); errors.Is(err, unix.EINVAL) {
		return noRXE("the kernel refused a device on %s (%w): check that 'sudo modprobe rdma_rxe' works", port, err)
	} else if err != nil {
		return noRXE("the kernel refused a device on %s: %w", port, err)
	}
	r.mu.Lock()
	r.names = append(r.names, name)
	r.mu.Unlock()
	return netlink.LinkSetHardwareAddr(link, link.Attrs().HardwareAddr)
}

// servesThisNamespace tries to take the RoCE port, which a working rdma_rxe holds by now. Older
// kernels make the device all the same, but listen only in the initial namespace.
func servesThisNamespace() bool {
	conn, err := net.ListenUDP("udp4", &net.UDPAddr{Port: wire.RoCEPort})
	if err == nil {
		_ = conn.Close()
	}
	return errors.Is(err, unix.EADDRINUSE)
}

// awaitGIDs polls, since a worker fills the table and tells only those who opened the device.
func awaitGIDs(ctx context.Context, device string, p port) error {
	ctx, cancel := context.WithTimeout(ctx, readyTimeout)
	defer cancel()
	for {
		var gids []netip.Addr
		for i := range len(p.addresses) + 2 { // the default GID and the link-local one take a slot each
			text, _ := os.ReadFile(fmt.Sprintf("/sys/class/infiniband/%s/ports/1/gids/%d", device, i))
			if gid, err := netip.ParseAddr(strings.TrimSpace(string(text))); err == nil {
				gids = append(gids, gid.Unmap())
			}
		}
		if !slices.ContainsFunc(p.addresses, func(a netip.Prefix) bool { return !slices.Contains(gids, a.Addr()) }) {
			return nil
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("waiting for the GIDs of %s: %w", p.name, ctx.Err())
		case <-time.After(5 * time.Millisecond):
		}
	}
}

func (r *rxeSet) Close() error {
	errs := make([]error, len(r.names))
	_ = inParallel(context.Background(), len(r.names), func(i int) error {
		errs[i] = removeDevice(r.names[i])
		return nil // one failure must not spare the rest
	})
	return errors.Join(errs...)
}
