package fix

import (
	"fmt"
	"slices"
	"strings"

	"github.com/arpflux/arpflux/evidence"
)

// Format is a way to write a plan down. All but Sh last beyond a reboot.
type Format string

// The formats.
const (
	Sh       Format = "sh"
	Sysctl   Format = "sysctl"
	Netplan  Format = "netplan"
	Networkd Format = "networkd"
	NMCLI    Format = "nmcli"
	Ifcfg    Format = "ifcfg"
	CNI      Format = "cni"
)

// Formats lists them.
func Formats() []Format { return []Format{Sh, Sysctl, Netplan, Networkd, NMCLI, Ifcfg, CNI} }

// Status is what a plan comes to.
type Status string

// The statuses.
const (
	Healthy Status = "none-needed"
	Fixable Status = "fix"
	ByHand  Status = "manual" // a fault remains after any steps
	Unknown Status = "unknown"
)

// Status says what the plan comes to. Finding no fault in part of a host is not health.
func (p Plan) Status() Status {
	switch {
	case len(p.Manual) > 0:
		return ByHand
	case p.Unsure || p.Empty() && (!p.Host.Read.Ports || len(p.Host.Ports) == 0):
		return Unknown
	case p.Empty():
		return Healthy
	default:
		return Fixable
	}
}

// Output is a plan in a format.
type Output struct {
	Text string
	// Warnings are those of the plan, and the steps that the format has no words for. Text has them too.
	Warnings []string
}

// Render writes the plan, or the way back. It refuses a port whose name the format cannot hold.
func (p Plan) Render(f Format, undo bool) (Output, error) {
	if err := p.checkNames(f); err != nil {
		return Output{}, err
	}
	out := Output{Warnings: p.Warnings(undo)}
	if gap := p.gap(f); gap != "" && !undo {
		out.Warnings = append(out.Warnings, gap)
	}
	if f == Netplan && len(p.Tables) > 0 && !undo {
		out.Warnings = append(out.Warnings, netplanCaution)
	}
	var err error
	switch f {
	case Sh:
		out.Text = p.script(undo)
	case Sysctl:
		out.Text = p.sysctlFile(undo)
	case Netplan:
		out.Text = p.netplan(undo)
	case Networkd:
		out.Text = p.installer(undo, networkd{})
	case NMCLI:
		out.Text = p.installer(undo, nmcli{})
	case Ifcfg:
		out.Text = p.installer(undo, ifcfg{})
	case CNI:
		out.Text, err = p.cni(undo)
	default:
		err = fmt.Errorf("unknown format %q", f)
	}
	return out, err
}

// gap words the steps that f cannot express.
func (p Plan) gap(f Format) string {
	switch {
	case f == Sysctl && len(p.Tables) > 0:
		return "INCOMPLETE: a sysctl file cannot hold routes and rules, and its settings rely on them. " +
			"Use --format networkd, nmcli or ifcfg instead, or add --format netplan."
	case f == Netplan && len(p.Settings) > 0:
		return "INCOMPLETE: netplan has no key for sysctls. Also install what --format sysctl prints with the same flags."
	default:
		return ""
	}
}

func (p Plan) checkNames(f Format) error {
	var names []string
	for _, s := range p.Settings {
		names = append(names, s.Port)
	}
	for _, t := range p.Tables {
		names = append(names, t.Port)
	}
	for _, name := range names {
		// These would lead a path out of net/ipv4/conf.
		if name == "" || name == "." || name == ".." || strings.ContainsAny(name, "/\x00") {
			return fmt.Errorf("no Linux port can be named %.40q; take the snapshot again", name)
		}
		if f != Sh && f != CNI && (!plain(name) || name[0] == '-') {
			return fmt.Errorf("--format %s cannot safely hold the port name %.40q; rename the port, or run --format sh at boot", f, name)
		}
	}
	if slices.ContainsFunc(p.Host.Ports, func(port evidence.Port) bool { return port.Name == All || port.Name == Default }) {
		return fmt.Errorf("no Linux port can be named %q or %q; take the snapshot again", All, Default)
	}
	return nil
}
