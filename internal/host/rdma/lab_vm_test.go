//go:build vm && linux

package rdma

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"runtime"
	"sync/atomic"
	"testing"
	"time"

	"github.com/mdlayher/packet"
	"golang.org/x/sys/unix"

	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/host/ns"
	"github.com/arpflux/arpflux/internal/wire"
)

// host is a network namespace of the VM: the initial one if net is nil.
type host struct {
	t   *testing.T
	net *ns.Net
}

func newHost(t *testing.T, initial bool) host {
	if _, err := os.Stat("/run/vm/kernel"); err != nil {
		t.Fatal("these tests send from the initial namespace, so they run only inside test/vm/run")
	}
	h := host{t: t}
	if !initial {
		var err error
		if h.net, err = ns.New(); err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { h.net.Close() })
	}
	h.sh("ip link set lo up; echo 0 >/proc/sys/net/ipv6/conf/default/accept_dad")
	return h
}

// path names the namespace to ip(8).
func (h host) path() string {
	if h.net == nil {
		return "1"
	}
	return fmt.Sprintf("/proc/%d/fd/%d", os.Getpid(), h.net.FD())
}

// do calls f on a thread of the host that ends afterwards.
func (h host) do(f func() error) {
	h.t.Helper()
	done := make(chan error, 1)
	if h.net != nil {
		done <- h.net.DoWithSysfs(f)
	} else {
		go func() {
			runtime.LockOSThread()
			done <- f()
		}()
	}
	if err := <-done; err != nil {
		h.t.Fatal(err)
	}
}

func (h host) sh(format string, args ...any) {
	h.t.Helper()
	script := fmt.Sprintf(format, args...)
	h.do(func() error {
		if out, err := exec.Command("sh", "-ec", script).CombinedOutput(); err != nil {
			return fmt.Errorf("%s: %w\n%s", script, err, out)
		}
		return nil
	})
}

// ip runs one ip(8) for many lines, since starting a program is slow here.
func (h host) ip(format string, args ...any) {
	h.t.Helper()
	h.sh("ip -batch - <<END\n"+format+"\nEND", args...)
}

func (h host) rxe(link string) Port {
	h.t.Helper()
	h.sh("rdma link add rxe_%s type rxe netdev %[1]s", link)
	h.t.Cleanup(func() { h.sh("rdma link del rxe_%s", link) })
	return Port{Device: "rxe_" + link, Number: 1, Software: true}
}

// ports is Ports by interface name.
func (h host) ports() map[string]Port {
	named := map[string]Port{}
	h.do(func() error {
		links, err := net.Interfaces()
		if err != nil {
			return err
		}
		var ifaces []Interface
		for _, link := range links {
			iface := Interface{Name: link.Name, Index: link.Index, HWAddr: evidence.HWAddrFrom(link.HardwareAddr)}
			addrs, _ := link.Addrs()
			for _, a := range addrs {
				iface.Addresses = append(iface.Addresses, netip.MustParsePrefix(a.String()).Addr())
			}
			ifaces = append(ifaces, iface)
		}
		found, err := Ports(ifaces)
		for _, iface := range ifaces {
			if p, ok := found[iface.Index]; ok {
				named[iface.Name] = p
			}
		}
		return err
	})
	return named
}

func (h host) index(link string) (index int) {
	h.do(func() error {
		iface, err := net.InterfaceByName(link)
		if err == nil {
			index = iface.Index
		}
		return err
	})
	return index
}

var vmTiming = Timing{Interval: time.Millisecond, Resolve: 2 * time.Second, Wait: 3 * time.Second, Tries: 3}

// ask also checks, with the device still open, that no ID is left.
func (h host) ask(ctx context.Context, timing Timing, qs ...Question) (results []Result) {
	h.t.Helper()
	h.do(func() error {
		cm, err := OpenCM()
		if err != nil {
			return err
		}
		defer cm.Close()
		results, err = cm.Ask(ctx, qs, timing)
		for i := range id(len(qs) * timing.Tries) {
			if _, err := cm.file.remote(i); err == nil {
				h.t.Errorf("ID %d is left behind", i)
			}
		}
		return err
	})
	return results
}

// emulate answers SIDR_REQs for owned addresses on a link, where the kernel has no rxe to do it.
func (h host) emulate(link string, owns func(netip.Addr) bool) *responder {
	r := &responder{}
	for _, proto := range []int{unix.ETH_P_IP, unix.ETH_P_IPV6} {
		h.do(func() error {
			iface, err := net.InterfaceByName(link)
			if err != nil {
				return err
			}
			conn, err := packet.Listen(iface, packet.Datagram, proto, nil)
			if err != nil {
				return err
			}
			h.t.Cleanup(func() { conn.Close() })
			go r.serve(conn, owns)
			return nil
		})
	}
	return r
}

type responder struct {
	drop    atomic.Int32 // requests to ignore
	service atomic.Uint64
}

func (r *responder) serve(c *packet.Conn, owns func(netip.Addr) bool) {
	buf := make([]byte, 2048)
	for {
		n, from, err := c.ReadFrom(buf)
		if err != nil {
			return
		}
		ip, _ := wire.ParseIP(buf[:n])
		udp, _ := wire.ParseUDP(ip.Payload)
		cm, ok := wire.ParseCM(udp.Payload)
		if !ok || cm.Attr != wire.AttrSIDRReq || !owns(ip.Dst) || r.drop.Add(-1) >= 0 {
			continue
		}
		r.service.Store(cm.ServiceID)
		_, _ = c.WriteTo(wire.SIDRReply(ip.Dst, ip.Src, cm), from)
	}
}
