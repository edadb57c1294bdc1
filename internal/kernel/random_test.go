package kernel_test

import (
	"fmt"
	"math/rand/v2"
	"net/netip"
	"slices"
	"strings"
)

// randomHost is a scenario whose host "subject" is drawn from a seed. Addresses come from a small
// space, so that subnets, routes and rules often meet.
type randomHost struct {
	*rand.Rand
	yaml  strings.Builder
	ports []randomPort
	own   []netip.Addr
	vrfs  int
	// chance means that some route leaves a choice to a hash or to the neighbour table.
	chance bool
	// unusual means that routes or rules change which addresses are local.
	unusual bool
}

type randomPort struct {
	name     string
	table    int // of its VRF
	address  netip.Addr
	gateways []netip.Addr
}

var (
	subnets  = []string{"10.0.0.0/24", "10.0.0.0/24", "10.0.0.0/24", "10.0.0.0/24", "10.0.0.0/25", "10.0.0.0/16", "10.0.1.0/24", "10.0.1.0/24", "10.0.0.0/32"}
	networks = []string{"10.0.0.0/24", "10.0.0.0/24", "10.0.1.0/24", "10.0.0.128/25", "10.0.0.0/16", "10.0.0.200/32", "172.16.0.0/12", "0.0.0.0/0", "0.0.0.0/0"}
	peers    = addrs("10.0.0.100", "10.0.0.200", "10.0.1.200", "10.0.9.9", "172.16.0.9")
)

func addrs(texts ...string) (all []netip.Addr) {
	for _, s := range texts {
		all = append(all, netip.MustParseAddr(s))
	}
	return all
}

func pick[T any](r *rand.Rand, from ...T) T { return from[r.IntN(len(from))] }

func (h *randomHost) oneIn(n int) bool { return h.IntN(n) == 0 }

func (h *randomHost) line(format string, args ...any) { fmt.Fprintf(&h.yaml, format+"\n", args...) }

func (h *randomHost) list(key string, entries []string) {
	if len(entries) > 0 {
		h.line("    %s:\n      - {%s}", key, strings.Join(entries, "}\n      - {"))
	}
}

func newRandomHost(seed uint64, vrfs bool) *randomHost {
	h := &randomHost{Rand: rand.New(rand.NewPCG(seed, 0))}
	h.line("schema: arpflux.scenario/1\nhosts:\n  - {name: peer, rdma: false, ports: [{name: eth0}]}\n  - name: subject\n    rdma: false")
	router := h.oneIn(3)
	h.line("    sysctls: {%s}", h.sysctls(6, router))
	if vrfs {
		h.vrfs = 1 + h.IntN(2)
		h.list("vrfs", []string{"name: vrf1, table: 101", "name: vrf2, table: 102"}[:h.vrfs])
	}
	if h.oneIn(12) || vrfs && h.oneIn(2) {
		h.line("    local_priority: %d", pick(h.Rand, 1005, 32765))
		h.unusual = true
	}
	var ports []string
	for i := range 2 + h.IntN(7) {
		ports = append(ports, h.port(i, router))
	}
	h.list("ports", ports)
	routes, rules := h.routing()
	h.list("routes", routes)
	h.list("rules", rules)
	return h
}

// sysctls sets each with a chance of one in rarity.
func (h *randomHost) sysctls(rarity int, router bool, set ...string) string {
	add := func(name string, rarity int, values ...int) {
		if h.oneIn(rarity) {
			set = append(set, fmt.Sprintf("%s: %d", name, pick(h.Rand, values...)))
		}
	}
	add("arp_ignore", rarity, 1, 1, 1, 2, 2, 3, 3, 5, 8)
	add("arp_filter", rarity, 1)
	add("arp_announce", rarity-1, 1, 2)
	add("rp_filter", rarity, 1, 2)
	add("accept_local", 2*rarity, 1)
	add("ignore_routes_with_linkdown", rarity, 1)
	if router {
		add("forwarding", 1, 1, 1, 1, 0)
		add("proxy_arp", rarity-1, 1)
		add("proxy_arp_pvlan", 2*rarity, 1)
		add("medium_id", rarity, 1, 2)
	}
	return strings.Join(set, ", ")
}

func (h *randomHost) port(i int, router bool) string {
	p := randomPort{name: fmt.Sprint("eth", i)}
	var addresses []string
	var held []netip.Addr
	scopes := map[netip.Prefix]string{} // the kernel wants one for a subnet
	for j := range pick(h.Rand, 0, 1, 1, 1, 1, 1, 2, 2, 3) {
		subnet := netip.MustParsePrefix(pick(h.Rand, subnets...))
		b := subnet.Addr().As4()
		b[3] = byte(10 + 10*i + j)
		if h.oneIn(15) {
			b[3] = 10 // often another port's too
		}
		addr, gateway := netip.AddrFrom4(b), subnet.Addr().Next()
		if slices.Contains(held, addr) {
			continue
		}
		if scopes[subnet] == "" {
			scopes[subnet] = pick(h.Rand, append(slices.Repeat([]string{"global"}, 12), "link", "host")...)
		}
		switch prefix := netip.PrefixFrom(addr, subnet.Bits()); {
		case subnet.IsSingleIP() && h.oneIn(2):
			addresses = append(addresses, fmt.Sprintf("{address: %s, peer: %s}", prefix, pick(h.Rand, "10.0.0.200/32", "172.16.0.9/32")))
		case scopes[subnet] != "global":
			addresses = append(addresses, fmt.Sprintf("{address: %s, scope: %s}", prefix, scopes[subnet]))
		default:
			addresses = append(addresses, prefix.String())
		}
		if !subnet.IsSingleIP() {
			p.gateways = append(p.gateways, gateway, gateway.Next())
		}
		held, p.address = append(held, addr), addr
		if !slices.Contains(h.own, addr) {
			h.own = append(h.own, addr)
		}
	}
	// With these, proxies reply at once, and a starved test loses no datagram to a timer.
	const timers = "proxy_delay: 0, retrans_time_ms: 3600000"
	text := fmt.Sprintf("name: %s, addresses: [%s], sysctls: {%s}", p.name, strings.Join(addresses, ", "), h.sysctls(3, router, timers))
	if i > 0 && h.oneIn(5) { // eth0 stays up, to hear the marker frames
		text += ", " + pick(h.Rand, "state: down", "state: down", "state: no-carrier", "state: no-carrier", "arp: false")
	}
	if n := h.IntN(h.vrfs + 1); n > 0 {
		p.table = 100 + n
		text += fmt.Sprint(", vrf: vrf", n)
	}
	if router && h.oneIn(4) {
		text += fmt.Sprintf(", proxy_for: [%s]", pick(h.Rand, peers...))
	}
	h.ports = append(h.ports, p)
	return text
}

func (h *randomHost) routing() (routes, rules []string) {
	priorities := h.Perm(200)
	rule := func(format string, args ...any) (priority int) {
		priority = 10*priorities[len(rules)] + 1
		h.unusual = h.unusual || h.vrfs > 0 && priority < 1000 // before the rule for VRFs
		rules = append(rules, fmt.Sprintf("priority: %d, ", priority)+fmt.Sprintf(format, args...))
		return priority
	}
	if h.oneIn(3) { // the usual source rules, with a few left out
		for i, p := range h.ports {
			if p.address.IsValid() && !h.oneIn(6) {
				routes = append(routes, fmt.Sprintf("to: %s, port: %s, table: %d", netip.PrefixFrom(p.address, 24).Masked(), p.name, 10+i))
				rule("from: %s, table: %d", p.address, 10+i)
			}
		}
	}
	last := 0
	for range pick(h.Rand, 0, 0, 1, 2, 4, 8) {
		action := pick(h.Rand, "table: 1", "table: 1", "table: 2", "table: 2", "table: main", "table: 10",
			"table: main, suppress_prefixlength: 0", "table: 1, suppress_prefixlength: 24",
			"action: "+pick(h.Rand, "blackhole", "unreachable", "prohibit", "nop"), "goto")
		if action == "goto" {
			target := pick(h.Rand, 32766, 32767, 5000, last)
			if target <= 10*priorities[len(rules)]+1 {
				target = 32766
			}
			action = fmt.Sprint("goto: ", target)
		}
		last = rule("%s%s", h.selectors(), action)
	}

	seen := map[string]bool{}
	for range pick(h.Rand, 0, 1, 3, 6, 12) {
		to, p := pick(h.Rand, networks...), pick(h.Rand, h.ports...)
		table := pick(h.Rand, 254, 254, 1, 1, 2, 253, max(p.table, 1), max(p.table, 2))
		place := fmt.Sprintf("to: %s, table: %d, metric: %d", to, table, pick(h.Rand, 0, 0, 10, 20))
		kind, way := p.name, h.hop(p)
		switch {
		case h.oneIn(6):
			kind = pick(h.Rand, "blackhole", "unreachable", "prohibit", "throw")
			way = "type: " + kind
		case h.IntN(6) == 0:
			kind, way = "multipath", fmt.Sprintf("hops: [{%s}, {%s}]", way, h.hop(pick(h.Rand, h.ports...)))
			h.chance = true
		case p.address.IsValid() && (p.table == 0 && table < 100 || p.table == table) && h.oneIn(2):
			way += ", src: " + p.address.String()
		}
		h.chance = h.chance || to == "0.0.0.0/0" && seen[place]
		if !seen[place+kind] {
			routes = append(routes, place+", "+way)
		}
		seen[place], seen[place+kind] = true, true
	}
	if h.oneIn(15) {
		routes = append(routes, fmt.Sprintf("to: %s, type: local, port: lo, table: %d", pick(h.Rand, "10.0.0.0/16", "172.16.0.0/12"), pick(h.Rand, 255, 255, 1)))
		h.unusual = true
	}
	return routes, rules
}

func (h *randomHost) hop(p randomPort) string {
	if len(p.gateways) > 0 && h.oneIn(2) {
		return fmt.Sprintf("port: %s, via: %s", p.name, pick(h.Rand, p.gateways...))
	}
	return "port: " + p.name
}

func (h *randomHost) selectors() (text string) {
	add := func(rarity int, key string, values ...string) {
		if h.oneIn(rarity) {
			text += fmt.Sprintf("%s: %s, ", key, pick(h.Rand, values...))
		}
	}
	port := pick(h.Rand, h.ports...).name
	add(2, "from", pick(h.Rand, networks...), pick(h.Rand, slices.Concat(h.own, peers[:1])...).String())
	add(4, "to", networks...)
	add(5, "iif", "lo", port)
	add(12, "oif", "lo", port)
	add(15, "fwmark", "7")
	add(15, "dport", "4791")
	add(8, "not", "true")
	return text
}
