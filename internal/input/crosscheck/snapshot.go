package crosscheck

import (
	"fmt"
	"slices"
	"strings"

	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/list"
)

// Snapshot checks a host that was read from a snapshot, which may have been edited since it was taken.
// It lowers each claim of Read that the rest belies. A snapshot that is sound and whole stays as it is.
func Snapshot(h *evidence.Host) {
	believeUnknown(h)
	checkPorts(h)
	checkRoutes(h)
	checkRules(h)
	checkSettings(h)
	h.Gaps = append(h.Gaps, RestoreStates(h, h.Read.Routes)...)
}

// believeUnknown lets an entry such as "rules: permission denied" overrule Read.
func believeUnknown(h *evidence.Host) {
	for _, why := range h.Unknown {
		switch topic, _, _ := strings.Cut(why, ":"); topic {
		case "ports", "addresses":
			h.Read.Ports = false
		case "routes":
			h.Read.Routes = false
		case "rules":
			h.Read.Rules = false
		}
	}
}

func addGap(h *evidence.Host, in evidence.List, sign string) {
	h.Gaps = append(h.Gaps, evidence.Gap{List: in, Sign: sign})
}

func checkPorts(h *evidence.Host) {
	listed := make(map[string]bool, len(h.Ports))
	for i := range h.Ports {
		listed[h.Ports[i].Name] = true
	}
	held := HeldBy(h.Ports)
	isLost := func(r evidence.Route) bool { return isAddressRoute(&r) && held.Lacks(r.To.Addr()) }
	gaps := slices.Concat(
		UnheldSources(h.Routes, held),
		Mentions(h, func(port string, _ int) bool { return !listed[port] }),
	)
	if len(gaps) == 0 && h.Read.Ports && !slices.ContainsFunc(h.Routes, isLost) {
		return
	}

	// A snapshot does not say who made a route, but only the kernel gives a local one a source.
	RestoreAddresses(h, func(r evidence.Route) bool { return r.Type == evidence.RouteLocal })
	h.Read.Ports = false
	if len(h.Ports) > len(listed) {
		h.Read.RDMA = false // of the ports that were put back
	}
	if len(gaps) == 0 {
		addGap(h, evidence.ListPorts, "the snapshot does not have all of its ports and addresses")
	}
	h.Gaps = append(h.Gaps, gaps...)
	addGap(h, evidence.ListSettings, "a port that the snapshot lacks takes its settings with it")
}

func checkRoutes(h *evidence.Host) {
	if !h.Read.Routes {
		addGap(h, evidence.ListRoutes, "the snapshot does not have all of them")
		return
	}
	gap := LacksLocalRoute(h.Routes, h.Ports)
	isLocal := func(r evidence.Route) bool { return r.Table == evidence.TableLocal && r.To.Addr().Is4() }
	// The local table follows from the addresses, so the others stand if only that one was left out.
	if gap.Sign != "" && !slices.ContainsFunc(h.Routes, isLocal) {
		inMain := list.Filter(h.Routes, func(r evidence.Route) bool { return r.Table == evidence.TableMain })
		gap = LacksSubnetRoute(inMain, h.Ports)
	}
	if gap.Sign != "" {
		h.Read.Routes = false
		h.Read.Tables = nil
		h.Gaps = append(h.Gaps, gap)
	}
}

func checkRules(h *evidence.Host) {
	leadsTo := func(table uint32) bool {
		return slices.ContainsFunc(h.Rules, func(r evidence.Rule) bool { return !r.IPv6 && r.Table == table })
	}
	switch {
	case !h.Read.Rules:
		addGap(h, evidence.ListRules, "the snapshot does not have all of them")
	case !leadsTo(evidence.TableLocal) || !leadsTo(evidence.TableMain):
		h.Read.Rules = false
		addGap(h, evidence.ListRules, "the rule for the local or the main table is missing")
	}
}

func checkSettings(h *evidence.Host) {
	if name := LacksSetting(h.All); name != "" {
		addGap(h, evidence.ListSettings, fmt.Sprintf("the snapshot lacks %s of conf/all", name))
		return
	}
	for i := range h.Ports {
		p := &h.Ports[i]
		if name := LacksSetting(p.Settings); name != "" && HasSubnet(p) {
			addGap(h, evidence.ListSettings, fmt.Sprintf("the snapshot lacks %s of %.32s", name, p.Name))
			return
		}
	}
}

// Deciding lists the settings that decide whether a port answers, and that are never assumed.
var Deciding = []evidence.Sysctl{evidence.ARPIgnore, evidence.ARPFilter, evidence.RPFilter}

// LacksSetting gives the first of Deciding that was not read. It is empty if all were.
func LacksSetting(settings evidence.Settings) evidence.Sysctl {
	for _, name := range Deciding {
		if _, read := settings[name]; !read {
			return name
		}
	}
	return ""
}
