package sim

import (
	"math"
	"net/netip"
	"slices"

	"github.com/goccy/go-yaml/ast"

	"github.com/arpflux/arpflux/evidence"
)

// oneOf reads one of some words; the first is the default.
func oneOf[T ~string](d *decoder, v value, words ...T) T {
	if !v.given() {
		return words[0]
	}
	valid := make([]string, len(words))
	for i, w := range words {
		valid[i] = string(w)
	}
	return words[d.choice(v, valid)]
}

func (h host) vrfNames() []string {
	names := make([]string, len(h.vrfs))
	for i, v := range h.vrfs {
		names[i] = v.name
	}
	return names
}

func (h host) takenNames() []string {
	return slices.Concat(h.portNames(), h.vrfNames(), []string{"lo", "all", "default"})
}

func (d *decoder) vrf(v value, h host) vrf {
	f := d.fields(v, "name", "table")
	if !f["table"].given() {
		d.failf(v.line, "a VRF needs a table")
	}
	return vrf{name: d.newName(f["name"], "VRF", maxPortName, h.takenNames()), line: v.line, table: d.number(f["table"], 1, math.MaxInt32, 0)}
}

// portAddress reads an address, alone or in a mapping with its scope and peer.
func (d *decoder) portAddress(v value) (netip.Prefix, addressDetail) {
	if _, ok := v.node.(*ast.MappingNode); !ok {
		return d.prefix(v), addressDetail{}
	}
	f := d.fields(v, "address", "scope", "peer")
	a := d.prefix(f["address"])
	scopes := map[string]evidence.Scope{"link": evidence.ScopeLink, "host": evidence.ScopeHost}
	detail := addressDetail{scope: scopes[oneOf(d, f["scope"], "global", "link", "host")]}
	if f["peer"].given() {
		detail.peer = d.prefix(f["peer"])
	}
	if a.Addr().Is6() || detail.peer.Addr().Is6() {
		d.failf(v.line, "scope and peer are for IPv4: write an IPv6 address alone")
	}
	return a, detail
}

func (d *decoder) prefix(v value) netip.Prefix {
	s := d.text(v)
	a, err := netip.ParsePrefix(s)
	if err != nil || !unicast(a.Addr()) {
		d.failf(v.line, "%q is not a unicast address with a prefix length, such as 192.0.2.10/24", s)
	}
	return a
}
