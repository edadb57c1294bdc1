package scenariotest

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
)

// Random gives the YAML of a scenario with a prober and one random host. It draws from a small
// space, so that the host's subnets, routes and rules often meet.
//
// Tests name seeds for what their hosts have, so a change here must keep the order of the draws.
// The YAML is written by hand, so that it also tests the reader without the writer.
func Random(seed uint64) string {
	h := &randomHost{rand: rand.New(rand.NewPCG(seed, 7))}
	h.managed = h.oneIn(2)
	for i := range 2 + h.rand.IntN(5) {
		h.addPort(i)
	}
	if h.oneIn(4) {
		kind := h.pick("throw", "blackhole", "unreachable")
		h.routes = append(h.routes, fmt.Sprintf("{to: 10.0.0.0/16, type: %s, table: 10}", kind))
	}
	h.rand.Shuffle(len(h.routes), func(i, j int) {
		h.routes[i], h.routes[j] = h.routes[j], h.routes[i]
	})
	const layout = `schema: arpflux.scenario/1
hosts:
  - {name: peer, ports: [{name: eth0}]}
  - {name: subject, sysctls: %s, local_priority: %s, ports: [%s], routes: [%s], rules: [%s]}
`
	return fmt.Sprintf(layout, h.sysctls(8), h.pick("0", "0", "0", "10"), strings.Join(h.ports, ", "),
		strings.Join(slices.Concat(h.routes, h.gateways), ", "), strings.Join(h.rules, ", "))
}

// randomHost gathers the YAML of a host as it is drawn.
type randomHost struct {
	rand    *rand.Rand
	managed bool // The subnets' routes come in any order, as NetworkManager adds them.

	ports, routes, rules []string
	gateways             []string // The routes that come last, because they may need the others.
}

func (h *randomHost) oneIn(n int) bool {
	return h.rand.IntN(n) == 0
}

func (h *randomHost) pick(from ...string) string {
	return from[h.rand.IntN(len(from))]
}

// sysctls sets each setting about once in rarity.
func (h *randomHost) sysctls(rarity int) string {
	var pairs []string
	add := func(wanted bool, name, value string) {
		if wanted {
			pairs = append(pairs, name+": "+value)
		}
	}
	add(h.rand.IntN(rarity) < 2, "arp_ignore", h.pick("1", "1", "1", "2", "3", "8"))
	add(h.oneIn(rarity), "arp_filter", "1")
	add(h.oneIn(rarity), "arp_announce", h.pick("1", "2"))
	add(h.oneIn(rarity), "rp_filter", h.pick("1", "2"))
	add(h.oneIn(rarity), "ignore_routes_with_linkdown", "1")
	add(h.oneIn(rarity), "forwarding", h.pick("0", "1"))
	return "{" + strings.Join(pairs, ", ") + "}"
}

// addPort draws the ith port, and its routes and rules. The first one is always up, with an address.
func (h *randomHost) addPort(i int) {
	name := fmt.Sprint("eth", i)
	network := h.pick("10.0.0", "10.0.0", "10.0.0", "10.0.1")
	keys := fmt.Sprintf("name: %s, sysctls: %s, mtu: %s", name, h.sysctls(4), h.pick("1500", "9000"))
	toSubnet := fmt.Sprintf("to: %s.0/24, port: %s", network, name)
	if i > 0 && h.oneIn(8) {
		h.ports = append(h.ports, "{"+keys+"}")
		h.routes = append(h.routes, fmt.Sprintf("{%s, metric: %s}", toSubnet, h.pick("0", "100")))
		return
	}

	address := fmt.Sprintf("%s.%d", network, 10+i)
	second := h.pick("", "", fmt.Sprintf(", %s.%d/24", network, 50+i), fmt.Sprintf(", 10.0.2.%d/25", 10+i))
	keys += ", addresses: [" + address + "/24" + second + "]"
	lowered := i > 0 && h.oneIn(6)
	state := h.pick("down", "no-carrier")
	if lowered {
		keys += ", state: " + state
	}
	if h.managed {
		keys += ", subnet_routes: false"
		metric := h.pick("0", "0", "100", "101")
		h.routes = append(h.routes, fmt.Sprintf("{%s, src: %s, metric: %s}", toSubnet, address, metric))
	}
	h.ports = append(h.ports, "{"+keys+"}")

	if h.oneIn(3) {
		h.gateways = append(h.gateways,
			fmt.Sprintf("{to: default, port: %s, via: %s.1, onlink: true, table: %s, metric: %d}",
				name, h.pick(network, network, "172.16.0"), h.pick("254", "10"), i))
	}
	if h.oneIn(2) {
		h.routes = append(h.routes, fmt.Sprintf("{%s, table: %d}", toSubnet, 11+i))
		h.rules = append(h.rules, fmt.Sprintf("{priority: %d, from: %s, table: %d}", 100+i, address, 11+i))
	}
	if h.oneIn(5) {
		selector := h.pick("from: "+address, "not: true, from: "+address, "fwmark: 7", "dport: 4791", "iif: lo",
			"oif: "+name, "to: 10.0.0.0/25")
		action := h.pick("table: 10", "table: 11", "goto: 32766", "action: prohibit",
			"table: main, suppress_prefixlength: 0")
		h.rules = append(h.rules, fmt.Sprintf("{priority: %d, %s, %s}", 50+20*i, selector, action))
	}
}
