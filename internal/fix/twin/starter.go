package twin

import (
	"encoding/binary"
	"fmt"
	"net/netip"

	"github.com/arpflux/arpflux/sim"
)

const (
	maxPorts        = 256
	maxSegmentPorts = 1023 // of a Linux bridge
	maxStarter      = 8192 // ports in all
)

// Starter gives a scenario to begin from: a prober with one port, and hosts-1 hosts with so many
// ports in its subnet and the kernel's default settings.
func Starter(hosts, ports int) (string, error) {
	switch {
	case hosts < 2:
		return "", fmt.Errorf("--hosts is %d, and must be at least 2: the first host probes the others", hosts)
	case ports < 1 || ports > maxPorts:
		return "", fmt.Errorf("--ports is %d, and must be from 1 to %d", ports, maxPorts)
	case hosts > maxSegmentPorts:
		return "", fmt.Errorf("--hosts is %d, and must be at most %d, the ports that one segment takes", hosts, maxSegmentPorts)
	case hosts*ports > maxStarter:
		return "", fmt.Errorf("%d hosts of %d ports are too many: a starter has at most %d ports in all", hosts, ports, maxStarter)
	}
	// Where one bridge cannot take them all, ports are spread over rails, with a subnet for each.
	perRail := min(ports, (maxSegmentPorts-1)/(hosts-1))
	rails := (ports + perRail - 1) / perRail
	address := func(host, port int) netip.Prefix {
		last := 1 // the prober's
		if host > 0 {
			last = 10 + (host-1)*perRail + port%perRail
		}
		if 10+(hosts-1)*ports <= 255 {
			return netip.PrefixFrom(netip.AddrFrom4([4]byte{192, 0, 2, byte(last)}), 24)
		}
		// 198.18.0.0/15 is set aside for benchmarks. Each rail has a /21 of it.
		n := 198<<24 | 18<<16 | (port/perRail)<<11 | last
		return netip.PrefixFrom(netip.AddrFrom4([4]byte(binary.BigEndian.AppendUint32(nil, uint32(n)))), 21)
	}
	portLine := func(name, host, port int) string {
		m := mapping{fmt.Sprint("name: eth", name)}
		m.set(rails > 1, "segment", fmt.Sprint("rail", port/perRail))
		m.set(true, "addresses", "["+address(host, port).String()+"]")
		return m.String()
	}

	var d document
	d.comment("Run it with:     arpflux sim run FILE")
	d.comment("Look inside it:  arpflux sim exec FILE --host node1 -- ip address")
	d.line("schema: %s", sim.Schema)
	d.line("description: A prober, and hosts with default settings")
	var own, names []string
	for rail := range rails {
		own, names = append(own, portLine(rail, 0, rail*perRail)), append(names, fmt.Sprint("rail", rail))
	}
	if rails > 1 {
		d.comment(fmt.Sprintf("A segment takes at most %d ports.", maxSegmentPorts))
		d.line("segments: %s", sequence(names, scalar))
	}
	d.line("hosts:\n  - name: prober # the first host probes every address of the others")
	d.list("ports", own)
	for host := 1; host < hosts; host++ {
		d.line("  - name: node%d", host)
		if host == 1 && perRail > 1 {
			d.line("    # sysctls: {arp_ignore: 1, arp_announce: 2} # heals this host")
		}
		lines := make([]string, ports)
		for port := range lines {
			lines[port] = portLine(port, host, port)
		}
		d.list("ports", lines)
	}
	if perRail == 1 {
		d.line("expect:\n  verdict: ok # no host has two ports in one subnet")
	} else {
		d.line("expect:\n  verdict: fault # ports in one subnet answer for each other; ok once every host is healed")
	}
	return d.String(), nil
}
