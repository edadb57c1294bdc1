package twin

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
)

// randomScenario draws a host from a small space, so that its subnets, routes and rules often meet.
func randomScenario(seed uint64) string {
	r := rand.New(rand.NewPCG(seed, 7))
	pick := func(from ...string) string { return from[r.IntN(len(from))] }
	sysctls := func(rarity int) string {
		var m mapping
		m.set(r.IntN(rarity) < 2, "arp_ignore", pick("1", "1", "1", "2", "3", "8"))
		m.set(r.IntN(rarity) == 0, "arp_filter", "1")
		m.set(r.IntN(rarity) == 0, "arp_announce", pick("1", "2"))
		m.set(r.IntN(rarity) == 0, "rp_filter", pick("1", "2"))
		m.set(r.IntN(rarity) == 0, "ignore_routes_with_linkdown", "1")
		m.set(r.IntN(rarity) == 0, "forwarding", pick("0", "1"))
		return m.String()
	}
	var ports, routes, gateways, rules []string
	managed := r.IntN(2) == 0 // as by NetworkManager, with routes in any order
	for i := range 2 + r.IntN(5) {
		name, net := fmt.Sprint("eth", i), pick("10.0.0", "10.0.0", "10.0.0", "10.0.1")
		address := fmt.Sprintf("%s.%d", net, 10+i)
		p := mapping{"name: " + name, "sysctls: " + sysctls(4), "mtu: " + pick("1500", "9000")}
		if i > 0 && r.IntN(8) == 0 {
			ports, routes = append(ports, p.String()), append(routes, fmt.Sprintf("{to: %s.0/24, port: %s, metric: %s}", net, name, pick("0", "100")))
			continue
		}
		p.set(true, "addresses", "["+address+"/24"+pick("", "", fmt.Sprintf(", %s.%d/24", net, 50+i), fmt.Sprintf(", 10.0.2.%d/25", 10+i))+"]")
		p.set(managed, "subnet_routes", "false")
		p.set(i > 0 && r.IntN(6) == 0, "state", pick("down", "no-carrier"))
		ports = append(ports, p.String())
		if managed {
			routes = append(routes, fmt.Sprintf("{to: %s.0/24, port: %s, src: %s, metric: %s}", net, name, address, pick("0", "0", "100", "101")))
		}
		if r.IntN(3) == 0 {
			gateways = append(gateways, fmt.Sprintf("{to: default, port: %s, via: %s.1, onlink: true, table: %s, metric: %d}", name, pick(net, net, "172.16.0"), pick("254", "10"), i))
		}
		if r.IntN(2) == 0 {
			routes = append(routes, fmt.Sprintf("{to: %s.0/24, port: %s, table: %d}", net, name, 11+i))
			rules = append(rules, fmt.Sprintf("{priority: %d, from: %s, table: %d}", 100+i, address, 11+i))
		}
		if r.IntN(5) == 0 {
			rules = append(rules, fmt.Sprintf("{priority: %d, %s, %s}", 50+20*i,
				pick("from: "+address, "not: true, from: "+address, "fwmark: 7", "dport: 4791", "iif: lo", "oif: "+name, "to: 10.0.0.0/25"),
				pick("table: 10", "table: 11", "goto: 32766", "action: prohibit", "table: main, suppress_prefixlength: 0")))
		}
	}
	if r.IntN(4) == 0 {
		routes = append(routes, fmt.Sprintf("{to: 10.0.0.0/16, type: %s, table: 10}", pick("throw", "blackhole", "unreachable")))
	}
	r.Shuffle(len(routes), func(i, j int) { routes[i], routes[j] = routes[j], routes[i] })
	return fmt.Sprintf(`schema: arpflux.scenario/1
hosts:
  - {name: peer, ports: [{name: eth0}]}
  - {name: subject, sysctls: %s, local_priority: %s, ports: [%s], routes: [%s], rules: [%s]}
`, sysctls(8), pick("0", "0", "0", "10"), strings.Join(ports, ", "), strings.Join(slices.Concat(routes, gateways), ", "), strings.Join(rules, ", "))
}
