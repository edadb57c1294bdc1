package socket

import (
	"bytes"
	"errors"
	"io"
	"net"
	"net/netip"
	"slices"
	"testing"
	"time"

	"github.com/vishvananda/netlink"

	"github.com/arpflux/arpflux/internal/host/ns"
	"github.com/arpflux/arpflux/internal/testlab"
	"github.com/arpflux/arpflux/internal/wire"
)

// loopback is the index of the only port of a new namespace.
const loopback = 1

// newNamespace makes a namespace whose loopback device is up, so that nothing can leave it.
func newNamespace(t *testing.T) *ns.Net {
	t.Helper()
	n, err := ns.New()
	testlab.Need(t, err == nil, "cannot make a network namespace (%v); run the test as root", err)
	t.Cleanup(func() { n.Close() })
	err = n.Do(func() error { return netlink.LinkSetUp(&netlink.Device{LinkAttrs: netlink.LinkAttrs{Index: loopback}}) })
	if err != nil {
		t.Fatal(err)
	}
	return n
}

// open opens a socket inside n. It closes the socket at the test's end, or to end a hang.
func open[S io.Closer](t *testing.T, n *ns.Net, opener func() (S, error)) S {
	t.Helper()
	var s S
	err := n.Do(func() error {
		var err error
		s, err = opener()
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	hang := time.AfterFunc(time.Minute, func() { s.Close() })
	t.Cleanup(func() {
		hang.Stop()
		s.Close()
	})
	return s
}

func TestALinkHearsWhatItsFilterPassesAndATapHearsAll(t *testing.T) {
	n := newNamespace(t)
	link := open(t, n, func() (*Link, error) { return Listen(Port{Index: loopback}, ReplyFilter()) })
	tap := open(t, n, OpenTap)

	addresses := slices.Concat(wire.Broadcast.Bytes(), []byte{2, 0, 0, 0, 0, 1})
	lldp := slices.Concat(addresses, []byte{0x88, 0xcc}, make([]byte, 46))
	longARP := slices.Concat(addresses, []byte{0x08, 0x06}, make([]byte, 100))
	start := time.Now()
	if err := errors.Join(link.Send(lldp), link.Send(longARP)); err != nil {
		t.Fatal(err)
	}
	buf := make([]byte, 60)
	length, at, err := link.Receive(buf)
	if err != nil || length != len(longARP) || !bytes.Equal(buf, longARP[:len(buf)]) || at.Before(start) {
		t.Errorf("received %x, %d bytes long, at %v: %v", buf, length, at, err)
	}

	var left []wire.EtherType
	for {
		p, err := tap.Next(buf)
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil || p.Index != loopback {
			t.Fatalf("tapped %+v: %v", p, err)
		}
		if p.Outgoing {
			left = append(left, p.Type)
		}
	}
	if want := []wire.EtherType{0x88cc, wire.TypeARP}; !slices.Equal(left, want) {
		t.Errorf("the tap saw %x leave, want %x", left, want)
	}
}

func TestRawUDPCarriesWholePackets(t *testing.T) {
	for version, self := range map[IPVersion]netip.Addr{IPv4: netip.MustParseAddr("127.0.0.1"), IPv6: netip.IPv6Loopback()} {
		n := newNamespace(t)
		open(t, n, func() (io.Closer, error) { return OpenSink(version, "") })
		raw := open(t, n, func() (*RawUDP, error) { return ListenRawUDP(version) })

		request := wire.SIDRRequest(self, self, 7)
		if err := raw.Send(request, self, self, loopback); err != nil {
			t.Fatal(err)
		}
		buf := make([]byte, SnapLen)
		packet, index, err := raw.Receive(buf)
		if err != nil || index != loopback || len(packet) != len(request) || !wire.ValidICRC(packet) {
			t.Errorf("IPv%d: received %x on port %d: %v", version, packet, index, err)
		}
		raw.Close()
		if _, _, err := raw.Receive(buf); !errors.Is(err, net.ErrClosed) {
			t.Errorf("IPv%d: after Close, got %v", version, err)
		}
	}
}
