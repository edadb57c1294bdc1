package fix

import (
	"fmt"
	"path"
)

// sysctlPath sorts after 99-sysctl.conf, and so after systemd's 50-default.conf: the last file wins.
const sysctlPath = "/etc/sysctl.d/99-zz-arpflux.conf"

func (p Plan) sysctlFile(undo bool) string {
	var d document
	d.heading(p, undo)
	switch {
	case p.Empty():
		if !undo {
			d.earlier(p)
		}
	case undo:
		d.comment("Delete " + sysctlPath + ", then load this once with 'sysctl -p FILE'. Do not install it.")
		for _, s := range p.Settings {
			d.line(fmt.Sprintf("%s = %d", s.key(), s.From))
		}
		if lines := (Plan{Host: p.Host}).earlier(); len(lines) > 0 {
			d.comment("To keep the fix that came before this one, write that file again with:")
			d.quote(lines...)
		}
		if len(p.Tables) > 0 {
			d.comment("INCOMPLETE: this leaves the routes and rules. 'arpflux fix --egress --undo' removes them.")
		}
	default:
		if gap := p.gap(Sysctl); gap != "" {
			d.comment(gap)
			d.quote(Plan{Tables: p.Tables}.Commands()...)
			d.line("#")
		}
		d.comment("Save it as " + sysctlPath + ", and load it with:")
		d.quote("sysctl -p " + sysctlPath)
		d.comment("Keep that name: the last file wins. udev applies it again to a port that appears late.")
		d.sysctls(p)
		d.flush(p)
	}
	return d.String()
}

// sysctls writes the body of the file. Naming a port also takes it out of systemd's rp_filter glob.
func (d *document) sysctls(p Plan) {
	for _, s := range p.Settings {
		d.line("")
		d.comment(s.reason())
		for _, b := range p.Host.Boot {
			// sysctl --system reads sysctl.conf last, whatever the link to it is called.
			if name := path.Base(b.File); b.Port == s.Port && b.Name == s.Name && b.Value != s.To &&
				(name > path.Base(sysctlPath) || name == "99-sysctl.conf") {
				d.comment(fmt.Sprintf("CAUTION: line %d of %s sets it to %d and can be read later. Delete that line.", b.Line, b.File, b.Value))
			}
		}
		d.line(fmt.Sprintf("%s = %d", s.key(), s.To))
	}
	d.earlier(p)
}

// earlier gives the lines of the host's present file that the plan does not replace. A new file
// without them would bring an old fault back at the next boot.
func (p Plan) earlier() (lines []string) {
	for _, b := range p.Host.Boot {
		if b.File == sysctlPath && plain(b.Port) && plain(string(b.Name)) && p.index(b.Port, b.Name) < 0 {
			lines = append(lines, fmt.Sprintf("%s = %d", Setting{Port: b.Port, Name: b.Name}.key(), b.Value))
		}
	}
	return lines
}

func (d *document) earlier(p Plan) {
	if lines := p.earlier(); len(lines) > 0 {
		d.line("")
		d.comment("Kept from an earlier fix.")
		d.line(lines...)
	}
}
