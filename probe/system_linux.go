package probe

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/arpflux/arpflux/internal/host/rdma"
	"github.com/arpflux/arpflux/internal/wire/socket"
	"github.com/arpflux/arpflux/internal/words/safe"
)

func openSystem(s Schedule, mode CMMode) (_ *system, err error) {
	table, err := openNeighbors()
	if err != nil {
		return nil, fmt.Errorf("opening the neighbour table: %w", err)
	}
	sys := &system{neighbors: table, route: table.route, flaps: carrierChanges, others: []io.Closer{table}}
	defer func() {
		if err != nil {
			sys.close()
		}
	}()
	m := sys.survey(s, mode)
	if err := sys.openLinks(s); errors.Is(err, os.ErrPermission) {
		m.rawErr = errNoRaw()
	} else if err != nil {
		return nil, err
	}
	sys.ways, err = m.choose(mode)
	return sys, err
}

func (sys *system) openLinks(s Schedule) error {
	for _, p := range s.Ports {
		l, err := socket.Listen(socket.Port{Index: p.port.index, HWAddr: p.port.hw, Broadcast: p.port.broadcast}, socket.ReplyFilter())
		if err != nil {
			return fmt.Errorf("opening a packet socket on %s: %w", p.Name, err)
		}
		sys.links = append(sys.links, l)
		lock := locktime(p.Name)
		if sys.locktime = max(sys.locktime, lock); len(sys.links) == 1 || lock < sys.leastLocktime {
			sys.leastLocktime = lock
		}
		for _, version := range []socket.IPVersion{socket.IPv4, socket.IPv6} {
			if sink, err := socket.OpenSink(version, p.Name); err == nil {
				sys.others = append(sys.others, sink)
			}
		}
	}
	return nil
}

// survey opens what the RDMA stack offers for the ports.
func (sys *system) survey(s Schedule, mode CMMode) means {
	m := means{ports: make([]portMeans, len(s.Ports))}
	var ifaces []rdma.Interface
	for i, p := range s.Ports {
		m.ports[i].localPort = p.port
		iface := rdma.Interface{Name: p.Name, Index: p.port.index, HWAddr: p.HWAddr}
		for _, a := range p.port.addresses {
			iface.Addresses = append(iface.Addresses, a.Addr())
		}
		ifaces = append(ifaces, iface)
	}
	if mode == CMOff || mode == CMRaw {
		return m
	}
	var devices map[int]rdma.Port
	devices, m.devicesErr = rdma.Ports(ifaces)
	counters := map[rdma.Port]counter{} // VLANs share their parent's
	for i, p := range m.ports {
		device, ok := devices[p.index]
		if !ok {
			continue
		}
		if counters[device] == nil {
			if c, err := rdma.OpenCounter(device); err == nil {
				counters[device], sys.others = c, append(sys.others, c)
			}
		}
		m.ports[i].device, m.ports[i].counter = device, counters[device]
	}
	if len(devices) > 0 || mode == CMKernel || m.anyInfiniBand() {
		var cm *rdma.CM
		if cm, m.kernelErr = rdma.OpenCM(); m.kernelErr == nil {
			sys.cm, sys.others = cm, append(sys.others, cm)
		}
	}
	return m
}

func errNoRaw() error {
	self, err := os.Executable()
	if err != nil {
		self = "arpflux"
	}
	return fmt.Errorf("%w: probing needs CAP_NET_RAW; run it with sudo, or once: sudo setcap cap_net_raw+ep %s\n"+
		"'arpflux check' judges this host's own settings, and needs no privilege",
		os.ErrPermission, safe.Shell(self))
}

// locktime is how long a changed neighbour entry ignores further replies.
func locktime(port string) time.Duration {
	b, _ := os.ReadFile("/proc/sys/net/ipv4/neigh/" + port + "/locktime")
	centiseconds, err := strconv.Atoi(strings.TrimSpace(string(b)))
	if err != nil {
		return time.Second
	}
	return time.Duration(centiseconds) * 10 * time.Millisecond
}
