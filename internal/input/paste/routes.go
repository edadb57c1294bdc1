package paste

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/arpflux/arpflux/evidence"
)

const formRoute = "route"

var (
	routeGrammar = newGrammar(`via dev proto scope src metric table tos dsfield from weight mtu advmss pref expires hoplimit initcwnd initrwnd realm
		realms rtt rttvar rto_min window cwnd ssthresh congctl quickack features nhid error uid`,
		`nexthop onlink linkdown dead pervasive offload trap notify rt_offload rt_trap cache`)
	routeTypes  = set(`unicast local broadcast multicast anycast blackhole unreachable prohibit throw`)
	ruleGrammar = newGrammar(`from to iif oif fwmark tos dsfield lookup table goto suppress_prefixlength suppress_ifgroup proto realms
		uidrange ipproto sport dport tun_id`, `not nop blackhole unreachable prohibit [detached] [unresolved] l3mdev`)
)

// routeParts splits off a route's type and destination.
func routeParts(w []string) (kind, to string, rest []string) {
	if kind = "unicast"; len(w) > 1 && len(w[0]) < 12 && routeTypes[w[0]] {
		kind, w = w[0], w[1:]
	}
	return kind, w[0], w[1:]
}

func routeShapes() []*shape {
	heading := func(s *session, w []string) bool {
		if len(s.listing.routes) > 0 && w[0] != "Flags" {
			s.again()
		}
		return true
	}
	return []*shape{
		{kind: kindRoutes, form: formIP, read: readRoute, starts: func(w []string) bool {
			kind, to, rest := routeParts(w)
			if len(rest) == 0 {
				return kind != "unicast" && (to == "default" || isAddress(to))
			}
			if to != "default" && !isAddress(to) || !routeGrammar[rest[0]] || rest[0] == "from" && !strings.Contains(to, ":") {
				return false
			}
			if rest[0] == "dev" && len(rest) > 2 && isNeighborWord(rest[2]) {
				return false
			}
			// A lone address and port is more likely a wrapped neighbour.
			return len(rest) > 2 || to == "default" || strings.Contains(to, "/") || rest[0] != "dev"
		}, goesOn: func(w, next []string) bool {
			_, _, rest := routeParts(w)
			return routeGrammar.goesOn(rest, next)
		}},
		{kind: kindRoutes, form: formRoute, read: heading, goesOn: columns(8), starts: func(w []string) bool {
			return begins(w, "Destination", "Gateway", "Genmask")
		}},
		{kind: kindRoutes, form: formRoute, read: heading, starts: func(w []string) bool { return begins(w, "Kernel", "IP", "routing", "table") }},
		{kind: kindRoutes, form: formRoute, read: readRouteRow, goesOn: columns(8), starts: func(w []string) bool {
			return len(w) > 2 && (strings.HasPrefix(w[2], "255.") || w[2] == "0.0.0.0") && isAddress(w[2]) &&
				(len(w) == 3 && isAddress(w[0]) || len(w) > 3 && strings.Trim(w[3], "UGHRDM!") == "")
		}},
	}
}

func readRoute(s *session, w []string) bool {
	kind, to, rest := routeParts(w)
	if to == "default" {
		to = "0.0.0.0/0"
	}
	c := s.listing.command
	if c == nil {
		c = &command{}
	}
	if c.table == "?" || c.ipv6 || strings.Contains(to, ":") || slices.Contains(rest, "pref") || slices.Contains(rest, "uid") && !c.lookup {
		return c.table != "?" || len(c.words) > 0 && c.filtered // no table of IPv4 routes
	}
	r := evidence.Route{Type: evidence.RouteType(kind), To: s.names.prefix(to), Line: s.line, Table: evidence.TableMain}
	if c.table != "all" && c.table != "0" {
		r.Table = s.names.table(c.table)
	}
	ok, hop := r.To.IsValid(), evidence.Hop{Port: c.dev}
	known, open := routeGrammar.walk(rest, func(key, value string) {
		good := true
		switch key {
		case "nexthop":
			if hop.Port != "" {
				r.Hops = append(r.Hops, hop)
			}
			hop = evidence.Hop{}
		case "dev":
			hop.Port = value
		case "via":
			hop.Via, _ = s.names.partial(value)
			good = hop.Via.IsValid()
		case "src":
			r.Source, good = s.names.address(value), isAddress(value)
		case "scope":
			r.Scope, good = scopeOf(value)
		case "metric":
			r.Metric, good = number(value)
		case "table":
			r.Table = s.names.table(value)
		case "tos", "dsfield":
			tos, _ := number(value)
			r.TOS = max(uint8(tos), 1)
		case "proto":
			s.listing.seen["proto "+value] = true
		}
		hop.LinkDown, hop.Dead, ok = hop.LinkDown || key == "linkdown", hop.Dead || key == "dead", ok && good
	})
	if hop.Port != "" {
		r.Hops = append(r.Hops, hop)
	}
	if !ok || !known || open || kind == "unicast" && r.Hops == nil {
		return false
	}
	s.addRoute(r)
	if after(rest, "proto") == "kernel" {
		r.To = r.To.Masked()
		s.listing.seen["kernel "+routeKey(r)] = true
	}
	return true
}

func routeKey(r evidence.Route) string {
	key := fmt.Sprint(r.Table, r.Type, r.To, r.Metric, r.TOS)
	for _, h := range r.Hops {
		key += " " + h.Port + " " + h.Via.String()
	}
	return key
}

func (s *session) addRoute(r evidence.Route) {
	r.To = r.To.Masked()
	key := routeKey(r)
	// ip prints the default route first, so a later one begins another listing.
	n := len(s.listing.routes)
	if s.listing.seen[key] || n > 0 && s.listing.command == nil && s.listing.form == formIP && r.To.Bits() == 0 && s.listing.seen["default"] &&
		s.listing.routes[n-1].To.Bits() > 0 && s.listing.routes[n-1].Table == r.Table {
		s.again()
	}
	s.listing.seen[key], s.listing.routes = true, append(s.listing.routes, r)
	s.listing.seen["default"] = s.listing.seen["default"] || r.To.Bits() == 0
}

// readRouteRow reads route and netstat -r.
func readRouteRow(s *session, w []string) bool {
	if len(w) != 8 {
		return false
	}
	switch w[0] {
	case "default":
		w[0] = "0.0.0.0"
	case "link-local":
		w[0] = "169.254.0.0"
	}
	r := evidence.Route{Table: evidence.TableMain, Type: evidence.RouteUnicast, To: s.names.withMask(w[0], w[2]), Line: s.line}
	hop := evidence.Hop{Port: w[7]}
	metric, ok := number(w[4])
	switch r.Metric = metric; {
	case strings.Contains(w[3], "!"):
		r.Type, ok = evidence.RouteUnreachable, true
	case w[7] == "*":
		r.Type = evidence.RouteBlackhole
	case strings.Contains(w[3], "G"):
		if hop.Via, _ = s.names.partial(w[1]); !hop.Via.IsValid() {
			hop.Via = netip.IPv4Unspecified() // shown by name
		}
		r.Hops = []evidence.Hop{hop}
	default:
		r.Scope, r.Hops = evidence.ScopeLink, []evidence.Hop{hop}
	}
	if !ok || !r.To.IsValid() {
		return false
	}
	s.addRoute(r)
	return true
}

func ruleShape() *shape {
	return &shape{
		kind: kindRules, read: readRule,
		starts: func(w []string) bool {
			return len(w) > 2 && (w[1] == "from" && (w[2] == "all" || isAddress(w[2])) || w[1] == "not" && w[2] == "from") && isIndex(w[0])
		},
		goesOn: func(w, next []string) bool { return ruleGrammar.goesOn(w[1:], next) },
	}
}

func readRule(s *session, w []string) bool {
	r := evidence.Rule{Line: s.line}
	priority, ok := number(w[0][:len(w[0])-1])
	known, open := ruleGrammar.walk(w[1:], func(key, value string) {
		good := true
		switch key {
		case "not":
			r.Not = true
		case "from":
			if value != "all" {
				r.From = s.names.prefix(value)
				good = r.From.IsValid()
			}
		case "to":
			r.To = s.names.prefix(value)
			good = r.To.IsValid()
		case "iif":
			r.In = value
		case "oif":
			r.Out = value
		case "fwmark":
			mark, mask, masked := strings.Cut(value, "/")
			if r.Mask = ^uint32(0); masked {
				r.Mask, _ = number(mask)
			}
			r.Mark, good = number(mark)
		case "tos", "dsfield":
			tos, _ := number(value)
			r.TOS = max(uint8(tos), 1)
		case "lookup", "table":
			if r.Action = evidence.ActionVRF; value != "[l3mdev-table]" {
				r.Action, r.Table = evidence.ActionLookup, s.names.table(value)
			}
		case "goto":
			r.Action = evidence.ActionGoto
			r.Goto, good = number(value)
		case "nop", "blackhole", "unreachable", "prohibit":
			r.Action = evidence.Action(key)
		case "suppress_prefixlength":
			length, valid := number(value)
			r.Suppress, good = new(int(length)), valid
		case "proto", "realms", "[detached]", "[unresolved]":
		default:
			r.Other = strings.TrimSpace(r.Other + " " + key + " " + value)
		}
		ok = ok && good
	})
	if !ok || !known || open || r.Action == "" {
		return false
	}
	if n := len(s.listing.rules); n > 0 && priority < s.listing.rules[n-1].Priority {
		s.again()
	}
	if c := s.listing.command; c == nil || !c.ipv6 {
		r.Priority, r.IPv6 = priority, r.From.Addr().Is6() || r.To.Addr().Is6()
		s.listing.rules = append(s.listing.rules, r)
	}
	return true
}

// tableUnknown reports whether routes came without their command, and may be of any table. The
// kernel puts its own in main.
func (l *listing) tableUnknown() bool {
	return l.kind == kindRoutes && l.form == formIP && l.command == nil && !l.seen["proto kernel"] && len(l.routes) > 0 &&
		!slices.ContainsFunc(l.routes, func(r evidence.Route) bool { return r.Table != evidence.TableMain })
}
