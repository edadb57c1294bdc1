package diagnose

import (
	"cmp"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"

	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/nodeset"
)

// maxAnswers is how many rows a fleet keeps before it keeps only the first for each address.
const maxAnswers = 4096

// Fleet gathers the saved reports of many nodes, for one verdict with any other evidence. Its memory
// follows the number of addresses, not that of reports. The zero value is ready to use.
type Fleet struct {
	first     Report
	reports   int
	unsettled bool
	verdicts  map[string]Verdict
	missing   map[string]string // why each gave no report

	sightings   []*adopted
	index       map[adoptedKey]*adopted
	answered    map[netip.Addr]bool
	probed      map[netip.Addr]bool // answered, and in a probe
	hears       map[string]bool     // nodes that got a reply
	answers     []Answer
	predictions []Prediction
	predicted   map[netip.Addr]string // by which node; empty if by several
	holders     map[netip.Addr]string // the same, by the nodes' own addresses
	connections []Connection
	advice      map[string][]Advice // of the nodes that judged themselves
	coverage    Coverage
	notes       []string
}

type adoptedKey struct {
	id       ID
	severity Severity
	address  netip.Addr
	node     string // if it is about the node that reported it
}

// adopted is a finding that some nodes reported.
type adopted struct {
	Finding
	nodes []string
}

func (f *Fleet) start() {
	if f.verdicts == nil {
		f.verdicts, f.missing, f.index = map[string]Verdict{}, map[string]string{}, map[adoptedKey]*adopted{}
		f.hears = map[string]bool{}
		f.probed, f.holders = map[netip.Addr]bool{}, map[netip.Addr]string{}
		f.answered, f.predicted, f.advice = map[netip.Addr]bool{}, map[netip.Addr]string{}, map[string][]Advice{}
	}
}

// Expect says that a node should have a report or a snapshot, and why it may have none.
func (f *Fleet) Expect(node, why string) {
	f.start()
	f.missing[node] = cmp.Or(f.missing[node], why)
}

// Add takes the report that a node made.
func (f *Fleet) Add(node string, r Report) {
	f.start()
	if f.reports++; f.reports == 1 {
		f.first = r
	}
	f.account(node, r)
	for _, a := range r.NodeAddresses {
		if other, seen := f.holders[a]; !seen {
			f.holders[a] = node
		} else if other != node {
			f.holders[a] = ""
		}
	}
	// A node may know itself by another name than the fleet does, and a peer by its own.
	own := func(host string) string {
		if host != "" && host == r.Node {
			return node
		}
		return host
	}
	for _, finding := range r.Findings {
		host := finding.Host
		if len(r.NodeAddresses) == 0 || !finding.Address.IsValid() || finding.ID == NonRDMARoute || finding.Basis == BasisPredicted && len(r.Predictions) > 0 ||
			slices.Contains(r.NodeAddresses, finding.Address) {
			host = own(host)
		}
		f.adopt(node, finding, host)
	}
	for _, a := range r.Answers {
		f.hears[node] = f.hears[node] || len(a.Responders) > 0
		if r.Node != "" && a.Requests > 0 && len(a.Responders) > 0 && r.Verdict != VerdictInconclusive {
			f.probed[a.Address] = true
		}
		if heard := len(a.Responders) > 0; len(f.answers) < maxAnswers || heard && !f.answered[a.Address] {
			a.Via = node + " " + a.Via
			f.answers, f.answered[a.Address] = append(f.answers, a), f.answered[a.Address] || heard
		}
	}
	for _, p := range r.Predictions {
		p.Host = own(p.Host)
		if other, seen := f.predicted[p.Address]; !seen {
			f.predictions, f.predicted[p.Address] = append(f.predictions, p), p.Host
		} else if other != p.Host {
			f.predicted[p.Address] = ""
		}
	}
	for _, a := range r.Advice {
		if a.Where != "" && a.Where == r.Node && len(r.Predictions) > 0 {
			a.Where = node
			f.advice[node] = append(f.advice[node], a)
		}
	}
	f.connections = append(f.connections, r.Connections...)
	c := &f.coverage
	c.Frames, c.Drops = c.Frames+r.Coverage.Frames, c.Drops+r.Coverage.Drops
	c.ARP, c.ND, c.CM = c.ARP+r.Coverage.ARP, c.ND+r.Coverage.ND, c.CM+r.Coverage.CM
	c.Untested = merge(c.Untested, r.Coverage.Untested[:min(len(r.Coverage.Untested), max(0, maxUntested-len(c.Untested)))]...)
	f.notes = merge(f.notes, r.Notes[:min(len(r.Notes), max(0, maxUntested-len(f.notes)))]...)
}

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

// holder is the node that has an address, by its own report.
func (f *Fleet) holder(a netip.Addr) string { return cmp.Or(f.predicted[a], f.holders[a]) }

func (f *Fleet) adopt(node string, finding Finding, host string) {
	key := adoptedKey{finding.ID, finding.Severity, finding.Address, ""}
	finding.Host = host
	switch {
	case finding.ID == NonRDMARoute || finding.ID == WrongNeighbor && finding.Basis == BasisObserved && len(finding.Citations) == 0:
		key.node = node
		if finding.ID == NonRDMARoute {
			finding.Host = cmp.Or(host, node)
		}
	case !finding.Address.IsValid():
		key.node = host
	}
	a := f.index[key]
	if a == nil {
		a = &adopted{Finding: finding}
		f.index[key], f.sightings = a, append(f.sightings, a)
	}
	a.Host, a.nodes = cmp.Or(a.Host, finding.Host), append(a.nodes, node)
}

// Judge reaches one verdict on the reports and ev. A single report alone comes back as it was.
func (f *Fleet) Judge(ev evidence.Evidence) Report {
	f.start()
	if f.reports == 1 && len(f.missing) == 0 && len(ev.Hosts) == 0 && ev.Coverage.Frames+len(ev.Coverage.Untested)+len(ev.Coverage.Notes) == 0 {
		return f.first
	}
	return judge(ev, f)
}

func (a *adopted) silence() bool {
	return (a.ID == NoAnswer || a.ID == SilentPort) && a.Severity == SeverityFault && a.Basis == BasisObserved
}

// nodeWith names the host that has an address, by a snapshot or else by its own report.
func (t *trial) nodeWith(address netip.Addr) string {
	if holder, ok := t.known.holder(address); ok {
		return holder.host.Name
	}
	return t.fleet.holder(address)
}

// cutOff is the nodes that hear nobody and that nobody hears. In a small sample one of them may be
// the only witness against a sound node.
func (t *trial) cutOff() map[string]bool {
	out := map[string]bool{}
	for _, a := range t.fleet.sightings {
		if node := t.nodeWith(a.Address); a.silence() && node != "" && !t.fleet.hears[node] {
			out[node] = true
		}
	}
	for address, answered := range t.fleet.answered {
		if answered {
			delete(out, t.nodeWith(address))
		}
	}
	return out
}

// judgeReports takes over the findings of saved reports, laying each at the door of the host that
// has the fault.
func judgeReports(t *trial) {
	f := t.fleet
	unreached, cutOff := map[string][]netip.Addr{}, t.cutOff()
	for _, a := range f.sightings {
		finding := a.Finding
		finding.Evidence = finding.Evidence[:max(0, len(finding.Evidence)-len(finding.Citations))]
		finding.Citations = nil
		if a.silence() && (f.answered[a.Address] ||
			f.hears[t.nodeWith(a.Address)] && !slices.ContainsFunc(a.nodes, func(node string) bool { return !cutOff[node] })) {
			for _, node := range a.nodes {
				unreached[node] = append(unreached[node], a.Address)
			}
			continue
		}
		if a.ID == WrongNeighbor {
			t.stale[a.nodes[0]] = append(t.stale[a.nodes[0]], a.Address)
		}
		if a.ID != NonRDMARoute && a.ID != DuplicateIP && a.ID != ProxyARP && a.ID != MultipleResponders {
			finding.Host = cmp.Or(t.nodeWith(a.Address), finding.Host)
		}
		if len(a.nodes) > 1 || a.nodes[0] != finding.Host {
			finding.Evidence = append([]string{"reported by " + nodeset.Fold(a.nodes)}, finding.Evidence...)
		}
		// Adopted findings carry no proof of their own that ports share a host.
		if a.ID == ARPFlux {
			for _, hw := range a.HWAddrs {
				t.hosts.join(a.HWAddrs[0], hw)
			}
		}
		t.report(finding)
	}
	for _, node := range nodeset.Sort(slices.Collect(maps.Keys(unreached))) {
		t.report(Finding{
			ID: NoAnswer, Host: node, Summary: node + " gets no answer from nodes that others hear",
			Evidence: []string{"no reply for " + addressList(unreached[node]), "look at this node's own ports and cabling first"},
		})
	}
}

// savedAnswers names the rows of saved reports after the hosts that are known now.
func (t *trial) savedAnswers() []Answer {
	return each(t.fleet.answers, func(a Answer) Answer {
		a.Host = cmp.Or(t.nodeWith(a.Address), a.Host)
		a.Responders = each(a.Responders, func(r Responder) Responder {
			if p, ok := t.known.portOf(r.HWAddr); ok {
				r.Host, r.Port = p.host.Name, p.port.Name
			}
			return r
		})
		return a
	})
}

func (t *trial) savedPredictions() []Prediction {
	return slices.DeleteFunc(slices.Clone(t.fleet.predictions), func(p Prediction) bool { return len(t.known.byAddress[p.Address]) > 0 })
}

// blameHolders moves a wrong neighbour entry to the account of the host that has it, where the
// address's own host is sound and the entry is only left over.
func blameHolders(t *trial) {
	holders := map[netip.Addr][]string{}
	for name, addresses := range t.stale {
		for _, a := range addresses {
			holders[a] = append(holders[a], name)
		}
	}
	for address, names := range holders {
		i, found := t.index[findingKey{WrongNeighbor, address}]
		if found && !slices.ContainsFunc([]ID{ARPFlux, WrongPort, WrongAnnounce, SharedSubnet, MultipleResponders}, func(id ID) bool {
			_, cause := t.index[findingKey{id, address}]
			return cause
		}) {
			if t.findings[i].Host = ""; len(nodeset.Sort(names)) == 1 {
				t.findings[i].Host = names[0]
			}
		}
	}
}

// nodes accounts for every node. One that is missing, or could not judge, leaves the verdict open.
func (t *trial) nodes() Nodes {
	var reported, missing, unsure, unprobed []string
	present := map[string]bool{}
	for name, verdict := range t.fleet.verdicts {
		if present[name] = true; verdict == VerdictInconclusive {
			unsure = append(unsure, name)
		}
	}
	for _, h := range t.known.all {
		// A snapshot does not make up for a probe that failed.
		if failed := t.fleet.reports > 0 && t.fleet.missing[h.Name] != ""; h.judged && h.Name != "" && !present[h.Name] && !failed {
			present[h.Name], unprobed = true, append(unprobed, h.Name)
		}
	}
	byReason := map[string][]string{}
	short := map[string]bool{}
	for name := range present {
		short[shortName(name)] = true
	}
	for name, why := range t.fleet.missing {
		if !present[name] && !short[name] && !present[shortName(name)] {
			missing, byReason[why] = append(missing, name), append(byReason[why], name)
		}
	}
	reported = slices.Collect(maps.Keys(present))

	var gaps []string
	if len(missing) > 0 {
		gaps = append(gaps, nodeset.Fold(missing)+", which did not report")
	}
	if len(unsure) > 0 {
		gaps = append(gaps, nodeset.Fold(unsure)+", whose reports are inconclusive")
	}
	t.unsettled = t.unsettled || t.fleet.unsettled || len(gaps) > 0
	for _, why := range slices.Sorted(maps.Keys(byReason)) {
		if why != "" && len(t.notes) < maxUntested {
			t.notes = append(t.notes, fmt.Sprintf("%s said: %s", nodeset.Fold(byReason[why]), why))
		}
	}
	if len(unprobed) > 0 && t.fleet.reports > 1 {
		gaps = append(gaps, "the view from "+nodeset.Fold(unprobed)+", which gave a snapshot and did not report a probe")
	}
	t.untested = append(gaps, t.untested...)
	return Nodes{Reported: nodeset.Sort(reported), Missing: nodeset.Sort(missing), Inconclusive: nodeset.Sort(unsure)}
}

// shortName is a host's name without its domain. Tools and hosts differ on which they use.
func shortName(name string) string {
	if _, err := netip.ParseAddr(name); err == nil {
		return name
	}
	short, _, _ := strings.Cut(name, ".")
	return short
}

// groups folds the findings of one kind over their hosts.
func groups(findings []Finding) []Group {
	type class struct {
		id       ID
		severity Severity
	}
	out := []Group{}
	hosts := map[class][]string{}
	for _, f := range findings {
		if n := len(out); n == 0 || out[n-1].ID != f.ID || out[n-1].Severity != f.Severity {
			out = append(out, Group{ID: f.ID, Severity: f.Severity})
		}
		if out[len(out)-1].Findings++; f.Host != "" {
			hosts[class{f.ID, f.Severity}] = append(hosts[class{f.ID, f.Severity}], f.Host)
		}
	}
	for i, g := range out {
		out[i].Hosts = nodeset.Fold(hosts[class{g.ID, g.Severity}])
	}
	return out
}
