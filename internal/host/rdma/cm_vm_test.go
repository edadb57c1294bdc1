//go:build vm && linux

package rdma

import (
	"context"
	"encoding/binary"
	"errors"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

func TestInitialNamespace(t *testing.T) {
	p := newPair(t, true)
	p.common(t)
	t.Run("counter", func(t *testing.T) {
		c, err := OpenCounter(p.port)
		if err != nil {
			t.Fatal(err)
		}
		defer c.Close()
		inBefore, outBefore, errBefore := c.Read()
		timing := Timing{Wait: 2 * time.Second, Tries: 1}
		p.ask(t.Context(), timing, question("", "192.0.2.11"), question("", "192.0.2.12"))
		in, out, err := c.Read()
		if err := errors.Join(errBefore, err); err != nil {
			t.Fatal(err)
		}
		if in-inBefore != 1 || out-outBefore != 2 {
			t.Errorf("counted %d replies and %d requests, want 1 and 2", in-inBefore, out-outBefore)
		}
	})
	// Only against the emulated server: this question panics a kernel whose rxe gets it (see Ask).
	t.Run("IPv6, wrong MAC", func(t *testing.T) {
		if got := p.ask(t.Context(), vmTiming, question("2001:db8::1", "2001:db8::12"))[0]; got.Outcome != Silent {
			t.Errorf("got %+v", got)
		}
	})
	t.Run("loss", func(t *testing.T) {
		p.responder.drop.Store(2)
		got := p.ask(t.Context(), vmTiming, question("", "192.0.2.11"))[0]
		if got.Outcome != Answered || got.Sent != 3 || p.responder.service.Load() != portSpaceUDP<<16 {
			t.Errorf("got %+v, for service %#x", got, p.responder.service.Load())
		}
	})
}

func TestChildNamespace(t *testing.T) {
	p := newPair(t, false)
	p.common(t)
	t.Run("the owner's MAC answers", func(t *testing.T) {
		p.client.IP("neigh replace 192.0.2.12 dev eth0 lladdr " + p.server.Ports[1].MAC)
		if got := p.ask(t.Context(), vmTiming, question("", "192.0.2.12"))[0]; got.Outcome != Answered {
			t.Errorf("got %+v", got)
		}
	})
	t.Run("no counters", func(t *testing.T) {
		p.client.DoWithSysfs(func() error {
			if _, err := OpenCounter(p.port); err == nil || !strings.Contains(err.Error(), "network namespace") {
				t.Errorf("got %v", err)
			}
			return nil
		})
	})
	t.Run("no listener is woken", p.listener)
}

// common runs the tests that hold in any namespace.
func (p pair) common(t *testing.T) {
	t.Run("ports", p.ports)
	t.Run("outcomes", p.outcomes)
	t.Run("VRF", p.vrf)
	t.Run("more than fit in flight", p.manyQuestions)
	t.Run("cancelled", p.cancelled)
	t.Run("unprivileged", p.unprivileged)
}

func (p pair) outcomes(t *testing.T) {
	local := question(linkLocal(p.client.Ports[0]), linkLocal(p.server.Ports[0]))
	local.Index = p.client.Interface("eth0").Index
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
	var questions []Question
	for _, c := range cases {
		questions = append(questions, c.q)
	}
	for i, got := range p.ask(t.Context(), vmTiming, questions...) {
		c := cases[i]
		t.Logf("%s: %v after %d: %s", c.name, got.Outcome, got.Sent, got.Detail)
		sent := c.want == Answered || c.want == Silent
		wrongRemote := sent && got.Remote != c.q.Target.As16()
		if got.Outcome != c.want || sent != (got.Sent > 0) || wrongRemote {
			t.Errorf("%s: got %+v, want %v", c.name, got, c.want)
		}
	}
}

// vrf checks only the request, because rxe gets no reply in a VRF, whatever udp_l3mdev_accept is.
func (p pair) vrf(t *testing.T) {
	heard := emulate(p.server, "eth0.8", netip.Addr.IsValid)
	got := p.ask(t.Context(), vmTiming, question("10.8.0.1", "10.8.0.11"))[0]
	if got.Sent == 0 || heard.service.Load() == 0 {
		t.Errorf("no request arrived: %+v", got)
	}
}

func (p pair) manyQuestions(t *testing.T) {
	questions := slices.Repeat([]Question{question("", "192.0.2.11")}, maxInFlight+44)
	timing := Timing{Interval: 2 * time.Millisecond, Wait: 20 * time.Second, Tries: 3}
	for i, got := range p.ask(t.Context(), timing, questions...) {
		if got.Outcome != Answered {
			t.Fatalf("question %d: %+v", i, got)
		}
	}
}

func (p pair) cancelled(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Second)
	defer cancel()
	began := time.Now()
	timing := Timing{Resolve: time.Hour, Wait: time.Hour, Tries: 1}
	got := p.ask(ctx, timing, question("", "192.0.2.12"), question("", "192.0.2.99"))
	took := time.Since(began)
	// The kernel's own patience is over a minute.
	if got[0].Outcome != Unfinished || got[1].Outcome != Unfinished || took > 30*time.Second {
		t.Errorf("got %+v after %v", got, took)
	}
}

func (p pair) unprivileged(t *testing.T) {
	const nobody = 65534
	withCM(p.client, func(cm *CM) error {
		// This changes one thread alone, and after the open, so that Ask must open the device again.
		if _, _, errno := unix.RawSyscall(unix.SYS_SETRESUID, nobody, nobody, nobody); errno != 0 {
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
}

// listener binds to port 0 as nearly as anyone can. It must hear only a request for the port that it was given instead.
func (p pair) listener(t *testing.T) {
	var server *CM
	var port []byte
	p.server.DoWithSysfs(func() (err error) {
		server, err = OpenCM()
		if err != nil {
			return err
		}
		port, err = listen(server.file)
		return err
	})
	defer server.Close()

	q := question("", "192.0.2.11")
	got := p.ask(t.Context(), vmTiming, q)[0]
	e, woken, err := server.file.next()
	if woken || err != nil || binary.BigEndian.Uint16(port) == 0 || !strings.Contains(got.Detail, "SIDR status 1") {
		t.Fatalf("the listener on port %v got %+v, %v; the client %+v", port, e, err, got)
	}

	withCM(p.client, func(cm *CM) error {
		_, err := ask(t.Context(), toPort{cm.file, port}, []Question{q}, Timing{Wait: 2 * time.Second})
		return err
	})
	if e, _, err := server.file.next(); e.kind != EventConnectRequest {
		t.Errorf("asked on its own port, the listener got %+v, %v", e, err)
	}
}

// listen listens on port 0 of every address, and returns the port that the kernel chose, in network order.
func listen(f *cmFile) ([]byte, error) {
	const sourcePortAt = 138 // in struct rdma_ucm_query_route_resp
	id, err := f.create(1)
	bind, request := commandKind{number: 2, requestSize: 40}.encode()
	putSockaddr(request[8:], netip.IPv4Unspecified(), 0)
	native.PutUint32(request[8+sockaddrSize:], uint32(id))
	listen, request := commandKind{number: 7, requestSize: 8}.encode()
	native.PutUint32(request, uint32(id))
	err = errors.Join(err, f.write(bind), f.write(listen), f.write(encodeQuery(f.responseAt(), id)))
	return slices.Clone(f.response[sourcePortAt : sourcePortAt+2]), err
}

// toPort is a device whose questions go to a real port, in place of port 0.
type toPort struct {
	*cmFile
	port []byte
}

func (d toPort) resolve(id cmID, q Question, limit time.Duration) error {
	const targetPortAt = headerSize + sockaddrSize + 2
	command := encodeResolve(id, q, limit)
	copy(command[targetPortAt:], d.port)
	return d.write(command)
}
