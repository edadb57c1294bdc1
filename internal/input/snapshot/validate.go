package snapshot

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"slices"

	"github.com/arpflux/arpflux/evidence"
)

// validate refuses what no kernel reports and the rules would misread.
func validate(h evidence.Host) error {
	if h.Ports == nil {
		return errors.New(`"ports" is missing`)
	}
	return cmp.Or(
		present("routes", h.Read.Routes || len(h.Read.Tables) > 0, h.Routes),
		present("rules", h.Read.Rules, h.Rules),
		present("neighbors", h.Read.Neighbors, h.Neighbors),
		present("rdma", h.Read.RDMA, h.RDMA),
		each("ports", h.Ports, validPort),
		validStacks(h.Ports),
		each("routes", h.Routes, validRoute),
		each("rules", h.Rules, validRule),
		each("neighbors", h.Neighbors, func(n evidence.Neighbor) error { return validAddress(n.Address) }),
		each("rdma", h.RDMA, validRDMA),
		each("boot", h.Boot, func(b evidence.BootSetting) error {
			return need(b.Port != "" && b.Name != "", "lacks its port or name")
		}),
	)
}

// present keeps a list that was deleted from passing for one that is known to be empty.
func present[T any](name string, whole bool, list []T) error {
	if whole && list == nil {
		return fmt.Errorf(`%q is missing, though "read" says that it was read`, name)
	}
	return nil
}

func each[T any](name string, list []T, valid func(T) error) error {
	for i, item := range list {
		if err := valid(item); err != nil {
			return fmt.Errorf("%s[%d] %w", name, i, err)
		}
	}
	return nil
}

func need(ok bool, otherwise string) error {
	if ok {
		return nil
	}
	return errors.New(otherwise)
}

func oneOf[T ~string](field string, value T, allowed ...T) error {
	if slices.Contains(allowed, value) {
		return nil
	}
	return fmt.Errorf("has the unknown %s %.40q", field, value)
}

func validLink(link evidence.Link, state evidence.State) error {
	return cmp.Or(
		oneOf("link", link, "", evidence.LinkEthernet, evidence.LinkInfiniBand, evidence.LinkLoopback, evidence.LinkOther),
		oneOf("state", state, "", evidence.StateUp, evidence.StateNoCarrier, evidence.StateDown),
	)
}

func validAddress(a netip.Addr) error {
	return cmp.Or(need(a.IsValid(), "has no address"), need(a.Zone() == "", "has an address with a zone"))
}

func validPort(p evidence.Port) error {
	return cmp.Or(
		need(p.Name != "", "has no name"),
		need(p.MTU >= 0, "has a negative MTU"),
		need(p.VLAN < 4096, "has a VLAN above 4095"),
		validLink(p.Link, p.State),
		each("addresses", p.Addresses, func(a evidence.Address) error { return validAddress(a.Prefix.Addr()) }),
	)
}

// validStacks refuses repeated names, and a port that is its own master or parent at any remove.
func validStacks(ports []evidence.Port) error {
	masters, parents := map[string]string{}, map[string]string{}
	for _, p := range ports {
		if _, twice := masters[p.Name]; twice {
			return fmt.Errorf("two ports are named %.40q", p.Name)
		}
		masters[p.Name], parents[p.Name] = p.Master, p.Parent
	}
	for _, next := range []map[string]string{masters, parents} {
		reachedFrom := map[string]string{}
		for _, p := range ports {
			name := p.Name
			for name != "" && reachedFrom[name] == "" {
				reachedFrom[name], name = p.Name, next[name]
			}
			if name != "" && reachedFrom[name] == p.Name {
				return fmt.Errorf("port %.40q is stacked on itself", name)
			}
		}
	}
	return nil
}

func validRoute(r evidence.Route) error {
	return cmp.Or(
		need(r.To.IsValid(), `has no "to"`),
		oneOf("type", r.Type, evidence.RouteUnicast, evidence.RouteLocal, evidence.RouteBroadcast, evidence.RouteBlackhole,
			evidence.RouteUnreachable, evidence.RouteProhibit, evidence.RouteThrow, "anycast", "multicast", "nat", "xresolve", "none"),
		need(r.Table != 0, "has no table"),
	)
}

func validRule(r evidence.Rule) error {
	fits := func(p netip.Prefix) bool { return !p.IsValid() || p.Addr().Is6() == r.IPv6 }
	return cmp.Or(
		oneOf("action", r.Action, evidence.ActionLookup, evidence.ActionVRF, evidence.ActionGoto, evidence.ActionNop,
			evidence.ActionBlackhole, evidence.ActionUnreachable, evidence.ActionProhibit),
		need(fits(r.From) && fits(r.To), "mixes IPv4 and IPv6"),
		need(r.Action != evidence.ActionGoto || r.Goto > r.Priority, "jumps backwards"),
	)
}

func validRDMA(p evidence.RDMAPort) error {
	return cmp.Or(
		need(p.Device != "", "has no device"),
		need(!p.GIDsRead || p.GIDs != nil, `has "gids_read" but no "gids"`),
		validLink(p.Link, p.State),
		each("gids", p.GIDs, func(g evidence.GID) error { return validAddress(g.Address) }),
	)
}
