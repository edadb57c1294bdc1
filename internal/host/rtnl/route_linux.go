package rtnl

import (
	"cmp"
	"errors"
	"net/netip"
	"slices"

	"github.com/vishvananda/netlink/nl"
	"golang.org/x/sys/unix"

	"github.com/arpflux/arpflux/evidence"
)

// These come from linux/rtnetlink.h and linux/nexthop.h.
const (
	rtaNexthopID = 30 // RTA_NH_ID

	nexthopHeaderSize = 8 // struct nhmsg
	nexthopFlagsAt    = 4
	groupMemberSize   = 8 // struct nexthop_grp, which starts with the member's ID

	hopFlagsAt = 2 // in struct rtnexthop, which starts with its length
	hopIndexAt = 4

	viaAddressAt = 2 // in struct rtvia, after the family
)

// routeTypes is in the order of the RTN_ numbers.
var routeTypes = []evidence.RouteType{
	"none",
	evidence.RouteUnicast,
	evidence.RouteLocal,
	evidence.RouteBroadcast,
	"anycast",
	"multicast",
	evidence.RouteBlackhole,
	evidence.RouteUnreachable,
	evidence.RouteProhibit,
	evidence.RouteThrow,
	"nat",
	"xresolve",
}

var (
	routeDecoder   = decoder[Route]{unix.SizeofRtMsg, decodeRoute}
	nexthopDecoder = decoder[nexthopObject]{nexthopHeaderSize, decodeNexthopObject}
)

// Routes lists up to limit routes, in the kernel's order.
func (c *Conn) Routes(filter RouteFilter, limit int) ([]Route, error) {
	header := &nl.RtMsg{}
	header.Family = uint8(filter.Family)
	if filter.Connected {
		header.Protocol = unix.RTPROT_KERNEL
	}
	request := newRequest(unix.RTM_GETROUTE, unix.NLM_F_DUMP, header)
	if filter.Table != 0 {
		request.AddData(nl.NewRtAttr(unix.RTA_TABLE, nl.Uint32Attr(filter.Table)))
	}
	routes, err := list(c, request, decoder[Route]{unix.SizeofRtMsg, filter.decode}, limit)
	if filter.Table != 0 && errors.Is(err, unix.ENOENT) {
		return nil, nil // The table was never used.
	}
	return routes, cmp.Or(err, c.expandNexthops(routes))
}

// decode applies the filter again. Old kernels ignore it, and one without IPv6 answers with every other family.
func (f RouteFilter) decode(header []byte, attrs attributes) (Route, bool) {
	info := nl.DeserializeRtMsg(header)
	switch {
	case info.Flags&unix.RTM_F_CLONED != 0:
		return Route{}, false
	case f.Family != AnyFamily && Family(info.Family) != f.Family:
		return Route{}, false
	case f.Connected && info.Protocol != unix.RTPROT_KERNEL:
		return Route{}, false
	}
	route, ok := decodeRoute(header, attrs)
	return route, ok && (f.Table == 0 || route.Table == f.Table)
}

// RouteTo asks the kernel which hop a packet to address would take, as 'ip route get' does.
func (c *Conn) RouteTo(address netip.Addr) (Hop, error) {
	header := &nl.RtMsg{}
	header.Family = uint8(familyOf(address))
	header.Dst_len = uint8(address.BitLen())
	request := newRequest(unix.RTM_GETROUTE, 0, header, nl.NewRtAttr(unix.RTA_DST, address.AsSlice()))
	route, err := first(c, request, routeDecoder)
	if err != nil {
		return Hop{}, err
	}
	if len(route.Hops) == 0 {
		return Hop{}, unix.ENETUNREACH
	}
	return route.Hops[0], nil
}

func decodeRoute(header []byte, attrs attributes) (Route, bool) {
	info := nl.DeserializeRtMsg(header)
	route := Route{Type: routeTypes[0], Table: uint32(info.Table), Scope: evidence.Scope(info.Scope), TOS: info.Tos}
	if int(info.Type) < len(routeTypes) {
		route.Type = routeTypes[info.Type]
	}
	// A default route comes without a destination.
	to := netip.IPv4Unspecified()
	if info.Family == unix.AF_INET6 {
		to = netip.IPv6Unspecified()
	}
	index := 0
	for kind, value := range attrs.all() {
		switch kind {
		case unix.RTA_DST:
			to = value.address()
		case unix.RTA_SRC:
			route.From = netip.PrefixFrom(value.address(), int(info.Src_len))
		case unix.RTA_OIF:
			index = value.int()
		case unix.RTA_PREFSRC:
			route.Source = value.address()
		case unix.RTA_PRIORITY:
			route.Metric = value.uint32()
		case unix.RTA_TABLE:
			route.Table = value.uint32()
		case unix.RTA_MULTIPATH:
			route.Hops = decodeHops(value)
		case rtaNexthopID:
			route.nexthopID = value.uint32()
		}
	}
	route.To = netip.PrefixFrom(to, int(info.Dst_len))
	if route.Hops == nil && index != 0 {
		route.Hops = []Hop{newHop(index, gateway(attrs), info.Flags)}
	}
	delivers := route.Type == evidence.RouteUnicast || route.Type == evidence.RouteLocal
	if route.Hops != nil || !delivers {
		route.nexthopID = 0
	}
	return route, isIP(info.Family) && route.To.IsValid()
}

// decodeHops reads a run of struct rtnexthop, each of which is followed by attributes of its own.
func decodeHops(rest attributes) []Hop {
	var hops []Hop
	for len(rest) >= unix.SizeofRtNexthop {
		size := int(rest.uint16())
		if size < unix.SizeofRtNexthop || size > len(rest) {
			break
		}
		via := gateway(rest[unix.SizeofRtNexthop:size])
		hops = append(hops, newHop(rest.from(hopIndexAt).int(), via, uint32(rest[hopFlagsAt])))
		rest = rest.from(align(size))
	}
	return hops
}

func newHop(index int, via netip.Addr, flags uint32) Hop {
	return Hop{
		Index:    index,
		Via:      via,
		OnLink:   flags&unix.RTNH_F_ONLINK != 0,
		LinkDown: flags&unix.RTNH_F_LINKDOWN != 0,
		Dead:     flags&unix.RTNH_F_DEAD != 0,
	}
}

// gateway looks in both places: a gateway of the other family comes in RTA_VIA.
func gateway(attrs attributes) netip.Addr {
	via := attrs.get(unix.RTA_VIA)
	if len(via) > viaAddressAt {
		return via.from(viaAddressAt).address()
	}
	return attrs.get(unix.RTA_GATEWAY).address()
}

// nexthopObject is what 'ip nexthop' lists: one hop, or a group of other objects.
type nexthopObject struct {
	id      uint32
	hop     Hop
	members []uint32 // empty unless it is a group
}

func decodeNexthopObject(header []byte, attrs attributes) (nexthopObject, bool) {
	flags := attributes(header).from(nexthopFlagsAt).uint32()
	object := nexthopObject{
		id:  attrs.get(unix.NHA_ID).uint32(),
		hop: newHop(attrs.get(unix.NHA_OIF).int(), attrs.get(unix.NHA_GATEWAY).address(), flags),
	}
	for member := range slices.Chunk(attrs.get(unix.NHA_GROUP), groupMemberSize) {
		object.members = append(object.members, member.uint32())
	}
	return object, true
}

// expandNexthops fills in the hops that the kernel leaves out when net.ipv4.nexthop_compat_mode is 0.
func (c *Conn) expandNexthops(routes []Route) error {
	if !slices.ContainsFunc(routes, func(route Route) bool { return route.nexthopID != 0 }) {
		return nil
	}
	request := newRequest(unix.RTM_GETNEXTHOP, unix.NLM_F_DUMP, familyHeader{size: nexthopHeaderSize})
	objects, err := list(c, request, nexthopDecoder, NoLimit)
	hops := map[uint32][]Hop{}
	for _, object := range objects {
		if object.members == nil {
			hops[object.id] = []Hop{object.hop}
		}
	}
	// Groups do not nest, so one more pass resolves them all.
	for _, object := range objects {
		for _, member := range object.members {
			hops[object.id] = append(hops[object.id], hops[member]...)
		}
	}
	for i := range routes {
		route := &routes[i]
		if route.nexthopID == 0 {
			continue
		}
		route.Hops = slices.Clone(hops[route.nexthopID])
		if route.Hops == nil {
			err = cmp.Or(err, ErrChanging)
		}
	}
	return err
}
