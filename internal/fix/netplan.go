package fix

import (
	"fmt"
	"slices"
	"strings"

	"github.com/arpflux/arpflux/evidence"
)

const netplanPath = "/etc/netplan/99-arpflux.yaml"

// netplan gives only routes and rules, which netplan merges into each port's own definition.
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

func (d *document) netplanUse(p Plan) {
	if len(p.Tables) == 0 {
		d.comment("There is no route or rule to add, so netplan needs no file.")
		return
	}
	d.comment("CAUTION: each ID below must be one that your netplan files already define, or netplan takes the port over " +
		"without its addresses. If one of these prints null, change the ID to yours, or use another format:")
	for _, port := range p.routedPorts() {
		id := strings.ReplaceAll(port, ".", `\.`)
		d.quote("netplan get " + word(p.sectionOf(port)+"."+id))
	}
	d.comment("Then save it as " + netplanPath + " with mode 600, and run: netplan try")
}

func (d *document) netplanSection(p Plan, section string) {
	ports := slices.DeleteFunc(p.routedPorts(), func(port string) bool { return p.sectionOf(port) != section })
	if len(ports) > 0 {
		d.line("  " + section + ":")
	}
	for _, port := range ports {
		d.line(fmt.Sprintf("    %q:", port), "      routes:")
		for _, t := range p.tablesOf(port) {
			for _, r := range t.Routes {
				way := "scope: link"
				switch {
				case r.Throw:
					way = "type: throw"
				case r.Via.IsValid():
					way = fmt.Sprintf("via: %s", r.Via)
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

func (p Plan) sectionOf(name string) string {
	if i := slices.IndexFunc(p.Host.Ports, func(port evidence.Port) bool { return port.Name == name }); i >= 0 {
		switch kind := p.Host.Ports[i].Kind; kind {
		case "bond", "bridge", "vlan":
			return kind + "s"
		}
	}
	return "ethernets" // IPoIB too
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
