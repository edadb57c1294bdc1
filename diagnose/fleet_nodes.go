package diagnose

import (
	"fmt"
	"maps"
	"slices"

	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/list"
	"github.com/arpflux/arpflux/internal/words/nodeset"
)

// account notes who reported. A saved verdict on a fleet speaks for that fleet's nodes.
func (f *Fleet) account(node string, r Report) {
	set := func(node string, v Verdict) {
		if f.verdicts[node] != VerdictInconclusive {
			f.verdicts[node] = v
		}
	}
	n := r.Nodes
	if r.Node != "" || len(n.Reported)+len(n.Missing) < 2 {
		set(node, r.Verdict)
		return
	}
	for _, name := range n.Reported {
		set(name, VerdictOK)
	}
	for _, name := range n.Inconclusive {
		set(name, VerdictInconclusive)
	}
	for _, name := range n.Missing {
		f.Expect(name, "")
	}
	// Whatever else left it open is not told apart from its missing nodes, so it stays open.
	f.unsettled = f.unsettled || r.Verdict == VerdictInconclusive
}

// underTheirNames gives each snapshot the name that the same node's report goes by, where clush knows
// the node by one name and the node itself by another.
func (f *Fleet) underTheirNames(hosts []evidence.Host) []evidence.Host {
	hosts, taken := slices.Clone(hosts), map[string]bool{}
	for _, h := range hosts {
		taken[h.Name] = true
	}
	for i, h := range hosts {
		if f.reports == 0 || f.verdicts[h.Name] != "" || h.Name == "" {
			continue
		}
		short := nodeset.Short(h.Name)
		for _, p := range h.Ports {
			for _, a := range p.Addresses {
				if node := f.holders[a.Prefix.Addr()]; node != "" && !taken[node] && (nodeset.Short(node) == short || nodeset.Short(f.ownNames[node]) == short) {
					hosts[i].Name, f.aliases[h.Name] = node, true
				}
			}
		}
	}
	return hosts
}

// nodes accounts for every node. One that is missing, or could not judge, leaves the verdict open.
func (t *trial) nodes() Nodes {
	var reported, missing, unsure, unprobed, failed []string
	present := map[string]bool{}
	for name, verdict := range t.fleet.verdicts {
		if present[name] = true; verdict == VerdictInconclusive {
			unsure = append(unsure, name)
		}
	}
	for _, h := range t.known.all {
		// A snapshot does not make up for a probe that failed.
		if lost := t.fleet.reports > 0 && t.fleet.missing[h.Name] != ""; h.judged && h.Name != "" && !present[h.Name] && !lost {
			present[h.Name], unprobed = true, append(unprobed, h.Name)
		}
	}
	byReason := map[string][]string{}
	short := map[string]bool{}
	for name := range present {
		short[nodeset.Short(name)] = true
	}
	for name, why := range t.fleet.missing {
		if !present[name] && !short[name] && !t.fleet.aliases[name] && !present[nodeset.Short(name)] {
			missing, byReason[why] = append(missing, name), append(byReason[why], name)
		} else if present[name] && t.fleet.reports == 0 && why != "" { // its snapshot stands, but what it ran next failed
			failed, byReason[why] = append(failed, name), append(byReason[why], name)
		}
	}
	// The hosts of a mail thread are no fleet.
	snapshot := func(h *host) bool { return len(h.Ports) > 0 && h.Ports[0].Line == 0 }
	if len(t.fleet.verdicts)+len(t.fleet.missing) > 0 || slices.ContainsFunc(t.known.all, snapshot) {
		reported = slices.Collect(maps.Keys(present))
	}

	var gaps []string
	if len(missing) > 0 {
		gaps = append(gaps, nodeset.Fold(missing)+", which did not report")
	}
	if len(failed) > 0 {
		gaps = append(gaps, "the view from "+nodeset.Fold(failed)+", which gave a snapshot and an error")
	}
	if len(unsure) > 0 {
		gaps = append(gaps, nodeset.Fold(unsure)+", whose reports are inconclusive")
	}
	t.unsettled = t.unsettled || t.fleet.unsettled || len(gaps) > 0
	for _, why := range slices.Sorted(maps.Keys(byReason)) {
		if why != "" && len(t.notes) < maxUntested {
			t.notes = append(t.notes, fmt.Sprintf("%s: %s", nodeset.Fold(byReason[why]), why))
		}
	}
	if len(unprobed) > 0 && t.fleet.reports > 1 {
		gaps = append(gaps, "the view from "+nodeset.Fold(unprobed)+", which gave a snapshot and did not report a probe")
	}
	t.untested = append(gaps, t.untested...)
	return Nodes{Reported: nodeset.Sort(reported), Missing: nodeset.Sort(missing), Inconclusive: nodeset.Sort(unsure)}
}

// remarks are the lines of one kind from all reports, each with the nodes that gave it.
type remarks struct {
	order    []string
	nodes    map[string][]string
	speakers map[string]bool
}

// add takes a node's lines. With no node they are already a fleet's, or about files.
func (r *remarks) add(node string, lines []string) {
	if r.nodes == nil {
		r.nodes, r.speakers = map[string][]string{}, map[string]bool{}
	}
	r.speakers[node] = true
	for _, line := range lines {
		if r.nodes[line] == nil {
			if len(r.order) == maxUntested {
				continue
			}
			r.order = append(r.order, line)
		}
		r.nodes[line] = append(r.nodes[line], node)
	}
}

// lines names the nodes of a line that not all gave: "eth1 is down" is of no use without them.
func (r *remarks) lines() []string {
	return list.Map(r.order, func(line string) string {
		if nodes := nodeset.Sort(r.nodes[line]); len(nodes) < len(r.speakers) && nodes[0] != "" {
			return nodeset.Fold(nodes) + ": " + line
		}
		return line
	})
}
