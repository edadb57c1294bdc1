package fix

import (
	"fmt"
	"slices"
	"strings"

	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/kernel"
)

// muted words the addresses that peers reach only because a port answers for any address: those on
// lo, on a port that passes no traffic, and on one that no setting makes answer.
func (p Plan) muted(before, after *kernel.Model, predictions []kernel.Prediction) []string {
	var lines []string
	for _, port := range p.Host.Ports {
		var lost []string
		for _, a := range port.Addresses {
			address := a.Prefix.Addr()
			answered := func(m *kernel.Model) bool {
				return slices.ContainsFunc(predictions, func(p kernel.Prediction) bool {
					return p.Subnet.Contains(address) && m.Reply(p.Port.Name, p.Peer, address) == kernel.Answers
				})
			}
			if (!before.Live(&port) || slices.Contains(p.Remains, address)) && answered(before) && !answered(after) {
				lost = append(lost, address.String())
			}
		}
		if len(lost) == 0 {
			continue
		}
		which, them := lost[0]+", which is", "it"
		if len(lost) > 1 {
			which, them = fmt.Sprintf("%s and %d more, which are", lost[0], len(lost)-1), "them"
		}
		remedy := fmt.Sprintf("If peers use %s, move %[1]s to a real port first.", them)
		switch {
		case before.Live(&port):
			remedy = "If peers use " + them + ", make the change by hand first."
		case dead(port):
			remedy = "If peers use " + them + ", bring that port up first."
		}
		if lines = append(lines, fmt.Sprintf("After this, no port answers ARP for %s on %s. %s", which, port.Name, remedy)); len(lines) == maxManual {
			break
		}
	}
	return lines
}

func dead(p evidence.Port) bool {
	return p.State == evidence.StateDown || p.State == evidence.StateNoCarrier
}

// unfixed warns of ports that may bring the fault back when they come up.
func (p Plan) unfixed(after *kernel.Model, predictions []kernel.Prediction) []string {
	var ports []string
	for _, port := range p.Host.Ports {
		ignore, _ := after.Effective(port.Name, evidence.ARPIgnore)
		if dead(port) && !port.NoARP && ignore != 1 && ignore != 2 && len(ports) < maxManual && slices.ContainsFunc(port.Addresses, func(a evidence.Address) bool {
			return slices.ContainsFunc(predictions, func(live kernel.Prediction) bool {
				return after.Reach(&port, a).Contains(live.Address) && live.Subnet.Contains(a.Prefix.Addr())
			})
		}) {
			ports = append(ports, port.Name)
		}
	}
	if len(ports) == 0 || p.Empty() {
		return nil
	}
	return []string{fmt.Sprintf("A port that passes no traffic gets no fix: run arpflux fix again once %s is up.", strings.Join(ports, " or "))}
}

// unmuted warns of ports that someone may have silenced on purpose.
func (p Plan) unmuted(before, after *kernel.Model) []string {
	const never = 8
	var ports []string
	for _, port := range p.Host.Ports {
		old, _ := before.Effective(port.Name, evidence.ARPIgnore)
		if now, _ := after.Effective(port.Name, evidence.ARPIgnore); old == never && now != never {
			ports = append(ports, port.Name)
		}
	}
	if len(ports) == 0 {
		return nil
	}
	return []string{fmt.Sprintf("arp_ignore=8 kept %s from answering at all. If that was meant, as behind a load balancer, do not apply this.", strings.Join(ports, ", "))}
}

// shadows warns of copies of the default route.
func (p Plan) shadows() []string {
	for _, t := range p.Tables {
		if slices.ContainsFunc(t.Routes, func(r Route) bool { return r.To.Bits() == 0 }) {
			return []string{"The new tables copy the default route, so a route that is added to the main table later, " +
				"as for a container or a VPN, will not apply to traffic from their addresses."}
		}
	}
	return nil
}

// leases warns of rules for addresses that may change.
func (p Plan) leases() []string {
	var lines []string
	for _, t := range p.Tables {
		for _, r := range t.Rules {
			if len(lines) < maxManual && leased(p.port(t.Port), r.From) {
				lines = append(lines, fmt.Sprintf("%s on %s is a lease, and its rule and table will not follow a new one. Reserve it on the DHCP server.", r.From, t.Port))
			}
		}
	}
	return lines
}
