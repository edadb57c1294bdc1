package host

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	gocmp "github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/arpflux/arpflux/evidence"
)

var alike = gocmp.Options{cmpopts.EquateComparable(netip.Addr{}, netip.Prefix{}, evidence.HWAddr{}), cmpopts.EquateEmpty()}

// agree checks h against ip(8) and sysctl(8).
func (l lab) agree(h evidence.Host) {
	l.Helper()
	settings := l.sysctls()
	want := evidence.Host{Ports: l.ports(settings), All: settings["all"], Default: settings["default"], Neighbors: l.neighbors()}
	for _, family := range []string{"-4", "-6"} {
		want.Routes, want.Rules = append(want.Routes, l.routes(family)...), append(want.Rules, l.rules(family)...)
	}
	got := evidence.Host{Ports: h.Ports, All: h.All, Default: h.Default, Neighbors: h.Neighbors, Routes: h.Routes, Rules: h.Rules}
	if diff := gocmp.Diff(want, got, alike, cmpopts.IgnoreFields(evidence.Port{}, "RDMA"), cmpopts.IgnoreFields(evidence.Rule{}, "Other")); diff != "" {
		l.Errorf("-ip and sysctl, +Read:\n%s", diff)
	}
	if r := h.Read; !r.Ports || !r.Routes || !r.Rules || !r.Neighbors {
		l.Errorf("not whole: %+v %q", r, h.Unknown)
	}
}

func (l lab) sysctls() map[string]evidence.Settings {
	all := map[string]evidence.Settings{}
	for line := range strings.Lines(l.run("", "sysctl", "net.ipv4.conf")) {
		key, value, _ := strings.Cut(strings.TrimSpace(line), " = ")
		parts := strings.Split(key, ".")
		port, name := strings.ReplaceAll(parts[3], "/", "."), evidence.Sysctl(parts[4])
		if all[port] == nil {
			all[port] = evidence.Settings{}
		}
		if slices.Contains(evidence.Sysctls(), name) {
			all[port][name], _ = strconv.Atoi(value)
		}
	}
	return all
}

func (l lab) ports(settings map[string]evidence.Settings) (ports []evidence.Port) {
	var links []struct {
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
		Addresses []struct {
			Local, Address                netip.Addr
			Prefixlen                     int
			Scope                         string
			Secondary, Tentative, Dynamic bool
		} `json:"addr_info"`
	}
	l.ask(&links, "addr")
	for _, k := range links {
		p := evidence.Port{
			Name: k.Ifname, Master: k.Master, MTU: k.MTU, Kind: k.Linkinfo.Kind, VLAN: k.Linkinfo.Data.ID, Table: k.Linkinfo.Data.Table,
			NoARP: slices.Contains(k.Flags, "NOARP"), Settings: settings[k.Ifname], State: evidence.StateDown,
			Link: cmp.Or(map[string]evidence.Link{"ether": evidence.LinkEthernet, "loopback": evidence.LinkLoopback}[k.Type], evidence.LinkOther),
		}
		p.HWAddr, _ = evidence.ParseHWAddr(k.Address)
		if p.Kind != "veth" {
			p.Parent = k.Link
		}
		if slices.Contains(k.Flags, "LOWER_UP") {
			p.State = evidence.StateUp
		} else if slices.Contains(k.Flags, "UP") {
			p.State = evidence.StateNoCarrier
		}
		for _, a := range k.Addresses {
			one := evidence.Address{Prefix: netip.PrefixFrom(a.Local, a.Prefixlen), Scope: evidence.Scope(numeric(a.Scope)), Secondary: a.Secondary, Tentative: a.Tentative, Dynamic: a.Dynamic}
			if a.Address.IsValid() {
				one.Prefix, one.Peer = netip.PrefixFrom(a.Local, a.Local.BitLen()), netip.PrefixFrom(a.Address, a.Prefixlen)
			}
			p.Addresses = append(p.Addresses, one)
		}
		ports = append(ports, p)
	}
	return ports
}

func numeric(word string) uint32 {
	n, _ := strconv.ParseUint(word, 0, 32)
	return cmp.Or(map[string]uint32{"link": 253, "host": 254, "default": 253, "main": 254, "local": 255}[word], uint32(n))
}

func prefix(text string, bits int) netip.Prefix {
	if a, err := netip.ParseAddr(text); err == nil {
		return netip.PrefixFrom(a, cmp.Or(bits, a.BitLen()))
	}
	p, _ := netip.ParsePrefix(text)
	return p
}

type ipHop struct {
	Dev     string
	Gateway netip.Addr
	Via     struct{ Host netip.Addr }
	Flags   []string
}

func (l lab) routes(family string) (routes []evidence.Route) {
	var all []struct {
		ipHop
		Type                         evidence.RouteType
		Dst, From, Table, Scope, TOS string
		Prefsrc                      netip.Addr
		Metric                       uint32
		Nexthops                     []ipHop
	}
	l.ask(&all, family+" route show table all")
	for _, k := range all {
		if k.Dst == "default" {
			k.Dst = map[string]string{"-4": "0.0.0.0/0", "-6": "::/0"}[family]
		}
		r := evidence.Route{
			Table: numeric(k.Table), Type: k.Type, To: prefix(k.Dst, 0), From: prefix(k.From, 0), Source: k.Prefsrc,
			Scope: evidence.Scope(numeric(k.Scope)), Metric: k.Metric, TOS: uint8(numeric(k.TOS)),
		}
		for _, h := range append(k.Nexthops, k.ipHop) {
			if h.Dev != "" {
				r.Hops = append(r.Hops, evidence.Hop{
					Port: h.Dev, Via: cmp.Or(h.Gateway, h.Via.Host), LinkDown: slices.Contains(h.Flags, "linkdown"), Dead: slices.Contains(h.Flags, "dead"),
				})
			}
		}
		routes = append(routes, r)
	}
	return routes
}

func (l lab) rules(family string) (rules []evidence.Rule) {
	var all []map[string]any
	l.ask(&all, family+" rule")
	for _, k := range all {
		has := func(key string) bool { _, ok := k[key]; return ok }
		word := func(key string) string {
			if k[key] == nil {
				return ""
			}
			return fmt.Sprint(k[key])
		}
		n := func(key string) uint32 { return numeric(word(key)) }
		r := evidence.Rule{
			Priority: n("priority"), IPv6: family == "-6", Not: has("not"), In: word("iif"), Out: word("oif"),
			From: prefix(word("src"), int(n("srclen"))), To: prefix(word("dst"), int(n("dstlen"))),
			Mark: n("fwmark"), Mask: n("fwmask"), TOS: uint8(n("tos")), Table: n("table"), Goto: n("goto"),
			Action: cmp.Or(evidence.Action(word("action")), evidence.ActionLookup),
		}
		for _, action := range []evidence.Action{evidence.ActionVRF, evidence.ActionGoto, evidence.ActionNop} {
			if has(string(action)) {
				r.Action = action
			}
		}
		if has("fwmark") && !has("fwmask") {
			r.Mask = 1<<32 - 1
		}
		if has("suppress_prefixlen") {
			r.Suppress = new(int(n("suppress_prefixlen")))
		}
		rules = append(rules, r)
	}
	return rules
}

func (l lab) neighbors() (neighbors []evidence.Neighbor) {
	for _, query := range []string{"neigh show proxy", "neigh show"} {
		var all []struct {
			Dst    netip.Addr
			Dev    string
			Lladdr evidence.HWAddr
			State  []string
		}
		l.ask(&all, query)
		for _, k := range all {
			neighbors = append(neighbors, evidence.Neighbor{
				Address: k.Dst, Port: k.Dev, HWAddr: k.Lladdr, State: strings.ToLower(strings.Join(k.State, "")), Proxy: strings.HasSuffix(query, "proxy"),
			})
		}
	}
	return neighbors
}
