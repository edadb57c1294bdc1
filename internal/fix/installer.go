package fix

import (
	"fmt"
	"strings"
)

// manager is a program that configures ports. Its formats are scripts, because the fix needs
// several files, and only the host knows which file or profile a port has. Ports' names are plain.
type manager interface {
	// prepare checks that the manager has each port, before anything is written.
	prepare(d *document, ports []string)
	add(d *document, port string, tables []Table)
	remove(d *document, port string, tables []Table)
}

func (p Plan) installer(undo bool, m manager) string {
	var d document
	d.line("#!/bin/sh")
	d.heading(p, undo)
	if p.Empty() {
		return d.String()
	}
	d.comment("Run it as root on that host. It is safe to run twice. It changes only what the next boot will do; " +
		"for the running host, use the same flags without --format.")
	d.strict()
	if len(p.Tables) > 0 {
		d.line("")
		m.prepare(&d, p.routedPorts())
	}
	for _, port := range p.routedPorts() {
		d.line("")
		if undo {
			m.remove(&d, port, p.tablesOf(port))
			continue
		}
		for _, t := range p.tablesOf(port) {
			d.comment(t.reason())
		}
		m.add(&d, port, p.tablesOf(port))
	}
	switch file := `"${DESTDIR:-}` + sysctlPath + `"`; {
	case len(p.Settings) == 0:
	case undo && len(Plan{Host: p.Host}.earlier()) > 0:
		d.line("", "cat >"+file+" <<'END'", "# Written by arpflux fix.")
		d.earlier(Plan{Host: p.Host})
		d.line("END")
	case undo:
		d.line("", "rm -f "+file)
	default:
		d.line("")
		d.comment("The last file wins, and udev applies it again to a port that appears late.")
		d.line(`mkdir -p "${DESTDIR:-}/etc/sysctl.d"`, "cat >"+file+" <<'END'", "# Written by arpflux fix.")
		d.sysctls(p)
		d.line("END")
	}
	if !undo {
		d.flush(p)
	}
	return d.String()
}

// networkd gets a drop-in for the .network file that each port has. A file of our own would replace
// that one, and networkd deletes rules that are in none.
type networkd struct{}

func (networkd) prepare(d *document, ports []string) {
	d.comment("A drop-in adds to the port's own .network file, and leaves its addresses alone.")
	d.line(`dropin() {`,
		`  index=$(ip -o link show dev "$1" | cut -d: -f1)`,
		`  state=${DESTDIR:-}/run/systemd/netif/links`,
		`  file=$(sed -n 's/^NETWORK_FILE=//p' "$state/$index" 2>/dev/null) || file=`,
		`  [ -n "$file" ] || fail "systemd-networkd does not manage $1: use another format"`,
		`  [ "$(grep -lxF "NETWORK_FILE=$file" "$state"/* | wc -l)" -eq 1 ] ||`,
		`    fail "$file serves other ports too: give $1 a .network file of its own"`,
		`  dir=${DESTDIR:-}/etc/systemd/network/${file##*/}.d`,
		`}`)
	for _, port := range ports {
		d.line("dropin " + port)
	}
}

func (networkd) add(d *document, port string, tables []Table) {
	d.line("dropin "+port, `mkdir -p "$dir" && chmod 755 "$dir"`, "cat >"+dropIn(tables)+" <<'END'", "# Written by arpflux fix.")
	for _, t := range tables {
		table := fmt.Sprint("Table=", t.Number)
		for _, r := range t.Routes {
			d.line("", "[Route]", "Destination="+r.To.String(), table)
			switch {
			case r.Throw:
				d.line("Type=throw")
			case r.Via.IsValid() && t.onLink(r):
				d.line("Gateway="+r.Via.String(), "GatewayOnLink=yes")
			case r.Via.IsValid():
				d.line("Gateway=" + r.Via.String())
			case !r.Source.IsValid():
				d.line("Scope=link")
			default:
				d.line("Scope=link", "PreferredSource="+r.Source.String())
			}
		}
		for _, r := range t.Rules {
			d.line("", "[RoutingPolicyRule]", "From="+r.From.String()+"/32", table, fmt.Sprint("Priority=", r.Priority))
		}
	}
	d.line("END", "chmod 644 "+dropIn(tables)) // networkd is not root
}

func (networkd) remove(d *document, port string, tables []Table) {
	d.line("dropin "+port, "rm -f "+dropIn(tables))
}

// dropIn is named after a table, which was free, so that a later fix leaves an earlier one's file alone.
func dropIn(tables []Table) string { return fmt.Sprintf(`"$dir/arpflux-%d.conf"`, tables[0].Number) }

// nmcli changes the profile that is active on each port.
type nmcli struct{}

func (nmcli) prepare(d *document, ports []string) {
	d.line(`profile() {`,
		`  active=$(nmcli -g DEVICE,UUID,FILENAME connection show --active | awk -F: -v port="$1" '$1 == port')`,
		`  uuid=$(echo "$active" | cut -d: -f2)`,
		`  case $active in`,
		`  '') fail "NetworkManager has no active profile on $1: use another format" ;;`,
		`  *:/run/*netplan-*) fail "netplan would overwrite the profile of $1: use --format netplan" ;;`,
		`  *:/run/*) fail "the profile of $1 is not saved, so something else sets the port up: use another format" ;;`,
		`  esac`,
		`}`)
	for _, port := range ports {
		d.line("profile " + port)
	}
}

func (n nmcli) add(d *document, port string, tables []Table)    { n.modify(d, port, tables, "+") }
func (n nmcli) remove(d *document, port string, tables []Table) { n.modify(d, port, tables, "-") }

func (nmcli) modify(d *document, port string, tables []Table, sign string) {
	words := []string{`nmcli connection modify "$uuid"`}
	for _, t := range tables {
		for _, r := range t.Routes {
			var way string
			switch {
			case r.Throw:
				way = " type=throw"
			case r.Via.IsValid() && t.onLink(r):
				way = " " + r.Via.String() + " onlink=true"
			case r.Via.IsValid():
				way = " " + r.Via.String()
			case r.Source.IsValid():
				way = " src=" + r.Source.String()
			}
			words = append(words, fmt.Sprintf("%sipv4.routes '%s%s table=%d'", sign, r.To, way, t.Number))
		}
		for _, r := range t.Rules {
			words = append(words, fmt.Sprintf("%sipv4.routing-rules 'priority %d from %s/32 table %d'", sign, r.Priority, r.From, t.Number))
		}
	}
	d.line("profile "+port, strings.Join(words, " \\\n  "))
}

// ifcfg adds lines to the route- and rule- files of network-scripts, keeping those that are there.
type ifcfg struct{}

func (ifcfg) prepare(d *document, ports []string) {
	d.comment("NetworkManager reads rule- files only with NetworkManager-dispatcher-routing-rules: prefer --format nmcli there.")
	d.line(`dir=${DESTDIR:-}/etc/sysconfig/network-scripts`,
		`configured() {`,
		`  [ -f "$dir/ifcfg-$1" ] || fail "there is no $dir/ifcfg-$1: use another format"`,
		`  ! grep -qs '^[[:space:]]*ADDRESS[0-9]*=' "$dir/route-$1" ||`,
		`    fail "$dir/route-$1 has ADDRESS0= lines, which cannot name a table: rewrite them as arguments of ip route"`,
		`}`)
	for _, port := range ports {
		d.line("configured " + port)
	}
}

func (i ifcfg) add(d *document, port string, tables []Table) {
	i.edit(d, port, tables, `grep -qsxF '%[1]s' %[2]s || printf '\n%%s\n' '%[1]s' >>%[2]s`)
}

func (i ifcfg) remove(d *document, port string, tables []Table) {
	i.edit(d, port, tables, `[ ! -f %[2]s ] || sed -i '\|^%[1]s$|d' %[2]s`)
}

func (ifcfg) edit(d *document, port string, tables []Table, command string) {
	for _, t := range tables {
		for _, r := range t.Routes {
			d.line(fmt.Sprintf(command, t.route(r, port), `"$dir/route-`+port+`"`))
		}
		for _, r := range t.Rules {
			d.line(fmt.Sprintf(command, t.rule(r), `"$dir/rule-`+port+`"`))
		}
	}
}
