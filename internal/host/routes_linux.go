package host

import (
	"errors"
	"fmt"
	"slices"

	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/host/rtnl"
)

// readRoutes reads every route if it can. If it cannot, it records which tables are whole all the same.
func (r *reader) readRoutes() error {
	var failure error
	wholeTables := r.tablesInUse()
	r.host.Routes = []evidence.Route{}
	for _, family := range []rtnl.Family{rtnl.IPv4, rtnl.IPv6} {
		routes, err := r.conn.Routes(rtnl.RouteFilter{Family: family}, r.limit)
		if errors.Is(err, rtnl.ErrTooMany) {
			var cut []uint32
			routes, cut = r.readTableByTable(family)
			wholeTables = slices.DeleteFunc(wholeTables, func(table uint32) bool { return slices.Contains(cut, table) })
			failure = fmt.Errorf("there are over %d; of a table that large, only connected routes were read", r.limit)
		} else if err != nil {
			wholeTables = nil
			failure = err
		}
		r.addRoutes(routes)
	}
	if failure != nil {
		r.host.Read.Tables = wholeTables
	}
	return failure
}

// tablesInUse lists the tables that a lookup can reach. Main comes last, since it is the likeliest to be huge.
func (r *reader) tablesInUse() []uint32 {
	var others []uint32
	for _, rule := range r.host.Rules {
		others = append(others, rule.Table)
	}
	for _, port := range r.host.Ports {
		others = append(others, port.Table)
	}
	others = slices.DeleteFunc(others, func(table uint32) bool {
		return table == 0 || table == evidence.TableLocal || table == evidence.TableMain
	})
	slices.Sort(others)
	return slices.Concat([]uint32{evidence.TableLocal}, slices.Compact(others), []uint32{evidence.TableMain})
}

// readTableByTable shares the limit among the tables in use. Of a table that does not fit it reads only the connected
// routes, and lists the table in cut.
func (r *reader) readTableByTable(family rtnl.Family) (all []rtnl.Route, cut []uint32) {
	for _, table := range r.tablesInUse() {
		remaining := r.limit - len(all)
		filter := rtnl.RouteFilter{Family: family, Table: table}
		routes, err := r.conn.Routes(filter, remaining)
		if err != nil {
			cut = append(cut, table)
			filter.Connected = true
			routes, _ = r.conn.Routes(filter, remaining) // The table is known to be cut already.
		}
		all = append(all, routes...)
	}
	return all, cut
}

func (r *reader) addRoutes(routes []rtnl.Route) {
	r.host.Routes = slices.Grow(r.host.Routes, len(routes))
	for _, route := range routes {
		var hops []evidence.Hop
		for _, hop := range route.Hops {
			hops = append(hops, evidence.Hop{Port: r.portName(hop.Index), Via: hop.Via, LinkDown: hop.LinkDown, Dead: hop.Dead})
		}
		r.host.Routes = append(r.host.Routes, evidence.Route{
			Table:  route.Table,
			Type:   route.Type,
			To:     route.To,
			From:   route.From,
			Hops:   hops,
			Source: route.Source,
			Scope:  route.Scope,
			Metric: route.Metric,
			TOS:    route.TOS,
		})
	}
}
