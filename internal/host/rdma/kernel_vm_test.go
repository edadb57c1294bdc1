//go:build vm && linux

package rdma

import (
	"context"
	"encoding/binary"
	"errors"
	"maps"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// rail is a client with RDMA port c0 and plain port n0, and a server whose ports s0 and s1 share
// c0's segment. The server's addresses end in 11 on s0 and 12 on s1.
type rail struct {
	client, server host
	port           Port
	responder      *responder // on s0, if the server is emulated
}

// newRail emulates the server when the client is in the initial namespace, as older kernels need.
func newRail(t *testing.T, initial bool) rail {
	r := rail{client: newHost(t, initial), server: newHost(t, false)}
	newHost(t, false).ip(`link add br0 up type bridge mcast_snooping 0
link add p0 up master br0 type veth peer c0 address 02:00:00:00:00:01 netns %s
link add p1 up type veth peer n0 netns %[1]s
link add p2 up master br0 type veth peer s0 address 02:00:00:00:01:00 netns %[2]s
link add p3 up master br0 type veth peer s1 address 02:00:00:00:01:01 netns %[2]s`, r.client.path(), r.server.path())
	t.Cleanup(func() { r.client.ip("link del c0\nlink del n0\nlink del blue") })
	r.client.ip(`link set c0 up
link set n0 up
addr add 192.0.2.1/24 dev c0
addr add 2001:db8::1/64 dev c0
addr add 198.51.100.1/24 dev n0
neigh add 198.51.100.11 dev n0 lladdr 02:00:00:00:09:09
link add c0.7 link c0 up type vlan id 7
addr add 10.7.0.1/24 dev c0.7
link add blue up type vrf table 8
link add c0.8 link c0 up master blue type vlan id 8
addr add 10.8.0.1/24 dev c0.8
neigh add 192.0.2.11 dev c0 lladdr 02:00:00:00:01:00
neigh add 192.0.2.12 dev c0 lladdr 02:00:00:00:01:00
neigh add 2001:db8::12 dev c0 lladdr 02:00:00:00:01:00`)
	r.server.ip(`link set s0 up
link set s1 up
addr add 192.0.2.11/24 dev s0
addr add 192.0.2.12/24 dev s1
addr add 2001:db8::11/64 dev s0
addr add 2001:db8::12/64 dev s1
link add s0.7 link s0 up type vlan id 7
addr add 10.7.0.11/24 dev s0.7
link add s0.8 link s0 up type vlan id 8
addr add 10.8.0.11/24 dev s0.8
neigh add 192.0.2.1 dev s0 lladdr 02:00:00:00:00:01`)
	r.port = r.client.rxe("c0")
	if initial {
		r.responder = r.server.emulate("s0", func(a netip.Addr) bool {
			return slices.Contains([]string{"192.0.2.11", "2001:db8::11", "fe80::ff:fe00:100"}, a.String())
		})
		r.server.emulate("s0.7", netip.Addr.IsValid)
	} else {
		r.server.rxe("s0")
		r.server.rxe("s1")
	}
	return r
}

func TestInitialNamespace(t *testing.T) {
	r := newRail(t, true)
	r.common(t)
	t.Run("counter", func(t *testing.T) {
		c, err := OpenCounter(r.port)
		if err != nil {
			t.Fatal(err)
		}
		defer c.Close()
		in0, out0, err0 := c.Read()
		r.client.ask(t.Context(), Timing{Wait: 2 * time.Second, Tries: 1}, question("", "192.0.2.11"), question("", "192.0.2.12"))
		in, out, err := c.Read()
		if err = errors.Join(err0, err); err != nil || in-in0 != 1 || out-out0 != 2 {
			t.Errorf("counted %d replies and %d requests, want 1 and 2: %v", in-in0, out-out0, err)
		}
	})
	// Only against the emulated server: this question panics a kernel whose rxe gets it (see Ask).
	t.Run("IPv6, wrong MAC", func(t *testing.T) {
		if got := r.client.ask(t.Context(), vmTiming, question("2001:db8::1", "2001:db8::12"))[0]; got.Outcome != Silent {
			t.Errorf("got %+v", got)
		}
	})
	t.Run("loss", func(t *testing.T) {
		r.responder.drop.Store(2)
		got := r.client.ask(t.Context(), vmTiming, question("", "192.0.2.11"))[0]
		if got.Outcome != Answered || got.Sent != 3 || r.responder.service.Load() != portSpaceUDP<<16 {
			t.Errorf("got %+v, for service %#x", got, r.responder.service.Load())
		}
	})
}

func TestChildNamespace(t *testing.T) {
	r := newRail(t, false)
	r.common(t)
	t.Run("the owner's MAC answers", func(t *testing.T) {
		r.client.ip("neigh replace 192.0.2.12 dev c0 lladdr 02:00:00:00:01:01")
		if got := r.client.ask(t.Context(), vmTiming, question("", "192.0.2.12"))[0]; got.Outcome != Answered {
			t.Errorf("got %+v", got)
		}
	})
	t.Run("no counters", func(t *testing.T) {
		r.client.do(func() error {
			if _, err := OpenCounter(r.port); err == nil || !strings.Contains(err.Error(), "network namespace") {
				t.Errorf("got %v", err)
			}
			return nil
		})
	})
	t.Run("no listener is woken", r.listener)
}

func (r rail) common(t *testing.T) {
	t.Run("ports", r.ports)
	t.Run("outcomes", func(t *testing.T) {
		local := question("fe80::ff:fe00:1", "fe80::ff:fe00:100")
		local.Index = r.client.index("c0")
		resolve := question("", "192.0.2.12")
		resolve.ResolveOnly = true
		cases := []struct {
			name string
			q    Question
			want Outcome
		}{
			{"right MAC", question("192.0.2.1", "192.0.2.11"), Answered},
			{"no source", question("", "192.0.2.11"), Answered},
			{"wrong MAC", question("192.0.2.1", "192.0.2.12"), Silent},
			{"absent", question("192.0.2.1", "192.0.2.99"), NoNeighbor},
			{"IPv6", question("2001:db8::1", "2001:db8::11"), Answered},
			{"IPv6, no source", question("", "2001:db8::11"), Answered},
			{"IPv6, absent", question("2001:db8::1", "2001:db8::99"), NoNeighbor},
			{"link-local", local, Answered},
			{"VLAN", question("10.7.0.1", "10.7.0.11"), Answered},
			{"route by a plain port", question("", "198.51.100.11"), NoDevice},
			{"source on a plain port", question("198.51.100.1", "198.51.100.11"), NoDevice},
			{"no route", question("", "203.0.113.1"), Failed},
			{"foreign source", question("192.0.2.77", "192.0.2.11"), Failed},
			{"resolve only", resolve, Resolved},
		}
		var qs []Question
		for _, c := range cases {
			qs = append(qs, c.q)
		}
		for i, got := range r.client.ask(t.Context(), vmTiming, qs...) {
			c := cases[i]
			t.Logf("%s: %v after %d: %s", c.name, got.Outcome, got.Sent, got.Detail)
			sent := c.want == Answered || c.want == Silent
			if got.Outcome != c.want || sent != (got.Sent > 0) || sent && got.Remote != c.q.Target.As16() {
				t.Errorf("%s: got %+v, want %v", c.name, got, c.want)
			}
		}
	})
	t.Run("VRF", func(t *testing.T) {
		// rxe gets no reply in a VRF, whatever udp_l3mdev_accept is, so only the request can be checked.
		heard := r.server.emulate("s0.8", netip.Addr.IsValid)
		got := r.client.ask(t.Context(), vmTiming, question("10.8.0.1", "10.8.0.11"))[0]
		if got.Sent == 0 || heard.service.Load() == 0 {
			t.Errorf("no request arrived: %+v", got)
		}
	})
	t.Run("more than fit in flight", func(t *testing.T) {
		qs := slices.Repeat([]Question{question("", "192.0.2.11")}, maxInFlight+44)
		for i, got := range r.client.ask(t.Context(), Timing{Interval: 2 * time.Millisecond, Wait: 20 * time.Second, Tries: 3}, qs...) {
			if got.Outcome != Answered {
				t.Fatalf("question %d: %+v", i, got)
			}
		}
	})
	t.Run("cancelled", func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		began := time.Now()
		got := r.client.ask(ctx, Timing{Resolve: time.Hour, Wait: time.Hour, Tries: 1}, question("", "192.0.2.12"), question("", "192.0.2.99"))
		// The kernel's own patience is over a minute.
		if took := time.Since(began); got[0].Outcome != Unfinished || got[1].Outcome != Unfinished || took > 30*time.Second {
			t.Errorf("got %+v after %v", got, took)
		}
	})
	t.Run("unprivileged", func(t *testing.T) {
		r.client.do(func() error {
			cm, err := OpenCM()
			if err != nil {
				return err
			}
			defer cm.Close()
			// This thread alone, and after the open, so that Ask must open the device again.
			if _, _, errno := unix.RawSyscall(unix.SYS_SETRESUID, 65534, 65534, 65534); errno != 0 {
				return errno
			}
			if _, _, err := cm.file.next(); !errors.Is(err, unix.EACCES) {
				t.Errorf("under other credentials the old descriptor gave %v", err)
			}
			got, err := cm.Ask(t.Context(), []Question{question("", "192.0.2.11")}, vmTiming)
			if got[0].Outcome != Answered {
				t.Errorf("got %+v", got)
			}
			return err
		})
	})
}

func (r rail) ports(t *testing.T) {
	check := func(name string, h host, want map[string]Port) {
		// The kernel fills GID tables in the background.
		got := h.ports()
		for try := 0; try < 5 && !maps.Equal(got, want); try++ {
			time.Sleep(time.Second)
			got = h.ports()
		}
		if !maps.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", name, got, want)
		}
	}
	check("client", r.client, map[string]Port{"c0": r.port, "c0.7": r.port, "c0.8": r.port})

	twin := newHost(t, false)
	twin.ip("link add c0 address 02:00:00:00:00:01 up type veth peer x\nlink set x up\naddr add 192.0.2.1/24 dev c0")
	check("the same name and addresses in another namespace", twin, nil)

	pod := newHost(t, false)
	r.client.ip("link add net1 link c0 netns %s type macvlan mode bridge", pod.path())
	pod.ip("link set net1 up\naddr add 192.0.2.50/24 dev net1")
	check("macvlan pod", pod, map[string]Port{"net1": r.port})
	pod.ip("link del net1")
	r.client.ip("link add net2 link c0 netns %s type ipvlan mode l2", pod.path())
	pod.ip("link set net2 up\naddr add 192.0.2.51/24 dev net2")
	check("ipvlan pod", pod, map[string]Port{"net2": r.port})
	pod.ip("link del net2")

	b := r.client
	b.t = t
	b.ip(`link add bnd type bond mode active-backup
link add b0 master bnd type veth peer x0
link add b1 master bnd type veth peer x1
link set x0 up
link set x1 up
link set bnd up
addr add 10.9.0.1/24 dev bnd`)
	t.Cleanup(func() { b.ip("link del bnd\nlink del b0\nlink del b1") })
	b.rxe("b0")
	second := b.rxe("b1")
	b.ip("link set bnd type bond active_slave b1")
	got := b.ports()
	for try := 0; try < 5 && got["bnd"] != second; try++ {
		time.Sleep(time.Second)
		got = b.ports()
	}
	if got["bnd"] != second {
		t.Errorf("a bond of two devices: got %v, want the active %v", got, second)
	}
}

// listener binds to port 0 as nearly as anyone can, and must hear only a request for the port that
// it was given instead.
func (r rail) listener(t *testing.T) {
	const cmdBindIP, cmdListen = 2, 7
	var (
		server *CM
		port   []byte
	)
	r.server.do(func() (err error) {
		if server, err = OpenCM(); err != nil {
			return err
		}
		f := server.file
		i, err := f.create(1)
		bind, p := command(cmdBindIP, 40, 0)
		putSockaddr(p[8:], netip.IPv4Unspecified(), 0)
		native.PutUint32(p[36:], uint32(i))
		listen, p := command(cmdListen, 8, 0)
		native.PutUint32(p, uint32(i))
		err = errors.Join(err, f.write(bind), f.write(listen), f.write(encodeQuery(f.address(), i)))
		port = slices.Clone(f.response[138:140])
		return err
	})
	defer server.Close()
	q := question("", "192.0.2.11")
	got := r.client.ask(t.Context(), vmTiming, q)[0]
	if e, woken, err := server.file.next(); woken || err != nil || binary.BigEndian.Uint16(port) == 0 || !strings.Contains(got.Detail, "SIDR status 1") {
		t.Fatalf("the listener on port %v got %+v, %v; the client %+v", port, e, err, got)
	}
	r.client.do(func() error {
		cm, err := OpenCM()
		if err != nil {
			return err
		}
		defer cm.Close()
		_, err = ask(t.Context(), toPort{cm.file, port}, []Question{q}, Timing{Wait: 2 * time.Second})
		return err
	})
	if e, _, err := server.file.next(); e.kind != EventConnectRequest {
		t.Errorf("asked on its own port, the listener got %+v, %v", e, err)
	}
}

type toPort struct {
	*cmFile
	port []byte
}

func (k toPort) resolve(i id, q Question, limit time.Duration) error {
	b := encodeResolve(i, q, limit)
	copy(b[headerSize+28+2:], k.port)
	return k.write(b)
}
