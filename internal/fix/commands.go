package fix

import (
	"fmt"
	"slices"
	"strings"

	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/kernel"
	"github.com/arpflux/arpflux/internal/list"
)

// step is lines of shell that have one reason.
type step struct {
	reason   string
	commands []string
}

// Commands gives the plan as lines of shell. They are safe to run twice.
func (p Plan) Commands() []string {
	var lines []string
	for _, t := range p.Tables {
		lines = append(lines, t.commands()...)
	}
	for _, s := range p.Settings {
		lines = append(lines, s.command(s.To))
	}
	return lines
}

// UndoCommands gives the way back, likewise.
func (p Plan) UndoCommands() []string {
	var lines []string
	for _, s := range p.undoSteps() {
		lines = append(lines, s.commands...)
	}
	return lines
}

// steps gives the Commands with their reasons.
func (p Plan) steps() []step {
	var steps []step
	for _, t := range p.Tables {
		steps = append(steps, step{t.reason(), t.commands()})
	}
	for _, s := range p.Settings {
		steps = append(steps, step{s.reason(), []string{s.command(s.To)}})
	}
	return steps
}

func (p Plan) undoSteps() []step {
	var steps []step
	for _, s := range slices.Backward(p.Settings) {
		reason := fmt.Sprintf("%s: %s goes back from %d to %d.", s.Port, s.Name, s.To, s.From)
		steps = append(steps, step{reason, []string{s.command(s.From)}})
	}
	for _, t := range p.Tables {
		reason := fmt.Sprintf("%s: remove table %d and the rules that choose it.", t.Port, t.Number)
		steps = append(steps, step{reason, t.undoCommands()})
	}
	return steps
}

func (t Table) commands() []string {
	var lines []string
	for _, r := range t.Routes {
		lines = append(lines, "ip route replace "+t.routeArguments(r))
	}
	for _, r := range t.Rules {
		lines = append(lines, r.existsCommand()+" || ip rule add "+t.ruleArguments(r))
	}
	return lines
}

func (t Table) undoCommands() []string {
	var lines []string
	for _, r := range t.Rules {
		lines = append(lines, fmt.Sprintf("if %s; then ip rule del %s; fi", r.existsCommand(), t.ruleArguments(r)))
	}
	for _, r := range slices.Backward(t.Routes) {
		route := fmt.Sprintf("%s table %d", r.To, t.Number)
		lines = append(lines, fmt.Sprintf("if ip route show %s 2>/dev/null | grep -q .; then ip route del %[1]s; fi", route))
	}
	return lines
}

// routeArguments gives a route as 'ip route' takes it.
func (t Table) routeArguments(r Route) string {
	if r.Throw {
		return fmt.Sprintf("throw %s table %d", r.To, t.Number)
	}
	arguments := r.To.String()
	if r.Via.IsValid() {
		arguments += " via " + r.Via.String()
	}
	arguments += " dev " + shellWord(t.Port)
	if r.OnLink {
		arguments += " onlink"
	}
	if r.Source.IsValid() {
		arguments += " src " + r.Source.String()
	}
	return fmt.Sprintf("%s table %d", arguments, t.Number)
}

// ruleArguments gives a rule as 'ip rule' takes it.
func (t Table) ruleArguments(r Rule) string {
	return fmt.Sprintf("from %s table %d priority %d", r.From, t.Number, r.Priority)
}

// existsCommand succeeds if the rule exists. It uses grep because older versions of ip cannot filter the list.
func (r Rule) existsCommand() string {
	return fmt.Sprintf("ip rule | grep -q '^%d:.* %s '", r.Priority, r.From)
}

func (t Table) reason() string {
	sources := list.Map(t.Rules, func(r Rule) string { return r.From.String() })
	return fmt.Sprintf("%s: traffic from %s leaves by this port. Table %d was unused.",
		t.Port, strings.Join(sources, ", "), t.Number)
}

// command writes a value to the sysctl.
func (s Setting) command(value int) string {
	key := sysctlKey(s.Port, s.Name)
	if !isPlain(s.Port) { // sysctl could take the name for a pattern or a value
		return fmt.Sprintf("echo %d >%s", value, shellWord("/proc/sys/"+key))
	}
	return fmt.Sprintf("sysctl -w %s=%d", key, value)
}

// sysctlKey names a sysctl with slashes, which survive a dot in the port's name.
func sysctlKey(port string, name evidence.Sysctl) string {
	return "net/ipv4/conf/" + port + "/" + string(name)
}

func (s Setting) reason() string {
	if s.Forced > 0 && s.From != s.To {
		return fmt.Sprintf("%s: %s (%s was %d, and 'all' made it %d).", s.Port, s.purpose(), s.Name, s.From, s.Forced)
	}
	return fmt.Sprintf("%s: %s (%s was %d).", s.Port, s.purpose(), s.Name, s.From)
}

func (s Setting) purpose() string {
	switch {
	case s.From == s.To:
		return "do not follow the new default"
	case s.Port == All:
		return "stop overriding the ports' own values"
	case s.Port == Default:
		return "new ports keep the value that 'all' gave them"
	case s.Keeps:
		return "keep the value that 'all' gave it"
	case s.Name == evidence.ARPAnnounce:
		return "put only the port's own addresses in its requests"
	case s.Name == evidence.ARPFilter:
		return "answer even if the route to the asker leaves by another port"
	case s.Name == evidence.RPFilter && s.To == kernel.RPFilterOff:
		return "accept packets even with no route back to their source"
	case s.Name == evidence.RPFilter:
		return "accept packets even if the route back leaves by another port"
	default:
		return "answer only for the port's own addresses"
	}
}
