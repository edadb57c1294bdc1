package fix

import (
	"fmt"
	"slices"
	"strings"

	"github.com/arpflux/arpflux/evidence"
)

// step is one line of shell, with its reason.
type step struct{ why, command string }

// Commands gives the plan as lines of shell, one for each step. They are safe to run twice.
func (p Plan) Commands() []string { return commands(p.steps()) }

// UndoCommands gives the way back, likewise.
func (p Plan) UndoCommands() []string { return commands(p.undoSteps()) }

func commands(steps []step) []string {
	var lines []string
	for _, s := range steps {
		lines = append(lines, s.command)
	}
	return lines
}

func (p Plan) steps() []step {
	var steps []step
	for _, t := range p.Tables {
		for _, r := range t.Routes {
			steps = append(steps, step{t.reason(), "ip route replace " + t.route(r, word(t.Port))})
		}
		for _, r := range t.Rules {
			steps = append(steps, step{t.reason(), r.listed() + " || ip rule add " + t.rule(r)})
		}
	}
	for _, s := range p.Settings {
		steps = append(steps, step{s.reason(), s.command(s.To)})
	}
	return steps
}

func (p Plan) undoSteps() []step {
	var steps []step
	for _, s := range slices.Backward(p.Settings) {
		steps = append(steps, step{fmt.Sprintf("%s: %s goes back from %d to %d.", s.Port, s.Name, s.To, s.From), s.command(s.From)})
	}
	for _, t := range p.Tables {
		why := fmt.Sprintf("%s: remove table %d and the rules that choose it.", t.Port, t.Number)
		for _, r := range t.Rules {
			steps = append(steps, step{why, fmt.Sprintf("if %s; then ip rule del %s; fi", r.listed(), t.rule(r))})
		}
		for _, r := range slices.Backward(t.Routes) {
			steps = append(steps, step{why, fmt.Sprintf("if ip route show %s table %d 2>/dev/null | grep -q .; then ip route del %[1]s table %[2]d; fi", r.To, t.Number)})
		}
	}
	return steps
}

// route gives the arguments of ip route.
func (t Table) route(r Route, port string) string {
	switch {
	case r.Throw:
		return fmt.Sprintf("throw %s table %d", r.To, t.Number)
	case r.Via.IsValid() && t.onLink(r):
		return fmt.Sprintf("%s via %s dev %s onlink table %d", r.To, r.Via, port, t.Number)
	case r.Via.IsValid():
		return fmt.Sprintf("%s via %s dev %s table %d", r.To, r.Via, port, t.Number)
	case !r.Source.IsValid():
		return fmt.Sprintf("%s dev %s table %d", r.To, port, t.Number)
	default:
		return fmt.Sprintf("%s dev %s src %s table %d", r.To, port, r.Source, t.Number)
	}
}

// rule gives the arguments of ip rule.
func (t Table) rule(r Rule) string {
	return fmt.Sprintf("from %s table %d priority %d", r.From, t.Number, r.Priority)
}

// listed succeeds if the rule exists. Older versions of ip cannot filter the list.
func (r Rule) listed() string {
	return fmt.Sprintf("ip rule | grep -q '^%d:.* %s '", r.Priority, r.From)
}

func (t Table) reason() string {
	var from []string
	for _, r := range t.Rules {
		from = append(from, r.From.String())
	}
	return fmt.Sprintf("%s: traffic from %s leaves by this port. Table %d was unused.", t.Port, strings.Join(from, ", "), t.Number)
}

func (s Setting) reason() string {
	why := "answer only for the port's own addresses"
	switch {
	case s.From == s.To:
		why = "do not follow the new default"
	case s.Port == All:
		why = "stop overriding the ports' own values"
	case s.Port == Default:
		why = "new ports keep the value that 'all' gave them"
	case s.Keeps:
		why = "keep the value that 'all' gave it"
	case s.Name == evidence.ARPAnnounce:
		why = "put only the port's own addresses in its requests"
	case s.Name == evidence.ARPFilter:
		why = "answer even if the route to the asker leaves by another port"
	case s.Name == evidence.RPFilter && s.To == 0:
		why = "accept packets even with no route back to their source"
	case s.Name == evidence.RPFilter:
		why = "accept packets even if the route back leaves by another port"
	}
	if s.Forced > 0 && s.From != s.To {
		return fmt.Sprintf("%s: %s (%s was %d, and 'all' made it %d).", s.Port, why, s.Name, s.From, s.Forced)
	}
	return fmt.Sprintf("%s: %s (%s was %d).", s.Port, why, s.Name, s.From)
}

// key has slashes, which survive a dot in the port's name.
func (s Setting) key() string { return fmt.Sprintf("net/ipv4/conf/%s/%s", s.Port, s.Name) }

// plainName holds the characters that mean nothing special in any format.
const plainName = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-"

func plain(name string) bool { return strings.Trim(name, plainName) == "" }

// command writes straight to the file if sysctl could take the name for a pattern or a value.
func (s Setting) command(value int) string {
	if !plain(s.Port) {
		return fmt.Sprintf("echo %d >%s", value, word("/proc/sys/"+s.key()))
	}
	return fmt.Sprintf("sysctl -w %s=%d", s.key(), value)
}
