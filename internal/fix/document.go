package fix

import (
	"cmp"
	"strings"

	"github.com/arpflux/arpflux/internal/words/safe"
)

// document is a file in which # starts a comment.
type document struct{ strings.Builder }

func (d *document) line(lines ...string) {
	for _, l := range lines {
		d.WriteString(l + "\n")
	}
}

// comment folds text at 100 columns. Whatever the text, each line stays a comment.
func (d *document) comment(text string) {
	const columns = 100
	line := "#"
	end := func() {
		if strings.HasSuffix(line, `\`) { // some readers would join the next line to it
			line += "."
		}
		d.line(line)
	}
	for w := range strings.FieldsSeq(safe.Text(text)) {
		if len(line)+1+len(w) > columns && len(line) > len("#  ") {
			end()
			line = "#  "
		}
		line += " " + w
	}
	end()
}

// quote shows lines to be copied.
func (d *document) quote(lines ...string) {
	for _, l := range lines {
		d.line("#   " + safe.Text(l))
	}
}

func (p Plan) hostName() string { return cmp.Or(p.Host.Name, "the host") }

// title says in a sentence what the output is.
func (p Plan) title(undo bool) string {
	switch {
	case p.Status() == Unknown:
		return "arpflux cannot tell what " + p.hostName() + " needs, so this changes nothing."
	case p.Empty() && len(p.Manual) > 0:
		return "No setting heals " + p.hostName() + ", so this changes nothing."
	case p.Empty() && undo:
		return "arpflux finds no fix for " + p.hostName() + ", so there is nothing to undo. Give --undo a snapshot from before the fix."
	case p.Empty():
		return "arpflux finds nothing to fix in the IPv4 settings of " + p.hostName() + ", so this changes nothing."
	case undo:
		return "Takes back the arpflux fix for " + p.hostName() + ", and so brings the fault back."
	case len(p.Manual) > 0:
		return "Part of the arpflux fix for " + p.hostName() + ": the rest must be done by hand."
	default:
		return "The arpflux fix for " + p.hostName() + ": only an address's own port will answer for it or announce it."
	}
}

const collect = `ip address; ip route show table all; ip rule; sysctl -a -r 'ipv4.conf.*(arp_|rp_filter)'`

// Warnings gives what the reader must know before using the plan.
func (p Plan) Warnings(undo bool) []string {
	var lines []string
	if p.Status() == Unknown {
		lines = append(lines, "UNKNOWN: what was read does not decide the fix. On that host, run 'arpflux snapshot', or collect the output of: "+collect)
	}
	if undo {
		return lines
	}
	for _, c := range p.Cautions {
		lines = append(lines, "CAUTION: "+c)
	}
	for _, m := range p.Manual {
		lines = append(lines, "BY HAND: "+m)
	}
	return lines
}

func (d *document) heading(p Plan, undo bool) {
	d.comment(p.title(undo))
	for _, w := range p.Warnings(undo) {
		d.line("#")
		text, commands := strings.CutSuffix(w, collect)
		if d.comment(text); commands {
			d.quote(collect) // on one line, to be copied
		}
	}
	if len(p.Warnings(undo)) > 0 {
		d.line("#")
	}
	if p.Status() == Healthy && !undo {
		d.comment("If ports in different subnets share a switch or VLAN, name them with --segment.")
		d.comment("To make an earlier fix last, give --format a snapshot from before that fix.")
	}
}

// strict makes a script stop, and say so, at the first command that fails.
func (d *document) strict() {
	d.line("set -eu", `PATH=$PATH:/usr/sbin:/sbin`,
		`fail() { printf 'arpflux fix: %s\n' "$*" >&2; exit 1; }`,
		`trap '[ $? = 0 ] || echo "arpflux fix: stopped before the end; remove the cause and run it again" >&2' EXIT`)
}

func (d *document) flush(p Plan) {
	if len(p.Flush) > 0 && !p.Empty() {
		d.line("")
		d.comment("Peers and routers may still hold a wrong port. Afterwards, run on each of them:")
		d.quote(each(p.Flush, "ip neigh flush to %s")...)
	}
}
