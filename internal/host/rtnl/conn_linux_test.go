package rtnl

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/testlab/lab"
)

// The listings that a snapshot uses are held against ip(8) in package host. These tests cover the rest.

func TestMain(m *testing.M) { lab.Main(m) }

// dialHost makes a host whose eth0 is cabled to a bridge of its own. The Conn is then used from outside the host.
func dialHost(t *testing.T) (*lab.Host, *Conn, *Link) {
	h := lab.New(t, lab.Options{IPv6: true}).Host()
	h.IP(`link add eth0 type veth peer name cable
link add br0 type bridge
link set cable master br0 up
link set br0 up
link set eth0 up
addr add 192.0.2.1/24 dev eth0
addr add 2001:db8::1/64 dev eth0 nodad
addr add 198.51.100.1/24 dev br0`)
	var conn *Conn
	h.Do(func() (err error) {
		conn, err = Dial()
		return err
	})
	t.Cleanup(func() { conn.Close() })
	return h, conn, must(conn.LinkByName("eth0"))
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestOneLink(t *testing.T) {
	h, conn, eth0 := dialHost(t)
	if peer := must(conn.LinkByIndex(eth0.Peer)); peer.Name != "cable" || eth0.Parent != 0 {
		t.Errorf("eth0 is %+v, and its peer %+v", eth0, peer)
	}
	if got := eth0.Broadcast.String(); got != "ff:ff:ff:ff:ff:ff" {
		t.Errorf("the broadcast address is %s", got)
	}
	if _, err := conn.LinkByName("absent"); !errors.Is(err, unix.ENODEV) {
		t.Errorf("a missing link gives %v", err)
	}
	var global []string
	for _, address := range must(conn.AddressesOf(eth0.Index)) {
		if address.Scope == evidence.ScopeGlobal {
			global = append(global, address.Prefix.String())
		}
	}
	if want := []string{"192.0.2.1/24", "2001:db8::1/64"}; !slices.Equal(global, want) {
		t.Errorf("eth0 has %q, want %q", global, want)
	}
	h.IP("link set cable down\nlink set cable up")
	if got := must(conn.LinkByIndex(eth0.Index)).CarrierChanges; got != eth0.CarrierChanges+2 {
		t.Errorf("one flap took the carrier changes from %d to %d", eth0.CarrierChanges, got)
	}
}

func TestRouteTo(t *testing.T) {
	h, conn, eth0 := dialHost(t)
	h.IP("route add 10.0.0.0/8 via 203.0.113.1 dev eth0 onlink table 7\nrule add lookup 7")
	gateway := netip.MustParseAddr("203.0.113.1")
	for to, via := range map[string]netip.Addr{"192.0.2.2": {}, "2001:db8::2": {}, "10.1.1.1": gateway} {
		hop, err := conn.RouteTo(netip.MustParseAddr(to))
		if err != nil || hop.Index != eth0.Index || hop.Via != via {
			t.Errorf("%s: got %+v, %v", to, hop, err)
		}
	}
	if _, err := conn.RouteTo(gateway); !errors.Is(err, unix.ENETUNREACH) {
		t.Errorf("with no route: %v", err)
	}
	want := Hop{Index: eth0.Index, Via: gateway, OnLink: true}
	routes := must(conn.Routes(RouteFilter{}, NoLimit))
	if !slices.ContainsFunc(routes, func(r Route) bool { return r.Table == 7 && slices.Contains(r.Hops, want) }) {
		t.Errorf("no hop %+v in %+v", want, routes)
	}
}

func TestChangingNeighbors(t *testing.T) {
	h, conn, eth0 := dialHost(t)
	hwaddr := must(evidence.ParseHWAddr("02:00:00:00:00:09"))
	stale := Neighbor{eth0.Index, netip.MustParseAddr("2001:db8::9"), hwaddr, NeighborStale, NeighborRouter}
	pinned := Neighbor{eth0.Index, netip.MustParseAddr("192.0.2.9"), hwaddr, NeighborPermanent, 0}
	proxy := Neighbor{Index: eth0.Index, Address: netip.MustParseAddr("192.0.2.8"), Flags: NeighborProxy}
	for _, n := range []Neighbor{stale, pinned, proxy} {
		if err := conn.SetNeighbor(n); err != nil {
			t.Fatal(err)
		}
	}
	check := func(want ...string) {
		t.Helper()
		shown := h.IP("neigh show proxy", "neigh show dev eth0")
		if !slices.Equal(strings.Fields(shown), strings.Fields(strings.Join(want, " "))) {
			t.Errorf("ip shows:\n%swant %q", shown, want)
		}
	}
	const (
		proxyLine  = "192.0.2.8 dev eth0 proxy"
		pinnedLine = "192.0.2.9 lladdr 02:00:00:00:00:09 PERMANENT"
	)
	check(proxyLine, pinnedLine, "2001:db8::9 lladdr 02:00:00:00:00:09 router STALE")
	if all := must(conn.Neighbors()); !slices.Contains(all, stale) || !slices.Contains(all, pinned) {
		t.Errorf("the entries read back as %+v", all)
	}
	if table := must(conn.NeighborTable(stale.Address)); table.Entries < 1 || table.Limit < 1 {
		t.Errorf("the table is %+v", table)
	}

	if err := conn.FlushNeighbors(func(n Neighbor) bool { return !n.Pinned() }); err != nil {
		t.Fatal(err)
	}
	check(proxyLine, pinnedLine)
	if err := conn.RemoveNeighbor(stale.Index, stale.Address); !errors.Is(err, unix.ENOENT) {
		t.Errorf("removing an entry twice gives %v", err)
	}
}

func TestConnWorksAfterALimit(t *testing.T) {
	h, conn, _ := dialHost(t)
	var script strings.Builder
	for i := range 3000 {
		fmt.Fprintf(&script, "route add 9.%d.%d.0/24 dev eth0 table 9\n", i/256, i%256)
	}
	h.IP(script.String())
	var routes []Route
	var err error
	h.Do(func() error {
		routes, err = conn.Routes(RouteFilter{Table: 9}, 10)
		return nil
	})
	if len(routes) != 10 || !errors.Is(err, ErrTooMany) {
		t.Errorf("with a limit, got %d routes and %v", len(routes), err)
	}
	routes, err = conn.Routes(RouteFilter{Table: 9}, NoLimit)
	if len(routes) != 3000 || err != nil {
		t.Errorf("afterwards, got %d routes and %v", len(routes), err)
	}
}

func TestAwait(t *testing.T) {
	h, conn, eth0 := dialHost(t)
	h.IP("link set cable down")
	await := func(ctx context.Context, onSecondAsk func()) error {
		asked := 0
		var result error
		h.Do(func() error {
			result = Await(ctx, func() (bool, error) {
				ports, err := conn.ForwardingPorts()
				asked++
				if asked == 2 { // By the second time, Await listens for notices.
					onSecondAsk()
				}
				return slices.Contains(ports, eth0.Peer), err
			})
			return nil
		})
		return result
	}
	ctx, cancel := context.WithCancel(t.Context())
	if err := await(ctx, cancel); !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled wait gives %v", err)
	}
	ctx, cancel = context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	if err := await(ctx, func() { h.IP("link set cable up") }); err != nil {
		t.Errorf("the port never came to forward: %v", err)
	}
}
