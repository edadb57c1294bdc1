package fix_test

import (
	"encoding/binary"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/host"
	"github.com/arpflux/arpflux/internal/host/ns"
	"github.com/arpflux/arpflux/internal/testlab"
	"github.com/arpflux/arpflux/internal/wire"
	"github.com/arpflux/arpflux/sim"
)

var denied error

func TestMain(m *testing.M) {
	denied = ns.Elevate()
	m.Run()
}

// lab has a host "subject", and a host "peer" without addresses whose eth0 is on the segment "lan".
type lab struct {
	*sim.Lab
	t *testing.T
}

const labHead = `schema: arpflux.scenario/1
segments: [lan, other]
hosts:
  - {name: peer, rdma: false, ports: [{name: eth0, segment: lan}]}
  - name: subject
    rdma: false
`

func newLab(t *testing.T, subject string) lab {
	t.Helper()
	testlab.Need(t, denied == nil, "%v", denied)
	for _, tool := range []string{"ip", "sysctl", "dash"} {
		testlab.Tool(t, tool)
	}
	s, err := sim.Parse("lab", []byte(labHead+subject))
	if err != nil {
		t.Fatalf("%v\n%s", err, subject)
	}
	built, err := sim.Build(t.Context(), s, sim.Options{})
	if err != nil {
		t.Fatalf("%v\n%s", err, subject)
	}
	t.Cleanup(func() { _ = built.Close() })
	return lab{built, t}
}

func (l lab) do(host string, f func() error) {
	l.t.Helper()
	if err := l.Do(host, f); err != nil {
		l.t.Fatal(err)
	}
}

func (l lab) read() *evidence.Host {
	l.t.Helper()
	var h evidence.Host
	l.do("subject", func() (err error) {
		h, err = host.Read(host.Options{Name: "subject"})
		return err
	})
	return &h
}

// try runs a script in the subject.
func (l lab) try(script string, env ...string) (output string, ok bool) {
	l.t.Helper()
	cmd := exec.CommandContext(l.t.Context(), "dash", "-ec", script)
	cmd.Dir, cmd.Env = l.t.TempDir(), slices.Concat(os.Environ(), []string{"PATH=" + os.Getenv("PATH") + ":/usr/sbin:/sbin"}, env)
	l.do("subject", func() error {
		out, err := cmd.CombinedOutput()
		output, ok = string(out), err == nil
		return nil
	})
	return output, ok
}

func (l lab) run(script string, env ...string) string {
	l.t.Helper()
	out, ok := l.try(script, env...)
	if !ok {
		l.t.Fatalf("this failed:\n%s\nwith:\n%s", script, out)
	}
	return out
}

// question is an ARP request from the peer, or a datagram from the subject.
type question struct {
	arp      bool
	from, to netip.Addr
}

// frame is an ARP frame that a port sent.
type frame struct {
	port           string
	sender, target netip.Addr
}

// watch gives for each question the frames that the subject sends.
func (l lab) watch(questions []question) map[question][]frame {
	l.t.Helper()
	const markerType = 0x88b5
	var peer int
	var toLAN unix.SockaddrLinklayer
	l.do("peer", func() error {
		link, err := netlink.LinkByName("eth0")
		if err == nil {
			toLAN.Ifindex = link.Attrs().Index
			peer, err = unix.Socket(unix.AF_PACKET, unix.SOCK_RAW|unix.SOCK_CLOEXEC, 0)
		}
		return err
	})
	defer unix.Close(peer)
	mac := evidence.HWAddrFrom([]byte{2, 0, 0, 0, 0, 0})
	broadcast := func(typ wire.EtherType, payload []byte) error {
		return unix.Sendto(peer, wire.Ethernet(wire.Broadcast, mac, typ, payload), 0, &toLAN)
	}
	seen := map[question][]frame{}
	l.do("subject", func() error {
		tap, err := unix.Socket(unix.AF_PACKET, unix.SOCK_RAW|unix.SOCK_CLOEXEC, int(binary.NativeEndian.Uint16([]byte{0, unix.ETH_P_ALL})))
		if err != nil {
			return err
		}
		defer unix.Close(tap)
		links, err := netlink.LinkList()
		if err = errors.Join(err, pin(), unix.SetsockoptTimeval(tap, unix.SOL_SOCKET, unix.SO_RCVTIMEO, &unix.Timeval{Sec: 30})); err != nil {
			return err
		}
		names, buf := map[int]string{}, make([]byte, 256)
		for _, link := range links {
			names[link.Attrs().Index] = link.Attrs().Name
		}
		for i, q := range questions {
			if q.arp {
				request := wire.ARP{SenderHW: mac, TargetHW: evidence.HWAddrFrom(make([]byte, 6)), Sender: q.from, Target: q.to}
				err = broadcast(wire.TypeARP, request.Marshal())
			} else {
				err = errors.Join(forget(), sendDatagram(q.from, q.to))
			}
			// Once the marker arrives, the subject has dealt with everything before it.
			if err = errors.Join(err, broadcast(markerType, slices.Repeat([]byte{byte(i)}, 46))); err != nil {
				return err
			}
			for {
				n, from, err := unix.Recvfrom(tap, buf, 0)
				if errors.Is(err, unix.EINTR) {
					continue
				} else if err != nil {
					return err
				}
				typ, payload := binary.BigEndian.Uint16(buf[12:]), buf[wire.EthernetLen:n]
				if typ == markerType && payload[0] == byte(i) {
					break
				}
				link, _ := from.(*unix.SockaddrLinklayer)
				if a, ok := wire.ParseARP(payload); ok && wire.EtherType(typ) == wire.TypeARP && link.Pkttype == unix.PACKET_OUTGOING && a.Reply == q.arp {
					seen[q] = append(seen[q], frame{names[link.Ifindex], a.Sender, a.Target})
				}
			}
			slices.SortFunc(seen[q], func(a, b frame) int { return strings.Compare(a.port, b.port) })
		}
		return forget()
	})
	return seen
}

// pin keeps the lab's disposable thread on one processor, whose queue keeps frames in order.
func pin() error {
	var allowed, one unix.CPUSet
	err := unix.SchedGetaffinity(0, &allowed)
	for cpu := 0; err == nil && one.Count() == 0; cpu++ {
		if allowed.IsSet(cpu) {
			one.Set(cpu)
		}
	}
	return errors.Join(err, unix.SchedSetaffinity(0, &one))
}

func forget() error {
	all, err := netlink.NeighList(0, unix.AF_INET)
	if errors.Is(err, netlink.ErrDumpInterrupted) {
		return forget()
	}
	for _, n := range all {
		_ = netlink.NeighDel(&n) // a list can repeat one while other labs grow the table
	}
	return err
}

func sendDatagram(from, to netip.Addr) error {
	s, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(s)
	if err := unix.Bind(s, &unix.SockaddrInet4{Addr: from.As4()}); err != nil {
		return err
	}
	if err := unix.Sendto(s, nil, 0, &unix.SockaddrInet4{Addr: to.As4(), Port: 9}); !errors.Is(err, unix.ENETUNREACH) {
		return err
	}
	return nil
}

// rail is an address on the segment "lan".
type rail struct {
	port    string
	address netip.Addr
}

// at gives the address with this last byte in the rail's /24.
func (r rail) at(last byte) netip.Addr {
	b := r.address.As4()
	b[3] = last
	return netip.AddrFrom4(b)
}

var (
	faraway = netip.MustParseAddr("198.51.100.9")
	nearby  = netip.MustParseAddr("10.9.0.100") // on the segment "other"
)

func questionsFor(rails []rail) []question {
	var all []question
	for _, r := range rails {
		all = append(all, question{true, r.at(100), r.address}, question{false, r.address, faraway}, question{false, r.address, nearby})
		for _, other := range rails {
			if q := (question{false, r.address, other.at(100)}); !slices.Contains(all, q) {
				all = append(all, q)
			}
		}
	}
	return all
}

// wrongs words the replies and announcements by which a peer on "lan" would learn a wrong port, or none.
func wrongs(rails []rail, seen map[question][]frame) []string {
	var out []string
	for _, r := range rails {
		if got := seen[question{true, r.at(100), r.address}]; !slices.Equal(got, []frame{{r.port, r.address, r.at(100)}}) {
			out = append(out, fmt.Sprintf("%s is answered by %v", r.address, got))
		}
		for q, frames := range seen {
			for _, f := range frames {
				if !q.arp && f.sender == r.address && f.port != r.port && f.port != "m" {
					out = append(out, fmt.Sprintf("%s is announced by %s on the way to %s", r.address, f.port, q.to))
				}
			}
		}
	}
	return out
}
