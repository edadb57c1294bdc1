//go:build vm && linux

package rdma

import (
	"context"
	"net"
	"net/netip"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/mdlayher/packet"
	"golang.org/x/sys/unix"

	"github.com/arpflux/arpflux/capture/roce"
	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/testlab/lab"
	"github.com/arpflux/arpflux/internal/wire"
)

func TestMain(m *testing.M) { lab.Main(m) }

var vmTiming = Timing{Interval: time.Millisecond, Resolve: 2 * time.Second, Wait: 3 * time.Second, Tries: 3}

// pair is a client and a server. The client has the RDMA port eth0 and the plain port eth1. Both ports of the server
// share a segment with the client's eth0; its addresses end in 11 on eth0, and in 12 on eth1.
type pair struct {
	client, server *lab.Host
	port           Port       // of the client's eth0
	responder      *responder // on the server's eth0; nil unless the server is emulated
}

// newPair emulates the server when the client is in the initial namespace, because old kernels have rxe only there.
func newPair(t *testing.T, initial bool) pair {
	l := lab.New(t, lab.Options{IPv6: true})
	p := pair{server: l.Host()}
	if initial {
		p.client = l.Initial()
		t.Cleanup(func() { p.client.IP("link del blue") })
	} else {
		p.client = l.Host()
	}
	first := p.server.Plug(lab.LAN, "192.0.2.11", "2001:db8::11")
	second := p.server.Plug(lab.LAN, "192.0.2.12", "2001:db8::12")
	rdmaPort := p.client.Plug(lab.LAN, "192.0.2.1", "2001:db8::1")
	p.client.Plug("plain", "198.51.100.1")
	p.client.IP(
		"neigh add 198.51.100.11 dev eth1 lladdr 02:00:00:00:09:09",
		"link add eth0.7 link eth0 up type vlan id 7",
		"addr add 10.7.0.1/24 dev eth0.7",
		"link add blue up type vrf table 8",
		"link add eth0.8 link eth0 up master blue type vlan id 8",
		"addr add 10.8.0.1/24 dev eth0.8",
		"neigh add 192.0.2.11 dev eth0 lladdr "+first.MAC,
		"neigh add 192.0.2.12 dev eth0 lladdr "+first.MAC,
		"neigh add 2001:db8::12 dev eth0 lladdr "+first.MAC)
	p.server.IP(
		"link add eth0.7 link eth0 up type vlan id 7",
		"addr add 10.7.0.11/24 dev eth0.7",
		"link add eth0.8 link eth0 up type vlan id 8",
		"addr add 10.8.0.11/24 dev eth0.8",
		"neigh add 192.0.2.1 dev eth0 lladdr "+rdmaPort.MAC)
	p.port = addRXE(p.client, rdmaPort)
	if !initial {
		p.server.RXE(first)
		p.server.RXE(second)
		return p
	}
	owned := []string{"192.0.2.11", "2001:db8::11", linkLocal(first)}
	p.responder = emulate(p.server, "eth0", func(a netip.Addr) bool { return slices.Contains(owned, a.String()) })
	emulate(p.server, "eth0.7", netip.Addr.IsValid)
	return p
}

// addRXE gives a port an rxe device, and returns what Ports should find for it.
func addRXE(h *lab.Host, port lab.Port) Port {
	h.T.Helper()
	return Port{Device: h.RXE(port).RDMA, Number: 1, Software: true}
}

// linkLocal is the IPv6 address that the kernel makes from a port's MAC.
func linkLocal(port lab.Port) string {
	mac, _ := net.ParseMAC(port.MAC)
	address := [16]byte{0xfe, 0x80, 8: mac[0] ^ 2, mac[1], mac[2], 0xff, 0xfe, mac[3], mac[4], mac[5]}
	return netip.AddrFrom16(address).String()
}

// portsOf is Ports by interface name.
func portsOf(h *lab.Host) map[string]Port {
	named := map[string]Port{}
	h.DoWithSysfs(func() error {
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
			if port, ok := found[iface.Index]; ok {
				named[iface.Name] = port
			}
		}
		return err
	})
	return named
}

// withCM calls f in the host, with the device open.
func withCM(h *lab.Host, f func(*CM) error) {
	h.T.Helper()
	h.DoWithSysfs(func() error {
		cm, err := OpenCM()
		if err != nil {
			return err
		}
		defer cm.Close()
		return f(cm)
	})
}

// ask asks from the client. It also checks, with the device still open, that no ID is left.
func (p pair) ask(ctx context.Context, timing Timing, questions ...Question) []Result {
	p.client.T.Helper()
	var results []Result
	withCM(p.client, func(cm *CM) (err error) {
		results, err = cm.Ask(ctx, questions, timing)
		for id := range cmID(len(questions) * timing.Tries) {
			if _, err := cm.file.remote(id); err == nil {
				p.client.T.Errorf("ID %d is left behind", id)
			}
		}
		return err
	})
	return results
}

// responder stands in for the CM of a port that has no rxe device.
type responder struct {
	drop    atomic.Int32  // how many more requests to ignore
	service atomic.Uint64 // of the last request that it answered
}

// emulate answers the SIDR_REQs that come in on a link for an owned address, until the test ends.
func emulate(h *lab.Host, link string, owns func(netip.Addr) bool) *responder {
	r := &responder{}
	iface := h.Interface(link)
	for _, protocol := range []int{unix.ETH_P_IP, unix.ETH_P_IPV6} {
		h.Do(func() error {
			conn, err := packet.Listen(iface, packet.Datagram, protocol, nil)
			if err != nil {
				return err
			}
			h.T.Cleanup(func() { conn.Close() })
			go r.serve(conn, owns)
			return nil
		})
	}
	return r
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
		if !ok || cm.Attr != roce.AttrSIDRReq || !owns(ip.Dst) || r.drop.Add(-1) >= 0 {
			continue
		}
		r.service.Store(uint64(cm.ServiceID))
		_, _ = c.WriteTo(wire.SIDRReply(ip.Dst, ip.Src, cm), from)
	}
}
