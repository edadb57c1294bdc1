package host

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/arpflux/arpflux/evidence"
)

const (
	rtaNexthopID = 30 // RTA_NH_ID
	sizeofNhmsg  = 8
)

var routeTypes = []evidence.RouteType{
	"none", evidence.RouteUnicast, evidence.RouteLocal, evidence.RouteBroadcast, "anycast", "multicast",
	evidence.RouteBlackhole, evidence.RouteUnreachable, evidence.RouteProhibit, evidence.RouteThrow, "nat", "xresolve",
}

type route struct {
	evidence.Route
	object uint32 // the nexthop object to take Hops from
}

// selection picks routes; a zero table or protocol means any.
type selection struct {
	family, protocol byte
	table            uint32
}

func (r *reader) routes() error {
	var all []route
	var failed error
	whole := r.tablesInUse()
	for _, family := range []byte{unix.AF_INET, unix.AF_INET6} {
		some, err := r.selectRoutes(selection{family: family}, r.limit)
		if errors.Is(err, errTooMany) {
			some, whole = r.smallTables(family, whole)
			err = fmt.Errorf("there are over %d; of a table that large, only connected routes were read", r.limit)
		} else if err != nil {
			whole = nil
		}
		if err != nil {
			failed = err
		}
		all = append(all, some...)
	}
	if err := r.expand(all); err != nil {
		failed, whole = err, nil
	}
	r.host.Routes = make([]evidence.Route, len(all))
	for i, one := range all {
		r.host.Routes[i] = one.Route
	}
	if failed != nil {
		r.host.Read.Tables = whole
	}
	return failed
}

// tablesInUse lists the tables that a lookup can reach, with main, the likeliest to be huge, last.
func (r *reader) tablesInUse() []uint32 {
	var tables []uint32
	for _, rule := range r.host.Rules {
		tables = append(tables, rule.Table)
	}
	for _, p := range r.host.Ports {
		tables = append(tables, p.Table)
	}
	tables = slices.DeleteFunc(tables, func(t uint32) bool { return t == 0 || t == evidence.TableLocal || t == evidence.TableMain })
	slices.Sort(tables)
	return slices.Concat([]uint32{evidence.TableLocal}, slices.Compact(tables), []uint32{evidence.TableMain})
}

// smallTables reads the tables in use one by one, and returns those of whole that still are.
func (r *reader) smallTables(family byte, whole []uint32) (all []route, _ []uint32) {
	for _, table := range r.tablesInUse() {
		room := r.limit - len(all)
		some, err := r.selectRoutes(selection{family: family, table: table}, room)
		if err != nil {
			whole = slices.DeleteFunc(whole, func(t uint32) bool { return t == table })
			some, _ = r.selectRoutes(selection{family: family, table: table, protocol: unix.RTPROT_KERNEL}, room)
		}
		all = append(all, some...)
	}
	return all, whole
}

func (r *reader) selectRoutes(s selection, limit int) ([]route, error) {
	ask := request(unix.SizeofRtMsg, s.family)
	ask[5] = s.protocol
	if s.table != 0 {
		ask = withAttr(ask, unix.RTA_TABLE, s.table)
	}
	all, err := list(r.conn, unix.RTM_GETROUTE, ask, unix.SizeofRtMsg, limit, func(head []byte, a attrs) (route, bool) {
		// Without IPv6 the kernel answers with every other family.
		if head[0] != s.family || u32(head[8:])&unix.RTM_F_CLONED != 0 || s.protocol != 0 && head[5] != s.protocol {
			return route{}, false
		}
		one := r.decodeRoute(head, a)
		return one, one.To.IsValid() && (s.table == 0 || one.Table == s.table)
	})
	if s.table != 0 && errors.Is(err, unix.ENOENT) { // the table was never used
		return nil, nil
	}
	return all, err
}

func (r *reader) decodeRoute(head []byte, a attrs) route {
	one := route{Route: evidence.Route{
		TOS: head[3], Table: uint32(head[4]), Scope: evidence.Scope(head[6]), Type: routeTypes[0],
	}}
	if int(head[7]) < len(routeTypes) {
		one.Type = routeTypes[head[7]]
	}
	to, index := netip.IPv4Unspecified(), 0
	if head[0] == unix.AF_INET6 {
		to = netip.IPv6Unspecified()
	}
	for kind, value := range a.all() {
		switch kind {
		case unix.RTA_DST:
			to = address(value)
		case unix.RTA_SRC:
			one.From = netip.PrefixFrom(address(value), int(head[2]))
		case unix.RTA_OIF:
			index = int(u32(value))
		case unix.RTA_PREFSRC:
			one.Source = address(value)
		case unix.RTA_PRIORITY:
			one.Metric = u32(value)
		case unix.RTA_TABLE:
			one.Table = u32(value)
		case unix.RTA_MULTIPATH:
			one.Hops = r.decodeHops(value)
		case rtaNexthopID:
			one.object = u32(value)
		}
	}
	one.To = netip.PrefixFrom(to, int(head[1]))
	if one.Hops == nil && index != 0 {
		one.Hops = []evidence.Hop{r.hop(index, gateway(a), u32(head[8:]))}
	}
	if one.Hops != nil || one.Type != evidence.RouteUnicast && one.Type != evidence.RouteLocal {
		one.object = 0
	}
	return one
}

func (r *reader) decodeHops(b []byte) (hops []evidence.Hop) {
	for len(b) >= unix.SizeofRtNexthop {
		size := int(u16(b))
		if size < unix.SizeofRtNexthop || size > len(b) {
			break
		}
		hops = append(hops, r.hop(int(u32(b[4:])), gateway(b[unix.SizeofRtNexthop:size]), uint32(b[2])))
		b = b[min(align(size), len(b)):]
	}
	return hops
}

func (r *reader) hop(index int, via netip.Addr, flags uint32) evidence.Hop {
	return evidence.Hop{Port: r.name(index), Via: via, LinkDown: flags&unix.RTNH_F_LINKDOWN != 0, Dead: flags&unix.RTNH_F_DEAD != 0}
}

func gateway(a attrs) netip.Addr {
	if via := a.get(unix.RTA_VIA); len(via) > 2 { // of the other family, which comes first
		return address(via[2:])
	}
	return address(a.get(unix.RTA_GATEWAY))
}

type nexthop struct {
	id    uint32
	hop   evidence.Hop
	group []uint32
}

// expand fills in the hops that the kernel leaves out when nexthop_compat_mode is 0.
func (r *reader) expand(routes []route) error {
	if !slices.ContainsFunc(routes, func(one route) bool { return one.object != 0 }) {
		return nil
	}
	objects, err := list(r.conn, unix.RTM_GETNEXTHOP, request(sizeofNhmsg, unix.AF_UNSPEC), sizeofNhmsg, noLimit, r.decodeNexthop)
	hops := map[uint32][]evidence.Hop{}
	for _, o := range objects {
		if o.group == nil {
			hops[o.id] = []evidence.Hop{o.hop}
		}
	}
	for _, o := range objects {
		for _, member := range o.group {
			hops[o.id] = append(hops[o.id], hops[member]...)
		}
	}
	for i, one := range routes {
		if one.object != 0 {
			if routes[i].Hops = slices.Clone(hops[one.object]); routes[i].Hops == nil && err == nil {
				err = errChanging
			}
		}
	}
	return err
}

func (r *reader) decodeNexthop(head []byte, a attrs) (nexthop, bool) {
	o := nexthop{id: u32(a.get(unix.NHA_ID)), hop: r.hop(int(u32(a.get(unix.NHA_OIF))), address(a.get(unix.NHA_GATEWAY)), u32(head[4:]))}
	for member := range slices.Chunk(a.get(unix.NHA_GROUP), 8) {
		o.group = append(o.group, u32(member))
	}
	return o, true
}
