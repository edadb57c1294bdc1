//go:build vm && linux

package rdma

import (
	"maps"
	"testing"
	"time"

	"github.com/arpflux/arpflux/internal/testlab/lab"
)

// awaitPorts returns the host's ports once they are right, or after some tries. The kernel fills GID tables in the
// background.
func awaitPorts(h *lab.Host, right func(map[string]Port) bool) map[string]Port {
	got := portsOf(h)
	for try := 0; try < 5 && !right(got); try++ {
		time.Sleep(time.Second)
		got = portsOf(h)
	}
	return got
}

func (p pair) ports(t *testing.T) {
	check := func(name string, h *lab.Host, want map[string]Port) {
		got := awaitPorts(h, func(got map[string]Port) bool { return maps.Equal(got, want) })
		if !maps.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", name, got, want)
		}
	}
	client := p.client.For(t)
	check("client", client, map[string]Port{"eth0": p.port, "eth0.7": p.port, "eth0.8": p.port})

	namesake := client.Host()
	namesake.IP(
		"link add eth0 address "+client.Ports[0].MAC+" up type veth peer x",
		"link set x up",
		"addr add 192.0.2.1/24 dev eth0")
	check("the same name and addresses in another namespace", namesake, nil)

	pod := client.Host()
	for kind, address := range map[string]string{"macvlan mode bridge": "192.0.2.50", "ipvlan mode l2": "192.0.2.51"} {
		client.IP("link add net1 link eth0 netns " + pod.Name + " type " + kind)
		pod.Up(lab.Port{Name: "net1"}, address)
		check("a pod on "+kind, pod, map[string]Port{"net1": p.port})
		pod.IP("link del net1")
	}

	client.IP(
		"link add bnd type bond mode active-backup",
		"link add b0 master bnd type veth peer x0",
		"link add b1 master bnd type veth peer x1",
		"link set x0 up",
		"link set x1 up",
		"link set bnd up",
		"addr add 10.9.0.1/24 dev bnd")
	t.Cleanup(func() { client.IP("link del bnd", "link del b0", "link del b1") })
	client.RXE(lab.Port{Name: "b0"})
	active := addRXE(client, lab.Port{Name: "b1"})
	client.IP("link set bnd type bond active_slave b1")
	got := awaitPorts(client, func(got map[string]Port) bool { return got["bnd"] == active })
	if got["bnd"] != active {
		t.Errorf("a bond of two devices: got %v, want the active %v", got, active)
	}
}
