package scenario

import (
	"net/netip"
	"slices"

	"github.com/arpflux/arpflux/evidence"
)

func (d *decoder) route(v value, h *Host) Route {
	f := d.fields(v, "to", "via", "port", "src", "table", "metric", "type", "onlink", "hops")
	r := Route{
		Line:   v.line,
		Port:   d.portName(f["port"], h, Loopback),
		Table:  d.table(f["table"]),
		Metric: d.routingNumber(f["metric"], 0),
		Type: enum(d, f["type"], evidence.RouteUnicast, evidence.RouteLocal, evidence.RouteBlackhole,
			evidence.RouteUnreachable, evidence.RouteProhibit, evidence.RouteThrow),
		OnLink: d.flag(f["onlink"], false),
	}
	for _, item := range d.list(f["hops"]) {
		r.Hops = append(r.Hops, d.hop(item, h))
	}
	r.Via = d.optionalAddress(f["via"])
	r.Source = d.optionalAddress(f["src"])
	if f["src"].given() && !h.Holds(r.Source) {
		d.failf(f["src"].line, "src must be an address of %s, and %s is not", h.Name, r.Source)
	}
	if d.text(f["to"]) == "default" {
		r.To = defaultNetwork(r)
	} else {
		r.To = d.network(f["to"])
	}
	d.checkNextHop(r)
	for _, hop := range r.Hops {
		d.checkOneFamily(v.line, r.To.Addr(), hop.Via)
	}
	d.checkOneFamily(v.line, r.To.Addr(), r.Via, r.Source)
	return r
}

// defaultNetwork gives what "default" means in r: it is IPv6 only if another address of r is.
func defaultNetwork(r Route) netip.Prefix {
	hopIsIPv6 := len(r.Hops) > 0 && r.Hops[0].Via.Is6()
	if r.Via.Is6() || r.Source.Is6() || hopIsIPv6 {
		return netip.PrefixFrom(netip.IPv6Unspecified(), 0)
	}
	return netip.PrefixFrom(netip.IPv4Unspecified(), 0)
}

// checkNextHop fails unless r says where it leads in the one way that its type allows.
func (d *decoder) checkNextHop(r Route) {
	single := r.Port != "" || r.Via.IsValid()
	multipath := len(r.Hops) > 0
	switch {
	case r.Type == evidence.RouteLocal:
		if r.Port == "" || r.Via.IsValid() || multipath {
			d.failf(r.Line, "a local route needs a port, such as lo, and takes no via or hops")
		}
	case r.Type != evidence.RouteUnicast:
		if single || multipath {
			d.failf(r.Line, "a route of type %s leads nowhere: remove its port, via and hops", r.Type)
		}
	case single && multipath:
		d.failf(r.Line, "a route with hops takes its port and via in each hop")
	case !single && !multipath:
		d.failf(r.Line, "a route needs a port, a via, or both")
	}
}

func (d *decoder) hop(v value, h *Host) evidence.Hop {
	f := d.fields(v, "port", "via")
	port := d.portName(f["port"], h)
	if port == "" {
		d.failf(v.line, "a hop needs a port")
	}
	return evidence.Hop{Port: port, Via: d.optionalAddress(f["via"])}
}

func (d *decoder) rule(v value, h *Host) Rule {
	f := d.fields(v, "from", "to", "iif", "oif", "table", "priority", "not", "fwmark", "dport", "action", "goto",
		"suppress_prefixlength")
	r := Rule{
		Line:   v.line,
		Action: d.ruleAction(v.line, f),
		From:   d.network(f["from"]),
		To:     d.network(f["to"]),
		In:     d.portName(f["iif"], h, Loopback),
		Out:    d.portName(f["oif"], h, Loopback),
	}
	if r.Action == evidence.ActionLookup {
		r.Table = d.table(f["table"])
	}
	if f["priority"].given() {
		r.Priority = new(d.routingNumber(f["priority"], 0))
	}
	r.Not = d.flag(f["not"], false)
	r.Goto = d.routingNumber(f["goto"], 1)
	if f["suppress_prefixlength"].given() {
		r.Suppress = new(d.number(f["suppress_prefixlength"], 0, 128, 0))
	}
	r.Mark = d.routingNumber(f["fwmark"], 1)
	r.DPort = uint16(d.number(f["dport"], 1, MaxDPort, 0))
	d.checkOneFamily(v.line, r.From.Addr(), r.To.Addr())
	return r
}

// ruleAction reads what a rule does, and fails if the rule has keys that belong to another action.
func (d *decoder) ruleAction(line int, f fields) evidence.Action {
	action := enum(d, f["action"], evidence.ActionLookup, evidence.ActionBlackhole, evidence.ActionUnreachable,
		evidence.ActionProhibit, evidence.ActionNop)
	if f["goto"].given() {
		action = evidence.ActionGoto
	}
	switch {
	case f["goto"].given() && f["action"].given():
		d.failf(line, "a rule takes an action or a goto, not both")
	case action == evidence.ActionLookup:
		if !f["table"].given() {
			d.failf(line, "a rule needs a table")
		}
	case f["table"].given() || f["suppress_prefixlength"].given():
		d.failf(line, "a %s rule looks in no table: remove its table and suppress_prefixlength", action)
	}
	return action
}

// table reads a table's number, or "main", which is the default.
func (d *decoder) table(v value) uint32 {
	if !v.given() || d.text(v) == "main" {
		return evidence.TableMain
	}
	return d.routingNumber(v, 1)
}

// portName reads the name of a port of h, or one of others. It is empty if v is absent.
func (d *decoder) portName(v value, h *Host, others ...string) string {
	if !v.given() {
		return ""
	}
	return d.choice(v, append(h.portNames(), others...))
}

func (d *decoder) checkOneFamily(line int, addresses ...netip.Addr) {
	if slices.ContainsFunc(addresses, netip.Addr.Is4) && slices.ContainsFunc(addresses, netip.Addr.Is6) {
		d.failf(line, "IPv4 and IPv6 are mixed here: write one entry for each")
	}
}
