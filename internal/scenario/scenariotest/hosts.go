package scenariotest

import (
	"fmt"
	"net/netip"

	"github.com/arpflux/arpflux/evidence"
)

// Pods is the number of pods on a KubernetesNode.
const Pods = 300

// DefaultSettings gives the sysctls of a new namespace.
func DefaultSettings() evidence.Settings {
	settings := evidence.Settings{}
	for _, name := range evidence.Sysctls() {
		settings[name] = 0
	}
	return settings
}

// Port gives an Ethernet port that is up, with default settings.
func Port(name string, addresses ...string) evidence.Port {
	p := evidence.Port{Name: name, Link: evidence.LinkEthernet, State: evidence.StateUp, Settings: DefaultSettings()}
	for _, a := range addresses {
		p.Addresses = append(p.Addresses, evidence.Address{Prefix: netip.MustParsePrefix(a)})
	}
	return p
}

// KubernetesNode gives a host with a bond, a VLAN, a container bridge and pods, on which arp_filter
// mutes the bond. The bond has 10.1.0.last, and the VLAN the next address.
func KubernetesNode(name string, last int) evidence.Host {
	h := evidence.Host{
		Name:    name,
		Read:    evidence.Extent{Ports: true, Rules: true, Tables: []uint32{evidence.TableMain}},
		All:     DefaultSettings(),
		Default: DefaultSettings(),
		Rules: []evidence.Rule{
			{Action: evidence.ActionLookup, Table: evidence.TableLocal},
			{Action: evidence.ActionLookup, Table: evidence.TableMain, Priority: 32766},
			{Action: evidence.ActionLookup, Table: evidence.TableDefault, Priority: 32767},
		},
	}
	h.All[evidence.ARPFilter] = 1
	addPort := func(p evidence.Port, kind, master string) {
		p.Kind = kind
		p.Master = master
		p.HWAddr = nodeHWAddr(last, len(h.Ports))
		h.Ports = append(h.Ports, p)
	}
	addRoute := func(to string, metric uint32, hop evidence.Hop) {
		h.Routes = append(h.Routes, evidence.Route{
			Table:  evidence.TableMain,
			Type:   evidence.RouteUnicast,
			To:     netip.MustParsePrefix(to),
			Metric: metric,
			Hops:   []evidence.Hop{hop},
		})
	}
	addPort(Port("lo", "127.0.0.1/8", fmt.Sprintf("10.9.9.%d/32", last)), "", "")
	h.Ports[0].Link = evidence.LinkLoopback
	addPort(Port("ens1"), "", "bond0")
	addPort(Port("bond0", fmt.Sprintf("10.1.0.%d/24", last)), "bond", "")
	addPort(Port("ens2.7", fmt.Sprintf("10.1.0.%d/24", last+1)), "vlan", "")
	addPort(Port("docker0", "172.17.0.1/16"), "bridge", "")
	addRoute("0.0.0.0/0", 0, evidence.Hop{Port: "bond0", Via: netip.MustParseAddr("10.1.0.1")})
	addRoute("10.1.0.0/24", 100, evidence.Hop{Port: "ens2.7"})
	addRoute("10.1.0.0/24", 300, evidence.Hop{Port: "bond0"})
	addRoute("172.17.0.0/16", 0, evidence.Hop{Port: "docker0"})
	for i := range Pods {
		veth := fmt.Sprint("cali", i)
		addPort(Port(veth, "fe80::1/64"), "veth", "")
		addRoute(fmt.Sprintf("10.244.%d.%d/32", i/256, i%256), 0, evidence.Hop{Port: veth})
	}
	// The entry holds the VLAN of the node whose bond has that address.
	h.Neighbors = []evidence.Neighbor{
		{Address: netip.MustParseAddr("10.1.0.10"), Port: "bond0", HWAddr: nodeHWAddr(10, 3)},
	}
	return h
}

func nodeHWAddr(node, port int) evidence.HWAddr {
	return evidence.HWAddrFrom([]byte{4, 0, 0, byte(node), byte(port >> 8), byte(port)})
}
