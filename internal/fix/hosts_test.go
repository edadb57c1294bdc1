package fix_test

import (
	"net/netip"
	"strings"

	"github.com/arpflux/arpflux/evidence"
)

// usualFix has the settings that most guides give.
const usualFix = "all.arp_ignore=1 all.arp_announce=2"

// twoRails has ports a and b in one subnet, and m in another. Each port has two routes: to its subnet,
// and then the local one. The settings are words like a.arp_ignore=1, where a value of ? was not read.
func twoRails(settings string) *evidence.Host {
	conf := parseSettings(settings)
	h := &evidence.Host{
		All:     conf["all"],
		Default: conf["default"],
		Read:    evidence.Extent{Ports: true, Routes: true, Rules: true},
		Rules: []evidence.Rule{
			{Priority: 0, Action: evidence.ActionLookup, Table: evidence.TableLocal},
			{Priority: 32766, Action: evidence.ActionLookup, Table: evidence.TableMain},
		},
	}
	add := func(name, address string) {
		prefix := netip.MustParsePrefix(address)
		h.Ports = append(h.Ports, evidence.Port{Name: name, Link: evidence.LinkEthernet, Settings: conf[name]})
		subnet := mainRoute(prefix.Masked(), evidence.Hop{Port: name})
		subnet.Scope = evidence.ScopeLink
		subnet.Source = prefix.Addr()
		h.Routes = append(h.Routes, subnet)
		addAddress(h, len(h.Ports)-1, prefix)
	}
	add("a", "10.0.0.10/24")
	add("b", "10.0.0.11/24")
	add("m", "10.9.0.1/24")
	return h
}

func parseSettings(words string) map[string]evidence.Settings {
	conf := map[string]evidence.Settings{}
	for _, port := range []string{"all", "default", "a", "b", "m"} {
		conf[port] = evidence.Settings{}
		for _, name := range evidence.Sysctls() {
			conf[port][name] = 0
		}
	}
	for word := range strings.FieldsSeq(words) {
		port, assignment, _ := strings.Cut(word, ".")
		name, value, _ := strings.Cut(assignment, "=")
		if value == "?" {
			delete(conf[port], evidence.Sysctl(name))
		} else {
			conf[port][evidence.Sysctl(name)] = int(value[0] - '0')
		}
	}
	return conf
}

// addAddress gives the port at a position an address, with its local route.
func addAddress(h *evidence.Host, position int, prefix netip.Prefix) {
	port := &h.Ports[position]
	port.Addresses = append(port.Addresses, evidence.Address{Prefix: prefix})
	h.Routes = append(h.Routes, evidence.Route{
		Table:  evidence.TableLocal,
		Type:   evidence.RouteLocal,
		To:     netip.PrefixFrom(prefix.Addr(), 32),
		Scope:  evidence.ScopeHost,
		Source: prefix.Addr(),
		Hops:   []evidence.Hop{{Port: port.Name}},
	})
}

func mainRoute(to netip.Prefix, hop evidence.Hop) evidence.Route {
	return evidence.Route{Table: evidence.TableMain, Type: evidence.RouteUnicast, To: to, Hops: []evidence.Hop{hop}}
}

// markRule sends marked packets to table 7.
func markRule(priority uint32) evidence.Rule {
	return evidence.Rule{Priority: priority, Mark: 1, Mask: 1, Action: evidence.ActionLookup, Table: 7}
}
