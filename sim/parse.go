package sim

import (
	"math"
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"github.com/goccy/go-yaml/ast"

	"github.com/arpflux/arpflux/evidence"
)

const (
	maxHosts        = 4096
	maxPorts        = 256 // one byte of the MAC
	maxSegmentPorts = 16384
	maxSegments     = 4096
	maxName         = 63
	maxPortName     = 15 // IFNAMSIZ
)

var namePattern = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_.-]*$`)

// Parse reads a scenario from YAML. An error gives name and the line at fault.
func Parse(name string, data []byte) (*Scenario, error) {
	d := &decoder{name: name}
	root := d.document(data)
	d.checkSchema(root)
	f := d.fields(root, "schema", "description", "prober", "segments", "hosts", "targets", "expect", "inventory", "steps")
	if !f["schema"].given() {
		d.failf(1, "a scenario starts with \"schema: %s\"", Schema)
	}

	s := &Scenario{Name: name, segments: d.segments(f["segments"])}
	if v := f["description"]; v.given() {
		s.Description = strings.TrimSpace(printable(d.text(v)))
	}
	var neighbors map[string]value
	s.hosts, neighbors = d.hosts(f["hosts"], s.segments)
	if d.err != nil {
		return nil, d.err
	}
	if v := f["prober"]; v.given() {
		i := d.choice(v, s.Hosts())
		s.hosts = slices.Concat(s.hosts[i:i+1], s.hosts[:i], s.hosts[i+1:])
	}
	s.assignMACs()
	for i, h := range s.hosts { // last, since an entry may name a port of any host
		for _, item := range d.list(neighbors[h.name]) {
			s.hosts[i].neighbors = append(s.hosts[i].neighbors, d.neighbor(item, h, s))
		}
	}
	s.Targets = d.targets(f["targets"], s)
	s.Inventory = d.flag(f["inventory"], false)
	s.Steps = d.steps(f["steps"], s)
	switch {
	case f["expect"].given() || len(s.Steps) == 0:
		s.Expect = d.expectation(f["expect"])
	case !slices.ContainsFunc(s.Steps, func(step Step) bool { return !step.Expect.IsZero() }):
		s.Steps[len(s.Steps)-1].Expect = d.expectation(f["expect"])
	}
	if d.err != nil {
		return nil, d.err
	}
	return s, nil
}

// checkSchema comes before the check of keys, which another version may well fail.
func (d *decoder) checkSchema(root value) {
	m, ok := root.node.(*ast.MappingNode)
	if !ok {
		return
	}
	for _, pair := range m.Values {
		if pair.Key.GetToken().Value != "schema" {
			continue
		}
		v := d.at(pair.Value, "schema", lineOf(pair.Key))
		if got := d.text(v); got != Schema {
			d.failf(v.line, "the schema is %q, and this version of arpflux reads %q", got, Schema)
		}
	}
}

// newName reads a name that is not among taken.
func (d *decoder) newName(v value, kind string, longest int, taken []string) string {
	name := d.text(v)
	if longest == maxPortName { // the kernel's own rule, so that a twin keeps a host's names
		if name == "" || name == "." || name == ".." || len(name) > longest || strings.ContainsAny(name, "/:% \t\n\v\f\r\x00") {
			d.failf(v.line, "%q cannot name a %s: use up to %d bytes, with no '/', ':', '%%' or space", name, kind, longest)
		}
	} else if !namePattern.MatchString(name) || len(name) > longest {
		d.failf(v.line, "%q cannot name a %s: use up to %d letters, digits, '.', '_' and '-', starting with a letter or digit", name, kind, longest)
	}
	if slices.Contains(taken, name) {
		d.failf(v.line, "the %s name %q is taken: choose another", kind, name)
	}
	return name
}

// bounded reads a list of 1 to limit entries.
func (d *decoder) bounded(v value, limit int) []value {
	items := d.list(v)
	if len(items) == 0 || len(items) > limit {
		d.failf(v.line, "%q must list from 1 to %d entries, not %d", v.key, limit, len(items))
		return nil
	}
	return items
}

func (d *decoder) segments(v value) []string {
	if !v.given() {
		return []string{"lan"}
	}
	var names []string
	for _, item := range d.bounded(v, maxSegments) {
		names = append(names, d.newName(item, "segment", maxName, names))
	}
	return names
}

func (d *decoder) hosts(v value, segments []string) (hosts []host, neighbors map[string]value) {
	neighbors = map[string]value{}
	var names []string
	plugged := map[int]int{}
	for _, item := range d.bounded(v, maxHosts) {
		f := d.fields(item, "name", "rdma", "sysctls", "ports", "routes", "rules", "vrfs", "local_priority", "neighbors")
		h := host{
			name: d.newName(f["name"], "host", maxName, names), line: item.line,
			sysctls: d.sysctls(f["sysctls"], hostSysctls),
		}
		neighbors[h.name] = f["neighbors"]
		h.localPriority = d.number(f["local_priority"], 0, math.MaxInt32, 0)
		for _, item := range d.list(f["vrfs"]) {
			h.vrfs = append(h.vrfs, d.vrf(item, h))
		}
		rdma := d.flag(f["rdma"], true)
		for _, item := range d.bounded(f["ports"], maxPorts) {
			p := d.port(item, h, rdma, segments)
			if plugged[p.segment]++; plugged[p.segment] > maxSegmentPorts {
				d.failf(p.line, "a segment takes at most %d ports: use more segments", maxSegmentPorts)
			}
			h.ports = append(h.ports, p)
		}
		for _, item := range d.list(f["routes"]) {
			h.routes = append(h.routes, d.route(item, h))
		}
		for _, item := range d.list(f["rules"]) {
			h.rules = append(h.rules, d.rule(item, h))
		}
		hosts, names = append(hosts, h), append(names, h.name)
	}
	return hosts, neighbors
}

func (d *decoder) port(v value, h host, rdma bool, segments []string) port {
	f := d.fields(v, "name", "segment", "addresses", "mtu", "rdma", "sysctls", "state", "arp", "vrf", "subnet_routes", "proxy_for", "hwaddr", "wins_arp")
	p := port{
		name:    d.newName(f["name"], "port", maxPortName, h.takenNames()),
		line:    v.line,
		mtu:     d.number(f["mtu"], 68, 65535, 1500),
		rdma:    d.flag(f["rdma"], rdma),
		sysctls: d.sysctls(f["sysctls"], portSysctls),
		details: map[netip.Addr]addressDetail{},
		state:   oneOf(d, f["state"], evidence.StateUp, evidence.StateDown, evidence.StateNoCarrier),
		noARP:   !d.flag(f["arp"], true),
		winsARP: d.flag(f["wins_arp"], false),
	}
	if v := f["hwaddr"]; v.given() {
		p.mac = d.mac(v)
	}
	p.noSubnetRoutes = !d.flag(f["subnet_routes"], true)
	if v := f["vrf"]; v.given() {
		if len(h.vrfs) == 0 {
			d.failf(v.line, "%s has no VRF: list it under \"vrfs\"", h.name)
		}
		d.choice(v, h.vrfNames())
		p.vrf = d.text(v)
	}
	for _, item := range d.list(f["proxy_for"]) {
		p.proxyFor = append(p.proxyFor, d.address(d.text(item), item.line))
	}
	if f["segment"].given() || len(segments) > 1 {
		p.segment = d.choice(f["segment"], segments)
	}
	seen := map[netip.Addr]bool{}
	for _, item := range d.list(f["addresses"]) {
		a, detail := d.portAddress(item)
		p.details[a.Addr()] = detail
		if seen[a.Addr()] {
			d.failf(item.line, "this port already has %s", a.Addr())
		}
		seen[a.Addr()] = true
		p.addresses = append(p.addresses, a)
	}
	if p.hasIPv6() && p.mtu < 1280 {
		d.failf(f["mtu"].line, "IPv6 needs an mtu of at least 1280")
	}
	return p
}

func (d *decoder) sysctls(v value, known []knob) map[string]int {
	if !v.given() {
		return nil
	}
	names := make([]string, len(known))
	for i, k := range known {
		names[i] = k.name
	}
	f, set := d.fields(v, names...), map[string]int{}
	for _, k := range known {
		if f[k.name].given() {
			set[k.name] = d.number(f[k.name], 0, k.max, 0)
		}
	}
	return set
}

func unicast(a netip.Addr) bool {
	return (a.IsGlobalUnicast() || a.IsLinkLocalUnicast()) && !a.Is4In6() && a.Zone() == ""
}

func (d *decoder) address(s string, line int) netip.Addr {
	a, err := netip.ParseAddr(s)
	if err != nil || !unicast(a) {
		d.failf(line, "%q is not a unicast address such as 192.0.2.10", s)
	}
	return a
}

func (d *decoder) targets(v value, s *Scenario) []netip.Addr {
	if !v.given() {
		return s.onLinkTargets()
	}
	var targets []netip.Addr
	own := s.hosts[0].addresses()
	for _, item := range d.bounded(v, maxValues) {
		a := d.address(d.text(item), item.line)
		if !onLink(own, a) {
			d.failf(item.line, "%s is in no subnet of the prober: give %s an address there", a, s.hosts[0].name)
		}
		targets = append(targets, a)
	}
	return targets
}

// expectation defaults to a healthy lab, so that a run always checks something.
func (d *decoder) expectation(v value) Expectation {
	f := d.fields(v, "verdict", "findings")
	var e Expectation
	if f["verdict"].given() {
		verdicts := []string{"ok", "fault", "inconclusive"}
		e.Verdict = verdicts[d.choice(f["verdict"], verdicts)]
	} else if !f["findings"].given() {
		e.Verdict, e.implied = "ok", true
	}
	if f["findings"].given() {
		e.Findings = []Finding{}
	}
	for _, item := range d.list(f["findings"]) {
		id, address, found := strings.Cut(d.text(item), "@")
		finding := Finding{ID: id, Line: item.line}
		if found {
			finding.Address = d.address(address, item.line)
		}
		e.Findings = append(e.Findings, finding)
	}
	return e
}
