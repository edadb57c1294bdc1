package kernel_test

import (
	"fmt"
	"math/rand/v2"
	"net/netip"
	"slices"
	"strings"

	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/kernel/kerneltest"
	"github.com/arpflux/arpflux/internal/list"
)

// Addresses come from a small space, so that subnets, routes and rules often meet.
var (
	subnets = []string{
		"10.0.0.0/24", "10.0.0.0/24", "10.0.0.0/24", "10.0.0.0/24", "10.0.0.0/25", "10.0.0.0/16",
		"10.0.1.0/24", "10.0.1.0/24", "10.0.0.0/32",
	}
	networks = []string{
		"10.0.0.0/24", "10.0.0.0/24", "10.0.1.0/24", "10.0.0.128/25", "10.0.0.0/16", "10.0.0.200/32",
		"172.16.0.0/12", "0.0.0.0/0", "0.0.0.0/0",
	}
	peers = addrs("10.0.0.100", "10.0.0.200", "10.0.1.200", "10.0.9.9", "172.16.0.9")
)

func addrs(texts ...string) []netip.Addr { return list.Map(texts, netip.MustParseAddr) }

// randomHost is a host that is drawn from a seed.
type randomHost struct {
	*rand.Rand
	config kerneltest.Config
	ports  []randomPort
	own    []netip.Addr

	router     bool     // it may forward, and proxy
	rules      []string // they are added after the routes, which they could keep from being accepted
	priorities []int    // those that no rule has yet

	// leavesChoice means that some route leaves a choice to a hash or to the neighbour table.
	leavesChoice bool
	// movesLocal means that routes or rules change which addresses are local.
	movesLocal bool
}

// randomPort has what the routes of a port are drawn from.
type randomPort struct {
	name     string
	table    int        // of its VRF; 0 if it is in none
	address  netip.Addr // its last one; zero if it has none
	gateways []netip.Addr
}

func pick[T any](r *rand.Rand, from ...T) T { return from[r.IntN(len(from))] }

func (h *randomHost) oneIn(n int) bool { return h.IntN(n) == 0 }

// ip adds a line of ip(8) to the host's routing.
func (h *randomHost) ip(format string, args ...any) {
	h.config.Routing = append(h.config.Routing, fmt.Sprintf(format, args...))
}

func newRandomHost(seed uint64, withVRFs bool) *randomHost {
	h := &randomHost{Rand: rand.New(rand.NewPCG(seed, 0))}
	h.router = h.oneIn(3)
	h.priorities = list.Map(h.Perm(200), func(n int) int { return 10*n + 1 })
	h.config.All = h.sysctls(6)
	if withVRFs {
		h.config.VRFs = []kerneltest.VRF{{Name: "vrf1", Table: 101}, {Name: "vrf2", Table: 102}}[:1+h.IntN(2)]
	}
	for i := range 2 + h.IntN(7) {
		h.addPort(i)
	}

	if h.oneIn(3) {
		h.addSourceRules()
	}
	h.addRules()
	h.addRoutes()
	h.config.Routing = append(h.config.Routing, h.rules...)
	if h.oneIn(12) || (withVRFs && h.oneIn(2)) {
		h.ip("rule add priority %d table local", pick(h.Rand, 1005, 32765))
		h.ip("rule delete priority 0 table local")
		h.movesLocal = true
	}
	return h
}

// sysctls sets each with a chance of about one in rarity.
func (h *randomHost) sysctls(rarity int) map[string]int {
	set := map[string]int{}
	draw := func(name string, rarity int, values ...int) {
		if h.oneIn(rarity) {
			set[name] = pick(h.Rand, values...)
		}
	}
	draw("arp_ignore", rarity, 1, 1, 1, 2, 2, 3, 3, 5, 8)
	draw("arp_filter", rarity, 1)
	draw("arp_announce", rarity-1, 1, 2)
	draw("rp_filter", rarity, 1, 2)
	draw("accept_local", 2*rarity, 1)
	draw("ignore_routes_with_linkdown", rarity, 1)
	if h.router {
		draw("forwarding", 1, 1, 1, 1, 0)
		draw("proxy_arp", rarity-1, 1)
		draw("proxy_arp_pvlan", 2*rarity, 1)
		draw("medium_id", rarity, 1, 2)
	}
	return set
}

func (h *randomHost) addPort(i int) {
	p := randomPort{name: fmt.Sprint("eth", i)}
	config := kerneltest.Port{Name: p.name, Addresses: h.addresses(i, &p), Sysctls: h.sysctls(3)}
	if i > 0 && h.oneIn(5) { // eth0 always works
		config.State = pick(h.Rand,
			kerneltest.Down, kerneltest.Down, kerneltest.NoCarrier, kerneltest.NoCarrier, kerneltest.NoARP)
	}
	if n := h.IntN(len(h.config.VRFs) + 1); n > 0 {
		config.VRF = h.config.VRFs[n-1].Name
		p.table = h.config.VRFs[n-1].Table
	}
	if h.router && h.oneIn(4) {
		h.ip("neighbor add proxy %s dev %s", pick(h.Rand, peers...), p.name)
	}
	h.ports = append(h.ports, p)
	h.config.Ports = append(h.config.Ports, config)
}

// addresses draws those of the port at position i, and notes them in p.
func (h *randomHost) addresses(i int, p *randomPort) []string {
	var arguments []string
	var held []netip.Addr
	scopes := map[netip.Prefix]string{} // the kernel wants one scope for a subnet
	for j := range pick(h.Rand, 0, 1, 1, 1, 1, 1, 2, 2, 3) {
		subnet := netip.MustParsePrefix(pick(h.Rand, subnets...))
		b := subnet.Addr().As4()
		b[3] = byte(10 + 10*i + j)
		if h.oneIn(15) {
			b[3] = 10 // often another port's too
		}
		address := netip.AddrFrom4(b)
		if slices.Contains(held, address) {
			continue
		}
		held = append(held, address)
		p.address = address
		if !slices.Contains(h.own, address) {
			h.own = append(h.own, address)
		}

		if scopes[subnet] == "" {
			scopes[subnet] = pick(h.Rand, append(slices.Repeat([]string{"global"}, 12), "link", "host")...)
		}
		if subnet.IsSingleIP() && h.oneIn(2) {
			farEnd := pick(h.Rand, "10.0.0.200/32", "172.16.0.9/32")
			arguments = append(arguments, fmt.Sprintf("%s peer %s", address, farEnd))
		} else {
			arguments = append(arguments, fmt.Sprintf("%s/%d scope %s", address, subnet.Bits(), scopes[subnet]))
		}
		if !subnet.IsSingleIP() {
			p.gateways = append(p.gateways, subnet.Addr().Next(), subnet.Addr().Next().Next())
		}
	}
	return arguments
}

// addRule adds a rule at the next free priority.
func (h *randomHost) addRule(words string) {
	const vrfRulePriority = 1000
	priority := h.priorities[0]
	h.priorities = h.priorities[1:]
	h.movesLocal = h.movesLocal || (len(h.config.VRFs) > 0 && priority < vrfRulePriority)
	h.rules = append(h.rules, fmt.Sprintf("rule add priority %d %s", priority, words))
}

// addSourceRules adds the usual rule and table for each port, with a few left out.
func (h *randomHost) addSourceRules() {
	for i, p := range h.ports {
		if p.address.IsValid() && !h.oneIn(6) {
			h.ip("route append %s dev %s table %d", netip.PrefixFrom(p.address, 24).Masked(), p.name, 10+i)
			h.addRule(fmt.Sprintf("from %s table %d", p.address, 10+i))
		}
	}
}

func (h *randomHost) addRules() {
	previous := 0
	for range pick(h.Rand, 0, 0, 1, 2, 4, 8) {
		priority := h.priorities[0]
		target := pick(h.Rand, 32766, 32767, 5000, previous)
		if target <= priority { // a jump leads only forward
			target = 32766
		}
		action := pick(h.Rand,
			"table 1", "table 1", "table 2", "table 2", "table main", "table 10",
			"table main suppress_prefixlength 0", "table 1 suppress_prefixlength 24",
			pick(h.Rand, "blackhole", "unreachable", "prohibit", "nop"), fmt.Sprint("goto ", target))
		h.addRule(h.selectors() + " " + action)
		previous = priority
	}
}

func (h *randomHost) selectors() string {
	var words []string
	draw := func(rarity int, key string, values ...string) {
		if h.oneIn(rarity) {
			words = append(words, key, pick(h.Rand, values...))
		}
	}
	port := pick(h.Rand, h.ports...).name
	draw(8, "not", "")
	draw(2, "from", pick(h.Rand, networks...), h.ownOrPeer().String())
	draw(4, "to", networks...)
	draw(5, "iif", "lo", port)
	draw(12, "oif", "lo", port)
	draw(15, "fwmark", "7")
	draw(15, "dport", "4791")
	return strings.Join(words, " ")
}

// ownOrPeer draws an address, which is usually the host's own.
func (h *randomHost) ownOrPeer() netip.Addr { return pick(h.Rand, slices.Concat(h.own, peers[:1])...) }

func (h *randomHost) addRoutes() {
	taken := map[string]bool{}
	for range pick(h.Rand, 0, 1, 3, 6, 12) {
		to := pick(h.Rand, networks...)
		p := pick(h.Rand, h.ports...)
		table := pick(h.Rand,
			evidence.TableMain, evidence.TableMain, 1, 1, 2, evidence.TableDefault, max(p.table, 1), max(p.table, 2))
		place := fmt.Sprintf("%s table %d metric %d", to, table, pick(h.Rand, 0, 0, 10, 20))

		kind, route := h.route(place, table, p)
		h.leavesChoice = h.leavesChoice || kind == "multipath" || (to == "0.0.0.0/0" && taken[place])
		if !taken[place+kind] { // the kernel refuses the same route twice
			h.ip("route append %s", route)
		}
		taken[place] = true
		taken[place+kind] = true
	}
	if h.oneIn(15) {
		h.ip("route append local %s dev lo table %s",
			pick(h.Rand, "10.0.0.0/16", "172.16.0.0/12"), pick(h.Rand, "local", "local", "1"))
		h.movesLocal = true
	}
}

// route draws the arguments of a route. Two routes in one place are sure to differ if their kinds do.
func (h *randomHost) route(place string, table int, p randomPort) (kind, arguments string) {
	sourceIsLocal := p.address.IsValid() && (p.table == table || (p.table == 0 && table < 100))
	choice := h.IntN(7)
	switch {
	case choice == 0:
		kind = pick(h.Rand, "blackhole", "unreachable", "prohibit", "throw")
		return kind, kind + " " + place
	case choice == 1:
		hops := fmt.Sprintf("nexthop %s nexthop %s", h.hop(p), h.hop(pick(h.Rand, h.ports...)))
		if !strings.Contains(hops, "via") {
			place += " scope link"
		}
		return "multipath", place + " " + hops
	case sourceIsLocal && h.oneIn(2):
		return p.name, fmt.Sprintf("%s %s src %s", place, h.hop(p), p.address)
	default:
		return p.name, place + " " + h.hop(p)
	}
}

func (h *randomHost) hop(p randomPort) string {
	if len(p.gateways) > 0 && h.oneIn(2) {
		return fmt.Sprintf("via %s dev %s", pick(h.Rand, p.gateways...), p.name)
	}
	return "dev " + p.name
}
