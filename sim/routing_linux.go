package sim

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"github.com/arpflux/arpflux/evidence"
)

var routeTypes = map[evidence.RouteType]int{
	evidence.RouteUnicast: unix.RTN_UNICAST, evidence.RouteLocal: unix.RTN_LOCAL, evidence.RouteBlackhole: unix.RTN_BLACKHOLE,
	evidence.RouteUnreachable: unix.RTN_UNREACHABLE, evidence.RouteProhibit: unix.RTN_PROHIBIT, evidence.RouteThrow: unix.RTN_THROW,
}

var ruleActions = map[evidence.Action]uint8{
	evidence.ActionLookup: unix.FR_ACT_TO_TBL, evidence.ActionGoto: unix.FR_ACT_GOTO, evidence.ActionNop: unix.FR_ACT_NOP,
	evidence.ActionBlackhole: unix.FR_ACT_BLACKHOLE, evidence.ActionUnreachable: unix.FR_ACT_UNREACHABLE,
	evidence.ActionProhibit: unix.FR_ACT_PROHIBIT,
}

func addRoute(nl *netlink.Handle, r route, index map[string]int) error {
	route := &netlink.Route{
		Dst: ipNet(r.to), Gw: r.via.AsSlice(), Src: r.src.AsSlice(), LinkIndex: index[r.port],
		Table: r.table, Priority: r.metric, Type: routeTypes[r.kind],
	}
	via := r.via
	if i := slices.IndexFunc(r.hops, func(h evidence.Hop) bool { return h.Via.IsValid() }); i >= 0 {
		via = r.hops[i].Via
	}
	for _, h := range r.hops {
		route.MultiPath = append(route.MultiPath, &netlink.NexthopInfo{LinkIndex: index[h.Port], Gw: h.Via.AsSlice()})
	}
	if r.onLink && r.via.IsValid() {
		route.Flags = unix.RTNH_F_ONLINK
	}
	for _, hop := range route.MultiPath {
		if r.onLink && hop.Gw != nil {
			hop.Flags = unix.RTNH_F_ONLINK
		}
	}
	if r.kind == evidence.RouteLocal {
		route.Scope = netlink.SCOPE_HOST
	} else if r.kind == evidence.RouteUnicast && !via.IsValid() {
		route.Scope = netlink.SCOPE_LINK
	}
	err := nl.RouteAppend(route)
	if errors.Is(err, unix.ENETUNREACH) || errors.Is(err, unix.EHOSTUNREACH) {
		if len(r.hops) > 1 {
			return errors.New("the via of a hop is not on-link: give its port an address in its subnet")
		}
		return fmt.Errorf("via %s is not on-link: give a port an address in its subnet", via)
	} else if err != nil {
		return fmt.Errorf("the kernel refused the route to %s: %w", r.to, err)
	}
	return nil
}

func addRule(nl *netlink.Handle, r rule) error {
	rule := netlink.NewRule()
	rule.Family = unix.AF_INET
	if r.from.Addr().Is6() || r.to.Addr().Is6() {
		rule.Family = unix.AF_INET6
	}
	rule.Src, rule.Dst, rule.IifName, rule.OifName = ipNet(r.from), ipNet(r.to), r.iif, r.oif
	rule.Priority, rule.Invert, rule.Mark = r.priority, r.not, uint32(r.mark)
	rule.Type, rule.Goto, rule.SuppressPrefixlen = ruleActions[r.action], r.target, r.suppress
	if r.action == evidence.ActionLookup {
		rule.Table = r.table
	}
	if r.suppress != unset && r.table > math.MaxUint8 { // package netlink would drop it
		return errors.New("suppress_prefixlength needs a table below 256")
	}
	if r.dport != 0 {
		rule.Dport = netlink.NewRulePortRange(uint16(r.dport), uint16(r.dport))
	}
	return nl.RuleAdd(rule)
}

// moveLocalRule is what hosts with VRFs do, so that a VRF's table comes before the local one.
func moveLocalRule(nl *netlink.Handle, priority int) error {
	if priority == 0 {
		return nil
	}
	rule := netlink.NewRule()
	rule.Family, rule.Table, rule.Priority = unix.AF_INET, unix.RT_TABLE_LOCAL, 0
	err := nl.RuleDel(rule)
	if rule.Priority = priority; err == nil {
		err = nl.RuleAdd(rule)
	}
	if err != nil {
		return fmt.Errorf("the kernel refused to move the local rule: %w", err)
	}
	return nil
}
