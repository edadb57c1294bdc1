package host

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	gocmp "github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/testlab/lab"
)

// This file reads a host a second way, through ip(8) and sysctl(8), to judge Read by.

var alike = gocmp.Options{
	cmpopts.EquateComparable(netip.Addr{}, netip.Prefix{}, evidence.HWAddr{}),
	cmpopts.EquateEmpty(),
}

// wantAgreement checks that what was read of h is whole, and is what the tools show.
func wantAgreement(h *lab.Host, got evidence.Host) {
	h.T.Helper()
	settings := shownSysctls(h)
	want := evidence.Host{
		Ports:     shownPorts(h, settings),
		All:       settings["all"],
		Default:   settings["default"],
		Neighbors: shownNeighbors(h),
		Routes:    slices.Concat(shownRoutes(h, "-4"), shownRoutes(h, "-6")),
		Rules:     slices.Concat(shownRules(h, "-4"), shownRules(h, "-6")),
	}
	notShown := gocmp.Options{
		cmpopts.IgnoreFields(evidence.Host{}, "Name", "Kernel", "RDMA", "Read", "Unknown"),
		cmpopts.IgnoreFields(evidence.Port{}, "RDMA"),
		cmpopts.IgnoreFields(evidence.Rule{}, "Other"),
	}
	if diff := gocmp.Diff(want, got, alike, notShown); diff != "" {
		h.T.Errorf("-ip and sysctl, +Read:\n%s", diff)
	}
	if !got.Read.Ports || !got.Read.Routes || !got.Read.Rules || !got.Read.Neighbors {
		h.T.Errorf("not whole: %+v %q", got.Read, got.Unknown)
	}
}

// ipList decodes a listing of 'ip -json'.
func ipList[T any](h *lab.Host, args string) []T {
	h.T.Helper()
	var entries []T
	out := h.Run("ip", strings.Fields("-json -details "+args)...)
	if err := json.Unmarshal([]byte(out), &entries); err != nil {
		h.T.Fatalf("ip %s: %v", args, err)
	}
	return entries
}

// shownSysctls returns the settings of each port, of "all" and of "default".
func shownSysctls(h *lab.Host) map[string]evidence.Settings {
	all := map[string]evidence.Settings{}
	for line := range strings.Lines(h.Run("sysctl", "net.ipv4.conf")) {
		key, value, _ := strings.Cut(strings.TrimSpace(line), " = ")
		parts := strings.Split(key, ".")
		port := strings.ReplaceAll(parts[3], "/", ".")
		name := evidence.Sysctl(parts[4])
		if all[port] == nil {
			all[port] = evidence.Settings{}
		}
		if slices.Contains(evidence.Sysctls(), name) {
			all[port][name], _ = strconv.Atoi(value)
		}
	}
	return all
}

// ipLink is an entry of 'ip addr'.
type ipLink struct {
	Ifname, Master, Link, Address string
	Type                          string `json:"link_type"`
	Flags                         []string
	MTU                           int
	Linkinfo                      struct {
		Kind string `json:"info_kind"`
		Data struct {
			ID    uint16
			Table uint32
		} `json:"info_data"`
	}
	Addresses []ipAddress `json:"addr_info"`
}

// ipAddress is an address of an ipLink. Address is the peer's, and is invalid if there is none.
type ipAddress struct {
	Local, Address                netip.Addr
	Prefixlen                     int
	Scope                         string
	Secondary, Tentative, Dynamic bool
}

func shownPorts(h *lab.Host, settings map[string]evidence.Settings) []evidence.Port {
	layers := map[string]evidence.Link{"ether": evidence.LinkEthernet, "loopback": evidence.LinkLoopback}
	var ports []evidence.Port
	for _, link := range ipList[ipLink](h, "addr") {
		port := evidence.Port{
			Name:     link.Ifname,
			Link:     cmp.Or(layers[link.Type], evidence.LinkOther),
			Kind:     link.Linkinfo.Kind,
			Master:   link.Master,
			VLAN:     link.Linkinfo.Data.ID,
			Table:    link.Linkinfo.Data.Table,
			State:    link.state(),
			NoARP:    slices.Contains(link.Flags, "NOARP"),
			MTU:      link.MTU,
			Settings: settings[link.Ifname],
		}
		port.HWAddr, _ = evidence.ParseHWAddr(link.Address)
		if port.Kind != "veth" {
			port.Parent = link.Link
		}
		for _, address := range link.Addresses {
			port.Addresses = append(port.Addresses, address.convert())
		}
		ports = append(ports, port)
	}
	return ports
}

func (l ipLink) state() evidence.State {
	switch {
	case slices.Contains(l.Flags, "LOWER_UP"):
		return evidence.StateUp
	case slices.Contains(l.Flags, "UP"):
		return evidence.StateNoCarrier
	}
	return evidence.StateDown
}

func (a ipAddress) convert() evidence.Address {
	address := evidence.Address{
		Prefix:    netip.PrefixFrom(a.Local, a.Prefixlen),
		Scope:     evidence.Scope(ipNumber(a.Scope)),
		Secondary: a.Secondary,
		Tentative: a.Tentative,
		Dynamic:   a.Dynamic,
	}
	if a.Address.IsValid() {
		address.Prefix = netip.PrefixFrom(a.Local, a.Local.BitLen())
		address.Peer = netip.PrefixFrom(a.Address, a.Prefixlen)
	}
	return address
}

// ipNumber reads a number, or the name of a scope or a table. Any other word is 0.
func ipNumber(word string) uint32 {
	names := map[string]uint32{"link": 253, "host": 254, "default": 253, "main": 254, "local": 255}
	n, _ := strconv.ParseUint(word, 0, 32)
	return cmp.Or(names[word], uint32(n))
}

// ipPrefix reads a prefix, or an address whose length is given apart. A length of 0 then means the whole address.
func ipPrefix(text string, bits int) netip.Prefix {
	if address, err := netip.ParseAddr(text); err == nil {
		return netip.PrefixFrom(address, cmp.Or(bits, address.BitLen()))
	}
	prefix, _ := netip.ParsePrefix(text)
	return prefix
}

// ipHop is a next hop of an ipRoute. Dev is empty if there is none.
type ipHop struct {
	Dev     string
	Gateway netip.Addr
	Via     struct{ Host netip.Addr }
	Flags   []string
}

// ipRoute is an entry of 'ip route'.
type ipRoute struct {
	ipHop
	Type                         evidence.RouteType
	Dst, From, Table, Scope, TOS string
	Prefsrc                      netip.Addr
	Metric                       uint32
	Nexthops                     []ipHop
}

func shownRoutes(h *lab.Host, family string) []evidence.Route {
	everywhere := map[string]string{"-4": "0.0.0.0/0", "-6": "::/0"}
	var routes []evidence.Route
	for _, shown := range ipList[ipRoute](h, family+" route show table all") {
		if shown.Dst == "default" {
			shown.Dst = everywhere[family]
		}
		route := evidence.Route{
			Table:  ipNumber(shown.Table),
			Type:   shown.Type,
			To:     ipPrefix(shown.Dst, 0),
			From:   ipPrefix(shown.From, 0),
			Source: shown.Prefsrc,
			Scope:  evidence.Scope(ipNumber(shown.Scope)),
			Metric: shown.Metric,
			TOS:    uint8(ipNumber(shown.TOS)),
		}
		for _, hop := range append(shown.Nexthops, shown.ipHop) {
			if hop.Dev == "" {
				continue
			}
			route.Hops = append(route.Hops, evidence.Hop{
				Port:     hop.Dev,
				Via:      cmp.Or(hop.Gateway, hop.Via.Host),
				LinkDown: slices.Contains(hop.Flags, "linkdown"),
				Dead:     slices.Contains(hop.Flags, "dead"),
			})
		}
		routes = append(routes, route)
	}
	return routes
}

// ipRule is an entry of 'ip rule'. It is a map because a flag that is set is a key whose value is null.
type ipRule map[string]any

func (r ipRule) has(key string) bool {
	_, ok := r[key]
	return ok
}

func (r ipRule) word(key string) string {
	if r[key] == nil {
		return ""
	}
	return fmt.Sprint(r[key])
}

func (r ipRule) number(key string) uint32 {
	return ipNumber(r.word(key))
}

func shownRules(h *lab.Host, family string) []evidence.Rule {
	var rules []evidence.Rule
	for _, shown := range ipList[ipRule](h, family+" rule") {
		rule := evidence.Rule{
			Priority: shown.number("priority"),
			IPv6:     family == "-6",
			Not:      shown.has("not"),
			In:       shown.word("iif"),
			Out:      shown.word("oif"),
			From:     ipPrefix(shown.word("src"), int(shown.number("srclen"))),
			To:       ipPrefix(shown.word("dst"), int(shown.number("dstlen"))),
			Mark:     shown.number("fwmark"),
			Mask:     shown.number("fwmask"),
			TOS:      uint8(shown.number("tos")),
			Table:    shown.number("table"),
			Goto:     shown.number("goto"),
			Action:   cmp.Or(evidence.Action(shown.word("action")), evidence.ActionLookup),
		}
		for _, action := range []evidence.Action{evidence.ActionVRF, evidence.ActionGoto, evidence.ActionNop} {
			if shown.has(string(action)) {
				rule.Action = action
			}
		}
		if shown.has("fwmark") && !shown.has("fwmask") {
			rule.Mask = 1<<32 - 1
		}
		if shown.has("suppress_prefixlen") {
			rule.Suppress = new(int(shown.number("suppress_prefixlen")))
		}
		rules = append(rules, rule)
	}
	return rules
}

// ipNeighbor is an entry of 'ip neigh'.
type ipNeighbor struct {
	Dst    netip.Addr
	Dev    string
	Lladdr evidence.HWAddr
	State  []string
}

func shownNeighbors(h *lab.Host) []evidence.Neighbor {
	var neighbors []evidence.Neighbor
	for _, query := range []string{"neigh show proxy", "neigh show"} {
		for _, shown := range ipList[ipNeighbor](h, query) {
			neighbors = append(neighbors, evidence.Neighbor{
				Address: shown.Dst,
				Port:    shown.Dev,
				HWAddr:  shown.Lladdr,
				State:   strings.ToLower(strings.Join(shown.State, "")),
				Proxy:   strings.HasSuffix(query, "proxy"),
			})
		}
	}
	return neighbors
}
