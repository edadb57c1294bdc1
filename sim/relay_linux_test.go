package sim

import (
	"fmt"
	"io"
	"net"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/mdlayher/packet"
	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"

	"github.com/arpflux/arpflux/internal/testlab"
)

// cables has the keys to add to each port of a lab in which the server has flux.
type cables struct {
	client, eth0, eth1 string
	seed               int
}

// build gives both hosts permanent neighbours, so that the frames of a ping to 192.0.2.10 are the only ones.
func (c cables) build(t *testing.T) *Lab {
	t.Helper()
	s, err := Parse(t.Name(), fmt.Appendf(nil, `schema: arpflux.scenario/1
seed: %d
hosts:
  - name: client
    ports: [{name: eth0, addresses: [192.0.2.1/24], %s}]
    neighbors: [{address: 192.0.2.10, hwaddr: server/eth0, state: permanent}]
  - name: server
    ports:
      - {name: eth0, addresses: [192.0.2.10/24], %s}
      - {name: eth1, addresses: [192.0.2.11/24], %s}
    neighbors: [{address: 192.0.2.1, port: eth0, hwaddr: client/eth0, state: permanent}]
`, c.seed, c.client, c.eth0, c.eth1))
	if err != nil {
		t.Fatal(err)
	}
	return buildScenario(t, s)
}

// submatches gives the first group of every match.
func submatches(pattern, text string) []string {
	var found []string
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		found = append(found, match[1])
	}
	return found
}

// echoes sends 100 echoes at once, and gives the sequence number of each reply that ping saw.
func echoes(t *testing.T, lab *Lab) []string {
	t.Helper()
	ping := testlab.Tool(t, "ping")
	out := shell(t, lab, "", ping+" -n -c 101 -l 100 -i 1 -W 0.1 192.0.2.10 || true")
	isLast := func(sequence string) bool { return sequence == "101" } // It only keeps ping listening.
	return slices.DeleteFunc(submatches(`icmp_seq=(\d+) ttl`, out), isLast)
}

// The bounds are three standard deviations from the mean.
func TestPingCountsLossAndDuplicates(t *testing.T) {
	cases := []struct {
		name      string
		cables    cables
		low, high int
	}{
		{"loss each way", cables{client: "loss: 30%"}, 34, 64},
		{"loss on two cables", cables{client: "loss: 0.3", eth0: "loss: 0.3"}, 11, 37},
		{"loss on another cable", cables{eth1: "loss: 100%"}, 100, 100},
		{"total loss", cables{eth0: "loss: 100%"}, 0, 0},
		{"duplicates each way", cables{eth0: "duplicate: 20%"}, 124, 164},
	}
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			if got := len(echoes(t, c.cables.build(t))); got < c.low || got > c.high {
				t.Errorf("100 echoes had %d replies, want %d to %d", got, c.low, c.high)
			}
		})
	}
}

func TestSeedDecidesEachFramesFate(t *testing.T) {
	t.Parallel()
	replies := func(seed int) []string {
		return echoes(t, cables{client: "loss: 30%, duplicate: 10%", seed: seed}.build(t))
	}
	first := replies(1)
	again := replies(1)
	other := replies(2)
	if !slices.Equal(first, again) || slices.Equal(first, other) {
		t.Errorf("seed 1: %v\nseed 1: %v\nseed 2: %v", first, again, other)
	}
}

// Only the lower bound is certain on a busy machine.
func TestDelayAppliesEachWay(t *testing.T) {
	ping := testlab.Tool(t, "ping")
	lab := cables{client: "delay: 20ms", eth0: "delay: 30ms"}.build(t)
	out := shell(t, lab, "", ping+" -n -c 1 192.0.2.10")
	milliseconds, err := strconv.ParseFloat(submatches(`time=([\d.]+) ms`, out)[0], 64)
	if err != nil || milliseconds < 100 {
		t.Errorf("the round trip should take 100 ms: %s", out)
	}
}

func TestImpairedCableKeepsItsMTU(t *testing.T) {
	ping := testlab.Tool(t, "ping") + " -n -c 1 -M do 192.0.2.10"
	jumbo := cables{client: "mtu: 65535, delay: 1us", eth0: "mtu: 65535, delay: 1us"}.build(t)
	shell(t, jumbo, "", ping+" -s 65507")
	mismatch := cables{client: "mtu: 9000, delay: 1us", eth0: "delay: 1us"}.build(t)
	shell(t, mismatch, "", ping+" -s 1472; ! "+ping+" -s 2000 -W 0.3")
}

// A veth leaves TCP's checksums and segmentation undone, and the relay must not pass that on.
func TestTCPCrossesAnImpairedCable(t *testing.T) {
	const size = 1 << 20
	lab := cables{client: "delay: 1us"}.build(t)
	var listener net.Listener
	var conn net.Conn
	err := lab.Do("server", func() (err error) {
		listener, err = net.Listen("tcp4", "192.0.2.10:7")
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	go func() {
		if peer, err := listener.Accept(); err == nil {
			_, _ = peer.Write(make([]byte, size))
			peer.Close()
		}
	}()
	err = lab.Do("", func() (err error) {
		conn, err = net.DialTimeout("tcp4", "192.0.2.10:7", 20*time.Second)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(20 * time.Second))
	received, err := io.Copy(io.Discard, conn)
	if received != size || err != nil {
		t.Errorf("received %d bytes of %d: %v", received, size, err)
	}
}

// The kernel may have no VLAN devices, so the frame is sent ready-made.
func TestVLANTagCrossesAnImpairedCable(t *testing.T) {
	lab := cables{client: "delay: 1us"}.build(t)
	tagged := slices.Concat(serverMAC(0), []byte{2, 0, 0, 0, 0, 0, 0x81, 0, 0x60, 7, 0x88, 0xb5}, make([]byte, 46))
	hasTag := []bpf.Instruction{
		bpf.LoadExtension{Num: bpf.ExtVLANTag},
		bpf.JumpIf{Cond: bpf.JumpEqual, Val: 0x6007, SkipFalse: 1},
		bpf.RetConstant{Val: 1500},
		bpf.RetConstant{},
	}
	sender := listenOnEth0(t, lab, "client", hasTag)
	receiver := listenOnEth0(t, lab, "server", hasTag)
	if _, err := sender.WriteTo(tagged, &packet.Addr{HardwareAddr: serverMAC(0)}); err != nil {
		t.Fatal(err)
	}
	_ = receiver.SetReadDeadline(time.Now().Add(20 * time.Second))
	if _, _, err := receiver.ReadFrom(make([]byte, 1500)); err != nil {
		t.Errorf("no frame came with priority 3 in VLAN 7: %v", err)
	}
}

func listenOnEth0(t *testing.T, lab *Lab, host string, filter []bpf.Instruction) *packet.Conn {
	t.Helper()
	program, err := bpf.Assemble(filter)
	if err != nil {
		t.Fatal(err)
	}
	var conn *packet.Conn
	err = lab.Do(host, func() error {
		port, err := net.InterfaceByName("eth0")
		if err == nil {
			conn, err = packet.Listen(port, packet.Raw, unix.ETH_P_ALL, &packet.Config{Filter: program})
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.Close() })
	return conn
}

func TestARPRaceOnImpairedCables(t *testing.T) {
	const impaired = "duplicate: 0.0001%"
	const eth0 = "02:00:00:00:01:00"
	const eth1 = "02:00:00:00:01:01"
	cases := []struct {
		cables cables
		winner string
	}{
		{cables{client: impaired}, eth1},
		{cables{eth0: impaired, eth1: impaired}, eth1},
		{cables{eth0: "wins_arp: true, " + impaired, eth1: impaired}, eth0},
		{cables{eth0: "wins_arp: true, " + impaired}, eth0},
		{cables{eth0: "wins_arp: true", eth1: impaired}, eth0},
		{cables{eth1: "delay: 50ms"}, eth0},
	}
	arping := testlab.Tool(t, "arping")
	for _, c := range cases {
		out := shell(t, c.cables.build(t), "", arping+" -f -w 20 -I eth0 192.0.2.11")
		if got := submatches(`\[([\d:]+)\]`, out); got[0] != c.winner {
			t.Errorf("%+v: the first reply is from %s, not %s", c.cables, got[0], c.winner)
		}
	}
}

// Two hosts share a hardware address, so the standby is reached only once the bridge has forgotten
// that the address was behind the other's port.
const sharedHWAddr = `schema: arpflux.scenario/1
hosts:
  - name: client
    ports: [{name: eth0, addresses: [192.0.2.1/24]}]
    neighbors: [{address: 192.0.2.10, hwaddr: active/eth0, state: permanent}]
  - name: active
    ports: [{name: eth0, addresses: [192.0.2.10/24], hwaddr: "00:00:5e:00:01:01", delay: 1ms}]
  - name: standby
    ports: [{name: eth0, addresses: [192.0.2.10/24], hwaddr: "00:00:5e:00:01:01", delay: 1ms, state: no-carrier}]
steps:
  - {run: ping -c 1 192.0.2.10}
  - {hosts: standby, run: ip link show eth0, output: NO-CARRIER}
  - {port: standby/eth0, state: up}
  - {port: active/eth0, state: no-carrier}
  - {hosts: active, run: ip link show eth0, output: NO-CARRIER}
  - {run: ping -c 1 192.0.2.10}
  - {port: standby/eth0, state: down}
  - {run: ping -c 1 -W 0.2 192.0.2.10, status: 1}
  - {port: active/eth0, state: up}
  - {run: ping -c 1 192.0.2.10}
  - {port: standby/eth0, state: up}
  - {hosts: active, run: ip link set eth0 down}
  - {run: ping -c 1 -i 0.1 -w 10 192.0.2.10}
  - {hosts: active, run: ip link delete eth0}
  - {run: ping -c 1 192.0.2.10}
`

func TestBridgeFollowsTheStateOfAnImpairedPort(t *testing.T) {
	testlab.Tool(t, "ip")
	testlab.Tool(t, "ping")
	s, err := Parse(t.Name(), []byte(sharedHWAddr))
	if err != nil {
		t.Fatal(err)
	}
	lab := buildScenario(t, s)
	for _, step := range s.Steps {
		outcome, err := lab.Take(t.Context(), step)
		if err != nil || len(outcome.Failures) > 0 {
			t.Fatalf("%s: %v %s", step.Name, err, strings.Join(outcome.Failures, "\n"))
		}
	}
}

func TestAFloodIsCountedAsOverflow(t *testing.T) {
	lab := cables{client: "mtu: 65535, delay: 10s"}.build(t)
	if got := lab.Overflows(); got != 0 {
		t.Fatalf("an idle lab has %d overflows", got)
	}
	sender := listenOnEth0(t, lab, "client", []bpf.Instruction{bpf.RetConstant{}})
	frame := make([]byte, 1<<16)
	for range maxDelayedBytes/len(frame) + 1 {
		if _, err := sender.WriteTo(frame, &packet.Addr{HardwareAddr: serverMAC(0)}); err != nil {
			t.Fatal(err)
		}
	}
	testlab.Await(t, "an overflow", func() bool { return lab.Overflows() > 0 })
}
