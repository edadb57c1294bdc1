package sim

import (
	"fmt"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/goccy/go-yaml/ast"

	"github.com/arpflux/arpflux/evidence"
)

const (
	maxSteps       = 1024
	defaultTimeout = 60 // seconds
	maxTimeout     = 86400
)

func (s *Scenario) assignMACs() {
	for i, h := range s.hosts {
		for j, p := range h.ports {
			if p.mac == nil {
				h.ports[j].mac = macOf(i, j)
			}
		}
	}
}

func (d *decoder) mac(v value) net.HardwareAddr {
	text := d.text(v)
	mac, err := net.ParseMAC(text)
	if err != nil || len(mac) != 6 || len(text) != 17 || text[2] != ':' || !evidence.HWAddrFrom(mac).IsUnicast() {
		d.failf(v.line, "%q is not a unicast MAC such as 02:00:00:00:01:00", text)
	}
	return mac
}

// portOf reads HOST/PORT.
func (d *decoder) portOf(v value, s *Scenario) (host, port) {
	hostName, portName, ok := strings.Cut(d.text(v), "/")
	if !ok {
		d.failf(v.line, "%s must be HOST/PORT, such as server/eth1, not %q", v.key, hostName)
	}
	h := s.hosts[d.among(v.line, "host", hostName, s.Hosts())]
	return h, h.ports[d.among(v.line, "port", portName, h.portNames())]
}

func (d *decoder) neighbor(v value, h host, s *Scenario) neighbor {
	f := d.fields(v, "address", "hwaddr", "port", "state")
	n := neighbor{
		line: v.line, address: d.address(d.text(f["address"]), f["address"].line), port: h.ports[0].name,
		state: oneOf(d, f["state"], neighborStale, neighborReachable, neighborPermanent),
	}
	if f["port"].given() || len(h.ports) > 1 {
		n.port = h.ports[d.choice(f["port"], h.portNames())].name
	}
	if strings.Contains(d.text(f["hwaddr"]), ":") {
		n.mac = d.mac(f["hwaddr"])
	} else {
		_, p := d.portOf(f["hwaddr"], s)
		n.mac = p.mac
	}
	return n
}

func (d *decoder) steps(v value, s *Scenario) (steps []Step) {
	if !v.given() {
		return nil
	}
	for i, item := range d.bounded(v, maxSteps) {
		steps = append(steps, d.step(item, i+1, s))
	}
	return steps
}

func (d *decoder) step(v value, number int, s *Scenario) Step {
	f := d.fields(v, "name", "run", "hosts", "status", "output", "timeout", "background", "port", "state", "expect", "targets")
	needs := func(main string, keys ...string) {
		for _, key := range keys {
			if f[key].given() && !f[main].given() {
				d.failf(f[key].line, "%q belongs to a step with %q", key, main)
			}
		}
	}
	needs("run", "hosts", "status", "output", "timeout", "background")
	needs("port", "state")
	needs("state", "port")
	needs("expect", "targets")

	step := Step{Name: fmt.Sprint("step ", number), Line: v.line}
	if f["name"].given() {
		step.Name += " (" + strings.TrimSpace(printable(d.text(f["name"]))) + ")"
	}
	switch {
	case f["run"].given() && f["port"].given():
		d.failf(v.line, `a step takes "run" or "port", not both: make it two steps`)
	case f["run"].given():
		step.command = d.command(f, s)
	case f["port"].given():
		h, p := d.portOf(f["port"], s)
		step.change = &change{h.name, p.name, oneOf(d, f["state"], evidence.StateUp, evidence.StateDown, evidence.StateNoCarrier)}
	case !f["expect"].given():
		d.failf(v.line, `a step needs "run", "port" or "expect"`)
	}
	if f["expect"].given() {
		step.Expect = d.expectation(f["expect"])
	}
	if f["targets"].given() {
		step.Targets = d.targets(f["targets"], s)
	}
	return step
}

func (d *decoder) command(f map[string]value, s *Scenario) *command {
	c := &command{
		script: d.text(f["run"]), background: d.flag(f["background"], false),
		timeout: time.Duration(d.number(f["timeout"], 1, maxTimeout, defaultTimeout)) * time.Second,
	}
	if strings.TrimSpace(c.script) == "" {
		d.failf(f["run"].line, `"run" is empty: give a shell command`)
	}
	if v := f["status"]; v.given() && c.background {
		d.failf(v.line, `a command in the background has no "status": it ends with the lab`)
	} else if v.given() && d.text(v) == "nonzero" {
		c.status = anyFailure
	} else {
		c.status = d.number(v, 0, 255, 0)
	}
	if v := f["output"]; v.given() {
		c.output = d.text(v)
	}
	names, items := s.Hosts(), []value{f["hosts"]}
	if !f["hosts"].given() {
		c.hosts = names[:1]
		return c
	}
	if _, many := f["hosts"].node.(*ast.SequenceNode); many {
		items = d.bounded(f["hosts"], maxHosts)
	} else if d.text(f["hosts"]) == "all" && !slices.Contains(names, "all") {
		c.hosts = names
		return c
	}
	for _, item := range items {
		name := names[d.among(item.line, "host", d.text(item), names)]
		if slices.Contains(c.hosts, name) {
			d.failf(item.line, "%s is listed twice", name)
		}
		c.hosts = append(c.hosts, name)
	}
	return c
}
