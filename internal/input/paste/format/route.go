package format

import (
	"net/netip"
	"strings"

	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/input/paste/listing"
	"github.com/arpflux/arpflux/internal/input/paste/word"
)

// routeTable is route and netstat -r, which show the main table:
//
//	Kernel IP routing table
//	Destination  Gateway  Genmask        Flags Metric Ref Use Iface
//	192.0.2.0    0.0.0.0  255.255.255.0  U     0      0   0   eth0
var routeTable = &Format{
	Kind:  listing.Routes,
	Tool:  listing.Route,
	Clues: "Kernel Genmask",
	Lines: []Line{
		{Starts: startsRouteHeading, Continues: upTo(routeColumns), Read: readHeading},
		{Starts: startsRouteTitle, Read: readHeading},
		{Starts: startsRouteRow, Continues: upTo(routeColumns), Read: readRouteRow},
	},
}

const routeColumns = 8

func startsRouteTitle(w []string) bool {
	return w[0] == "Kernel" && word.Begin(w[1:], "IP", "routing", "table")
}

func startsRouteHeading(w []string) bool {
	return w[0] == "Destination" && word.Begin(w[1:], "Gateway", "Genmask")
}

func startsRouteRow(w []string) bool {
	if len(w) < 3 {
		return false
	}
	isNetmask := (strings.HasPrefix(w[2], "255.") || w[2] == "0.0.0.0") && word.IsAddress(w[2])
	switch {
	case !isNetmask:
		return false
	case len(w) == 3: // wrapped before the flags
		return word.IsAddress(w[0])
	}
	return word.IsMadeOf(w[3], "UGHRDM!")
}

func readRouteRow(p *Parser, w []string) bool {
	if len(w) != routeColumns {
		return false
	}
	destination := w[0]
	switch destination {
	case "default":
		destination = "0.0.0.0"
	case "link-local":
		destination = "169.254.0.0"
	}
	r := evidence.Route{Table: evidence.TableMain, Type: evidence.RouteUnicast}
	r.To = p.standIns.WithNetmask(destination, w[2])
	var ok bool
	r.Metric, ok = parseNumber(w[4])

	flags := w[3]
	port := w[7]
	switch {
	case strings.Contains(flags, "!"):
		r.Type = evidence.RouteUnreachable
		ok = true // its metric may be a dash
	case port == "*":
		r.Type = evidence.RouteBlackhole
	case strings.Contains(flags, "G"):
		gateway, _ := p.standIns.Partial(w[1])
		if !gateway.IsValid() {
			gateway = netip.IPv4Unspecified() // it is shown by name
		}
		r.Hops = []evidence.Hop{{Port: port, Via: gateway}}
	default:
		r.Scope = evidence.ScopeLink
		r.Hops = []evidence.Hop{{Port: port}}
	}
	if !ok || !r.To.IsValid() {
		return false
	}
	p.addRoute(r)
	return true
}
