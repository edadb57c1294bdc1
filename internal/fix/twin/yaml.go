package twin

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/arpflux/arpflux/diagnose"
	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/list"
	"github.com/arpflux/arpflux/internal/words/safe"
	"github.com/arpflux/arpflux/sim"
)

// document is YAML written by hand, for the sake of its comments and of one line for each port.
type document struct{ strings.Builder }

func (d *document) line(format string, args ...any) { fmt.Fprintf(d, format+"\n", args...) }

func (d *document) comment(text string) { d.line("# %s", safe.Text(text)) }

func (d *document) list(key string, items []string) {
	if len(items) > 0 {
		d.line("    %s:\n      - %s", key, strings.Join(items, "\n      - "))
	}
}

// mapping is one in flow style.
type mapping []string

func (m *mapping) set(when bool, key, value string) {
	if when {
		*m = append(*m, key+": "+value)
	}
}

func (m mapping) String() string { return "{" + strings.Join(m, ", ") + "}" }

func sequence[T any](items []T, word func(T) string) string {
	return "[" + strings.Join(list.Map(items, word), ", ") + "]"
}

var (
	plainScalar = regexp.MustCompile(`^([A-Za-z][A-Za-z0-9_.-]*|\d+\.\d+\.\d+\.\d+(/\d+)?)$`)
	keywords    = []string{"null", "true", "false", "yes", "no", "on", "off", "y", "n"}
)

// scalar keeps any text a string. Go's escapes are among YAML's, for valid UTF-8.
func scalar(s string) string {
	if plainScalar.MatchString(s) && !slices.Contains(keywords, strings.ToLower(s)) {
		return s
	}
	return strconv.QuoteToASCII(s)
}

func word[T fmt.Stringer](v T) string { return scalar(v.String()) }

func (t *Twin) write() string {
	var d document
	names := few(list.Map(t.hosts, func(r *replica) string { return r.name }))
	d.comment("The twin of " + names + ". Run it with: arpflux sim run FILE")
	d.comment("One subnet is taken to be one segment. Hardware addresses are the lab's own.")
	d.comment("Firewalls, tc, XDP and the switches are not carried over.")
	for _, note := range t.Notes {
		d.comment("- " + note)
	}
	d.line("schema: %s", sim.Schema)
	d.line("description: %s", scalar("The twin of "+names))
	d.line("segments: %s", sequence(t.segments, func(s *segment) string { return scalar(s.name) }))
	d.line("hosts:\n  - name: %s\n    sysctls: {arp_ignore: 1, arp_announce: 2}", scalar(t.prober))
	var ports []string
	for i, s := range t.probed() {
		ports = append(ports, fmt.Sprintf("{name: %s, segment: %s, addresses: %s}", proberPort(i), scalar(s.name), sequence(slices.Concat(s.peers, s.gateways), word)))
	}
	d.list("ports", ports)
	for _, r := range t.hosts {
		r.write(&d)
	}
	d.line("targets: %s", sequence(t.targets, word))
	d.line("inventory: true")
	if findings := t.findings(); len(findings) > 0 {
		d.comment("Their settings predict: " + few(findings))
	}
	d.line("expect:\n  verdict: %s", t.predict())
	return d.String()
}

func (t *Twin) findings() []string {
	report := diagnose.Judge(evidence.Evidence{Hosts: list.Map(t.hosts, func(r *replica) evidence.Host { return *r.source })})
	return list.Map(report.Findings, func(f diagnose.Finding) string { return sim.Finding{ID: string(f.ID), Address: f.Address}.String() })
}

func (r *replica) write(d *document) {
	d.line("  - name: %s", scalar(r.name))
	if all := settings(r.filled.All, 0); len(all) > 0 {
		d.line("    sysctls: %s", all)
	}
	if r.localPriority != 0 {
		d.line("    local_priority: %d", r.localPriority)
	}
	d.list("vrfs", list.Map(r.vrfs, func(v *evidence.Port) string { return fmt.Sprintf("{name: %s, table: %d}", scalar(v.Name), v.Table) }))
	d.list("ports", list.Map(r.ports, r.portYAML))
	d.list("routes", list.Map(r.routes, route.yaml))
	d.list("rules", list.Map(r.rules, rule.yaml))
	d.list("neighbors", r.neighbors)
}

// settings gives those that a lab would not have anyway.
func settings(values evidence.Settings, forwarding int) mapping {
	var m mapping
	stock := evidence.Settings{evidence.Forwarding: forwarding}
	for _, name := range evidence.Sysctls() {
		m.set(values[name] != stock[name], string(name), strconv.Itoa(values[name]))
	}
	return m
}

func (r *replica) portYAML(p *port) string {
	var m mapping
	own := settings(p.Settings, r.filled.All[evidence.Forwarding])
	m.set(true, "name", scalar(p.Name))
	m.set(true, "segment", scalar(p.segment.name))
	m.set(len(p.Addresses) > 0, "addresses", sequence(p.Addresses, addressYAML))
	m.set(len(p.Addresses) > 0 && r.ownRoutes, "subnet_routes", "false")
	m.set(p.State == evidence.StateDown || p.State == evidence.StateNoCarrier, "state", string(p.State))
	m.set(p.MTU != defaultMTU, "mtu", strconv.Itoa(p.MTU))
	m.set(p.vrf != "", "vrf", scalar(p.vrf))
	m.set(p.NoARP, "arp", "false")
	m.set(!p.rdma, "rdma", "false")
	m.set(len(p.proxyFor) > 0, "proxy_for", sequence(p.proxyFor, word))
	m.set(len(own) > 0, "sysctls", own.String())
	return m.String()
}

func addressYAML(a evidence.Address) string {
	if a.Scope == evidence.ScopeGlobal && !a.Peer.IsValid() {
		return word(a.Prefix)
	}
	m := mapping{"address: " + word(a.Prefix)}
	m.set(a.Scope == evidence.ScopeLink, "scope", "link")
	m.set(a.Scope == evidence.ScopeHost, "scope", "host")
	m.set(a.Peer.IsValid(), "peer", word(a.Peer))
	return m.String()
}

func hopYAML(hop evidence.Hop) mapping {
	m := mapping{"port: " + scalar(hop.Port)}
	m.set(hop.Via.IsValid(), "via", word(hop.Via))
	return m
}

func (r route) yaml() string {
	m := mapping{"to: " + word(r.To)}
	m.set(r.Type != evidence.RouteUnicast, "type", string(r.Type))
	if len(r.Hops) == 1 {
		m = append(m, hopYAML(r.Hops[0])...)
	}
	m.set(len(r.Hops) > 1, "hops", sequence(r.Hops, func(hop evidence.Hop) string { return hopYAML(hop).String() }))
	m.set(r.onLink, "onlink", "true")
	m.set(r.Source.IsValid(), "src", word(r.Source))
	m.set(r.Table != evidence.TableMain, "table", fmt.Sprint(r.Table))
	m.set(r.Metric != 0, "metric", fmt.Sprint(r.Metric))
	return m.String()
}

func (r rule) yaml() string {
	m := mapping{fmt.Sprint("priority: ", r.Priority)}
	m.set(r.Not, "not", "true")
	m.set(r.From.IsValid(), "from", word(r.From))
	m.set(r.To.IsValid(), "to", word(r.To))
	m.set(r.In != "", "iif", scalar(r.In))
	m.set(r.Out != "", "oif", scalar(r.Out))
	m.set(r.Mark != 0, "fwmark", fmt.Sprint(r.Mark))
	m.set(r.dport != 0, "dport", fmt.Sprint(r.dport))
	switch r.Action {
	case evidence.ActionLookup:
		m.set(true, "table", fmt.Sprint(r.Table))
		if r.Suppress != nil {
			m.set(true, "suppress_prefixlength", fmt.Sprint(*r.Suppress))
		}
	case evidence.ActionGoto:
		m.set(true, "goto", fmt.Sprint(r.Goto))
	default:
		m.set(true, "action", scalar(string(r.Action)))
	}
	return m.String()
}
