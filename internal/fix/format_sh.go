package fix

import (
	"fmt"
	"slices"
	"strings"

	"github.com/arpflux/arpflux/internal/words/safe"
)

// Script gives the plan as a commented POSIX script, which is safe to run twice.
func (p Plan) Script() string { return p.script(false) }

// UndoScript gives the way back, likewise.
func (p Plan) UndoScript() string { return p.script(true) }

func (p Plan) script(undo bool) string {
	var d document
	d.line("#!/bin/sh")
	d.heading(p, undo)
	if p.Empty() {
		return d.String()
	}
	d.comment("Run it as root on that host. It is safe to run twice, and lasts until a reboot.")
	d.strict()
	p.preflight(&d, undo)
	steps := p.steps()
	if undo {
		steps = p.undoSteps()
	}
	for i, s := range steps {
		if i == 0 || s.why != steps[i-1].why {
			d.line("")
			d.comment(s.why)
		}
		d.line(s.command)
	}
	if !undo {
		d.flush(p)
	}
	return d.String()
}

// preflight stops the script before its first change if it is on the wrong host or lacks the right.
func (p Plan) preflight(d *document, undo bool) {
	d.line("")
	d.comment("Change nothing unless everything can be changed.")
	var ports []string
	for _, s := range p.Settings {
		ports = append(ports, s.Port)
	}
	if len(ports) > 0 {
		d.line(`command -v sysctl >/dev/null || fail "sysctl is not installed"`)
	}
	if len(p.Tables) > 0 {
		d.line(`ip rule >/dev/null || fail "ip of iproute2 is needed"`)
	}
	for _, t := range p.Tables {
		ports = append(ports, t.Port)
	}
	slices.Sort(ports)
	d.line(`writable() { [ -w "/proc/sys/net/ipv4/conf/$1/arp_ignore" ] || fail "cannot change $1: not root, or no such port"; }`)
	for _, port := range slices.Compact(ports) {
		d.line("writable " + word(port))
	}
	if undo || len(p.Tables) == 0 {
		return
	}
	d.line(`holds() { ip -o -4 address show dev "$1" | grep -qwF "inet $2" || fail "$2 is not on $1: is this the right host?"; }`)
	for _, t := range p.Tables {
		for _, r := range t.Rules {
			d.line(fmt.Sprintf("holds %s %s", word(t.Port), r.From))
		}
	}
}

// word gives s as one shell word, in printable characters.
func word(s string) string {
	if safe.Text(s) == s {
		return safe.Shell(s)
	}
	var b strings.Builder
	for _, c := range []byte(s) {
		if c != '-' && strings.IndexByte(plainName, c) >= 0 {
			b.WriteByte(c)
		} else {
			fmt.Fprintf(&b, `\%03o`, c)
		}
	}
	return `"$(printf '` + b.String() + `')"`
}
