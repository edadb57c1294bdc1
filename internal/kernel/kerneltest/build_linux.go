package kerneltest

import (
	"cmp"
	"fmt"
	"strings"
	"testing"

	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/host"
	"github.com/arpflux/arpflux/internal/testlab"
	"github.com/arpflux/arpflux/internal/testlab/lab"
)

// Subject is the host under test, in a lab that also has a peer without addresses.
type Subject struct {
	*lab.Host
	peer *lab.Host // its eth0 is on lab.LAN
}

// Build makes the host in a new lab. The package's TestMain must call lab.Main.
//
// It gives ip(8) all ports at once, where lab.Host.Plug would take several processes for each,
// because the tests build hundreds of hosts.
func Build(t testing.TB, c Config) *Subject {
	t.Helper()
	l := lab.New(t, lab.Options{})
	s := &Subject{Host: l.Host(), peer: l.Host()}
	s.peer.Plug(lab.LAN)

	s.Conf("all", c.All)
	for _, vrf := range c.VRFs {
		s.NeedLink("vrf", fmt.Sprintf("name %s up type vrf table %d", vrf.Name, vrf.Table))
	}
	s.addCables(c.Ports)
	s.bringUp(c.Ports)
	s.IP(c.Routing...)
	s.applyStates(c.Ports)
	return s
}

// uplink names the switch's end of the cable of the port at this position.
func uplink(position int) string { return fmt.Sprint("uplink", position) }

func (s *Subject) addCables(ports []Port) {
	s.T.Helper()
	exists := map[string]bool{lab.LAN: true}
	var lines []string
	for i, p := range ports {
		segment := cmp.Or(p.Segment, lab.LAN)
		if !exists[segment] {
			exists[segment] = true
			s.peer.Plug(segment)
		}
		lines = append(lines, fmt.Sprintf("link add name %s master %s up type veth peer name %s netns %s",
			uplink(i), segment, p.Name, s.Netns()))
	}
	s.Switch().IP(lines...)
}

// bringUp configures the ports, and returns once they all pass frames.
func (s *Subject) bringUp(ports []Port) {
	s.T.Helper()
	var lines, showPorts, showUplinks []string
	for i, p := range ports {
		s.Conf(p.Name, p.Sysctls)
		// With these a proxy replies at once, and a starved test neither sees a request twice nor loses a datagram.
		s.Sysctl("ipv4/neigh/"+p.Name+"/proxy_delay", 0)
		s.Sysctl("ipv4/neigh/"+p.Name+"/retrans_time_ms", 3600_000)
		if p.VRF != "" {
			lines = append(lines, fmt.Sprintf("link set dev %s master %s", p.Name, p.VRF))
		}
		for _, address := range p.Addresses {
			lines = append(lines, fmt.Sprintf("address add %s dev %s", address, p.Name))
		}
		lines = append(lines, "link set dev "+p.Name+" up")
		showPorts = append(showPorts, "link show dev "+p.Name)
		showUplinks = append(showUplinks, "link show dev "+uplink(i))
	}
	s.IP(lines...)
	testlab.Await(s.T, "the ports to pass frames", func() bool {
		return strings.Count(s.IP(showPorts...), "state UP") == len(ports) &&
			strings.Count(s.Switch().IP(showUplinks...), "state forwarding") == len(ports)
	})
}

func (s *Subject) applyStates(ports []Port) {
	s.T.Helper()
	for i, p := range ports {
		switch p.State {
		case Down, NoARP:
			s.IP(fmt.Sprintf("link set dev %s %s", p.Name, p.State))
		case NoCarrier:
			s.Switch().IP("link set dev " + uplink(i) + " down")
			testlab.Await(s.T, p.Name+" to lose its carrier", func() bool {
				return strings.Contains(s.IP("link show dev "+p.Name), "NO-CARRIER")
			})
		}
	}
}

// Read gives the host's configuration, as a snapshot would.
func (s *Subject) Read() *evidence.Host {
	s.T.Helper()
	var h evidence.Host
	s.DoWithSysfs(func() (err error) {
		h, err = host.Read(host.Options{Name: "subject"})
		return err
	})
	return &h
}
