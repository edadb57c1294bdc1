package sim

import (
	"errors"
	"fmt"
	"math"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/host/rtnl"
	"github.com/arpflux/arpflux/internal/scenario"
)

var routeTypes = map[evidence.RouteType]int{
	evidence.RouteUnicast:     unix.RTN_UNICAST,
	evidence.RouteLocal:       unix.RTN_LOCAL,
	evidence.RouteBlackhole:   unix.RTN_BLACKHOLE,
	evidence.RouteUnreachable: unix.RTN_UNREACHABLE,
	evidence.RouteProhibit:    unix.RTN_PROHIBIT,
	evidence.RouteThrow:       unix.RTN_THROW,
}

var ruleActions = map[evidence.Action]uint8{
	evidence.ActionLookup:      unix.FR_ACT_TO_TBL,
	evidence.ActionGoto:        unix.FR_ACT_GOTO,
	evidence.ActionNop:         unix.FR_ACT_NOP,
	evidence.ActionBlackhole:   unix.FR_ACT_BLACKHOLE,
	evidence.ActionUnreachable: unix.FR_ACT_UNREACHABLE,
	evidence.ActionProhibit:    unix.FR_ACT_PROHIBIT,
}

// addRoute appends the route, so that routes of equal rank keep the scenario's order.
func (b *hostBuilder) addRoute(r scenario.Route) error {
	route := &netlink.Route{
		Dst:       rtnl.IPNet(r.To),
		Type:      routeTypes[r.Type],
		LinkIndex: b.indexes[r.Port],
		Gw:        r.Via.AsSlice(),
		Src:       r.Source.AsSlice(),
		Table:     int(r.Table),
		Priority:  int(r.Metric),
	}
	if r.OnLink && r.Via.IsValid() {
		route.Flags = unix.RTNH_F_ONLINK
	}
	gateway := r.Via
	for _, hop := range r.Hops {
		next := &netlink.NexthopInfo{LinkIndex: b.indexes[hop.Port], Gw: hop.Via.AsSlice()}
		if r.OnLink && hop.Via.IsValid() {
			next.Flags = unix.RTNH_F_ONLINK
		}
		route.MultiPath = append(route.MultiPath, next)
		if !gateway.IsValid() {
			gateway = hop.Via
		}
	}
	// These are the scopes that ip(8) would choose.
	if r.Type == evidence.RouteLocal {
		route.Scope = netlink.SCOPE_HOST
	} else if r.Type == evidence.RouteUnicast && !gateway.IsValid() {
		route.Scope = netlink.SCOPE_LINK
	}

	err := b.editor.AppendRoute(route)
	unreachable := errors.Is(err, unix.ENETUNREACH) || errors.Is(err, unix.EHOSTUNREACH)
	switch {
	case unreachable && len(r.Hops) > 1:
		return errors.New("the via of a hop is not on-link: give its port an address in its subnet")
	case unreachable:
		return fmt.Errorf("via %s is not on-link: give a port an address in its subnet", gateway)
	case err != nil:
		return fmt.Errorf("the kernel refused the route to %s: %w", r.To, err)
	}
	return nil
}

func (b *hostBuilder) addRule(r scenario.Rule) error {
	rule := netlink.NewRule() // Its fields start at the values that leave them out of the request.
	rule.Family = unix.AF_INET
	if r.From.Addr().Is6() || r.To.Addr().Is6() {
		rule.Family = unix.AF_INET6
	}
	if r.Priority != nil {
		rule.Priority = int(*r.Priority)
	}
	rule.Invert = r.Not
	rule.Src = rtnl.IPNet(r.From)
	rule.Dst = rtnl.IPNet(r.To)
	rule.IifName = r.In
	rule.OifName = r.Out
	rule.Mark = r.Mark
	if r.DPort != 0 {
		rule.Dport = netlink.NewRulePortRange(r.DPort, r.DPort)
	}
	rule.Type = ruleActions[r.Action]
	rule.Table = int(r.Table)
	if r.Action == evidence.ActionGoto {
		rule.Goto = int(r.Goto)
	}
	if r.Suppress != nil {
		if r.Table > math.MaxUint8 { // Package netlink would silently drop the suppressor.
			return errors.New("suppress_prefixlength needs a table below 256")
		}
		rule.SuppressPrefixlen = *r.Suppress
	}
	return b.editor.AddRule(rule)
}

// moveLocalRule does what hosts with VRFs do, so that a VRF's table comes before the local one.
func (b *hostBuilder) moveLocalRule() error {
	if b.host.LocalPriority == 0 {
		return nil
	}
	rule := netlink.NewRule()
	rule.Family = unix.AF_INET
	rule.Table = unix.RT_TABLE_LOCAL
	rule.Priority = 0
	err := b.editor.RemoveRule(rule)
	if err == nil {
		rule.Priority = int(b.host.LocalPriority)
		err = b.editor.AddRule(rule)
	}
	if err != nil {
		return fmt.Errorf("the kernel refused to move the local rule: %w", err)
	}
	return nil
}
