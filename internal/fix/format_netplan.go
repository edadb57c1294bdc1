package fix

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/list"
)

const netplanPath = "/etc/netplan/99-arpflux.yaml"

// netplan gives routes and rules, which netplan merges into each port's own definition. No key says
// "only if there is one", so each port also gets what keeps it reachable if there is none.
func (p Plan) netplan(undo bool) string {
	var d document
	d.heading(p, undo)
	switch {
	case p.Empty():
	case undo:
		d.comment("Delete " + netplanPath + " and " + sysctlPath + ", then reboot or run the script of 'arpflux fix --undo'.")
	default:
		if gap := p.gap(Netplan); gap != "" {
			d.comment(gap)
			for _, s := range p.Settings {
				d.quote(fmt.Sprintf("%s = %d", s.key(), s.To))
			}
			d.line("#")
		}
		d.netplanUse(p)
	}
	d.line("network:", "  version: 2")
	if !undo {
		for _, section := range []string{"ethernets", "bonds", "bridges", "vlans"} {
			d.netplanSection(p, section)
		}
		d.flush(p)
	}
	return d.String()
}

const netplanCaution = "CAUTION: netplan takes over a port that its other files do not define under the same ID. " +
	"In case it does, this file repeats each port's MTU, and DHCP or its primary IPv4 addresses and gateways, but nothing else. Run the checks in its heading first."

func (d *document) netplanUse(p Plan) {
	if len(p.Tables) == 0 {
		d.comment("There is no route or rule to add, so netplan needs no file.")
		return
	}
	d.comment(netplanCaution)
	d.comment("If one of these prints null, change the ID to yours, or use another format:")
	for _, port := range p.routedPorts() {
		id := strings.ReplaceAll(port, ".", `\.`)
		d.quote("netplan get " + word(p.sectionOf(port)+"."+id))
	}
	d.comment("If none does, delete the lines marked 'as now', which would outlast a renumbering:")
	d.quote("sed -i '/" + asNow + "$/d' FILE")
	d.comment("If this finds anything, use --format nmcli: netplan cannot give NetworkManager all of this.")
	d.quote("netplan get | grep 'renderer: NetworkManager'")
	d.comment("Then save it as " + netplanPath + " with mode 600, and run: netplan try")
}

// asNow marks what only keeps a port on the network. netplan folds it into equal entries of other files.
const asNow = "# as now"

func (d *document) netplanSection(p Plan, section string) {
	ports := slices.DeleteFunc(p.routedPorts(), func(port string) bool { return p.sectionOf(port) != section })
	if len(ports) > 0 {
		d.line("  " + section + ":")
	}
	for _, port := range ports {
		d.line(fmt.Sprintf("    %q:", port))
		d.netplanPort(p.port(port))
		d.line("      routes:")
		d.netplanRoutes(p.Host.Routes, p.port(port))
		for _, t := range p.tablesOf(port) {
			for _, r := range t.Routes {
				way := "scope: link"
				switch {
				case r.Throw:
					way = "type: throw"
				case r.Via.IsValid():
					way = netplanVia(r.Via, t.onLink(r))
				case r.Source.IsValid():
					way += fmt.Sprintf(", from: %s", r.Source)
				}
				d.line(fmt.Sprintf("        - {to: %s, %s, table: %d}", r.To, way, t.Number))
			}
		}
		d.line("      routing-policy:")
		for _, t := range p.tablesOf(port) {
			for _, r := range t.Rules {
				d.line(fmt.Sprintf("        - {from: %s/32, table: %d, priority: %d}", r.From, t.Number, r.Priority))
			}
		}
	}
}

// pinned gives the addresses that may be written down as static, and the leases. Secondary ones, and
// a /32 beside another address, are neither: they often move between hosts.
func pinned(port evidence.Port) (static, leases []netip.Prefix) {
	own := slices.DeleteFunc(slices.Clone(port.Addresses), func(a evidence.Address) bool {
		return !a.Prefix.Addr().Is4() || a.Scope == evidence.ScopeHost
	})
	hasBase := slices.ContainsFunc(own, func(a evidence.Address) bool { return a.Dynamic || !a.Prefix.IsSingleIP() })
	for i, a := range own {
		switch floats := a.Secondary || a.Prefix.IsSingleIP() && (hasBase || i > 0); {
		case a.Dynamic:
			leases = append(leases, a.Prefix)
		case !floats && !a.Peer.IsValid():
			static = append(static, a.Prefix)
		}
	}
	return static, leases
}

func (d *document) netplanPort(port evidence.Port) {
	const usualMTU = 1500
	static, leases := pinned(port)
	if len(leases) > 0 {
		d.line("      dhcp4: true  " + asNow)
	}
	if len(static) > 0 {
		d.line(fmt.Sprintf("      addresses: [%s]  %s", strings.Join(list.Map(static, netip.Prefix.String), ", "), asNow))
	}
	if port.MTU > 0 && port.MTU != usualMTU {
		d.line(fmt.Sprintf("      mtu: %d  %s", port.MTU, asNow))
	}
}

// netplanRoutes repeats the port's routes, except those that may have come with a lease. Of so many
// that a daemon made them, it keeps the default ones.
func (d *document) netplanRoutes(routes []evidence.Route, port evidence.Port) {
	const most = 16
	static, leases := pinned(port)
	within := func(subnets []netip.Prefix, a netip.Addr) bool {
		return slices.ContainsFunc(subnets, func(p netip.Prefix) bool { return p.Contains(a) })
	}
	var lines, defaults []string
	for _, r := range routes {
		if r.Table != evidence.TableMain || r.Type != evidence.RouteUnicast || !r.To.Addr().Is4() || r.TOS != 0 || len(r.Hops) != 1 || r.Hops[0].Port != port.Name {
			continue
		}
		var way string
		switch via := r.Hops[0].Via; {
		case len(leases) > 0 && (within(leases, via) || !within(static, via)):
			continue
		case via.Is4():
			way = netplanVia(via, !slices.ContainsFunc(port.Addresses, func(a evidence.Address) bool { return a.Prefix.Contains(via) }))
		case !via.IsValid() && len(static) == 1 && static[0].IsSingleIP(): // it has no other way to its peers
			way = "scope: link"
		default:
			continue
		}
		if r.Metric > 0 {
			way += fmt.Sprint(", metric: ", r.Metric)
		}
		line := fmt.Sprintf("        - {to: %s, %s}  %s", r.To.Masked(), way, asNow)
		if lines = append(lines, line); r.To.Bits() == 0 {
			defaults = append(defaults, line)
		}
	}
	if len(lines) > most {
		lines = defaults
	}
	d.line(lines...)
}

func netplanVia(gateway netip.Addr, onLink bool) string {
	if onLink {
		return fmt.Sprintf("via: %s, on-link: true", gateway)
	}
	return fmt.Sprintf("via: %s", gateway)
}

func (p Plan) port(name string) evidence.Port {
	if i := slices.IndexFunc(p.Host.Ports, func(port evidence.Port) bool { return port.Name == name }); i >= 0 {
		return p.Host.Ports[i]
	}
	return evidence.Port{}
}

func (p Plan) sectionOf(name string) string {
	switch kind := p.port(name).Kind; kind {
	case "bond", "bridge", "vlan":
		return kind + "s"
	default:
		return "ethernets" // IPoIB too
	}
}

// routedPorts names the ports that get a table.
func (p Plan) routedPorts() []string {
	var ports []string
	for _, t := range p.Tables {
		ports = append(ports, t.Port)
	}
	slices.Sort(ports)
	return slices.Compact(ports)
}

func (p Plan) tablesOf(port string) []Table {
	return slices.DeleteFunc(slices.Clone(p.Tables), func(t Table) bool { return t.Port != port })
}
