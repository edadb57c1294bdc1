package sim

import (
	"math"
	"net/netip"
	"slices"

	"github.com/arpflux/arpflux/evidence"
)

const (
	mainTable = 254
	// autoPriority lets the kernel choose, as ip-rule does: just before the previous rule.
	autoPriority = -1
	// unset is how package netlink leaves a number out of a rule.
	unset = -1
)

func (d *decoder) route(v value, h host) route {
	f := d.fields(v, "to", "via", "port", "src", "table", "metric", "type", "onlink", "hops")
	r := route{
		line: v.line, port: d.portName(f["port"], h, "lo"), table: d.table(f["table"]),
		metric: d.number(f["metric"], 0, math.MaxInt32, 0),
		kind: oneOf(d, f["type"], evidence.RouteUnicast, evidence.RouteLocal, evidence.RouteBlackhole,
			evidence.RouteUnreachable, evidence.RouteProhibit, evidence.RouteThrow),
	}
	r.onLink = d.flag(f["onlink"], false)
	for _, item := range d.list(f["hops"]) {
		r.hops = append(r.hops, d.hop(item, h))
	}
	if via := f["via"]; via.given() {
		r.via = d.address(d.text(via), via.line)
	}
	if src := f["src"]; src.given() {
		r.src = d.address(d.text(src), src.line)
		if !slices.ContainsFunc(h.addresses(), func(p netip.Prefix) bool { return p.Addr() == r.src }) {
			d.failf(src.line, "src must be an address of %s, and %s is not", h.name, r.src)
		}
	}
	switch {
	case d.text(f["to"]) != "default":
		r.to = d.network(f["to"])
	case r.via.Is6() || r.src.Is6() || len(r.hops) > 0 && r.hops[0].Via.Is6():
		r.to = netip.PrefixFrom(netip.IPv6Unspecified(), 0)
	default:
		r.to = netip.PrefixFrom(netip.IPv4Unspecified(), 0)
	}
	switch leads := r.port != "" || r.via.IsValid(); {
	case r.kind == evidence.RouteLocal:
		if r.port == "" || r.via.IsValid() || len(r.hops) > 0 {
			d.failf(v.line, "a local route needs a port, such as lo, and takes no via or hops")
		}
	case r.kind != evidence.RouteUnicast:
		if leads || len(r.hops) > 0 {
			d.failf(v.line, "a route of type %s leads nowhere: remove its port, via and hops", r.kind)
		}
	case leads && len(r.hops) > 0:
		d.failf(v.line, "a route with hops takes its port and via in each hop")
	case !leads && len(r.hops) == 0:
		d.failf(v.line, "a route needs a port, a via, or both")
	}
	for _, hop := range r.hops {
		d.oneFamily(v.line, r.to.Addr(), hop.Via)
	}
	d.oneFamily(v.line, r.to.Addr(), r.via, r.src)
	return r
}

func (d *decoder) hop(v value, h host) evidence.Hop {
	f := d.fields(v, "port", "via")
	hop := evidence.Hop{Port: d.portName(f["port"], h)}
	if hop.Port == "" {
		d.failf(v.line, "a hop needs a port")
	}
	if via := f["via"]; via.given() {
		hop.Via = d.address(d.text(via), via.line)
	}
	return hop
}

func (d *decoder) rule(v value, h host) rule {
	f := d.fields(v, "from", "to", "iif", "oif", "table", "priority", "not", "fwmark", "dport", "action", "goto", "suppress_prefixlength")
	action := oneOf(d, f["action"], evidence.ActionLookup, evidence.ActionBlackhole, evidence.ActionUnreachable,
		evidence.ActionProhibit, evidence.ActionNop)
	if f["goto"].given() {
		action = evidence.ActionGoto
	}
	switch {
	case f["goto"].given() && f["action"].given():
		d.failf(v.line, "a rule takes an action or a goto, not both")
	case action == evidence.ActionLookup && !f["table"].given():
		d.failf(v.line, "a rule needs a table")
	case action != evidence.ActionLookup && (f["table"].given() || f["suppress_prefixlength"].given()):
		d.failf(v.line, "a %s rule looks in no table: remove its table and suppress_prefixlength", action)
	}
	r := rule{
		line: v.line, from: d.network(f["from"]), to: d.network(f["to"]),
		iif: d.portName(f["iif"], h, "lo"), oif: d.portName(f["oif"], h, "lo"), table: d.table(f["table"]),
		priority: d.number(f["priority"], 0, math.MaxInt32, autoPriority),
		not:      d.flag(f["not"], false), action: action, target: d.number(f["goto"], 1, math.MaxInt32, unset),
		suppress: d.number(f["suppress_prefixlength"], 0, 128, unset),
		mark:     d.number(f["fwmark"], 1, math.MaxInt32, 0), dport: d.number(f["dport"], 1, 65534, 0),
	}
	d.oneFamily(v.line, r.from.Addr(), r.to.Addr())
	return r
}

func (d *decoder) table(v value) int {
	if v.given() && d.text(v) == "main" {
		return mainTable
	}
	return d.number(v, 1, math.MaxInt32, mainTable)
}

func (d *decoder) portName(v value, h host, others ...string) string {
	if !v.given() {
		return ""
	}
	d.choice(v, append(h.portNames(), others...))
	return d.text(v)
}

// network reads a prefix, or an address that stands for itself alone.
func (d *decoder) network(v value) netip.Prefix {
	if !v.given() {
		return netip.Prefix{}
	}
	s := d.text(v)
	if a, err := netip.ParseAddr(s); err == nil && unicast(a) {
		return netip.PrefixFrom(a, a.BitLen())
	}
	p, err := netip.ParsePrefix(s)
	if err != nil || p.Addr().Is4In6() {
		d.failf(v.line, "%s must be an address or a network such as 192.0.2.0/24, not %q", v.key, s)
	} else if p != p.Masked() {
		d.failf(v.line, "%s has host bits set: write %s or %s", p, p.Masked(), p.Addr())
	}
	return p
}

func (d *decoder) oneFamily(line int, addrs ...netip.Addr) {
	if slices.ContainsFunc(addrs, netip.Addr.Is4) && slices.ContainsFunc(addrs, netip.Addr.Is6) {
		d.failf(line, "IPv4 and IPv6 are mixed here: write one entry for each")
	}
}
