package kernel_test

import (
	"fmt"
	"net/netip"
	"strings"

	"github.com/arpflux/arpflux/evidence"
)

// outsider is a peer in the subnet of the rails.
var outsider = netip.MustParseAddr("10.0.255.1")

// railAddress gives the address at position i of 10.0.0.0/16.
func railAddress(i int) netip.Addr {
	return netip.AddrFrom4([4]byte{10, 0, byte((i + 1) >> 8), byte(i + 1)})
}

func stockSettings() evidence.Settings {
	return evidence.Settings{evidence.ARPIgnore: 0, evidence.ARPFilter: 0, evidence.ARPAnnounce: 0, evidence.RPFilter: 0}
}

// rails is a host as pasted text might give it: n ports in one subnet, four sysctls at 0, and no routing.
func rails(n int) *evidence.Host {
	h := &evidence.Host{Read: evidence.Extent{Ports: true}, All: stockSettings()}
	for i := range n {
		h.Ports = append(h.Ports, evidence.Port{
			Name:      fmt.Sprint("eth", i),
			Settings:  stockSettings(),
			Addresses: []evidence.Address{{Prefix: netip.PrefixFrom(railAddress(i), 16)}},
		})
	}
	return h
}

// routedRails is rails with both filters on, and a source rule and a table for each port.
func routedRails(n int) *evidence.Host {
	h := rails(n)
	addMainTable(h)
	addSourceRules(h)
	for i, p := range h.Ports {
		h.Routes = append(h.Routes, onLinkRoute(p, uint32(1000+i)))
	}
	h.Read.Routes = true
	h.All[evidence.ARPFilter] = 1
	h.All[evidence.RPFilter] = 1
	return h
}

// hostWith makes a host from a line for each port: its address, and then its routes, as TO or TO@GATEWAY.
func hostWith(lines ...string) *evidence.Host {
	h := rails(len(lines))
	addStockRules(h)
	h.Read.Routes = true
	for i, line := range lines {
		words := strings.Fields(line)
		h.Ports[i].Addresses[0].Prefix = netip.MustParsePrefix(words[0])
		h.Ports[i].HWAddr = evidence.HWAddrFrom([]byte{2, 0, 0, 0, 0, byte(i)})
		for _, word := range words[1:] {
			to, via, hasGateway := strings.Cut(word, "@")
			route := onLinkRoute(h.Ports[i], evidence.TableMain)
			route.To = netip.MustParsePrefix(to)
			if hasGateway {
				route.Hops[0].Via = netip.MustParseAddr(via)
			}
			h.Routes = append(h.Routes, route)
		}
	}
	return h
}

func onLinkRoute(p evidence.Port, table uint32) evidence.Route {
	return evidence.Route{
		Table: table,
		Type:  evidence.RouteUnicast,
		To:    p.Addresses[0].Prefix.Masked(),
		Hops:  []evidence.Hop{{Port: p.Name}},
	}
}

func addMainTable(h *evidence.Host) {
	h.Read.Tables = append(h.Read.Tables, evidence.TableMain)
	for _, p := range h.Ports {
		h.Routes = append(h.Routes, onLinkRoute(p, evidence.TableMain))
	}
}

// addStockRules gives the host the rules that every host starts with, and any others after the first.
func addStockRules(h *evidence.Host, others ...evidence.Rule) {
	h.Read.Rules = true
	h.Rules = []evidence.Rule{{Priority: 0, Action: evidence.ActionLookup, Table: evidence.TableLocal}}
	h.Rules = append(h.Rules, others...)
	h.Rules = append(h.Rules,
		evidence.Rule{Priority: 32766, Action: evidence.ActionLookup, Table: evidence.TableMain},
		evidence.Rule{Priority: 32767, Action: evidence.ActionLookup, Table: evidence.TableDefault})
}

// addSourceRules is addStockRules with a rule for each port, but without the tables that they lead to.
func addSourceRules(h *evidence.Host) {
	var rules []evidence.Rule
	for i := range h.Ports {
		rules = append(rules, evidence.Rule{
			Priority: uint32(100 + i),
			From:     netip.PrefixFrom(railAddress(i), 32),
			Action:   evidence.ActionLookup,
			Table:    uint32(1000 + i),
		})
	}
	addStockRules(h, rules...)
}
